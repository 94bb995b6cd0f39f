"""Collects runs into batches, and closes each so that every run is in exactly one.

As with a digest, a run adds itself to the batch's list and then checks that the batch is not closed, and
closing marks the batch and then reads the list. The members are then fixed in one write. Each step after that
is safe to repeat, so whoever finds a batch half closed finishes it.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from tidings.config.lanes import WORKFLOWS
from tidings.core import timers
from tidings.core.impersonal import impersonal
from tidings.core.parsing import MAX_BYTES, ascii_json
from tidings.core.ports import Queues, Runtime
from tidings.core.repository import PAGE, Repository, every_item
from tidings.core.status import RunStatus
from tidings.core.store import Index, IndexKey, Key, Store, Table
from tidings.core.time import DAY, LONGEST_DELAY, sortable
from tidings.core.values import hashed
from tidings.notifications.decisions import End
from tidings.notifications.runs import run_key
from tidings.policy.windows import Windows
from tidings.templates.rendering import DIGEST_EVENTS
from tidings.workflows import batched_runs
from tidings.workflows.messages import WakeBatch, WakeRun, delay_until
from tidings.workflows.reading import Reads, RunInputs, RunReader
from tidings.workflows.repository import RunRepository
from tidings.workflows.run import RESCUE, Run, Wait

BATCH_TIMER = "batch"
_PREFIX = "run#"
# Longer than a message can stay in the DLQ.
_KEPT = 30 * DAY


@impersonal("it holds hashes and times")
@dataclass(frozen=True)
class StoredBatch:
    batch_id: str
    first: str  # The partition key of the run that opened it.
    closes_at: float
    most: int
    quiet: float | None = None
    wake_at: float | None = None
    closed: bool = False
    members: tuple[str, ...] | None = None
    done: bool = False


@impersonal("its key holds a hash, and it holds a time")
@dataclass(frozen=True)
class _Entry:
    joined_at: float
    kept_until: float


def batch_key(batch_id: str, sk: str = "-") -> Key:
    return Key(Table.DELIVERIES, f"batch#{hashed(batch_id)}", sk)


def _timer(batch: StoredBatch) -> dict[Index, IndexKey]:
    return {Index.DUE: timers.timer(BATCH_TIMER, batch.batch_id, batch.wake_at)} if batch.wake_at else {}


class Batches:
    def __init__(
        self, store: Store, runtime: Runtime, queues: Queues, runs: RunRepository, reader: RunReader
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._queues = queues
        self._runs = runs
        self._reader = reader
        self._windows = Windows(store, runtime, "batch")
        self.rows = Repository(
            store,
            runtime,
            StoredBatch,
            expires=lambda batch: batch.closes_at + _KEPT if batch.done else None,
            index_keys=_timer,
        )
        self._entries = Repository(store, runtime, _Entry, expires=lambda entry: entry.kept_until)

    def choose(self, run: Run, wait: Wait) -> Run:
        """The run, with the batch that it will be listed in once that has been stored."""
        now, group = self._runtime.now(), [wait.group]
        # A person's new choice of no wait applies from the next window, so one that is open is still joined.
        if wait.until <= run.steps[-1].at and not self._windows.is_open(group):
            return batched_runs.with_contents(run, [run])
        window = self._windows.current(group, wait.until, closed=run.closed_batch)
        pk = hashed(run.notification_id)
        # The first run queues the message that closes it. If that run is stopped first, this timer does.
        wake_at = round(min(window.closes_at, now + (wait.quiet or RESCUE)), 3)
        new = StoredBatch(window.digest_id, pk, window.closes_at, wait.most, wait.quiet, wake_at)
        batch = self.rows.change(batch_key(new.batch_id), lambda batch: batch or new).value or new
        return batched_runs.joined(run, batch.batch_id, batch.closes_at, first=batch.first == pk)

    def attend(self, run: Run, wait: Wait) -> bool:
        """Lists a run in its batch, and closes that if it is due. Returns whether the batch is still open."""
        batch_id, pk = wait.batch_id or "", hashed(run.notification_id)
        if wait.pending:
            entry = _Entry(run.steps[-1].at, wait.until + _KEPT)
            self._entries.set(batch_key(batch_id, f"{_PREFIX}{sortable(run.job.due_at)}{pk}"), entry)
            self._store.add(_counter_key(batch_id), {"runs": 1}, expires_at=entry.kept_until)
        batch = self.rows.get(batch_key(batch_id))
        if batch and not batch.closed and wait.pending and batch.first != pk and not self._full(batch):
            return True
        batch = batch and self._tend(batch, again=wait.pending)
        if batch and not batch.closed:
            return True
        # Closing has already moved on every member.
        self._runs.update(run_key(run.notification_id), partial(batched_runs.shut_out, batch_id=batch_id))
        return False

    def replace_first(self, batch_id: str) -> None:
        """Shows the oldest run that is left as WAITING, so that the batch is still listed as to come."""
        for item in every_item(self._store, Table.DELIVERIES, batch_key(batch_id).pk, prefix=_PREFIX):
            key = WakeRun(item.key.sk[-32:]).key
            run = self._runs.update(key, partial(batched_runs.made_first, batch_id=batch_id))
            if run and run.in_batch(batch_id):
                return

    def wake(self, batch_id: str) -> None:
        if batch := self.rows.get(batch_key(batch_id)):
            self._tend(batch, again=True)

    def _tend(self, batch: StoredBatch, *, again: bool) -> StoredBatch:
        if not batch.closed:
            now, due_at = round(self._runtime.now(), 3), self._due_at(batch)
            if now < due_at and not self._full(batch):
                return self._wait(batch, due_at, now, again=again)
            batch = self._change(batch, closed=True, wake_at=round(now + RESCUE, 3))
        if batch.done:
            return batch
        listed = [key.sk[-32:] for key in self._listed(batch)]
        if batch.members is None:
            members = self._members(batch, listed)
            batch = (
                self.rows.change(
                    batch_key(batch.batch_id),
                    lambda kept: replace(kept, members=members) if kept and kept.members is None else None,
                ).value
                or batch
            )
        others = sorted(set(listed).difference(batch.members or ()))
        self._queues.send(WORKFLOWS, [WakeRun(pk).encode() for pk in (*self._merge(batch), *others)])
        return self._change(batch, done=True, wake_at=None, members=())

    def _change(self, batch: StoredBatch, **changes: object) -> StoredBatch:
        def changed(kept: StoredBatch | None) -> StoredBatch | None:
            return replace(kept, **changes) if kept and not kept.done else None  # type: ignore[arg-type]

        return self.rows.change(batch_key(batch.batch_id), changed).value or batch

    def _wait(self, batch: StoredBatch, due_at: float, now: float, *, again: bool) -> StoredBatch:
        short = due_at - now <= LONGEST_DELAY
        batch = self._change(batch, wake_at=round(due_at + RESCUE if short else due_at, 3))
        if short and again:
            self._queues.send(WORKFLOWS, [WakeBatch(batch.batch_id).encode()], delay=delay_until(due_at, now))
        return self._tend(batch, again=False) if batch.closed else batch

    def _listed(self, batch: StoredBatch) -> dict[Key, _Entry]:
        items = every_item(self._store, Table.DELIVERIES, batch_key(batch.batch_id).pk, prefix=_PREFIX)
        return self._entries.readable(items)

    def _due_at(self, batch: StoredBatch) -> float:
        if batch.quiet is None:
            return batch.closes_at
        last = max((entry.joined_at for entry in self._listed(batch).values()), default=0)
        return min(batch.closes_at, round(last + batch.quiet, 3))

    def _full(self, batch: StoredBatch) -> bool:
        # The counter counts a repeat too, so it only says when the list is worth reading.
        counted = self._store.totals(Table.DELIVERIES, [_counter_key(batch.batch_id).pk]).get("runs", 0)
        return counted >= batch.most and len(self._listed(batch)) >= batch.most

    def _members(self, batch: StoredBatch, listed: list[str]) -> tuple[str, ...]:
        """The oldest runs that are still wanted, up to `most`, and as many as fit in one request."""
        members: list[str] = []
        size, remaining = 0, iter(listed)
        while page := list(islice(remaining, PAGE)):
            for pk, run in self._wanted(batch, page).items():
                if len(members) < DIGEST_EVENTS:
                    size += len(ascii_json([event.parameters for event in batched_runs.events_of(run)]))
                if len(members) == batch.most or (members and size > MAX_BYTES):
                    return tuple(members)
                members.append(pk)
        return tuple(members)

    def _wanted(self, batch: StoredBatch, pks: list[str]) -> dict[str, Run]:
        reads, keys = Reads(self._store, self._runtime.now()), [WakeRun(pk).key for pk in pks]
        reads.load(keys)
        rows = self._runs.rows.readable(reads.items.values())
        runs = {key.pk: rows[key] for key in keys if key in rows and rows[key].in_batch(batch.batch_id)}
        reads.load(key for run in runs.values() for key in self._reader.stop_keys(run.job))

        def wanted(run: Run) -> bool:
            inputs, expires_at = RunInputs(self._reader, reads, run.job), run.job.request.expires_at
            expired = expires_at is not None and expires_at.timestamp() <= reads.now
            return not (expired or isinstance(inputs.control(), End))

        return {pk: run for pk, run in runs.items() if wanted(run)}

    def _merge(self, batch: StoredBatch) -> list[str]:
        """Gives the members' parameters to one of them. Returns that one, if any is left."""
        batch_id, members, now = batch.batch_id, batch.members or (), self._runtime.now()
        for pk in sorted(members, key=lambda pk: pk != batch.first):
            leader = self._runs.update(WakeRun(pk).key, partial(batched_runs.leading, batch_id=batch_id))
            if leader is None or leader.status is RunStatus.CANCELLED or leader.batched_into:
                continue
            if leader.in_batch(batch_id):
                self._collect(batch_id, members, leader.notification_id, now)
            return [pk]
        return []

    def _collect(self, batch_id: str, members: tuple[str, ...], leader: str, now: float) -> None:
        merge = partial(batched_runs.merged, batch_id=batch_id, leader=leader, now=now)
        rows = self._runtime.each(lambda pk: self._runs.update(WakeRun(pk).key, merge), members)
        ours = [run for run in rows if run and leader in (run.notification_id, run.batched_into)]
        self._runs.update(
            run_key(leader),
            lambda run: batched_runs.with_contents(run, ours) if run.in_batch(batch_id) else run,
        )


def _counter_key(batch_id: str) -> Key:
    return Key(Table.DELIVERIES, f"batched#{hashed(batch_id)}")
