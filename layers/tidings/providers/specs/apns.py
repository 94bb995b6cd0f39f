"""Apple's push service."""

from typing import Annotated

from tidings.channels.push import PushSettings
from tidings.config.fields import Text, matching
from tidings.config.providers import Tracking
from tidings.core.channel import Channel
from tidings.providers.spec import ProviderSpec


class Apns(PushSettings):
    platforms = ("apns",)

    bundle_id: Annotated[str, matching(r"[A-Za-z0-9._-]{1,200}", 'a bundle id, such as "com.example.shop"')]
    secret: Text


SPEC = ProviderSpec(
    type="apns",
    channel=Channel.PUSH,
    tracking=Tracking.COLLAPSES,
    settings=Apns,
    build="tidings.providers.apns:ApnsProvider",
    secret="tidings.providers.apns_token:Secret",
    fake="tidings.testing.fakes.apns:FakeApns",
)
