"""A rendered message, as a provider is handed it."""

from dataclasses import dataclass, field
from typing import Any

from tidings.core.values import Priority


@dataclass(frozen=True)
class EmailContent:
    subject: str
    text: str
    html: str | None = None


@dataclass(frozen=True)
class SmsContent:
    text: str


@dataclass(frozen=True)
class PushContent:
    title: str | None = None
    body: str | None = None
    app: str | None = None  # None: every app that the user has a device for.
    collapse_key: str | None = None  # None: the provider derives one from the message's `ref`.
    data: dict[str, Any] = field(default_factory=dict)
    badge: int | None = None
    sound: str | None = None
    silent: bool = False


@dataclass(frozen=True)
class WhatsAppContent:
    template: str
    language: str
    parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class InAppContent:
    title: str
    body: str
    url: str | None = None


Content = EmailContent | SmsContent | PushContent | WhatsAppContent | InAppContent


@dataclass(frozen=True)
class File:
    filename: str
    content_type: str
    data: bytes


@dataclass(frozen=True)
class Message:
    # Names the delivery, in at most 64 of [A-Za-z0-9_-]. It rides along and comes back in receipts.
    ref: str
    notification_id: str
    # An email address in ASCII, a number in E.164, a device token, or for the inbox a user id.
    address: str
    content: Content
    priority: Priority
    created_at: float
    expires_at: float
    marketing: bool = False
    event_id: str | None = None
    # Push
    platform: str | None = None
    sandbox: bool = False
    # Email. `sender` is the category's, and wins over the provider's.
    sender: str | None = None
    reply_to: str | None = None
    unsubscribe_url: str | None = None
    attachments: tuple[File, ...] = ()
