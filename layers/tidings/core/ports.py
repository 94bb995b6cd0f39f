"""What the services need from the world, storage apart."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeVar

from tidings.core.metrics import Metric

A = TypeVar("A")
R = TypeVar("R")

# The longest that SQS delays a message.
LONGEST_DELAY = 900


class Runtime(Protocol):
    """Time, chance and concurrency, so that a simulation can own all three."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def random(self) -> float: ...

    def token(self) -> str:
        """Twelve random hex digits."""

    def lock(self) -> AbstractContextManager[object]: ...

    def each(self, work: Callable[[A], R], items: Iterable[A]) -> list[R]:
        """Does the work on several items at once. Results keep their order; a failure is raised."""


class Depth(NamedTuple):
    waiting: int
    in_flight: int
    delayed: int


class Queues(Protocol):
    """Queues go by their short names: `sms-critical`, `router`."""

    def send(self, queue: str, bodies: Sequence[str], *, delay: int = 0) -> None:
        """Raises unless every body was taken."""

    def depth(self, queue: str) -> Depth: ...


class Bus(Protocol):
    def publish(self, detail_type: str, details: Sequence[Mapping[str, Any]]) -> None:
        """Raises unless every event was taken."""


class Telemetry(Protocol):
    def log(self, event: str, **fields: str | float | None) -> None:
        """Ids and codes only: never an address, a secret or content."""

    def record(self, metric: Metric, value: float = 1, *, of: str | None = None) -> None:
        """`of` is the value of the metric's own dimension."""

    def flush(self) -> None: ...
