"""Publishes each status change to the bus. It reads the table's stream, so a crash elsewhere loses none."""

from typing import Any

from tidings.adapters.dynamodb import item_from
from tidings.core.store import Key, Table
from tidings.notifications.delivery import Delivery
from tidings.notifications.repository import is_delivery
from tidings.notifications.request import STATUS_CHANGED
from tidings.notifications.views import status_change
from tidings_functions.wiring import system


def _row(change: dict[str, Any], image: str) -> Delivery | None:
    raw = change.get(image)
    if not raw or not is_delivery(Key(Table.DELIVERIES, raw["pk"]["S"], raw["sk"]["S"])):
        return None
    return system().deliveries.rows.decode(item_from(Table.DELIVERIES, raw).data)


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    changes = [record["dynamodb"] for record in event["Records"]]
    details = [status_change(_row(change, "OldImage"), _row(change, "NewImage")) for change in changes]
    system().ports.bus.publish(STATUS_CHANGED, [detail for detail in details if detail])
    return {"batchItemFailures": []}
