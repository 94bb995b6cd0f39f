"""An email as ASCII bytes.

This uses the email package's older interface: the newer folds a long `List-Unsubscribe` into encoded
words, which mail clients ignore.
"""

from base64 import encodebytes
from email.header import Header
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import Compat32
from email.utils import formatdate

from tidings.channels.message import File
from tidings.providers.mail import Mail, header_form


class _AsWritten(Compat32):
    """Headers reach it in ASCII, on one line or folded already."""

    def fold_binary(self, name: str, value: str) -> bytes:
        return f"{name}: {value}\r\n".encode("ascii")


_POLICY = _AsWritten(linesep="\r\n")


def raw_message(mail: Mail, message_id: str, now: float) -> bytes:
    body: Message = MIMEText(mail.text, "plain", "utf-8")
    # Every part is in base64, which cannot hold these boundaries; the library's own search is slow.
    if mail.html:
        body = MIMEMultipart("alternative", "=_alternative", [body, MIMEText(mail.html, "html", "utf-8")])
    if mail.attachments:
        body = MIMEMultipart("mixed", "=_mixed", [body, *map(_attached, mail.attachments)])
    headers = {
        "From": header_form(mail.sender),
        "To": mail.to,
        "Reply-To": mail.reply_to and header_form(mail.reply_to),
        "Subject": _subject(mail.subject),
        "Date": formatdate(now, usegmt=True),
        "Message-ID": f"<{message_id}>",
        **mail.headers,
    }
    for name, value in headers.items():
        if value:
            body[name] = value
    return body.as_bytes(policy=_POLICY).removesuffix(b"\r\n") + b"\r\n"


def _subject(text: str) -> str:
    # Text that looks like an encoded word would be decoded by the reader, unless it is encoded itself.
    if text.isascii() and len(text) <= 900 and "=?" not in text:
        return text
    return Header(text, "utf-8", header_name="Subject").encode(linesep="\r\n")


def _attached(file: File) -> Message:
    part = Message()
    part["Content-Type"] = file.content_type
    part["Content-Transfer-Encoding"] = "base64"
    part.add_header("Content-Disposition", "attachment", filename=file.filename)
    part.set_payload(encodebytes(file.data).decode())
    return part
