"""SMS through AWS End User Messaging."""

from typing import Any

from tidings.channels.message import Message
from tidings.channels.outcome import Accepted, Outcome, Rejected, Unavailable
from tidings.channels.receipt import Cause, Feedback, Receipt, ReceiptStatus
from tidings.channels.sms import SmsContent
from tidings.core.channel import Channel
from tidings.core.status import Reason
from tidings.providers import fields
from tidings.providers.aws_call import AwsError, attempt, sending_client
from tidings.providers.context import Context
from tidings.providers.keywords import consent
from tidings.providers.specs.aws_sms import AwsSms
from tidings.providers.statuses import life_left

# The account's own fraud and cost rules, which failover to another provider must not bypass.
_OUR_POLICY = {
    "DESTINATION_COUNTRY_BLOCKED_BY_PROTECT_CONFIGURATION",
    "DESTINATION_PHONE_NUMBER_BLOCKED_BY_PROTECT_NUMBER_OVERRIDE",
    "DESTINATION_COUNTRY_BLOCKED",
    "PRICE_OVER_THRESHOLD",
}
_OUT_OF_REACH = {
    "NO_ORIGINATION_IDENTITIES_FOUND",
    "DESTINATION_PHONE_NUMBER_NOT_VERIFIED",
    "INVALID_IDENTITY_FOR_DESTINATION_COUNTRY",
    "INTERNATIONAL_SENDING_NOT_SUPPORTED",
    "COUNTRY_NOT_ENABLED",
}
_BAD_INPUT = {"MAXIMUM_SIZE_EXCEEDED", "INVALID_PARAMETER", "FIELD_VALIDATION_FAILED", "CANNOT_PARSE", ""}
_UNDER_WAY = {"QUEUED", "PENDING", "SENT", "SUCCESSFUL", "UNKNOWN"}
_FAILURES = {
    *("INVALID", "UNREACHABLE", "CARRIER_UNREACHABLE", "TTL_EXPIRED", "INVALID_MESSAGE"),
    *("BLOCKED", "CARRIER_BLOCKED", "SPAM", "PROTECT_BLOCKED"),
}


class AwsSmsProvider:
    def __init__(self, settings: AwsSms, context: Context) -> None:
        self._runtime = context.runtime
        self._client = sending_client("pinpoint-sms-voice-v2", settings, context.runtime)
        optional = {
            "OriginationIdentity": settings.sender,
            "ConfigurationSetName": context.deployment.sms_configuration_set,
            "ProtectConfigurationId": settings.protect_configuration,
        }
        self._fixed = {name: value for name, value in optional.items() if value}

    def send(self, message: Message) -> Outcome:
        assert isinstance(message.content, SmsContent)
        request = {
            **self._fixed,
            "DestinationPhoneNumber": message.address,
            "MessageBody": message.content.text,
            "MessageType": "PROMOTIONAL" if message.marketing else "TRANSACTIONAL",
            "TimeToLive": life_left(message, self._runtime.now(), least=5, most=259_200),
            "Context": {fields.REF: message.ref},
        }
        return attempt(
            lambda: Accepted(self._client.send_text_message(**request).get("MessageId")),
            _classify,
            self._runtime,
        )


def _classify(refusal: AwsError) -> Outcome:
    why = fields.text(refusal.response, "Reason")
    code = fields.code(refusal.code, why)
    if why == "DESTINATION_PHONE_NUMBER_OPTED_OUT":
        return Rejected(code, effect=Cause.STOP)
    if why in _OUR_POLICY:
        return Rejected(code)
    if why in _OUT_OF_REACH or why.startswith("SENDER_ID_"):
        return Unavailable(code, provider_wide=False)
    if refusal.code == "ValidationException" and why in _BAD_INPUT:
        names = [fields.text(field, "Name") for field in fields.items(refusal.response, "Fields")]
        named = " ".join([*names, refusal.text]).lower()
        if "destinationphonenumber" in named:
            return Rejected(code, Reason.INVALID_ADDRESS)
        if not any(ours in named for ours in ("originationidentity", "configuration")):
            return Rejected(code)
    return Unavailable(code)


def read_event(event: Any) -> list[Feedback] | None:
    """A configuration set's event, or a text that someone sent to our number."""
    if fields.text(event, "inboundMessageId"):
        texts = fields.text(event, "messageKeyword"), fields.text(event, "messageBody")
        return consent(Channel.SMS, fields.text(event, "originationNumber"), *texts)
    kind, message_id = fields.text(event, "eventType"), fields.identifier(event, "messageId")
    if not kind.startswith("TEXT_") or not message_id:
        return None
    state, reason = kind.removeprefix("TEXT_"), None
    # If a carrier sends no handset receipts, its acceptance is the final status.
    if state == "DELIVERED" or (state == "SUCCESSFUL" and fields.part(event, "isFinal") is True):
        report = ReceiptStatus.DELIVERED
    elif state in _UNDER_WAY:
        report = ReceiptStatus.SENT
    elif state in _FAILURES:
        report, reason = (
            ReceiptStatus.UNDELIVERED,
            Reason.INVALID_ADDRESS if state == "INVALID" else Reason.REJECTED,
        )
    else:
        return []
    ref, at = fields.ref(event, "context", fields.REF), fields.epoch(event, "eventTimestamp", per_second=1000)
    return [Receipt(Channel.SMS, report, kind, ref, message_id, at, reason)]
