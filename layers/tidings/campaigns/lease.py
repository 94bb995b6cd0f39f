"""A lease that gives one feeder exclusive use of one task, for one turn."""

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
        self, records: CampaignRepository, runtime: Runtime, message: FeederMessage, snapshot: Snapshot[Task]
    ) -> None:
        self._records = records
        self._runtime = runtime
        self._message = message
        self._snapshot = snapshot

    @classmethod
    def take(cls, records: CampaignRepository, runtime: Runtime, message: FeederMessage) -> "Lease | None":
        """Acquires the lease. Returns None if the task is done or leased, or if the message is stale."""
        owner, now = runtime.token(), runtime.now()

        def wanted(task: Task) -> bool:
            return task.done_at is None and message.turn >= task.turn

        def taken(task: Task | None) -> Task | None:
            if task and wanted(task) and task.lease_ends <= now:
                return replace(task, turn=message.turn, owner=owner, lease_ends=now + LEASE_SECONDS)
            return task

        snapshot = records.tasks.change(task_key(message.campaign_id, message.task), taken)
        if snapshot.value and snapshot.value.owner == owner:
            return cls(records, runtime, message, snapshot)
        if snapshot.value and wanted(snapshot.value):
            # Its owner may be dead, or about to stop for a pause that has just been lifted.
            records.enqueue([message], delay=min(snapshot.value.lease_ends - now, LEASE_SECONDS / 4))
        return None

    @property
    def task(self) -> Task:
        """As last saved."""
        return self._snapshot.value or Task()

    def save(self, task: Task) -> None:
        self._write(replace(task, lease_ends=self._runtime.now() + LEASE_SECONDS))

    def renew_if_due(self, task: Task) -> None:
        """Saves the task only when the lease needs renewing."""
        if self._runtime.now() > self.task.lease_ends - LEASE_SECONDS * 0.75:
            self.save(task)

    def reschedule(self, task: Task, delay: float) -> None:
        # Send before writing: a crash in between then leaves the task with two messages, not with none.
        turn = self._message.turn + 1
        self._records.enqueue([self._message._replace(turn=turn)], delay=delay)
        self._write(replace(task, turn=turn, lease_ends=0))

    def release(self) -> None:
        """Releases the lease without queuing a message, so the task is idle until it is woken."""
        self._write(replace(self.task, lease_ends=0))

    def finish(self, task: Task) -> None:
        self._write(replace(task, lease_ends=0, done_at=self._runtime.now()))

    def _write(self, task: Task) -> None:
        def ours(kept: Task | None) -> Task:
            if kept is None or kept.owner != task.owner:
                raise LeaseLost
            return task

        key = task_key(self._message.campaign_id, self._message.task)
        self._snapshot = self._records.tasks.change(key, ours, self._snapshot)
