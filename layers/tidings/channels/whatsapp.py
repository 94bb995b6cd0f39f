"""The WhatsApp channel, which sends templates that Meta has approved."""

from dataclasses import dataclass
from typing import Annotated

from tidings.channels.address_kind import AddressKind
from tidings.channels.message import Content
from tidings.channels.spec import ChannelSpec, Renderer
from tidings.config.fields import Text
from tidings.core.channel import Channel
from tidings.core.parsing import Settings, Shape

_Language = Annotated[
    str, Shape(r"^[A-Za-z]{2,3}([-_][A-Za-z]{2,4})?$", 'a language code, such as "en" or "pt_BR"')
]


class WhatsApp(Settings):
    template: Text
    language: _Language | None = None
    parameters: tuple[Text, ...] = ()


@dataclass(frozen=True)
class WhatsAppContent(Content):
    template: str
    language: str
    parameters: tuple[str, ...] = ()


def _render(section: WhatsApp, fill: Renderer) -> WhatsAppContent:
    # Meta refuses a parameter with a line break, a tab or a run of spaces.
    parameters = tuple(
        " ".join(fill.text(f"parameters.{index}", source).split())
        for index, source in enumerate(section.parameters)
    )
    return WhatsAppContent(section.template, (section.language or fill.locale).replace("-", "_"), parameters)


SPEC = ChannelSpec(
    channel=Channel.WHATSAPP,
    address=AddressKind.PHONE,
    section=WhatsApp,
    render=_render,
    literal_keys=("template", "language"),
)
