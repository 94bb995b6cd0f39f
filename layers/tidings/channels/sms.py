"""The SMS channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StrictInt

from tidings.channels.address_kind import AddressKind
from tidings.channels.message import Content
from tidings.channels.sms_segments import outside_gsm, sms_size
from tidings.channels.spec import ChannelSpec, ContentProblem, Renderer
from tidings.config.fields import Text
from tidings.config.model import Config
from tidings.core.addresses import phone_region
from tidings.core.channel import Channel
from tidings.core.parsing import Settings


class Sms(Settings):
    text: Text
    # Providers take 1,600 characters at most.
    max_segments: Annotated[StrictInt, Field(ge=1, le=10)] = 3


@dataclass(frozen=True)
class SmsContent(Content):
    text: str


def _render(section: Sms, fill: Renderer) -> SmsContent:
    text = fill.text("text", section.text)
    encoding, segments = sms_size(text)
    if segments > section.max_segments:
        reason = f"needs {segments} {encoding} segments, and max_segments is {section.max_segments}"
        raise fill.error("text", f"{reason}; shorten it or raise max_segments")
    return SmsContent(text)


def _check(content: SmsContent) -> Iterator[ContentProblem]:
    size = sms_size(content.text)
    if size.segments > 1:
        advice = f"needs {size.segments} {size.encoding} segments, and each is charged"
        if odd := outside_gsm(content.text):
            advice += f"; it is UCS-2 because of {', '.join(map(repr, odd[:5]))}"
        yield ContentProblem("text", advice)


def _forbids(number: str, config: Config) -> str | None:
    countries = config.sms_countries if config.sms_countries is not None else (config.default_region,)
    if "*" in countries or (country := phone_region(number)) in countries:
        return None
    return f"the number's country, {country}, is not in sms_countries"


SPEC = ChannelSpec(
    channel=Channel.SMS,
    address=AddressKind.PHONE,
    section=Sms,
    render=_render,
    # One no-break space would make the whole text UCS-2.
    plain_spaces=True,
    check=_check,
    preview_fields=lambda content: sms_size(content.text)._asdict(),
    forbids=_forbids,
    default_cap="10/1d",
    default_critical_cap="10/1h",
)
