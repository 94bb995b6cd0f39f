"""Turns what providers tell us, by queue or by webhook, into receipts and consents."""

from collections.abc import Mapping
from dataclasses import replace

from tidings.channels.receipt import Feedback
from tidings.config.model import Config
from tidings.config.providers import ProviderSettings
from tidings.providers import aws_sms, fields, registry, ses, sns, whatsapp
from tidings.providers.context import Context
from tidings.providers.webhook import BadSignature, Fetch, NoWebhook, Post

__all__ = ["BadSignature", "NoWebhook", "from_queue", "from_webhook"]

_READERS = (ses.read_event, aws_sms.read_event, whatsapp.read_event, sns.read_event)


def from_queue(body: str, config: Config) -> list[Feedback] | None:
    """None for a body that is not recognised, and [] for one that asks for nothing.

    Every kind is read whatever the config now holds: receipts and STOPs outlive a provider's removal.
    """
    event, published_at = fields.parsed(body), None
    if fields.text(event, "Type") == "Notification":
        published_at = fields.instant(fields.text(event, "Timestamp"))
        body = fields.text(event, "Message")
        event = fields.parsed(body)
    if body.startswith(ses.GREETING):
        return []
    for read in _READERS:
        if (found := read(event)) is not None:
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
    read = getattr(registry.module_of(settings), "read_post", None)
    if read is None:
        raise NoWebhook
    found: list[Feedback] = read(settings, context, Post(query, headers, body, fetch))
    return found
