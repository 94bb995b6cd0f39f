"""Three channels that share their lanes, each with a provider, made with no edit to the core.

A channel must be registered before the template model is built, so import this first, in a new process.
"""

from dataclasses import dataclass

from tidings.channels.address_kind import AddressKind
from tidings.channels.message import Content
from tidings.channels.registry import register
from tidings.channels.spec import ChannelSpec
from tidings.config import provider_discovery
from tidings.core.parsing import Settings
from tidings.providers.api import Channel, Grant, ProviderSettings, ProviderSpec, Tracking

NAMES = ("pager", "fax", "telex")


class Section(Settings):
    line: str


@dataclass(frozen=True)
class Page(Content):
    line: str


class WithSecret(ProviderSettings):
    secret: str


def _made(name):
    channel = Channel.define(name.upper(), lane_group="office")
    register(
        ChannelSpec(
            channel=channel,
            address=AddressKind.USER_ID if name == "pager" else AddressKind.PHONE,
            section=Section,
            render=lambda section, fill: Page(fill.line("line", section.line)),
        )
    )
    return ProviderSpec(
        type=name,
        channel=channel,
        tracking=Tracking.OUR_ID,
        settings=WithSecret,
        build=lambda settings, context: None,
        grants=lambda settings: [Grant((f"{name}:Send",))],
    )


pager, fax, telex = map(_made, NAMES)
provider_discovery.pin(
    provider_discovery.built_in_and([])
    | {name: provider_discovery.Source("made-up", f"{__name__}:{name}") for name in NAMES}
)
TABLES = [{"name": name, "type": name, "rate": 10, "secret": f"tidings/{name}"} for name in NAMES]
