"""The in-app channel, whose messages go to the user's inbox."""

import re
from dataclasses import dataclass

from tidings.channels.address_kind import AddressKind
from tidings.channels.message import Content
from tidings.channels.spec import Arrival, ChannelSpec, Renderer
from tidings.config.fields import Text
from tidings.core.channel import Channel
from tidings.core.parsing import Settings
from tidings.core.values import CONTROL_CHARACTERS

# Browsers treat a backslash as a slash, so `/\host` leaves the site just as `//host` does.
_SAFE_URL = re.compile(r"https?://[^/\\]|(?![/\\]{2})[^:/?#]*([/?#]|$)", re.IGNORECASE)


class InApp(Settings):
    title: Text
    body: Text | None = None
    url: Text | None = None


@dataclass(frozen=True)
class InAppContent(Content):
    title: str
    body: str
    url: str | None = None


def _render(section: InApp, fill: Renderer) -> InAppContent:
    url = fill.optional("url", section.url)
    if CONTROL_CHARACTERS.search(url) or not _SAFE_URL.match(url):
        raise fill.error("url", "must start with https:// or http://, or be a path such as /orders/1")
    body = fill.text("body", section.body) if section.body else ""
    return InAppContent(fill.line("title", section.title), body, url or None)


SPEC = ChannelSpec(
    channel=Channel.IN_APP,
    address=AddressKind.USER_ID,
    section=InApp,
    render=_render,
    obeys_quiet_hours=False,
    arrival=Arrival.READ,
)
