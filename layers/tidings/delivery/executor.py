"""One queue message's work on its delivery, until it is done, has failed an attempt, or is handed on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, assert_never

from tidings.campaigns.control import CampaignState
from tidings.channels.outcome import Throttled, Unavailable
from tidings.core.metrics import Metric
from tidings.core.ports import LONGEST_DELAY, Queues
from tidings.core.queue_message import Ack, MessageResult, Retry
from tidings.core.status import Reason, Status
from tidings.delivery.attempt import SETTLE_SECONDS, Dispatch, SendAttempt
from tidings.delivery.planner import JoinDigest, RecipientState, SendPlan, SendPlanner
from tidings.notifications.decisions import End, Fault, Hold, skip
from tidings.notifications.handle import DeliveryHandle, Erased
from tidings.notifications.job import Job
from tidings.notifications.target import ONLY, Target
from tidings.policy.digests import Digests

_PAUSE_SECONDS = 30


@dataclass(frozen=True)
class WorkerContext:
    """What a lane's errands work with."""

    dispatch: Dispatch
    screening: SendPlanner
    digests: Digests
    queues: Queues


@dataclass(frozen=True)
class BatchContext:
    """A message's place in its batch."""

    sent_at: float
    deadline: float
    campaign: CampaignState
    wanted: Callable[[], int]
    served: Callable[[], None]


