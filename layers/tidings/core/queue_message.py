"""A message that a function received from its queue, and the result of handling it."""

from dataclasses import dataclass
from typing import NamedTuple


class QueueMessage(NamedTuple):
    body: str
    sent_at: float
    receives: int = 1


@dataclass(frozen=True)
class Ack:
    """The message can be deleted: the delivery has ended, or something else will continue it."""


@dataclass(frozen=True)
class Retry:
    """The message failed. SQS redelivers it after `delay` seconds, or moves it to the DLQ."""

    delay: int


MessageResult = Ack | Retry
