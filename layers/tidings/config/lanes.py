"""A lane is a channel and a priority. Its sizes follow from its providers' rates."""

import math
from dataclasses import dataclass

from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.values import Priority

# The queues that are not lanes.
ROUTER = "router"
RECEIPTS = "receipts"
SWEEPER = "sweeper"
FEEDER = "feeder"
# Told of stream records that could not be published as status events. No function reads it.
STATUS_FAILURES = "status-events-failures"

# Receives beyond `max_attempts` that a message may use, for crashes and storage failures.
SPARE_RECEIVES = 5


@dataclass(frozen=True)
class Lane:
    channel: Channel
    priority: Priority

    @property
    def name(self) -> str:
        return f"{self.channel}-{self.priority}".lower().replace("_", "-")

    @classmethod
    def named(cls, name: str) -> "Lane":
        channel, _, priority = name.rpartition("-")
        return cls(Channel(channel.replace("-", "_")), Priority(priority))


def lanes_of(config: Config) -> list[Lane]:
    return [Lane(channel, priority) for channel in config.channels for priority in Priority]


@dataclass(frozen=True)
class Sizing:
    timeout: int
    batch: int
    concurrency: int

    @property
    def window(self) -> int:
        """The batching window: none, unless Lambda demands one for a batch above 10."""
        return 1 if self.batch > 10 else 0

    @property
    def visibility(self) -> int:
        # Workers are never throttled, so AWS's advised six time-outs would only delay a crashed OTP.
        return self.timeout + self.window + 5


_LARGEST = {
    Priority.CRITICAL: Sizing(timeout=15, batch=10, concurrency=100),
    Priority.TRANSACTIONAL: Sizing(timeout=30, batch=10, concurrency=250),
    Priority.BULK: Sizing(timeout=45, batch=50, concurrency=100),
}
# What a full batch takes with a provider that is slow but well: it ends with the slowest of its calls.
_BATCH_SECONDS = {Priority.CRITICAL: 0.5, Priority.TRANSACTIONAL: 1.0, Priority.BULK: 3.0}


def sizing(lane: Lane, config: Config) -> Sizing:
    """Enough workers to use the fastest provider, with batches that the slowest finishes in time."""
    rates = [provider.rate for provider in config.providers_of(lane.channel)]
    largest = _LARGEST[lane.priority]
    fewest = 5 if lane.priority is Priority.CRITICAL else 3
    # One more, to send while another waits for the last answers of its batch.
    needed = math.ceil(max(rates) * _BATCH_SECONDS[lane.priority] / largest.batch) + 1
    concurrency = min(max(needed, fewest), largest.concurrency)
    finishable = int(min(rates) * largest.timeout / 2 / fewest)
    return Sizing(largest.timeout, min(max(finishable, 1), largest.batch), concurrency)
