"""One feeder's hold on one task, for one turn."""

from dataclasses import replace

from tidings.campaigns.model import Task
from tidings.campaigns.repository import CampaignRepository, FeederMessage, task_key
from tidings.core.ports import Runtime
from tidings.core.repository import Snapshot

LEASE_SECONDS = 20


class LeaseLost(Exception):
    """Another feeder has the task now."""


class Lease:
    def __init__(
        self, records: CampaignRepository, runtime: Runtime, call: FeederMessage, snapshot: Snapshot[Task]
    ) -> None:
        self._records = records
        self._runtime = runtime
        self._call = call
        self._snapshot = snapshot

    @classmethod
    def take(cls, records: CampaignRepository, runtime: Runtime, call: FeederMessage) -> "Lease | None":
        """None if this message has nothing to do now."""
        owner, now = runtime.token(), runtime.now()

        def wanted(task: Task) -> bool:
            return task.done_at is None and call.turn >= task.turn

        def taken(task: Task | None) -> Task | None:
            if task and wanted(task) and task.lease_ends <= now:
                return replace(task, turn=call.turn, owner=owner, lease_ends=now + LEASE_SECONDS)
            return task

        snapshot = records.tasks.change(task_key(call.campaign_id, call.task), taken)
        if snapshot.value and snapshot.value.owner == owner:
            return cls(records, runtime, call, snapshot)
        if snapshot.value and wanted(snapshot.value):
            # Its owner may be dead, or about to stop for a pause that has just been lifted.
            records.call([call], delay=min(snapshot.value.lease_ends - now, LEASE_SECONDS / 4))
        return None

    @property
    def task(self) -> Task:
        """As last saved."""
        return self._snapshot.value or Task()

    def save(self, task: Task) -> None:
        self._write(replace(task, lease_ends=self._runtime.now() + LEASE_SECONDS))

    def keep(self, task: Task) -> None:
        """Saves only as often as the lease needs."""
        if self._runtime.now() > self.task.lease_ends - LEASE_SECONDS * 0.75:
            self.save(task)

    def reschedule(self, task: Task, delay: float) -> None:
        # Sent first: a crash in between leaves the task two messages, where the other order leaves none.
        turn = self._call.turn + 1
        self._records.call([self._call._replace(turn=turn)], delay=delay)
        self._write(replace(task, turn=turn, lease_ends=0))

    def release(self) -> None:
        """The task sleeps until it is woken."""
        self._write(replace(self.task, lease_ends=0))

    def finish(self, task: Task) -> None:
        self._write(replace(task, lease_ends=0, done_at=self._runtime.now()))

    def _write(self, task: Task) -> None:
        def ours(kept: Task | None) -> Task:
            if kept is None or kept.owner != task.owner:
                raise LeaseLost
            return task

        key = task_key(self._call.campaign_id, self._call.task)
        self._snapshot = self._records.tasks.change(key, ours, self._snapshot)
