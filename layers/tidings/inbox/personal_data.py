"""Erasure and export of a user's inbox and open connections."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from tidings.core.personal_data import Person
from tidings.core.ports import Runtime
from tidings.core.repository import delete_all, every_item
from tidings.core.store import Store, Table
from tidings.core.values import hashed
from tidings.inbox import connections, items
from tidings.users.repository import user_partition


@dataclass(frozen=True)
class InboxData:
    kinds: ClassVar[tuple[type, ...]] = (items.InboxItem, items.Listed, connections.Connection)

    store: Store
    runtime: Runtime

    def erase(self, person: Person) -> None:
        if person.user_id is None:
            return
        for prefix in (items.PREFIX, *(f"{state}#" for state in items.ItemState), connections.PREFIX):
            delete_all(
                self.store, self.runtime, Table.PEOPLE, user_partition(hashed(person.user_id)), prefix=prefix
            )

    def export(self, person: Person) -> dict[str, Any]:
        if person.user_id is None:
            return {}
        pk = user_partition(hashed(person.user_id))
        return {
            name: [json.loads(item.data) for item in every_item(self.store, Table.PEOPLE, pk, prefix=prefix)]
            for name, prefix in (("inbox", items.PREFIX), ("connections", connections.PREFIX))
        }
