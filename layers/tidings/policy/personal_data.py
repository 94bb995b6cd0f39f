"""Erasure and export of the events that a person's digests hold."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from tidings.core.personal_data import Person
from tidings.core.ports import Runtime
from tidings.core.repository import delete_all, every_item
from tidings.core.store import Store, Table
from tidings.notifications.repository import DeliveryRepository, is_delivery
from tidings.policy.digests import EVENT_PREFIX, DigestEvent, SealedDigest, digest_partition


@dataclass(frozen=True)
class DigestData:
    kinds: ClassVar[tuple[type, ...]] = (DigestEvent, SealedDigest)

    store: Store
    runtime: Runtime
    deliveries: DeliveryRepository

    def erase(self, person: Person) -> None:
        for pk in self._partitions(person):
            delete_all(self.store, self.runtime, Table.DELIVERIES, pk)

    def export(self, person: Person) -> dict[str, Any]:
        lists = (
            every_item(self.store, Table.DELIVERIES, pk, prefix=EVENT_PREFIX)
            for pk in self._partitions(person)
        )
        return {"digestEvents": [json.loads(item.data) for items in lists for item in items]}

    def _partitions(self, person: Person) -> list[str]:
        rows = (self.deliveries.rows.decode(item.data) for item in person.history() if is_delivery(item.key))
        return [digest_partition(row.notification_id) for row in rows if row.is_digest]
