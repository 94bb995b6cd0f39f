"""The email channel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape
from typing import Self

from pydantic import model_validator

from tidings.channels.address_kind import AddressKind
from tidings.channels.message import Content
from tidings.channels.spec import ChannelSpec, ContentProblem, Renderer
from tidings.config.fields import Text
from tidings.core.channel import Channel
from tidings.core.parsing import Settings
from tidings.core.status import Status

_GMAIL_CLIPS_AT = 102 * 1024
_BODY_END = re.compile(r"</body\s*>", re.IGNORECASE)


class Email(Settings):
    subject: Text
    text: Text | None = None
    html: Text | None = None
    # `self_contained` inlines these two into `html`.
    html_file: Text | None = None
    layout: Text | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.html and self.html_file:
            raise ValueError("takes html or html_file, not both")
        if not (self.text or self.html or self.html_file):
            raise ValueError("needs text, html or html_file")
        if self.layout and not (self.html or self.html_file):
            raise ValueError("has a layout, so it needs html or html_file to put in it")
        return self


@dataclass(frozen=True)
class EmailContent(Content):
    subject: str
    text: str
    html: str | None = None


def _render(section: Email, fill: Renderer) -> EmailContent:
    unsubscribe_url = fill.unsubscribe_url
    subject = fill.line("subject", section.subject)
    html = fill.text("html", section.html) if section.html else None
    if section.text:
        text = fill.text("text", section.text)
    else:
        from tidings.channels.email_text import plain_text

        if not (text := plain_text(html or "")):
            raise fill.error("html", "is empty once filled in")
    if unsubscribe_url and unsubscribe_url not in text:
        text += f"\n\nUnsubscribe: {unsubscribe_url}"
    if unsubscribe_url and html and unsubscribe_url not in html and unsubscribe_url not in unescape(html):
        footer = f'<p style="font-size:12px"><a href="{escape(unsubscribe_url)}">Unsubscribe</a></p>'
        end = found.start() if (found := _BODY_END.search(html)) else len(html)
        html = html[:end] + footer + html[end:]
    return EmailContent(subject, text, html)


def _check(content: EmailContent) -> Iterator[ContentProblem]:
    if content.html and (length := len(content.html.encode())) > _GMAIL_CLIPS_AT:
        yield ContentProblem(
            "html", f"is {length:,} bytes, and Gmail hides what comes after {_GMAIL_CLIPS_AT:,}"
        )


SPEC = ChannelSpec(
    channel=Channel.EMAIL,
    address=AddressKind.EMAIL,
    section=Email,
    render=_render,
    check=_check,
    takes_attachments=True,
    takes_unsubscribe_link=True,
    # A mail server can accept a message and bounce it later.
    receipt_order=(Status.SENT_TO_PROVIDER, Status.DELIVERED, Status.UNDELIVERED),
)
