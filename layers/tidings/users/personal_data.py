"""Erasure and export of what the users feature keeps: profiles, devices, topics and suppressed addresses."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from tidings.channels.registry import channels_of
from tidings.core.personal_data import Person
from tidings.core.ports import Runtime
from tidings.core.repository import delete_all, every_item
from tidings.core.store import Store
from tidings.core.values import hashed
from tidings.users.profile import Profile
from tidings.users.repository import Owner, Users, owner_key, profile_key
from tidings.users.suppression import Suppression
from tidings.users.suppression_list import Suppressions, suppression_key
from tidings.users.topics import PREFIX, Subscription


@dataclass(frozen=True)
class UserData:
    kinds: ClassVar[tuple[type, ...]] = (Profile, Owner, Suppression, Subscription)

    store: Store
    runtime: Runtime
    users: Users
    suppressions: Suppressions

    def erase(self, person: Person) -> None:
        if person.user_id is None:
            return
        key, now = profile_key(person.user_id), self.runtime.now()
        # First erase what can be found only through the profile. Then write the tombstone, which blocks
        # further writes.
        for address in person.addresses:
            self.suppressions.drop_address(address)
        for device in (self.users.profiles.get(key) or Profile(None)).devices:
            owner = self.users.owners.get(owner_key(device.token))
            if owner and owner.user == hashed(person.user_id):
                self.store.delete(owner_key(device.token))
        self.users.profiles.set(key, Profile(None, erased_at=now))
        delete_all(self.store, self.runtime, key.table, key.pk, prefix=PREFIX)

    def export(self, person: Person) -> dict[str, Any]:
        found: dict[str, Any] = {"profile": None, "topics": []}
        if person.user_id:
            key = profile_key(person.user_id)
            if (item := self.store.get(key)) and not self.users.profiles.decode(item.data).erased:
                found["profile"] = json.loads(item.data)
            topics = every_item(self.store, key.table, key.pk, prefix=PREFIX)
            found["topics"] = [json.loads(item.data)["topic"] for item in topics]
        keys = [suppression_key(channel, each) for each in person.addresses for channel in channels_of(each)]
        items = self.store.get_many(keys).values()
        return found | {"suppressions": [{"channel": item.key.sk, **json.loads(item.data)} for item in items]}
