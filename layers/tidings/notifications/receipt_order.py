"""The one table that receipts are applied by, whatever their order and however often they come."""

from dataclasses import replace

from tidings.channels.receipt import Receipt, ReceiptStatus
from tidings.core.channel import Channel
from tidings.core.status import Reason, Status
from tidings.notifications.delivery import Delivery
from tidings.notifications.target import ONLY

_STATUS = {
    ReceiptStatus.SENT: Status.SENT_TO_PROVIDER,
    ReceiptStatus.DELIVERED: Status.DELIVERED,
    ReceiptStatus.READ: Status.DELIVERED,
    ReceiptStatus.COMPLAINED: Status.DELIVERED,
    ReceiptStatus.UNDELIVERED: Status.UNDELIVERED,
}
# A mail server can accept a message and bounce it later; a carrier can report a failure and then deliver.
_EMAIL_RANK = {Status.SENT_TO_PROVIDER: 1, Status.DELIVERED: 2, Status.UNDELIVERED: 3}
_OTHER_RANK = {Status.SENT_TO_PROVIDER: 1, Status.UNDELIVERED: 2, Status.DELIVERED: 3}


def with_receipt(delivery: Delivery, receipt: Receipt, now: float) -> Delivery:
    target = delivery.targets.get(ONLY)
    if target is None:
        return delivery
    status = _STATUS[receipt.report]
    reason = (receipt.reason or Reason.REJECTED) if status is Status.UNDELIVERED else None
    rank = _EMAIL_RANK if delivery.channel is Channel.EMAIL else _OTHER_RANK
    sharper = status is target.status and reason is Reason.INVALID_ADDRESS and target.reason is not reason
    if rank[status] > rank.get(target.status, 0) or sharper:
        target = replace(
            target,
            status=status,
            reason=reason,
            due_at=None,
            sent_at=target.sent_at or now,
            message_id=target.message_id or receipt.message_id,
            code=receipt.code[:80] if reason else None,
        )
        delivery = delivery.with_targets({ONLY: target}, f"receipt: {receipt.code}", now)
    if receipt.report is ReceiptStatus.READ and delivery.read_at is None:
        delivery = replace(delivery, read_at=receipt.at or now).noted("read", now)
    if receipt.report is ReceiptStatus.COMPLAINED and not delivery.complained:
        delivery = replace(delivery, complained=True).noted("reported as spam", now)
    return delivery
