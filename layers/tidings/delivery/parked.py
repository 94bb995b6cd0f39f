"""Wakes parked deliveries: those whose wait is too long for a delayed queue message."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.core.ports import Queues, Runtime
from tidings.core.repository import Snapshot
from tidings.core.status import Reason, Status
from tidings.core.store import Key, Store
from tidings.notifications.delivery import Delivery
from tidings.notifications.job import read_body, read_job
from tidings.notifications.repository import DeliveryRepository


class ParkedDeliveries:
    def __init__(
        self, store: Store, runtime: Runtime, deliveries: DeliveryRepository, queues: Queues, config: Config
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._deliveries = deliveries
        self._queues = queues
        self._config = config

    def wake(self, keys: Sequence[Key], now: float) -> None:
        rows: dict[Key, Snapshot[Delivery]] = {}
        bodies: dict[str, list[str]] = defaultdict(list)
        for key, item in self._store.get_many(keys).items():
            snapshot = self._deliveries.rows.open(item)
            # The index lags: the row itself says whether it is still parked.
            if (row := snapshot.value) and row.parked and row.parked.until <= now:
                rows[key] = snapshot
                if row.channel in self._config.channels:
                    job = read_job(read_body(row.parked.job), sent_at=0)
                    bodies[Lane.of(row.channel, row.priority).name].append(job.encode(now))
        for lane, jobs in bodies.items():
            self._queues.send(lane, jobs)
        # Unpark last: a crash then queues a delivery twice, which is harmless, and never loses one.
        self._runtime.each(lambda key: self._unpark(key, rows[key]), rows)

    def _unpark(self, key: Key, snapshot: Snapshot[Delivery]) -> None:
        queued = snapshot.value and snapshot.value.parked

        def unparked(row: Delivery | None) -> Delivery | None:
            if row is None or row.parked != queued:
                return None
            if row.channel not in self._config.channels:
                detail = "its channel's providers were removed while it waited"
                row = row.ended(Status.SKIPPED, Reason.CHANNEL_NOT_CONFIGURED, detail, self._runtime.now())
            return replace(row, parked=None)

        self._deliveries.change(key, unparked, snapshot)
