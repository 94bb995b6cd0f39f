"""Erases or exports a person, by asking each feature for its own part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from tidings.core.personal_data import Person, PersonalData
from tidings.core.ports import Runtime
from tidings.core.store import Store
from tidings.notifications.personal_data import history_of
from tidings.notifications.repository import DeliveryRepository
from tidings.users.profile import Profile
from tidings.users.repository import Users, profile_key
from tidings.users.suppression_list import Suppressions


@dataclass(frozen=True)
class Privacy:
    store: Store
    runtime: Runtime
    deliveries: DeliveryRepository
    users: Users
    suppressions: Suppressions
    # In the order of erasure: first the profile, whose tombstone stops new writes, and last the deliveries,
    # through which other features find their items.
    parts: Sequence[PersonalData]

    def erase_user(self, user_id: str, *, asked_at: float | None = None) -> None:
        """`asked_at` stops a late duplicate of the event from erasing a user who was created again."""
        profile = self.users.profiles.get(profile_key(user_id)) or Profile(None)
        if not profile.erased and asked_at is not None and asked_at <= (profile.erased_at or 0):
            return
        self._erase(self._person(user_id, profile.email, profile.phone))

    def erase_address(self, address: str) -> list[str]:
        """Erases the address's users and everything sent to it, and returns those users' ids."""
        self.suppressions.forget(address, erased_at=self.runtime.now())
        users = [profile.user_id for profile in self.users.with_address(address) if profile.user_id]
        for user_id in users:
            self.erase_user(user_id)
        self._erase(self._person(None, address))
        return users

    def export_user(self, user_id: str) -> dict[str, Any]:
        profile = self.users.get(user_id) or Profile(None)
        person = self._person(user_id, profile.email, profile.phone)
        return {key: value for part in self.parts for key, value in part.export(person).items()}

    def _person(self, user_id: str | None, *addresses: str | None) -> Person:
        known = tuple(filter(None, addresses))
        return Person(user_id, known, cache(partial(history_of, self.store, self.deliveries, user_id, known)))

    def _erase(self, person: Person) -> None:
        for part in self.parts:
            part.erase(person)
