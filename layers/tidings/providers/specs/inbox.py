"""The in-app inbox."""

from tidings.config.providers import ProviderSettings, Tracking
from tidings.core.channel import Channel
from tidings.providers.spec import ProviderSpec


class Inbox(ProviderSettings):
    pass


SPEC = ProviderSpec(
    type="inbox",
    channel=Channel.IN_APP,
    tracking=Tracking.COLLAPSES,
    settings=Inbox,
    build="tidings.providers.inbox:build",
    external=False,
)
