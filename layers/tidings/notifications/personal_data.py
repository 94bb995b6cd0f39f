"""Erasure and export of a person's deliveries and rejected requests."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tidings.core.personal_data import Person
from tidings.core.ports import Runtime
from tidings.core.repository import every_entry
from tidings.core.store import Index, Item, Key, Store
from tidings.notifications.delivery import Delivery
from tidings.notifications.rejected_request import RejectedRequest
from tidings.notifications.repository import DeliveryRepository, is_delivery, partition
from tidings.users.suppression_list import Suppressions


def history_of(
    store: Store, deliveries: DeliveryRepository, user_id: str | None, addresses: Sequence[str]
) -> list[Item]:
    """Reads the deliveries and rejected requests for `Person.history`."""

    def found(index: Index, value: str) -> dict[Key, Item]:
        return store.get_many([entry.key for entry in every_entry(store, index, partition(index, value))])

    items = found(Index.USER, user_id) if user_id else {}
    for address in addresses:
        for key, item in found(Index.ADDRESS, address).items():
            # Another user can share the address, and keeps their own history unless the address is erased.
            if user_id is None or deliveries.rows.decode(item.data).user_id is None:
                items[key] = item
    return list(items.values())


@dataclass(frozen=True)
class NotificationData:
    kinds: ClassVar[tuple[type, ...]] = (Delivery, RejectedRequest)

    store: Store
    runtime: Runtime
    deliveries: DeliveryRepository
    suppressions: Suppressions

    def erase(self, person: Person) -> None:
        rows = (self.deliveries.rows.decode(item.data) for item in person.history() if is_delivery(item.key))
        # The person may have had other addresses than the profile's, which only these rows still name.
        self.runtime.each(
            self.suppressions.drop_address, sorted({row.address for row in rows if row.address})
        )
        self.runtime.each(self.store.delete, [item.key for item in person.history()])

    def export(self, person: Person) -> dict[str, Any]:
        items = person.history()
        return {
            "deliveries": [json.loads(item.data) for item in items if is_delivery(item.key)],
            "rejectedRequests": [json.loads(item.data) for item in items if not is_delivery(item.key)],
        }
