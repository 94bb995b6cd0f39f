"""Queues parked deliveries when they fall due."""

import json
from collections import defaultdict
from dataclasses import replace

from tidings.config.lanes import SWEEPER, Lane
from tidings.config.model import Config
from tidings.core.metrics import Metric
from tidings.core.ports import Queues, Runtime, Telemetry
from tidings.core.repository import PAGE, Snapshot
from tidings.core.status import Reason, Status
from tidings.core.store import Index, Key, Store
from tidings.core.time import sortable
from tidings.core.values import FORMAT
from tidings.notifications.delivery import Delivery
from tidings.notifications.job import read_body, read_job
from tidings.notifications.repository import DUE_SHARDS, DeliveryRepository

# Short of a minute, so that a shard's backlog has one sweeper at a time.
_DRAIN_SECONDS = 50


class Sweeper:
    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        telemetry: Telemetry,
        deliveries: DeliveryRepository,
        queues: Queues,
        config: Config,
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._telemetry = telemetry
        self._deliveries = deliveries
        self._queues = queues
        self._config = config

    def tick(self) -> None:
        """Takes a page from each shard, and gives each shard that has more to a sweeper of its own."""
        cursors = self._runtime.each(lambda shard: self._sweep(shard, None), range(DUE_SHARDS))
        orders = [
            {"format": FORMAT, "shard": shard, "after": after} for shard, after in enumerate(cursors) if after
        ]
        self._queues.send(SWEEPER, [json.dumps(order) for order in orders])
        self._telemetry.record(Metric.SWEEPS)

    def drain(self, body: str) -> None:
        """What is left when time is up is found by the next tick."""
        order = json.loads(body)
        after, until = order["after"], self._runtime.now() + _DRAIN_SECONDS
        while after and self._runtime.now() < until:
            after = self._sweep(order["shard"], after)

    def _sweep(self, shard: int, after: str | None) -> str | None:
        now = self._runtime.now()
        page = self._store.find(Index.DUE, str(shard), after=after, limit=PAGE)
        due = [found for found in page if found.sort < sortable(now)]
        rows: dict[Key, Snapshot[Delivery]] = {}
        bodies: dict[str, list[str]] = defaultdict(list)
        for key, item in self._store.get_many([found.key for found in due]).items():
            snapshot = self._deliveries.rows.open(item)
            # The index lags: the row itself says whether it is still parked.
            if (row := snapshot.value) and row.parked and row.parked.until <= now:
                rows[key] = snapshot
                if row.channel in self._config.channels:
                    job = read_job(read_body(row.parked.job), sent_at=0)
                    bodies[Lane(row.channel, row.priority).name].append(job.encode(now))
        for lane, jobs in bodies.items():
            self._queues.send(lane, jobs)
        # Only now: a crash before this queues them twice, which is harmless, and never not at all.
        self._runtime.each(lambda key: self._unpark(key, rows[key]), rows)
        return due[-1].sort if len(due) == PAGE else None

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
