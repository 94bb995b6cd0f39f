"""One queue message's view of its delivery's row."""

from collections.abc import Callable

from tidings.core.ports import Runtime
from tidings.core.repository import Snapshot
from tidings.core.store import StoreError
from tidings.notifications.delivery import Delivery
from tidings.notifications.repository import DeliveryRepository, adopted, delivery_key

_WRITE_TRIES = 4


class Erased(Exception):
    """An erasure deleted the row while it was in use. It must not be written again."""


class DeliveryHandle:
    """Writes the row only when something changes, so that a simple delivery takes two writes."""

    def __init__(
        self,
        deliveries: DeliveryRepository,
        runtime: Runtime,
        requested: Delivery,
        snapshot: Snapshot[Delivery],
    ) -> None:
        self._deliveries = deliveries
        self._runtime = runtime
        self._requested = requested
        self._snapshot = snapshot
        self._key = delivery_key(requested.notification_id, requested.channel)
        self._deferred: list[Callable[[Delivery], Delivery]] = []

    @property
    def row(self) -> Delivery:
        return self._current(self._snapshot.value)

    @property
    def in_conflict(self) -> bool:
        return self.row.fingerprint != self._requested.fingerprint

    def _current(self, stored: Delivery | None) -> Delivery:
        if stored is None:
            if self._snapshot.version is not None:
                raise Erased
            return self._requested
        return adopted(stored, self._requested) if stored.fingerprint is None else stored

    def refresh(self) -> None:
        snapshot = self._deliveries.rows.read(self._key)
        self._current(snapshot.value)
        self._snapshot = snapshot

    def apply(self, change: Callable[[Delivery], Delivery]) -> Delivery:
        """Changes the row, unless it turns out to belong to another request with the same id."""
        fingerprint = self._requested.fingerprint

        def changed(row: Delivery) -> Delivery:
            if row.fingerprint == fingerprint:
                for step in (*self._deferred, change):
                    row = step(row)
            return row

        row = self._write(changed)
        self._deferred.clear()
        return row

    def defer(self, change: Callable[[Delivery], Delivery]) -> None:
        """Makes the change with the next `apply`, which saves a write."""
        self._deferred.append(change)

    def save(self) -> Delivery:
        return self.apply(lambda row: row)

    def note_conflict(self) -> None:
        fingerprint = self._requested.fingerprint or ""
        self._write(lambda row: row.in_conflict_with(fingerprint, self._runtime.now()))

    def _write(self, change: Callable[[Delivery], Delivery]) -> Delivery:
        # Failing to write a claim or an outcome leads to UNKNOWN, so retry beyond the SDK's own retries.
        for tried in range(1, _WRITE_TRIES + 1):
            try:
                self._snapshot = self._deliveries.change(
                    self._key, lambda row: change(self._current(row)), self._snapshot
                )
                break
            except StoreError:
                if tried == _WRITE_TRIES:
                    raise
                self._runtime.sleep(0.05 * 2**tried)
        return self.row
