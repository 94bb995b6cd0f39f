"""Erasing a person. Every step can be repeated, so an erasure that was cut short is finished by another."""

from dataclasses import dataclass

from tidings.core.ports import Runtime
from tidings.core.repository import every_entry, every_item
from tidings.core.store import Index, Key, Store, Table
from tidings.core.values import hashed
from tidings.notifications.repository import DeliveryRepository, is_delivery, partition
from tidings.policy.digests import digest_partition
from tidings.users.profile import Profile
from tidings.users.repository import PROFILE, Users, owner_key, profile_key
from tidings.users.suppression_list import Suppressions, channels_of, suppression_key


@dataclass(frozen=True)
class Erasure:
    store: Store
    runtime: Runtime
    deliveries: DeliveryRepository
    users: Users
    suppressions: Suppressions

    def erase_user(self, user_id: str, *, asked_at: float | None = None) -> None:
        """`asked_at` keeps a late repeat of the event from erasing someone who has come back since."""
        key, now = profile_key(user_id), self.runtime.now()
        profile = self.users.profiles.get(key) or Profile(None)
        if not profile.erased and asked_at is not None and asked_at <= (profile.erased_at or 0):
            return
        # What only the profile can find goes first, then the tombstone, so that nothing more is written.
        for address in filter(None, (profile.email, profile.phone)):
            self._unlist(address)
        for device in profile.devices:
            owner = self.users.owners.get(owner_key(device.token))
            if owner and owner.user == hashed(user_id):
                self.store.delete(owner_key(device.token))
        self.users.profiles.set(key, Profile(None, erased_at=now))
        self._delete(
            [item.key for item in every_item(self.store, key.table, key.pk) if item.key.sk != PROFILE]
        )
        self._erase_history(Index.USER, user_id)
        for address in filter(None, (profile.email, profile.phone)):
            self._erase_history(Index.ADDRESS, address, keep_users=True)

    def erase_address(self, address: str) -> list[str]:
        """Erases whoever holds the address and all that was sent to it, and gives those users' ids."""
        self.suppressions.forget(address, erased_at=self.runtime.now())
        users = [profile.user_id for profile in self.users.with_address(address) if profile.user_id]
        for user_id in users:
            self.erase_user(user_id)
        self._erase_history(Index.ADDRESS, address)
        return users

    def _unlist(self, address: str) -> None:
        for channel in channels_of(address):
            if self.suppressions.get(channel, address).address:
                self.suppressions.change(suppression_key(channel, address), lambda value: value.unnamed())

    def _erase_history(self, index: Index, value: str, *, keep_users: bool = False) -> None:
        keys = [found.key for found in every_entry(self.store, index, partition(index, value))]
        self.runtime.each(lambda key: self._erase_row(key, keep_users), keys)

    def _erase_row(self, key: Key, keep_users: bool) -> None:
        row = self.deliveries.rows.get(key) if is_delivery(key) else None
        if row and row.user_id and keep_users:
            # Another user can share the address.
            return
        if row and row.address:
            self._unlist(row.address)
        if row and row.is_digest:
            events = every_item(self.store, Table.DELIVERIES, digest_partition(row.notification_id))
            self._delete([item.key for item in events])
        self.store.delete(key)

    def _delete(self, keys: list[Key]) -> None:
        self.runtime.each(self.store.delete, keys)
