"""A message that a function took from its queue, and what is to become of it."""

from dataclasses import dataclass
from typing import NamedTuple


class QueueMessage(NamedTuple):
    body: str
    sent_at: float
    receives: int = 1


@dataclass(frozen=True)
class Ack:
    """The message can be deleted: the delivery has ended, or something else owns it now."""


@dataclass(frozen=True)
class Retry:
    """The message failed, and comes back after this many seconds, or else moves to the DLQ."""

    delay: int


MessageResult = Ack | Retry
