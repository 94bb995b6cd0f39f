"""SMS through AWS End User Messaging."""

from typing import Annotated

from tidings.config.fields import Text, matching
from tidings.config.providers import ProviderSettings, Tracking
from tidings.core.channel import Channel
from tidings.providers.spec import ProviderSpec
from tidings.providers.specs.text_messages import SEND_TEXT, SMS_SENDER


class AwsSms(ProviderSettings):
    knows_aws_simulators = True

    sender: (
        Annotated[str, matching(r"[A-Za-z0-9_:/+-]{1,256}", f"a pool's id or ARN, {SMS_SENDER}")] | None
    ) = None
    protect_configuration: Text | None = None


SPEC = ProviderSpec(
    type="aws_sms",
    channel=Channel.SMS,
    tracking=Tracking.OUR_ID,
    settings=AwsSms,
    build="tidings.providers.aws_sms:AwsSmsProvider",
    grants=lambda _: [SEND_TEXT],
    read_event="tidings.providers.aws_sms:read_event",
    publisher="sms-voice",
    fake="tidings.testing.fakes.aws_sms:FakeAwsSms",
)
