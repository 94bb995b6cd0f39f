"""What a worker needs from outside, besides the ports in `core`."""

from typing import Protocol

from tidings.channels.message import Message
from tidings.channels.outcome import Outcome


class Attachments(Protocol):
    def read(self, key: str, *, most: int) -> bytes | None:
        """Up to `most` bytes of the object, or None if there is none."""


class Provider(Protocol):
    def send(self, message: Message) -> Outcome:
        """One attempt, within the provider's time-out, with no retry of its own. Thread-safe."""


class Attempt(Protocol):
    """The three steps of one provider call."""

    @property
    def key(self) -> str: ...

    def claim(self) -> bool: ...

    def call(self) -> None: ...

    def settle(self) -> None: ...


class SendOnce(Protocol):
    def __call__(self, attempt: Attempt) -> bool:
        """Calls and settles only if the claim succeeds, and says whether it did."""
