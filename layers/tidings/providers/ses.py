"""Email through Amazon SES v2."""

from typing import Any

from tidings.channels.message import Message
from tidings.channels.outcome import Accepted, Outcome, Rejected, Throttled, Unavailable
from tidings.channels.receipt import Cause, Feedback, Receipt, ReceiptStatus
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.status import Reason
from tidings.providers import fields
from tidings.providers.aws_call import AwsError, attempt, sending_client
from tidings.providers.context import Context
from tidings.providers.mail import Mail, compose, header_form
from tidings.providers.specs.ses import Ses
from tidings.providers.webhook import NoWebhook, Post

# What SES publishes, as plain text, when a topic is attached to it.
GREETING = "Successfully validated SNS topic"


class SesProvider:
    def __init__(self, settings: Ses, context: Context) -> None:
        self._settings = settings
        self._runtime = context.runtime
        self._client = sending_client("sesv2", settings, context.runtime, settings.region)
        self._role = None
        if settings.role_arn:
            from tidings.providers.ses_role import AssumedRole

            self._role = AssumedRole(settings, self._client, context.runtime)
        # The deployment's configuration set exists in its own account and Region alone.
        home = context.deployment.receipts_topic_arn
        elsewhere = settings.role_arn or (settings.region and f":{settings.region}:" not in home)
        ours = None if elsewhere else context.deployment.ses_configuration_set
        self._configuration_set = settings.configuration_set or ours

    def send(self, message: Message) -> Outcome:
        mail = compose(message, self._settings.sender)
        if not isinstance(mail, Mail):
            return mail
        client = self._role.client() if self._role else self._client
        if isinstance(client, Unavailable):
            return client
        request: dict[str, Any] = {
            "FromEmailAddress": header_form(mail.sender),
            "Destination": {"ToAddresses": [mail.to]},
            "Content": {"Simple": _simple(mail)},
            "EmailTags": [{"Name": fields.REF, "Value": message.ref}],
        }
        if mail.reply_to:
            request["ReplyToAddresses"] = [header_form(mail.reply_to)]
        if self._configuration_set:
            request["ConfigurationSetName"] = self._configuration_set
        return attempt(
            lambda: Accepted(client.send_email(**request).get("MessageId")),
            lambda refusal: _classify(refusal, mail),
            self._runtime,
        )


def _simple(mail: Mail) -> dict[str, Any]:
    body = {"Text": {"Data": mail.text, "Charset": "UTF-8"}}
    if mail.html:
        body["Html"] = {"Data": mail.html, "Charset": "UTF-8"}
    simple: dict[str, Any] = {"Subject": {"Data": mail.subject, "Charset": "UTF-8"}, "Body": body}
    if mail.headers:
        simple["Headers"] = [{"Name": name, "Value": value} for name, value in mail.headers.items()]
    if mail.attachments:
        simple["Attachments"] = [
            {
                "RawContent": file.data,
                "FileName": file.filename,
                "ContentType": file.content_type,
                "ContentDisposition": "ATTACHMENT",
                # SES's default is 7-bit, which spoils a binary file.
                "ContentTransferEncoding": "BASE64",
            }
            for file in mail.attachments
        ]
    return simple


def _classify(refusal: AwsError, mail: Mail) -> Outcome | None:
    code, text, _ = refusal
    if code == "LimitExceededException":
        return Throttled(code)
    if code == "MessageRejected" and "not verified" in text:
        # In SES's own sandbox it is the recipient who is not verified, and others may still be reached.
        recipient_alone = mail.to.lower() in text and mail.sender.address.lower() not in text
        return Unavailable("MessageRejected:NotVerified", provider_wide=not recipient_alone)
    if code == "BadRequestException" and "configuration set" in text:
        return Unavailable(code)
    if code == "BadRequestException" and any(word in text for word in ("address", "domain", mail.to.lower())):
        return Rejected(code, Reason.INVALID_ADDRESS)
    return Rejected(code) if code in ("MessageRejected", "BadRequestException") else None


def read_event(event: Any) -> list[Feedback] | None:
    """A configuration set's event, or an identity's notification."""
    if isinstance(event, str) and event.startswith(GREETING):
        return []
    kind = fields.text(event, "eventType") or fields.text(event, "notificationType")
    if kind == "AmazonSnsSubscriptionSucceeded":
        return []
    message_id = fields.identifier(event, "mail", "messageId")
    if not kind or not message_id:
        return None
    detail = fields.part(event, kind.lower())
    code, reason, suppress = fields.code(kind.replace(" ", "")), None, None
    match kind:
        case "Send" | "DeliveryDelay":
            report = ReceiptStatus.SENT
        case "Delivery":
            report = ReceiptStatus.DELIVERED
        case "Bounce":
            report = ReceiptStatus.UNDELIVERED
            lasting, cause = fields.text(detail, "bounceType"), fields.text(detail, "bounceSubType")
            code = fields.code(kind, lasting, cause)
            reason = Reason.INVALID_ADDRESS if lasting == "Permanent" else Reason.REJECTED
            # The other permanent kinds were never attempted, and so say nothing new about the address.
            if lasting == "Permanent" and cause in ("General", "NoEmail"):
                suppress = Cause.HARD_BOUNCE
        case "Complaint" if cause := fields.text(detail, "complaintSubType"):
            report, reason, code = ReceiptStatus.UNDELIVERED, Reason.REJECTED, fields.code(kind, cause)
        case "Complaint" if fields.text(detail, "complaintFeedbackType") != "not-spam":
            report, suppress = ReceiptStatus.COMPLAINED, Cause.COMPLAINT
        case "Reject" | "Rendering Failure":
            report, reason = ReceiptStatus.UNDELIVERED, Reason.REJECTED
        case _:
            return []
    ref = fields.ref(fields.first(event, "mail", "tags", fields.REF))
    at = fields.instant(fields.text(detail, "timestamp") or fields.text(event, "mail", "timestamp"))
    return [Receipt(Channel.EMAIL, report, code, ref, message_id, at, reason, suppress)]


def read_post(settings: Ses, context: Context, post: Post) -> list[Feedback]:
    if not settings.topic_arns:
        raise NoWebhook
    from tidings.providers.sns_post import opened

    message = opened(post, settings, context.runtime.now())
    if message is None or message.startswith(GREETING):
        return []
    found = read_event(fields.parsed(message))
    if found is None:
        raise Invalid.at("Message", "is not an SES event")
    return found
