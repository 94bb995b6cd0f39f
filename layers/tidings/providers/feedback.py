"""Turns what providers tell us, by queue or by webhook, into receipts and consents."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from tidings.channels.receipt import Feedback
from tidings.config import provider_discovery
from tidings.config.model import Config
from tidings.config.providers import ProviderSettings
from tidings.providers import fields
from tidings.providers.context import Context
from tidings.providers.registry import provider_spec, resolved
from tidings.providers.webhook import BadSignature, Fetch, NoWebhook, Post

__all__ = ["BadSignature", "NoWebhook", "from_queue", "from_webhook"]


@cache
def _event_readers(configured: frozenset[str]) -> list[Callable[[Any], list[Feedback] | None]]:
    """Includes every built-in type, since receipts and STOPs still arrive after a provider is removed."""
    specs = map(provider_spec, provider_discovery.built_in_and(configured))
    return [resolved(spec.read_event) for spec in specs if spec.read_event]


def from_queue(body: str, config: Config) -> list[Feedback] | None:
    """Returns None for an unrecognised body, and [] for one that needs no action."""
    event, published_at = fields.parsed(body), None
    if fields.text(event, "Type") == "Notification":
        published_at = fields.instant(fields.text(event, "Timestamp"))
        body = fields.text(event, "Message")
        event = fields.parsed(body)
    for read in _event_readers(frozenset(provider.type for provider in config.providers)):
        if (found := read(body if event is None else event)) is not None:
            # An inbound SMS has no time of its own, and STOP and START must keep their order.
            return [item if item.at else replace(item, at=published_at) for item in found]
    return None


def from_webhook(
    settings: ProviderSettings,
    context: Context,
    *,
    query: str,
    headers: Mapping[str, str],
    body: bytes,
    fetch: Fetch | None = None,
) -> list[Feedback]:
    """Raises `NoWebhook`, `BadSignature`, or `Invalid` for a signed body that cannot be read.

    `SecretUnavailable` and `FetchFailed` mean that the post could not be checked: answer 5xx.
    """
    read = resolved(provider_spec(settings.type).read_post)
    if read is None:
        raise NoWebhook
    found: list[Feedback] = read(settings, context, Post(query, headers, body, fetch))
    return found