class DeliveryExecutor:
    """Each step writes at most once and then the row is judged afresh, so losing a race needs no handling."""

    def __init__(
        self, desk: WorkerContext, job: Job, handle: DeliveryHandle, facts: RecipientState, turn: BatchContext
    ) -> None:
        self._desk = desk
        self._dispatch = desk.dispatch
        self._runtime = desk.dispatch.runtime
        self._lane = desk.dispatch.lane
        self._job = job
        self._handle = handle
        self._facts = facts
        self._turn = turn
        self._plan: SendPlan | None = None
        self._passed_over: dict[str, set[str]] = {}  # By target, the providers that could not take it.
        self._failed = False
        self._patience = 0.05
        longest = max(provider.timeout for provider in self._dispatch.config.providers_of(self._lane.channel))
        # No send starts that the invocation's remaining time cannot finish.
        self._last_start = turn.deadline - SETTLE_SECONDS - longest

    def run(self) -> MessageResult:
        try:
            while (verdict := self._step()) is None:
                pass
        except Erased:
            return Ack()
        return verdict

    def reschedule(self, until: float) -> MessageResult:
        """Gives the delivery to a delayed copy of the message, or for a long wait to the sweeper."""
        now = self._runtime.now()
        body = self._job.encode(now)
        if until - now > LONGEST_DELAY:
            parked = self._handle.apply(lambda row: row.parked_until(until, body)).parked
            if parked and parked.job == body:
                return Ack()
            until = now
        elif self._plan:
            self._handle.apply(lambda row: row.queued(now))
        else:
            self._handle.save()
        self._desk.queues.send(
            self._lane.name, [body], delay=min(math.ceil(max(until - now, 0)), LONGEST_DELAY)
        )
        return Ack()

    def _step(self) -> MessageResult | None:
        row, now = self._handle.row, self._runtime.now()
        if self._handle.in_conflict:
            self._handle.note_conflict()
            self._dispatch.telemetry.record(Metric.CONFLICTS)
            return Ack()
        if row.dead_at is not None:
            return self._revive(row.dead_at)
        if row.finished:
            self._handle.save()
            return Ack()
        for key, target in row.targets.items():
            if target.claimed:
                return self._await_claim(key, target)
        if end := self._reason_to_stop():
            self._end(end)
            return None
        if self._turn.campaign is CampaignState.PAUSED:
            # A pause, however long, must not use up the default life.
            self._job = replace(self._job, renewed_at=now)
            return self.reschedule(now + _PAUSE_SECONDS)
        if row.next_try > now:
            until = min(row.next_try, row.expires_at)
            return Retry(math.ceil(until - now)) if self._failed else self._wait(until)
        if now >= self._last_start:
            return self.reschedule(now)
        return self._send(self._plan) if self._plan else self._screen()

    def _revive(self, dead_at: float) -> MessageResult | None:
        sent_at, now = self._turn.sent_at, self._runtime.now()
        if self._failed or sent_at <= dead_at:
            # Only the queue's own redrive policy moves a message, so that the AWS console can move it back.
            return Retry(0)
        self._job = replace(self._job, renewed_at=sent_at)
        expires_at = self._job.expiry(self._lane.priority)
        self._handle.apply(lambda row: row.revived(sent_at, now, expires_at=expires_at))
        return None

    def _await_claim(self, key: str, target: Target) -> MessageResult | None:
        now, until = self._runtime.now(), target.claim.until if target.claim else 0
        if now >= until:
            self._dispatch.record_lapse(self._handle, key, target)
            return None
        self._patience = min(self._patience * 2, 2)
        return self._wait(min(now + self._patience, until))

    def _wait(self, until: float) -> MessageResult | None:
        if until >= self._last_start:
            return self.reschedule(until)
        self._turn.served()
        self._runtime.sleep(until - self._runtime.now())
        self._handle.refresh()
        return None

    def _reason_to_stop(self) -> End | None:
        row, now = self._handle.row, self._runtime.now()
        if self._facts.erased_since(self._job.requested_at):
            self._handle.apply(lambda row: row.anonymous())
            return skip(Reason.SUPPRESSED, "the person was erased")
        if row.withdrawn or self._turn.campaign is CampaignState.CANCELLED:
            return End(Status.CANCELLED, None, "cancelled" if row.withdrawn else "its campaign was cancelled")
        if (
            now >= row.expires_at
            and self._job.renewed_at
            and now < (renewed := self._job.expiry(row.priority))
        ):
            row = self._handle.apply(lambda row: replace(row, expires_at=max(row.expires_at, renewed)))
        return End(Status.EXPIRED, None, "expired before it could be sent") if now >= row.expires_at else None

    def _end(self, end: End) -> None:
        now = self._runtime.now()
        self._handle.apply(lambda row: row.ended(end.status, end.reason, end.detail, now))

    def _screen(self) -> MessageResult | None:
        row, now = self._handle.row, self._runtime.now()
        parameters: Mapping[str, Any] | None = self._job.request.parameters
        if self._job.is_digest:
            if row.reason is Reason.DIGEST and row.due_at and now < row.due_at:
                return self.reschedule(row.due_at)
            parameters = self._desk.digests.collect(row.notification_id, row.channel, by=self._last_start)
        if parameters is None:
            return self.reschedule(now)
        if self._job.is_digest and not parameters["count"]:
            self._end(End(Status.CANCELLED, None, "every event in it was cancelled or expired"))
            return None
        match decision := self._desk.screening.decide(self._job, row, self._facts, parameters):
            case SendPlan():
                self._plan = decision
            case End():
                self._end(decision)
            case Fault():
                self._fault(decision)
            case Hold():
                return self._hold(decision)
            case JoinDigest(group, window):
                return (
                    Ack()
                    if self._desk.digests.join(self._handle, self._job, self._lane, group, window)
                    else None
                )
            case _:
                assert_never(decision)
        return None

    def _fault(self, fault: Fault) -> None:
        now, jitter, most = self._runtime.now(), self._runtime.random(), self._dispatch.config.max_attempts
        self._handle.apply(
            lambda row: row.faulted(fault.reason, fault.detail, now, max_attempts=most, jitter=jitter)
        )
        self._failed = True

    def _hold(self, hold: Hold) -> MessageResult | None:
        now, expires_at = self._runtime.now(), self._job.expiry(self._lane.priority, due_at=hold.until)
        row = self._handle.apply(lambda row: row.held(hold.reason, hold.until, now, expires_at=expires_at))
        if self._handle.in_conflict or not row.claimable:
            return None
        # Spreading a morning's messages must not be what makes one expire.
        return self.reschedule(
            hold.look_at if hold.look_at < row.expires_at else min(hold.until, row.expires_at)
        )

    def _send(self, plan: SendPlan) -> MessageResult | None:
        row, now, dispatch = self._handle.row, self._runtime.now(), self._dispatch
        targets = row.targets or dict.fromkeys(plan.sends, Target())
        key, target = next(
            item for item in targets.items() if item[1].waiting and (item[1].due_at or 0) <= now
        )
        send = plan.sends.get(key)
        providers = [
            each
            for each in (send.providers if send else ())
            if not target.in_doubt or each.name == target.provider
        ]
        moved = key == ONLY and target.in_doubt and row.address != self._facts.recipient.address
        if moved or not providers:
            self._drop_target(key)
            return None
        passed_over = self._passed_over.setdefault(key, set())
        if passed_over >= {provider.name for provider in providers}:
            passed_over.clear()
        providers = [provider for provider in providers if provider.name not in passed_over]
        # Set up before the lease, or a cold start would miss its slot.
        dispatch.provider(providers[0])
        slot = dispatch.gate.admit(
            providers, wanted=self._turn.wanted, by=min(self._last_start, row.expires_at)
        )
        self._turn.served()
        if slot is None:
            return None if self._runtime.now() >= row.expires_at else self.reschedule(now)
        others = [provider for provider in providers if provider is not slot.provider]
        call = SendAttempt(
            dispatch, self._handle, plan, key, slot, others=others, deadline=self._turn.deadline
        )
        dispatch.send_once(call)
        if isinstance(call.outcome, Unavailable | Throttled):
            passed_over.add(slot.provider.name)
        if isinstance(call.outcome, Unavailable):
            self._failed |= self._handle.row.targets[key].attempts > target.attempts
        return None

    def _drop_target(self, key: str) -> None:
        now = self._runtime.now()
        detail = "not sent again: its address or its provider is gone"
        self._handle.apply(
            lambda row: (
                row.with_targets(
                    {key: row.targets[key].stopped(Status.SKIPPED, Reason.NO_ADDRESS)}, detail, now
                )
                if row.targets[key].waiting
                else row
            )
        )
