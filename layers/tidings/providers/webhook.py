"""A post to a provider's webhook, and the errors that reject it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

Fetch = Callable[[str], bytes]


class NoWebhook(Exception):
    """This provider takes no posts: answer 404."""


class BadSignature(Exception):
    """The post's signature is missing or invalid: answer 403."""


class FetchFailed(Exception):
    """Fetching SNS's certificate or confirming a subscription failed: answer 5xx, and SNS posts again."""


@dataclass(frozen=True)
class Post:
    query: str
    headers: Mapping[str, str]
    body: bytes
    fetch: Fetch | None = None  # Replaces the GET of an SNS certificate or confirmation.
