"""Cancel keys. A marker says until when a key's requests are cancelled, and is read before each send or step.

Whatever waits also lists itself under the key, so that a cancellation can end it at once, and not only when
it is due. It lists itself and then reads the marker; a cancellation writes the marker and then reads the
list. So one of the two sees the other.

The marker of a request's `parent_key` also holds its latest move, for a channel or a subscriber that had no
row to be moved.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from tidings.core.impersonal import impersonal
from tidings.core.ports import Runtime
from tidings.core.repository import Repository, every_item
from tidings.core.status import Status
from tidings.core.store import Item, Key, Store, Table
from tidings.core.time import DAY
from tidings.core.values import hashed
from tidings.notifications.decisions import End
from tidings.notifications.job import Job, parent_key
from tidings.notifications.request import child_id

# Longer than a request can stay in the queues without waiting on the list.
_MARKER_KEPT = 400 * DAY
_LISTED_BEYOND = 30 * DAY
_PREFIX = "waiting#"


@impersonal("its key is a hash, and it holds a time")
@dataclass(frozen=True)
class Marker:
    at: float
    # The hash of the domain event that cancelled the key. What that same event asks for is new.
    event: str | None = None
    send_at: float | None = None
    moved_at: float = 0

    def covers(self, requested_at: float, event: str | None) -> bool:
        return requested_at <= self.at and (event is None or event != self.event)


@impersonal("it holds only hashes and times")
@dataclass(frozen=True)
class Listed:
    pk: str
    sk: str
    requested_at: float
    kept_until: float
    event: str | None = None

    @property
    def row(self) -> Key:
        return Key(Table.DELIVERIES, self.pk, self.sk)


def key_partition(key: str) -> str:
    return f"cancel#{hashed(key)}"


def _marker_key(partition: str) -> Key:
    # Not in the deliveries table, whose reads may lag.
    return Key(Table.CONTROL, partition)


def _marker_keys(keys: Iterable[str]) -> list[Key]:
    return [_marker_key(key_partition(key)) for key in keys]


def _moved_under(job: Job) -> list[str]:
    """The keys of the requests whose moves apply to it. A send that a subscriber's run makes has none."""
    request, parent_id = job.request, job.parent_id
    keys = [parent_key(request.notification_id)] if request.send_at else []
    if parent_id and request.notification_id == child_id(parent_id, request.user_id or ""):
        keys.append(parent_key(parent_id))
    return keys


def event_hash(event_id: str | None) -> str | None:
    return hashed(event_id)[:16] if event_id else None


class CancelKeys:
    """Also the `Control` through which workers obey the markers."""

    def __init__(self, store: Store, runtime: Runtime, retention: float) -> None:
        self._store = store
        self._retention = retention
        self._markers = Repository(store, runtime, Marker, expires=lambda _: runtime.now() + _MARKER_KEPT)
        self._listed = Repository(store, runtime, Listed, expires=lambda listed: listed.kept_until)

    def keys(self, job: Job) -> list[Key]:
        return _marker_keys(dict.fromkeys([*job.cancel_keys, *_moved_under(job)]))

    def decide(self, job: Job, items: Mapping[Key, Item]) -> End | None:
        for key in _marker_keys(job.cancel_keys):
            marker = self._markers.open(items.get(key)).value
            if marker and marker.covers(job.requested_at, event_hash(job.request.event_id)):
                return End(Status.CANCELLED, None, "cancelled")
        return None

    def enlist(self, job: Job, row: Key, *, until: float) -> End | None:
        """Lists a stored row that waits until then. Returns how it must end, if it is too late for that."""
        event = event_hash(job.request.event_id)
        listed = Listed(row.pk, row.sk, job.requested_at, until + _LISTED_BEYOND, event)
        for key in job.cancel_keys:
            self._listed.set(Key(Table.DELIVERIES, key_partition(key), f"{_PREFIX}{row.pk}#{row.sk}"), listed)
        return self.decide(job, self._store.get_many(_marker_keys(job.cancel_keys)))

    def note_move(self, notification_id: str, send_at: float, now: float) -> None:
        self._markers.change(
            _marker_key(key_partition(parent_key(notification_id))),
            lambda old: replace(old or Marker(0), send_at=send_at, moved_at=now),
        )

    def missed_move(self, job: Job, items: Mapping[Key, Item], now: float) -> float | None:
        """The `sendAt` that its request was moved to without it."""
        markers = (self._markers.open(items.get(key)).value for key in _marker_keys(_moved_under(job)))
        moves = [(each.moved_at, each.send_at) for each in markers if each and each.send_at]
        moved_at, send_at = max(moves, default=(0, 0))
        # While the rows that were moved are kept, a later request with the id is a repeat.
        if not moves or job.requested_at > max(moved_at, send_at) + self._retention:
            return None
        if now < job.due_at:
            # It is put off only once it is due, so that an old read of the marker cannot undo a later move.
            return send_at if send_at < job.due_at else None
        return send_at if send_at > now else None

    def mark(self, partition: str, marker: Marker) -> None:
        self._markers.change(
            _marker_key(partition), lambda old: old if old and old.at >= marker.at else marker
        )

    def marker(self, partition: str) -> Marker | None:
        return self._markers.get(_marker_key(partition))

    def keep_listed(self, entry: Key, *, until: float) -> None:
        self._listed.change(
            entry, lambda old: old and replace(old, kept_until=max(old.kept_until, until + _LISTED_BEYOND))
        )

    def listed(self, partition: str) -> Iterator[tuple[Key, Listed]]:
        for item in every_item(self._store, Table.DELIVERIES, partition, prefix=_PREFIX):
            yield from self._listed.readable([item]).items()
