"""Digests merge many deliveries into one, without losing or repeating any when the window closes.

An event joins by marking its own row, adding itself to the digest's list, and then checking that the digest
is not sealed. The digest seals itself and then reads the list. If the two race, the first write to the
event's row wins: either the digest marks it DIGESTED, or the event moves to the next digest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.impersonal import impersonal
from tidings.core.ports import LONGEST_DELAY, Queues, Runtime
from tidings.core.repository import PAGE, Repository, Snapshot
from tidings.core.status import Reason, Status
from tidings.core.store import Key, Store, Table
from tidings.core.time import DAY, MINUTE, sortable
from tidings.core.values import Priority, hashed
from tidings.notifications.delivery import Delivery
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.job import Job
from tidings.notifications.repository import DeliveryRepository, delivery_key
from tidings.templates.rendering import DIGEST_EVENTS, digest_parameters

EVENT_PREFIX = "event#"
# An event that is still uncollected this long after its digest closes joins another digest. This happens if
# the digest was cancelled, for example.
_REJOIN_AFTER = 15 * MINUTE


@impersonal("its key is a hash, and it holds a random id")
@dataclass(frozen=True)
class _OpenDigest:
    digest_id: str
    closes_at: float


@dataclass(frozen=True)
class DigestEvent:
    parameters: dict[str, Any]
    notification_id: str
    kept_until: float


@dataclass(frozen=True)
class SealedDigest:
    """Progress through the digest's event list. Each page is saved here before its events are merged."""

    kept_until: float
    page: dict[str, str] = field(default_factory=dict)  # Notification ids, by their sort key in the list.
    read: bool = False
    count: int = 0
    oldest: tuple[str, ...] = ()
    latest: str | None = None


def digest_partition(digest_id: str) -> str:
    return f"digest#{hashed(digest_id)}"


def _key(digest_id: str, sk: str = "sealed") -> Key:
    return Key(Table.DELIVERIES, digest_partition(digest_id), sk)


