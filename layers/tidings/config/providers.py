"""What `[[providers]]` holds for each type, and what the type can and cannot tell us."""

import re
from enum import Enum, auto
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from tidings.config.fields import EmailSender, Name, Region, Text, TopicArn
from tidings.core.channel import Channel
from tidings.core.parsing import Settings, Shape
from tidings.core.time import Duration

_Url = Annotated[str, Shape(r"^[a-z]+://[^/\s]+", 'a URL with its scheme, such as "https://api.example.com"')]
_RoleArn = Annotated[
    str,
    Shape(
        r"^arn:aws[a-z-]*:iam::[0-9]{12}:role/\S+$",
        'the ARN of an IAM role, such as "arn:aws:iam::111111111111:role/mail"',
    ),
]

_NUMBER = r"\+[1-9][0-9]{4,14}|[0-9]{3,8}"
_SENDER_ID = r"(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9 &._+-]{0,10}"


def _shaped(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {what}")
        return text

    return AfterValidator(check)


_SMS_SENDER = 'a number such as "+12025550100", a short code or a sender id of up to 11 characters'


class Tracking(Enum):
    """How a send is followed up, which decides what an unknown outcome leads to."""

    OUR_ID = auto()  # Receipts carry our reference, so one can settle a send that never answered.
    THEIR_ID = auto()  # Receipts name only the id in the provider's answer.
    NONE = auto()  # No receipts.
    COLLAPSES = auto()  # No receipts, but the person sees one message however often it is sent.


class ProviderBase(Settings):
    channel: ClassVar[Channel]
    tracking: ClassVar[Tracking]

    name: Name
    rate: Annotated[float, Field(gt=0, le=100_000, strict=True)]
    # A critical worker has 15 s for the wait, the call and the record of it.
    timeout: Annotated[Duration, Field(le=10)] = 3.0
    endpoint: _Url | None = None
    categories: tuple[str, ...] | None = None


class Ses(ProviderBase):
    channel = Channel.EMAIL
    tracking = Tracking.OUR_ID
    type: Literal["ses"]
    sender: EmailSender
    # For SES in another Region or account, whose events come to the webhook from `topic_arns`.
    region: Region | None = None
    role_arn: _RoleArn | None = None
    configuration_set: Text | None = None
    topic_arns: tuple[TopicArn, ...] = ()


class SendGrid(ProviderBase):
    channel = Channel.EMAIL
    tracking = Tracking.OUR_ID
    type: Literal["sendgrid"]
    sender: EmailSender
    secret: Text


class Smtp(ProviderBase):
    channel = Channel.EMAIL
    tracking = Tracking.NONE
    type: Literal["smtp"]
    sender: EmailSender
    endpoint: Annotated[
        str,
        _shaped(
            r"smtps?://([A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(:([1-5]?[0-9]{1,4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?/?",
            'a server, such as "smtp://mail.example.com:587"; a password belongs in the secret',
        ),
    ]
    secret: Text | None = None


class Sns(ProviderBase):
    channel = Channel.SMS
    tracking = Tracking.THEIR_ID
    type: Literal["sns"]
    sender: Annotated[str, _shaped(f"{_NUMBER}|{_SENDER_ID}", _SMS_SENDER)] | None = None


class AwsSms(ProviderBase):
    channel = Channel.SMS
    tracking = Tracking.OUR_ID
    type: Literal["aws_sms"]
    sender: (
        Annotated[str, _shaped(r"[A-Za-z0-9_:/+-]{1,256}", f"a pool's id or ARN, {_SMS_SENDER}")] | None
    ) = None
    protect_configuration: Text | None = None


class Twilio(ProviderBase):
    channel = Channel.SMS
    tracking = Tracking.OUR_ID
    type: Literal["twilio"]
    sender: Annotated[
        str,
        _shaped(f"{_NUMBER}|{_SENDER_ID}|MG[0-9a-fA-F]{{32}}", f"a messaging service's SID, {_SMS_SENDER}"),
    ]
    secret: Text


class PushBase(ProviderBase):
    channel = Channel.PUSH
    tracking = Tracking.COLLAPSES
    platforms: ClassVar[tuple[str, ...]]

    app: Text = "default"


class Apns(PushBase):
    platforms = ("apns",)
    type: Literal["apns"]
    bundle_id: Annotated[str, _shaped(r"[A-Za-z0-9._-]{1,200}", 'a bundle id, such as "com.example.shop"')]
    secret: Text


class Fcm(PushBase):
    platforms = ("fcm",)
    type: Literal["fcm"]
    secret: Text


class Pinpoint(PushBase):
    platforms = ("apns", "fcm")
    type: Literal["pinpoint"]
    application_id: Text


class WhatsApp(ProviderBase):
    channel = Channel.WHATSAPP
    tracking = Tracking.OUR_ID
    type: Literal["whatsapp"]
    sender: Text  # The phone number's id or ARN in End User Messaging Social.
    api_version: Annotated[str, Shape(r"^v[0-9]+\.[0-9]+$", 'a version such as "v23.0"')] = "v23.0"


class Inbox(ProviderBase):
    channel = Channel.IN_APP
    tracking = Tracking.COLLAPSES
    type: Literal["inbox"]


ProviderSettings = Annotated[
    Ses | SendGrid | Smtp | Sns | AwsSms | Twilio | Apns | Fcm | Pinpoint | WhatsApp | Inbox,
    Field(discriminator="type"),
]
