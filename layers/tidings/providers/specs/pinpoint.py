"""Push through AWS End User Messaging."""

from tidings.channels.push import PushSettings
from tidings.config.fields import Text
from tidings.config.providers import Tracking
from tidings.core.channel import Channel
from tidings.providers.spec import Grant, ProviderSpec, own_arn


class Pinpoint(PushSettings):
    platforms = ("apns", "fcm")

    application_id: Text


def _grants(settings: Pinpoint) -> list[Grant]:
    messages = own_arn("mobiletargeting", f"apps/{settings.application_id}/messages")
    return [Grant(("mobiletargeting:SendMessages",), (messages,))]


SPEC = ProviderSpec(
    type="pinpoint",
    channel=Channel.PUSH,
    tracking=Tracking.COLLAPSES,
    settings=Pinpoint,
    build="tidings.providers.pinpoint:PinpointProvider",
    grants=_grants,
    fake="tidings.testing.fakes.pinpoint:FakePinpoint",
)
