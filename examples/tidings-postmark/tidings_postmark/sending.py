"""Sends one email with Postmark's `POST /email`, and reads the answer."""

import base64
import json
import re
from typing import Any

from tidings.providers.api import (
    Accepted,
    Context,
    Credentials,
    Host,
    Mail,
    Mailbox,
    Message,
    Outcome,
    Reason,
    Rejected,
    Unavailable,
    Unknown,
    by_status,
    compose,
    fields,
    retry_after,
)
from tidings_postmark.settings import Postmark, SendingSecret

_INVALID_REQUEST = "300"
_INACTIVE_RECIPIENT = "406"
# The sender, the account or the stream is at fault, so another provider or a later attempt may succeed.
_SETUP_ERRORS = {"400", "401", "405", "409", "412", "413", "1235"}


class PostmarkProvider:
    def __init__(self, settings: Postmark, context: Context) -> None:
        self._settings = settings
        self._runtime = context.runtime
        self._credentials = Credentials(SendingSecret, settings.secret, context)
        self._host = Host(settings.endpoint or "https://api.postmarkapp.com", context.runtime)

    def send(self, message: Message) -> Outcome:
        settings = self._settings
        mail = compose(message, settings.sender)
        if not isinstance(mail, Mail):
            return mail
        secret = self._credentials.current()
        if isinstance(secret, Unavailable):
            return secret
        headers = {
            "accept": "application/json",
            "content-type": "application/json",
            "x-postmark-server-token": secret.server_token,
        }
        stream = settings.broadcast_stream if message.marketing else settings.stream
        body = json.dumps(_request(mail, message.ref, stream)).encode()
        response = self._host.post("/email", body, headers, settings.timeout)
        if isinstance(response, Unavailable | Unknown):
            return response
        wait = retry_after(response.headers, self._runtime.now())
        return outcome_of(response.status, fields.parsed(response.data), mail.to, wait)


def _listed(box: Mailbox) -> str:
    """Postmark splits address fields at commas, so a name is always quoted."""
    name = re.sub(r'["\\]', r"\\\g<0>", box.name)
    return f'"{name}" <{box.address}>' if name else box.address


def _request(mail: Mail, ref: str, stream: str) -> dict[str, Any]:
    request = {
        "From": _listed(mail.sender),
        "To": mail.to,
        "ReplyTo": mail.reply_to and _listed(mail.reply_to),
        "Subject": mail.subject,
        "TextBody": mail.text,
        "HtmlBody": mail.html,
        "Headers": [{"Name": name, "Value": value} for name, value in mail.headers.items()],
        "Attachments": [
            {
                "Name": file.filename,
                "Content": base64.b64encode(file.data).decode(),
                "ContentType": file.content_type,
            }
            for file in mail.attachments
        ],
        "Metadata": {fields.REF: ref},
        "MessageStream": stream,
    }
    return {key: value for key, value in request.items() if value}


def outcome_of(status: int, answer: Any, to: str, wait: float | None = None) -> Outcome:
    # An answer of "delivery may be delayed" is an acceptance, and has no ErrorCode.
    error, text = fields.text(answer, "ErrorCode") or "0", fields.text(answer, "Message")
    if status == 200 and error == "0":
        # A 200 can still leave a recipient out, and says so only in its text.
        if to.lower() in _inactive_addresses(text):
            return Rejected("inactive_recipient", Reason.INVALID_ADDRESS)
        message_id = fields.identifier(answer, "MessageID")
        return Accepted(message_id) if message_id else Unknown("no_message_id")
    if status not in (200, 422):
        return by_status(status, f"http_{status}", wait)
    code = fields.code("error", error)
    # Not suppressed here: an inactive address may only have unsubscribed from this one stream.
    if error == _INACTIVE_RECIPIENT:
        return Rejected(code, Reason.INVALID_ADDRESS)
    if error in _SETUP_ERRORS:
        return Unavailable(code)
    # One code covers the recipient, the sender and the content. Only its text tells them apart.
    if error == _INVALID_REQUEST and (named := re.match(r"(?:Invalid|Error parsing) '([\w-]+)'", text)):
        if named[1] == "To":
            return Rejected(f"{code}:to", Reason.INVALID_ADDRESS)
        if named[1] in ("From", "Reply-To"):
            return Unavailable(f"{code}:{named[1].lower()}")
    return Rejected(code)


def _inactive_addresses(text: str) -> set[str]:
    return {word.rstrip(".,") for word in text.partition("inactive addresses:")[2].lower().split()}
