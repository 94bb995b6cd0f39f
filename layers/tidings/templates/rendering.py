"""A template, parameters and a reader become the content of one message."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape, unescape
from typing import Any

from tidings.channels.message import (
    Content,
    EmailContent,
    InAppContent,
    PushContent,
    SmsContent,
    WhatsAppContent,
)
from tidings.channels.sms_segments import sms_size
from tidings.core.channel import Channel
from tidings.templates.model import Email, InApp, Push, Sms, Template, WhatsApp

DIGEST_EVENTS = 100

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Browsers take a backslash for a slash, so `/\host` leaves the site as `//host` does.
_SAFE_URL = re.compile(r"https?://[^/\\]|(?![/\\]{2})[^:/?#]*([/?#]|$)", re.IGNORECASE)
_BODY_END = re.compile(r"</body\s*>", re.IGNORECASE)


class RenderError(Exception):
    """Names the section and the variable, and never holds a value: it is logged and stored."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(field, reason)
        self.field = field
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}"


@dataclass(frozen=True)
class TemplateContext:
    """`user` may hold id, email, phone, locale, timeZone and attributes."""

    user: Mapping[str, Any]
    locale: str
    time_zone: str
    unsubscribe_url: str | None = None


def digest_parameters(
    events: Sequence[Mapping[str, Any]], *, count: int | None = None, latest: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What a digest renders with. Give `count` and `latest` when `events` holds only the oldest ones."""
    return {
        **(events[-1] if latest is None else latest),
        "count": len(events) if count is None else count,
        "events": [dict(event) for event in events[:DIGEST_EVENTS]],
    }


def variables(parameters: Mapping[str, Any], reader: TemplateContext) -> dict[str, Any]:
    attributes = reader.user.get("attributes") or {}
    known = {key: value for key, value in reader.user.items() if value is not None}
    user = {**attributes, "locale": reader.locale, "timeZone": reader.time_zone, **known}
    # The names with an @ are for the filters, and cannot clash with a Liquid variable.
    names = {**parameters, "user": user, "@locale": reader.locale, "@time_zone": reader.time_zone}
    if reader.unsubscribe_url:
        names["unsubscribe_url"] = reader.unsubscribe_url
    return names


@dataclass(frozen=True)
class _Renderer:
    section: str
    names: dict[str, Any]

    def error(self, key: str, reason: str) -> RenderError:
        return RenderError(f"{self.section}.{key}" if self.section else key, reason)

    def optional(self, key: str, source: str | None) -> str:
        if not source or "{" not in source:
            return (source or "").strip()
        # Imported late: it is the slowest part of a cold start, and most functions never render.
        from tidings.templates.liquid import Unrenderable, fill

        try:
            return fill(source, self.names, html=key == "html").strip()
        except Unrenderable as error:
            raise self.error(key, str(error)) from None

    def text(self, key: str, source: str) -> str:
        return self.filled(key, self.optional(key, source))

    def line(self, key: str, source: str) -> str:
        return self.filled(key, _CONTROLS.sub(" ", self.optional(key, source)).strip())

    def filled(self, key: str, text: str) -> str:
        if not text:
            raise self.error(key, "is empty once filled in")
        return text

    def data(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.data(f"{key}.{name}", item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.data(f"{key}.{index}", item) for index, item in enumerate(value)]
        return self.optional(key, value) if isinstance(value, str) else value


def render(
    template: Template, channel: Channel, parameters: Mapping[str, Any], reader: TemplateContext
) -> Content:
    name, section = template.section(channel, reader.locale)
    fill = _Renderer(name, {**variables(parameters, reader), "@sms": channel is Channel.SMS})
    match section:
        case Email():
            return _email(section, fill, reader.unsubscribe_url)
        case Sms():
            return _sms(section, fill)
        case Push():
            return _push(section, fill)
        case WhatsApp():
            return _whatsapp(section, fill, reader.locale)
        case InApp():
            return _in_app(section, fill)
        case None:
            raise RenderError(name, "the template has no such section")


def render_key(text: str, parameters: Mapping[str, Any], reader: TemplateContext) -> str:
    """The key of a dedupe or digest window."""
    return _Renderer("", variables(parameters, reader)).text("key", text)


def _email(section: Email, fill: _Renderer, unsubscribe_url: str | None) -> EmailContent:
    subject = fill.line("subject", section.subject)
    html = fill.text("html", section.html) if section.html else None
    if section.text:
        text = fill.text("text", section.text)
    else:
        from tidings.channels.email_text import plain_text

        text = fill.filled("html", plain_text(html or ""))
    if unsubscribe_url and unsubscribe_url not in text:
        text += f"\n\nUnsubscribe: {unsubscribe_url}"
    if unsubscribe_url and html and unsubscribe_url not in html and unsubscribe_url not in unescape(html):
        footer = f'<p style="font-size:12px"><a href="{escape(unsubscribe_url)}">Unsubscribe</a></p>'
        end = found.start() if (found := _BODY_END.search(html)) else len(html)
        html = html[:end] + footer + html[end:]
    return EmailContent(subject, text, html)


def _sms(section: Sms, fill: _Renderer) -> SmsContent:
    text = fill.text("text", section.text)
    encoding, segments = sms_size(text)
    if segments > section.max_segments:
        reason = f"needs {segments} {encoding} segments, and max_segments is {section.max_segments}"
        raise fill.error("text", f"{reason}; shorten it or raise max_segments")
    return SmsContent(text)


def _push(section: Push, fill: _Renderer) -> PushContent:
    badge = section.badge
    if isinstance(badge, str):
        digits = fill.text("badge", badge)
        if not re.fullmatch("[0-9]{1,9}", digits):
            raise fill.error("badge", "must be a whole number once filled in")
        badge = int(digits)
    return PushContent(
        title=fill.line("title", section.title) if section.title else None,
        body=fill.text("body", section.body) if section.body else None,
        app=section.app,
        collapse_key=fill.line("collapse_key", section.collapse_key) if section.collapse_key else None,
        data=fill.data("data", section.data),
        badge=badge,
        sound=fill.optional("sound", section.sound) or None,
        silent=section.silent,
    )


def _whatsapp(section: WhatsApp, fill: _Renderer, locale: str) -> WhatsAppContent:
    # Meta refuses a parameter with a line break, a tab or a run of spaces.
    parameters = tuple(
        " ".join(fill.text(f"parameters.{index}", source).split())
        for index, source in enumerate(section.parameters)
    )
    return WhatsAppContent(section.template, (section.language or locale).replace("-", "_"), parameters)


def _in_app(section: InApp, fill: _Renderer) -> InAppContent:
    url = fill.optional("url", section.url)
    if _CONTROLS.search(url) or not _SAFE_URL.match(url):
        raise fill.error("url", "must start with https:// or http://, or be a path such as /orders/1")
    body = fill.text("body", section.body) if section.body else ""
    return InAppContent(fill.line("title", section.title), body, url or None)
