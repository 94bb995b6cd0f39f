"""What a campaign's counts say: how far it is, whether it harms the sender, and whether it is over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tidings.core.channel import Channel
from tidings.core.status import Status
from tidings.core.time import HOUR, MINUTE

SENT = (Status.SENT_TO_PROVIDER, Status.DELIVERED, Status.UNDELIVERED)
SKIPPED = (Status.SKIPPED, Status.DIGESTED)
_ENDINGS = (SENT, SKIPPED, (Status.FAILED,), (Status.UNKNOWN,), (Status.CANCELLED,), (Status.EXPIRED,))
_MOVING = (Status.PENDING, Status.PROCESSING, Status.RETRYING, Status.UNKNOWN)


@dataclass(frozen=True)
class Counts:
    """Deliveries under names such as `EMAIL.DELIVERED`. A crash can leave them a batch out."""

    totals: Mapping[str, int]

    def of(self, *names: str, channel: Channel | None = None) -> int:
        # A receipt can take away a count that its worker has not added yet, or died before adding.
        channels = [channel] if channel else Channel
        return sum(max(self.totals.get(f"{each}.{name}", 0), 0) for each in channels for name in names)

    def unfinished(self) -> int:
        return self.of(Status.PENDING, Status.PROCESSING, Status.RETRYING, Status.SCHEDULED)

    def ended(self, channel: Channel | None = None) -> int:
        return sum(self.of(*statuses, channel=channel) for statuses in _ENDINGS)


class _Limit(NamedTuple):
    share: float
    fewest: int  # Fewer than this may be chance.
    text: str


_LIMITS = {
    "bounced": _Limit(0.04, 10, "of its emails bounced, and SES reviews an account at 5%"),
    "complained": _Limit(0.0008, 3, "of its emails drew a complaint, and SES reviews an account at 0.1%"),
    # Such as a template that was never deployed, which would put the whole audience in the DLQ.
    "failed": _Limit(0.5, 100, "of its deliveries failed; `tidings dlq list` may lead to the cause"),
}
_SMALLEST_SAMPLE = 100


def rates_over_limit(counts: Counts, tolerated: Mapping[str, float]) -> dict[str, float]:
    """The shares that bounced, drew a complaint and failed, where they are too high."""
    emails = counts.of(*SENT, channel=Channel.EMAIL)
    measured = {
        "bounced": (counts.of("bounced", channel=Channel.EMAIL), emails),
        "complained": (counts.of("complained", channel=Channel.EMAIL), emails),
        "failed": (counts.of(Status.FAILED), counts.of(*SENT, Status.FAILED)),
    }
    return {
        name: count / whole
        for name, (count, whole) in measured.items()
        if whole >= _SMALLEST_SAMPLE
        and count >= max(_LIMITS[name].fewest, whole * tolerated.get(name, _LIMITS[name].share))
    }


def pause_reason(found: Mapping[str, float]) -> str:
    causes = [f"{share:.2%} {_LIMITS[name].text}" for name, share in found.items()]
    return "; ".join([*causes, "cancel it, or resume it to accept up to twice that share"])


def drained(counts: Counts, *, fed: int, lanes_empty: bool, still_for: float) -> bool:
    """Whether the last of what was fed has been dealt with.

    The counts alone cannot always tell, since a repeated row adds to none of them and a crash can lose
    some. Nor can the lanes, which other senders share. So the less they prove, the longer the wait.
    """
    moving, held = counts.of(*_MOVING), counts.of(Status.SCHEDULED)
    if not moving and not held and counts.ended() >= fed:
        return True
    if held or (moving and not lanes_empty):
        return still_for >= 26 * HOUR  # Longer than any quiet hours.
    return still_for >= (15 if lanes_empty else 15 * MINUTE)
