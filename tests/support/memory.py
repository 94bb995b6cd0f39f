"""The ports in memory. tests/adapters holds them to the same behaviour as the real ones."""

import random
import threading
from collections import Counter, defaultdict
from contextlib import nullcontext

from tidings.core.ports import Depth
from tidings.core.store import IndexEntry, Key, VersionConflict
from tidings.core.values import shard
from tidings.ratelimit.ports import LimiterItem


class VirtualRuntime:
    """One thread, whose sleep moves the clock."""

    def __init__(self, now=1_800_000_000.0, seed=0):
        self.time = now
        self.dice = random.Random(seed)

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += max(seconds, 0)

    def random(self):
        return self.dice.random()

    def token(self):
        return f"{self.dice.getrandbits(48):012x}"

    def lock(self):
        return nullcontext()

    def each(self, work, items):
        return [work(item) for item in items]


def _page(entries, after, limit, descending):
    """`entries` are (sort key, value) pairs."""
    if after is not None:
        entries = [entry for entry in entries if (entry[0] < after if descending else entry[0] > after)]
    return [value for _, value in sorted(entries, key=lambda entry: entry[0], reverse=descending)[:limit]]


class MemoryStore:
    def __init__(self):
        self.items = {}
        self._partitions = defaultdict(dict)
        self._indexes = defaultdict(dict)
        self._counters = defaultdict(Counter)
        self._lock = threading.RLock()

    def get(self, key):
        return self.items.get(key)

    def get_many(self, keys, *, lagging=None):
        return {key: item for key in keys if (item := self.items.get(key))}

    def put(self, item, *, over):
        with self._lock:
            current = self.items.get(item.key)
            if (current and current.version) not in (over, item.version):
                raise VersionConflict(current)
            self._write(item)

    def overwrite(self, item):
        self._write(item)

    def delete(self, key):
        self._remove(key)

    def _write(self, item):
        with self._lock:
            for index, place in (self.items[item.key].index_keys if item.key in self.items else {}).items():
                del self._indexes[index, place.partition][item.key]
            self.items[item.key] = item
            self._partitions[item.key[:2]][item.key.sk] = item
            for index, place in item.index_keys.items():
                assert index.table is item.key.table
                self._indexes[index, place.partition][item.key] = place.sort

    def _remove(self, key):
        with self._lock:
            if old := self.items.pop(key, None):
                del self._partitions[key[:2]][key.sk]
                for index, place in old.index_keys.items():
                    del self._indexes[index, place.partition][key]

    def query(self, table, pk, *, prefix="", after=None, limit=100, descending=False):
        with self._lock:
            entries = [
                entry
                for entry in self._partitions.get((table, pk), {}).items()
                if entry[0].startswith(prefix)
            ]
        return _page(entries, after, limit, descending)

    def find(self, index, partition, *, after=None, limit=100, descending=False):
        with self._lock:
            entries = [
                (sort, IndexEntry(key, sort))
                for key, sort in self._indexes.get((index, partition), {}).items()
            ]
        return _page(entries, after, limit, descending)

    def scan(self, table, *, segment, of, after=None, limit=100):
        with self._lock:
            entries = [
                (key, item)
                for key, item in self.items.items()
                if key.table is table and shard(key.pk, of=of) == segment
            ]
        items = _page(entries, after, limit, False)
        return items, items[-1].key if len(items) == limit else None

    def add(self, key, amounts, *, expires_at):
        with self._lock:
            self._counters[key].update(amounts)

    def totals(self, table, pks):
        totals = Counter()
        for pk in pks:
            totals.update(self._counters.get(Key(table, pk), {}))
        return dict(totals)


class MemoryLimiterStore:
    def __init__(self):
        self.items = defaultdict(LimiterItem)
        self._lock = threading.Lock()

    def read(self, key):
        return self.items[key]

    def lease(self, key, *, earliest, latest, span, circuit):
        with self._lock:
            item = self.items[key]
            if item.next_free > latest or item.circuit != circuit:
                return False, item
            self.items[key] = item._replace(next_free=max(item.next_free, earliest) + span)
            return True, self.items[key]

    def swap_circuit(self, key, *, old, new):
        with self._lock:
            if self.items[key].circuit == old:
                self.items[key] = self.items[key]._replace(circuit=new)
            return self.items[key]


class MemoryMessage:
    def __init__(self, body, sent_at, visible_at):
        self.body = body
        self.sent_at = sent_at
        self.visible_at = visible_at
        self.receives = 0


class MemoryQueues:
    def __init__(self, runtime):
        self.runtime = runtime
        self.messages = defaultdict(list)

    def send(self, queue, bodies, *, delay=0):
        assert 0 <= delay <= 900
        now = self.runtime.now()
        self.messages[queue].extend(MemoryMessage(body, now, now + delay) for body in bodies)

    def depth(self, queue):
        hidden = [message for message in self.messages[queue] if message.visible_at > self.runtime.now()]
        in_flight = sum(message.receives > 0 for message in hidden)
        return Depth(len(self.messages[queue]) - len(hidden), in_flight, len(hidden) - in_flight)


class MemoryTelemetry:
    def __init__(self):
        self.logs = []
        self.metrics = Counter()

    def log(self, event, **fields):
        self.logs.append({"event": event, **fields})

    def record(self, metric, value=1, *, of=None):
        assert (of is None) == (metric.dimension is None)
        self.metrics[metric] += value

    def flush(self):
        pass
