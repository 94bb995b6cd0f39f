"""A notification on one channel, and its state transitions.

After a write conflict, a transition runs again on the other writer's row. So each one checks that it still
applies, and otherwise returns the delivery unchanged.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from tidings.core.channel import Channel
from tidings.core.copying import replace
from tidings.core.status import Reason, Status
from tidings.core.values import Priority, hashed
from tidings.notifications.job import Job
from tidings.notifications.target import Claim, Target, backoff

# Begins the timeline's entry for an expiry, which goes on to give the cause.
EXPIRED_UNSENT = "expired before it could be sent: "

_ENDED = (Status.SKIPPED, Status.DIGESTED, Status.CANCELLED, Status.EXPIRED, Status.FAILED)
# A delivery with several targets shows the first of these that any of them has.
_PRECEDENCE = (
    Status.PROCESSING,
    Status.PENDING,
    Status.RETRYING,
    Status.DELIVERED,
    Status.SENT_TO_PROVIDER,
    Status.UNKNOWN,
    Status.UNDELIVERED,
    Status.FAILED,
    Status.EXPIRED,
    Status.CANCELLED,
    Status.SKIPPED,
)
# A timeline keeps only its first and last entries, so that days of waiting cannot grow the row.
FIRST_ENTRIES, _LAST_ENTRIES = 8, 32
# The missing profile, tenant, template or attachment may arrive soon, so these faults back off for longer.
_SLOW_FAULTS = (
    Reason.TEMPLATE_MISSING,
    Reason.WORKFLOW_MISSING,
    Reason.USER_UNKNOWN,
    Reason.TENANT_UNKNOWN,
    Reason.ATTACHMENT_MISSING,
)


def fault_wait(reason: Reason, faults: int, *, jitter: float) -> float:
    return backoff(faults, jitter=jitter, first=2 if reason in _SLOW_FAULTS else 1)


class Entry(NamedTuple):
    after_ms: int  # Since the delivery was created.
    status: Status
    detail: str


class HeldClaim(NamedTuple):
    key: str  # Of the target.
    provider: str
    claim: Claim


class Parked(NamedTuple):
    until: float
    job: str  # Empty if the row's `event_job` or `resend` holds it.


@dataclass(frozen=True)
class Delivery:
    notification_id: str
    channel: Channel
    created_at: float
    expires_at: float
    status: Status = Status.PENDING
    reason: Reason | None = None
    priority: Priority = Priority.TRANSACTIONAL
    template: str | None = None
    template_version: str | None = None
    fingerprint: str | None = None  # None: erased, or cancelled before its request came.
    # The times that its first request named, which a repeat does not change.
    send_at: float | None = None
    expiry_named: bool = False
    user_id: str | None = None
    address: str | None = None
    trace_id: str | None = None
    campaign_id: str | None = None
    variant: int = 0  # Which of its campaign's variants it is, from 1.
    kept_until: float | None = None  # For a sender that will read the row later than the retention allows.
    digest_id: str | None = None  # The digest that it waits for, or went into.
    is_digest: bool = False
    event_job: str | None = None  # Its request, while it waits for a digest or is in one.
    revision: int = 0  # Of a digest: raised whenever its events must be collected again.
    due_at: float | None = None  # The end of a hold, or of the wait after a fault.
    released_at: float | None = None  # When its last hold ended.
    faults: int = 0  # Attempts that failed before any provider was called.
    dead_at: float | None = None  # When its attempts ran out. Its message is in, or going to, the DLQ.
    withdrawn: bool = False
    read_at: float | None = None
    complained: bool = False
    parked: Parked | None = None
    # Its request, encrypted, for as long as the provider may yet report that it did not send it.
    resend: str | None = None
    # Requests made until then were erased. What is left of the row only stops their messages.
    erased_at: float | None = None
    # The checks that have already passed and counted it, such as "cap". Cleared once it has targets.
    reserved: tuple[str, ...] = ()
    targets: dict[str, Target] = field(default_factory=dict)
    timeline: tuple[Entry, ...] = ()
    tenant: str | None = None
    seen_at: float | None = None  # When the inbox showed it.
    replay: str | None = None  # Its request, encrypted, for as long as an endpoint is missing it.
    copied: bool = False  # An email with copies: a receipt may be about another address than its own.
    refused_copies: tuple[str, ...] = ()  # Short hashes of those to leave out of the next attempt.
    # What an attempt asked its provider to track. A report of anything else is dropped.
    tracks_opens: bool = False
    tracks_clicks: bool = False
    # The first of each that was reported.
    opened_at: float | None = None
    clicked_at: float | None = None
    unsubscribed_at: float | None = None
    workflow: str | None = None  # The one whose step sent it. Stored only for analytics.

    @classmethod
    def requested(cls, job: Job, channel: Channel, priority: Priority, fingerprint: str) -> "Delivery":
        request = job.request
        return cls(
            request.notification_id,
            channel,
            created_at=round(job.requested_at, 3),
            expires_at=round(job.expiry(priority), 3),
            priority=priority,
            template=request.template,
            fingerprint=fingerprint,
            send_at=round(request.send_at.timestamp(), 3) if request.send_at else None,
            expiry_named=request.expires_at is not None,
            user_id=request.user_id,
            trace_id=request.trace_id,
            campaign_id=job.campaign_id,
            variant=job.variant,
            kept_until=job.kept_until,
            is_digest=job.is_digest,
            tenant=request.tenant,
        )

    @property
    def ref(self) -> str:
        """Identifies the row. The timestamp distinguishes it from a reused id, or another deployment's."""
        return f"{hashed(self.notification_id)}-{self.channel}-{round(self.created_at * 1000):x}"

    @property
    def named_times(self) -> tuple[float | None, float | None]:
        """The `sendAt` and `expiresAt` of its first request."""
        return self.send_at, round(self.expires_at, 3) if self.expiry_named else None

    @property
    def erased(self) -> bool:
        return self.erased_at is not None

    @property
    def parked_job(self) -> str | None:
        """None unless it is parked with a job that is not encrypted."""
        return (self.parked.job or self.event_job) if self.parked else None

    @property
    def maybe_sent(self) -> bool:
        return any(target.claimed or target.in_doubt or target.sent_at for target in self.targets.values())

    @property
    def finished(self) -> bool:
        """Whether all work on it is done. A receipt may still arrive."""
        if self.erased:
            return True
        if self.dead_at is not None:
            return False
        if self.targets:
            return not any(target.claimed or target.waiting for target in self.targets.values())
        return self.status in _ENDED

    @property
    def may_reopen(self) -> bool:
        """Whether a digest, a provider or a replay can give a finished delivery more work."""
        return self.status is Status.DIGESTED or self.resend is not None or self.missed

    @property
    def missed(self) -> bool:
        """Whether an endpoint has yet to get it. It may not be listed for a replay yet."""
        return any(target.endpoint and target.outstanding for target in self.targets.values())

    @property
    def claimed(self) -> bool:
        return any(target.claimed for target in self.targets.values())

    @property
    def current_claim(self) -> HeldClaim | None:
        for key, target in self.targets.items():
            if target.claimed and target.claim:
                return HeldClaim(key, target.provider or "", target.claim)
        return None

    @property
    def claimable(self) -> bool:
        return not (self.finished or self.claimed or self.withdrawn or self.dead_at is not None)

    @property
    def next_try(self) -> float:
        """When the current back-off ends. Holds are excluded, because they are re-evaluated each time."""
        soonest = min((target.due_at or 0 for target in self.targets.values() if target.waiting), default=0)
        return max(soonest, self.due_at or 0) if self.status is not Status.SCHEDULED else soonest

    @property
    def lane_priority(self) -> Priority:
        """A call that hangs holds a worker, so it is kept out of the transactional lane."""
        slow = any(target.slow and target.waiting for target in self.targets.values())
        return Priority.BULK if slow and self.priority is Priority.TRANSACTIONAL else self.priority

    @property
    def to_endpoints(self) -> bool:
        return any(target.endpoint for target in self.targets.values())

    @property
    def first_due(self) -> float:
        return self.released_at or self.created_at

    def noted(self, detail: str, now: float) -> "Delivery":
        entries = (
            *self.timeline,
            Entry(max(round((now - self.created_at) * 1000), 0), self.status, detail[:300]),
        )
        if len(entries) > FIRST_ENTRIES + _LAST_ENTRIES:
            entries = entries[:FIRST_ENTRIES] + entries[-_LAST_ENTRIES:]
        return replace(self, timeline=entries)

    def in_conflict_with(self, fingerprint: str, now: float) -> "Delivery":
        detail = f"conflict: this id came again with other content ({fingerprint[-6:]}), which was not sent"
        return self if any(entry.detail == detail for entry in self.timeline) else self.noted(detail, now)

    def with_targets(self, changed: dict[str, Target], detail: str, now: float) -> "Delivery":
        """Updates the targets, and derives the delivery's status from them."""
        targets = self.targets | changed
        lead = min(
            targets.values(), key=lambda target: (_PRECEDENCE.index(target.status), not target.exhausted)
        )
        busy = any(target.claimed or target.waiting for target in targets.values())
        exhausted = any(target.exhausted for target in targets.values())
        unconfirmed = busy or lead.status in (Status.SENT_TO_PROVIDER, Status.UNKNOWN)
        unheld = self._unheld()
        return replace(
            unheld,
            targets=targets,
            status=Status.PROCESSING if lead.status is Status.PENDING else lead.status,
            reason=lead.reason,
            dead_at=(self.dead_at or now) if exhausted and not busy else None,
            parked=self.parked if busy else unheld._timer_once_dead(now) if exhausted else None,
            resend=self.resend if unconfirmed else None,
            replay=self.replay
            if self.replay and any(each.outstanding for each in targets.values())
            else None,
            event_job=self.event_job if busy else None,
            reserved=(),
        ).noted(detail, now)

    def with_reserved(self, check: str) -> "Delivery":
        if self.targets or self.finished or check in self.reserved:
            return self
        return replace(self, reserved=(*self.reserved, check))

    def taken_up(self) -> "Delivery":
        """Drops the timer that the API set in case the bus lost the request, since its message has come.

        A worker's timer stays until the delivery ends. That worker deleted its message, which may be the very
        one that SQS also handed to this worker.
        """
        return self if self.timeline or not self.parked else replace(self, parked=None)

    def _timer_once_dead(self, now: float) -> Parked | None:
        """If it was taken up during a hold, no message may be left for the DLQ, so the sweeper queues one."""
        if self.dead_at is not None:
            return self.parked
        early = self.event_job or now < (self.released_at or 0)
        return Parked(round(now, 3), job) if early and (job := self.parked_job) else None

    def _unheld(self) -> "Delivery":
        if self.status is Status.SCHEDULED:
            return replace(self, due_at=None, released_at=self.due_at)
        return self if self.due_at is None else replace(self, due_at=None)

    def held(self, reason: Reason, until: float, now: float, *, expires_at: float) -> "Delivery":
        if not self.claimable or (self.status, self.reason, self.due_at) == (
            Status.SCHEDULED,
            reason,
            round(until, 3),
        ):
            return self
        held = replace(
            self,
            status=Status.SCHEDULED,
            reason=reason,
            due_at=round(until, 3),
            # Its lifetime starts when it is first due. A later hold does not extend it.
            expires_at=self.expires_at
            if self.released_at or self.targets
            else max(self.expires_at, expires_at),
        )
        return held if self.reason is reason else held.noted(f"held: {reason}", now)

    def queued(self, now: float) -> "Delivery":
        """Marks a held delivery as released and waiting for a provider."""
        if self.status is not Status.SCHEDULED or not self.claimable:
            return self
        return replace(self._unheld(), status=Status.PENDING, reason=None).noted("released", now)

    def parked_until(self, until: float, job: str) -> "Delivery":
        if self.finished or self.dead_at is not None:
            return self
        if self.event_job:
            return replace(self, parked=Parked(round(until, 3), ""), event_job=job)
        return replace(self, parked=Parked(round(until, 3), job))

    def ended(self, status: Status, reason: Reason | None, detail: str, now: float) -> "Delivery":
        """Stops whatever has not been sent. A call in flight is allowed to finish."""
        if self.finished:
            return self
        if not self.targets:
            ended = replace(self, status=status, reason=reason, due_at=None, dead_at=None, parked=None)
            return (ended if status is Status.DIGESTED else replace(ended, event_job=None)).noted(detail, now)
        stopped = {
            key: target.stopped(status, reason)
            for key, target in self.targets.items()
            if target.waiting or target.exhausted
        }
        if not stopped:
            return self
        ended = self.with_targets(stopped, detail, now)
        # A target that may have been sent reads UNKNOWN, and a replay must still leave it alone.
        return replace(ended, withdrawn=True) if status is Status.CANCELLED and ended.missed else ended

    def cancelled(self, detail: str, now: float) -> "Delivery":
        ended = self.ended(Status.CANCELLED, None, detail, now)
        return (
            ended if ended.finished and not (ended.resend or ended.missed) else replace(ended, withdrawn=True)
        )

    def faulted(
        self, reason: Reason, detail: str, now: float, *, max_attempts: int, jitter: float
    ) -> "Delivery":
        """Records an attempt that failed for a cause that an operator can fix."""
        if not self.claimable or self.next_try > now:
            return self
        failed = replace(self.taken_up()._unheld(), reason=reason, faults=self.faults + 1)
        if failed.faults >= max_attempts:
            timer = failed._timer_once_dead(now)
            return replace(failed, status=Status.FAILED, dead_at=now, parked=timer).noted(detail, now)
        due_at = round(now + fault_wait(reason, failed.faults, jitter=jitter), 3)
        return replace(failed, status=Status.RETRYING, due_at=due_at).noted(detail, now)

    def revived(self, sent_at: float, now: float, *, expires_at: float) -> "Delivery":
        """Resets the attempts after a redrive, that is, if the message was queued after the failure."""
        if self.dead_at is None or sent_at <= self.dead_at:
            return self
        return replace(
            self,
            status=Status.RETRYING,
            reason=None,
            faults=0,
            dead_at=None,
            expires_at=max(self.expires_at, expires_at),
            targets={
                key: target.revived(now) if target.exhausted else target
                for key, target in self.targets.items()
            },
        ).noted("redriven", now)


def created_at_of(ref: str) -> float:
    return int(ref.rpartition("-")[2], 16) / 1000
