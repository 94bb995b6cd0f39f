"""What each type of provider needs from IAM. A new type needs an entry in `GRANTS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from aws_cdk import Aws
from aws_cdk import aws_iam as iam

from tidings.config.providers import Pinpoint, ProviderSettings, Ses
from tidings_cdk.policy import allow, arn

Statements = list[iam.PolicyStatement]


@dataclass(frozen=True)
class Grants:
    """What a type needs besides its `secret`, which its channel's workers may always read."""

    # From the provider's settings, what a worker needs to send.
    sending: Callable[[Any], Statements] = lambda _: []
    # The AWS service that puts this type's receipts or replies on the receipts topic.
    publisher: str | None = None
    # Whether the public function needs the secret, to check a webhook's signature.
    signed_webhook: bool = False


def _ses(settings: Ses) -> Statements:
    if settings.role_arn:
        return [allow(["sts:AssumeRole"], [settings.role_arn])]
    # SES checks the sender's address or any domain above it, an identity's default configuration set,
    # and in its sandbox the recipient too.
    resources = [arn("ses", kind, region=settings.region) for kind in ("identity/*", "configuration-set/*")]
    return [allow(["ses:SendEmail", "ses:SendRawEmail"], resources)]


def _text_messages(_: object) -> Statements:
    # Given no sender, AWS picks one from the account, so there is no resource to name.
    return [allow(["sms-voice:SendTextMessage"], ["*"])]


def _sns(settings: object) -> Statements:
    # A phone number has no ARN. Leaving out all that has one keeps the worker from every topic.
    phones = iam.PolicyStatement(actions=["sns:Publish"], not_resources=[f"arn:{Aws.PARTITION}:sns:*:*:*"])
    # SNS hands each SMS to End User Messaging with its caller's permissions.
    return [phones, *_text_messages(settings)]


def _pinpoint(settings: Pinpoint) -> Statements:
    messages = arn("mobiletargeting", f"apps/{settings.application_id}/messages")
    return [allow(["mobiletargeting:SendMessages"], [messages])]


def _whatsapp(_: object) -> Statements:
    return [allow(["social-messaging:SendWhatsAppMessage"], [arn("social-messaging", "phone-number-id/*")])]


GRANTS = {
    "ses": Grants(_ses, publisher="ses"),
    "sendgrid": Grants(signed_webhook=True),
    "smtp": Grants(),
    "sns": Grants(_sns, publisher="sms-voice"),
    "aws_sms": Grants(_text_messages, publisher="sms-voice"),
    "twilio": Grants(signed_webhook=True),
    "apns": Grants(),
    "fcm": Grants(),
    "pinpoint": Grants(_pinpoint),
    "whatsapp": Grants(_whatsapp, publisher="social-messaging"),
    "inbox": Grants(),
}


def sending_through(providers: Iterable[ProviderSettings]) -> Statements:
    return [
        statement
        for provider in providers
        for statement in [*GRANTS[provider.type].sending(provider), *_reading_secret(provider)]
    ]


def checking_webhooks(providers: Iterable[ProviderSettings]) -> Statements:
    signed = [provider for provider in providers if GRANTS[provider.type].signed_webhook]
    return [statement for provider in signed for statement in _reading_secret(provider)]


def _reading_secret(provider: ProviderSettings) -> Statements:
    secret: str | None = getattr(provider, "secret", None)
    if secret is None:
        return []
    # Secrets Manager ends each ARN with six random characters, which a typed ARN may or may not have.
    if secret.startswith("arn:"):
        resources = [secret, f"{secret}-??????"]
    else:
        resources = [arn("secretsmanager", f"secret:{secret}-??????")]
    return [allow(["secretsmanager:GetSecretValue"], resources)]
