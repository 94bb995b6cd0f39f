"""What one call to a provider came to.

A `code` is the provider's own short name for its answer. It is logged, so never an address or content.
"""

from dataclasses import dataclass

from tidings.channels.receipt import Cause
from tidings.core.status import Reason


@dataclass(frozen=True)
class Accepted:
    message_id: str | None = None
    delivered: bool = False  # Acceptance is arrival, as in the inbox.


@dataclass(frozen=True)
class DeadToken:
    """The token is gone, unless it was registered again after `since` (by default, the send)."""

    since: float | None = None


@dataclass(frozen=True)
class SuspectToken:
    """A bad token, or a good one sent with our wrong topic or environment: disable it, but keep it."""


@dataclass(frozen=True)
class Rejected:
    """This address or this content can never work."""

    code: str
    reason: Reason = Reason.REJECTED
    effect: Cause | DeadToken | SuspectToken | None = None


@dataclass(frozen=True)
class Throttled:
    code: str
    retry_after: float | None = None
    provider_wide: bool = True  # False for a limit on one recipient.


@dataclass(frozen=True)
class Unavailable:
    """Surely not sent."""

    code: str
    provider_wide: bool = True  # False where only this destination is out of reach.


@dataclass(frozen=True)
class Unknown:
    """It may have been sent."""

    code: str


Outcome = Accepted | Rejected | Throttled | Unavailable | Unknown
