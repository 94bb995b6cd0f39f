"""Reads a request's attachments into its messages."""

from dataclasses import replace

from tidings.channels.message import File
from tidings.core.status import Reason, Status
from tidings.delivery.planner import SendPlan
from tidings.delivery.ports import Attachments
from tidings.notifications.decisions import End, Fault

# Base64 adds a third, and many mail servers stop at 15 MB or less.
MOST_ATTACHED_BYTES = 10 * 1024 * 1024


def with_attachments(plan: SendPlan, bucket: Attachments) -> SendPlan | End | Fault:
    files, room = [], MOST_ATTACHED_BYTES
    for number, attachment in enumerate(plan.attachments):
        data = bucket.read(attachment.key, most=room + 1)
        if data is None:
            return Fault(Reason.ATTACHMENT_MISSING, f"attachments.{number} is not in attachments_bucket")
        room -= len(data)
        if room < 0:
            return End(Status.FAILED, Reason.REJECTED, "the attachments come to more than 10 MiB")
        files.append(File(attachment.filename, attachment.content_type, data))
    sends = {
        key: replace(send, message=replace(send.message, attachments=tuple(files)))
        for key, send in plan.sends.items()
    }
    return replace(plan, sends=sends)
