"""Finds the timers that are due, and hands each to the feature that registered its kind."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from tidings.config.lanes import SWEEPER
from tidings.core import timers
from tidings.core.metrics import Metric
from tidings.core.ports import Queues, Runtime, Telemetry
from tidings.core.repository import PAGE
from tidings.core.store import Index, Key, Store
from tidings.core.time import sortable
from tidings.core.values import FORMAT

# Short of a minute, so that a shard's backlog has one sweeper at a time.
_DRAIN_SECONDS = 50


# Given the keys of due timers, and the time. It must check each item itself, since the index lags, and
# remove or move the timer last, so that a crash repeats the work and never loses it.
Waker = Callable[[Sequence[Key], float], None]


class Sweeper:
    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        telemetry: Telemetry,
        queues: Queues,
        wakers: Mapping[str, Waker],
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._telemetry = telemetry
        self._queues = queues
        self._wakers = wakers

    def tick(self) -> None:
        """Takes a page from each shard, and gives each shard that has more to a sweeper of its own."""
        cursors = self._runtime.each(lambda shard: self._sweep(shard, None), range(timers.SHARDS))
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
        by_kind: dict[str, list[Key]] = defaultdict(list)
        for found in due:
            by_kind[timers.kind_of(found.sort)].append(found.key)
        for kind, keys in by_kind.items():
            if kind in self._wakers:
                self._wakers[kind](keys, now)
            else:
                # A newer release set it. It stays in the index, for when that release is back.
                self._telemetry.log("unknown timer", kind=kind)
        return due[-1].sort if len(due) == PAGE else None