class Digests:
    def __init__(
        self, store: Store, runtime: Runtime, deliveries: DeliveryRepository, queues: Queues, config: Config
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._deliveries = deliveries
        self._queues = queues
        # Long enough for a digest that spends the whole of a DLQ's 14 days there.
        self._kept = max(config.retention, 18 * DAY)
        self._open = Repository(store, runtime, _OpenDigest, expires=lambda digest: digest.closes_at + DAY)
        self._events = Repository(store, runtime, DigestEvent, expires=lambda event: event.kept_until)
        self._sealed = Repository(store, runtime, SealedDigest, expires=lambda sealed: sealed.kept_until)

    def join(
        self, handle: DeliveryHandle, job: Job, priority: Priority, group: Sequence[str], window: float
    ) -> bool:
        """Returns whether the event is waiting in a digest. If not, its row has changed: check it again."""
        row, closed = handle.row, None
        if row.digest_id and row.due_at:
            if self._list(handle, job, _OpenDigest(row.digest_id, row.due_at), leaving=row.digest_id):
                return True
            closed = row.digest_id
        while handle.row.claimable and not handle.in_conflict:
            digest = self._current(Key(Table.DELIVERIES, f"window#{hashed(*group)}"), window, closed)
            self._start(digest, job, handle.row, priority)
            if self._list(handle, job, digest, leaving=handle.row.digest_id):
                return True
            closed = digest.digest_id
        return False

    def _current(self, key: Key, window: float, closed: str | None) -> _OpenDigest:
        now = self._runtime.now()
        new = _OpenDigest(f"digest:{self._runtime.token()}{self._runtime.token()}", round(now + window, 3))

        def opened(digest: _OpenDigest | None) -> _OpenDigest:
            return digest if digest and now < digest.closes_at and digest.digest_id != closed else new

        return self._open.change(key, opened).value or new

    def _start(self, digest: _OpenDigest, event: Job, like: Delivery, priority: Priority) -> None:
        """Creates the digest's own delivery, which the sweeper will queue if nothing else does."""
        now = self._runtime.now()
        dropped: dict[str, Any] = {
            "expires_at": None,
            "attachments": None,
            "event_id": None,
            "parameters": {},
        }
        request = event.request.model_copy(
            update=dropped
            | {"notification_id": digest.digest_id, "send_at": None, "channel": (like.channel,)}
        )
        job = Job(request, now, is_digest=True)
        expires_at = job.expiry(priority, due_at=digest.closes_at)
        new = (
            replace(Delivery.requested(job, like.channel, priority), address=like.address)
            .held(Reason.DIGEST, digest.closes_at, now, expires_at=expires_at)
            .parked_until(digest.closes_at, job.encode(now))
        )
        made = self._deliveries.change(
            delivery_key(digest.digest_id, like.channel), lambda row: row or new
        ).value
        if made is new and digest.closes_at - now < LONGEST_DELAY:
            self._queues.send(
                Lane.of(like.channel, priority).name,
                [job.encode(now)],
                delay=max(int(digest.closes_at - now) + 1, 0),
            )

    def _list(self, handle: DeliveryHandle, job: Job, digest: _OpenDigest, *, leaving: str | None) -> bool:
        now = self._runtime.now()

        def waiting(row: Delivery) -> Delivery:
            if not row.claimable or row.digest_id != leaving:
                return row
            expires_at = job.expiry(row.priority, due_at=digest.closes_at)
            held = row.held(Reason.DIGEST, digest.closes_at, now, expires_at=expires_at)
            check_at = max(digest.closes_at, now) + _REJOIN_AFTER
            return replace(held, digest_id=digest.digest_id).parked_until(check_at, job.encode(now))

        row = handle.apply(waiting)
        if handle.in_conflict or not row.claimable or row.digest_id != digest.digest_id:
            return False
        event = DigestEvent(job.request.parameters, row.notification_id, digest.closes_at + self._kept)
        sort_key = f"{EVENT_PREFIX}{sortable(row.created_at)}{hashed(row.notification_id)}"
        self._events.set(_key(digest.digest_id, sort_key), event)
        sealed, own = _key(digest.digest_id), delivery_key(digest.digest_id, row.channel)
        items = self._store.get_many([sealed, own])
        delivery = self._deliveries.rows.open(items.get(own)).value
        return sealed not in items and delivery is not None and not delivery.finished

    def collect(self, digest_id: str, channel: Channel, *, by: float) -> dict[str, Any] | None:
        """The digest's parameters (`count` is 0 if it is empty), or None if time ran out: call again."""
        key, new = _key(digest_id), SealedDigest(self._runtime.now() + self._kept)
        snapshot = self._sealed.change(key, lambda sealed: sealed or new)
        while not (sealed := snapshot.value or new).read:
            if self._runtime.now() >= by:
                return None
            snapshot = self._read_page(digest_id, channel, Snapshot(sealed, snapshot.version))
        sort_keys = [*sealed.oldest, *([sealed.latest] if sealed.latest else [])]
        items = self._store.get_many([_key(digest_id, sort_key) for sort_key in sort_keys])
        events = {item.key.sk: self._events.decode(item.data).parameters for item in items.values()}
        oldest = [events[sort_key] for sort_key in sealed.oldest if sort_key in events]
        return digest_parameters(oldest, count=sealed.count, latest=events.get(sealed.latest or "", {}))

    def _read_page(
        self, digest_id: str, channel: Channel, snapshot: Snapshot[SealedDigest]
    ) -> Snapshot[SealedDigest]:
        sealed = snapshot.value
        assert sealed is not None
        sort_keys = sorted(sealed.page)
        ours = self._runtime.each(
            partial(self._take, digest_id, channel), [sealed.page[at] for at in sort_keys]
        )
        taken = [sort_key for sort_key, is_ours in zip(sort_keys, ours, strict=True) if is_ours]
        items = self._store.query(
            Table.DELIVERIES,
            digest_partition(digest_id),
            prefix=EVENT_PREFIX,
            after=max(sort_keys, default=None),
            limit=PAGE,
        )
        advanced = replace(
            sealed,
            page={item.key.sk: self._events.decode(item.data).notification_id for item in items},
            read=not items,
            count=sealed.count + len(taken),
            oldest=(*sealed.oldest, *taken)[:DIGEST_EVENTS],
            latest=taken[-1] if taken else sealed.latest,
        )
        return self._sealed.change(
            _key(digest_id), lambda current: advanced if current == sealed else None, snapshot
        )

    def _take(self, digest_id: str, channel: Channel, notification_id: str) -> bool:
        now = self._runtime.now()

        def taken(row: Delivery | None) -> Delivery | None:
            if row is None or row.digest_id != digest_id:
                return None
            if row.expires_at <= min(now, row.due_at or now):
                return row.ended(Status.EXPIRED, None, "expired before its digest was due", now)
            return row.ended(Status.DIGESTED, None, f"merged into {digest_id}", now)

        row = self._deliveries.change(delivery_key(notification_id, channel), taken).value
        return row is not None and row.status is Status.DIGESTED and row.digest_id == digest_id
