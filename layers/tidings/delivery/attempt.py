"""One provider call in a rate limiter slot: claim the row, call, and record the outcome."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from tidings.channels.email import EmailContent
from tidings.channels.outcome import Accepted, DeadToken, Outcome, Rejected, SuspectToken, Unknown
from tidings.channels.registry import spec_of
from tidings.channels.spec import Send
from tidings.channels.web_push import PushSubscription
from tidings.config.providers import ProviderSettings, Tracking
from tidings.core.copying import replace
from tidings.core.failures import log_failure
from tidings.core.metrics import Metric
from tidings.core.repository import Damaged
from tidings.core.store import Put, StoreError
from tidings.delivery.context import SETTLE_SECONDS
from tidings.delivery.copies import Copies
from tidings.delivery.follow_ups import follow_up
from tidings.delivery.planner import SendPlan
from tidings.delivery.request_age import wait_for_sweep
from tidings.delivery.task import DeliveryTask
from tidings.notifications import attempts
from tidings.notifications.delivery import Delivery
from tidings.notifications.engagement import tracked
from tidings.notifications.target import Claim
from tidings.ratelimit.limiter import Slot

# How long a claimed send that missed its slot waits for another before it releases the claim.
_SECOND_SLOT_SECONDS = 1.0


class SendAttempt:
    def __init__(
        self,
        task: DeliveryTask,
        plan: SendPlan,
        target: str,
        slot: Slot,
        *,
        others: Sequence[ProviderSettings],
    ) -> None:
        self._task = task
        self._context = task.context
        self._handle = task.handle
        self._plan = plan
        self._target = target
        self._send: Send = plan.sends[target]
        self._slot = slot
        self._others = others
        self._last_start = task.batch.deadline - SETTLE_SECONDS - slot.provider.timeout
        self._claimed: Delivery | None = None  # The row as it was claimed.
        self._raised = False
        self.seconds = 0.0  # How long the call took.
        self._copies = Copies.of(task, self._send.message)

    @cached_property
    def _claim(self) -> Claim:
        # Not made sooner: drawing a token lets other threads run, whose group would close without this claim.
        until = round(self._task.batch.deadline + 1, 3)
        return Claim(self._context.runtime.token(), until, self._plan.hold_unknown)

    def run(self) -> Outcome | None:
        """None if no call was made."""
        context = self._context
        with context.claims.expecting() as put_claim, context.outcomes.expecting() as put_outcome:
            return context.send_once(
                f"{self._send.message.ref}-{self._target}",
                claim=partial(self.claim, put_claim),
                call=self.call,
                settle=partial(self.settle, put_outcome),
            )

    def claim(self, put: Put) -> bool:
        row = self._handle.apply(self._claiming, put=put)
        self._claimed = row if self._holds(row) else None
        return self._claimed is not None

    def _holds(self, row: Delivery) -> bool:
        return attempts.holds(row, self._target, self._claim.token) and row.targets[self._target].claimed

    def _claiming(self, row: Delivery) -> Delivery:
        if not self._task.may_send(row):
            return row
        planned = self._plan.targets
        now, provider = self._context.runtime.now(), self._slot.provider.name
        claimed = attempts.claimed(row, self._target, self._claim, provider, planned=planned, now=now)
        if claimed is row:
            return row
        if self._copies:
            claimed = replace(claimed, copied=True)
        if (message := self._send.message).track_opens or message.track_clicks:
            claimed = tracked(claimed, opens=message.track_opens, clicks=message.track_clicks)
        address = self._send.message.address if spec_of(row.channel).address.field else None
        resend = row.resend
        if self._slot.provider.refuses_later:
            resend = self._context.deliveries.keys.encrypt(self._task.job, now)
        return replace(claimed, template_version=self._plan.template_version, address=address, resend=resend)

    def call(self) -> Outcome | None:
        """None if no call was made, because the slot was missed or the delivery was stopped."""
        if (row := self._claimed) is None:
            raise RuntimeError("a send without a claim; is POWERTOOLS_IDEMPOTENCY_DISABLED set?")
        runtime, settings = self._context.runtime, self._slot.provider
        provider = self._context.provider(settings)
        # A duplicate message may have created the row, and receipts must carry the stored row's reference.
        message = replace(
            self._send.message, ref=row.ref, created_at=row.created_at, expires_at=row.expires_at
        )
        if (device := self._send.device) and device.sealed:
            # The provider reports one that was encrypted under another signing secret as unreadable.
            with suppress(Damaged):
                text = self._context.deliveries.keys.unseal(device.sealed)
                message = replace(message, subscription=PushSubscription.load(text))
        if isinstance(message.content, EmailContent) and (thread := message.content.thread):
            keys = self._context.deliveries.keys
            message = replace(message, thread_id=keys.thread_id(message.tenant, message.tenant_scope, thread))
        try:
            if not self._wait_for_slot(min(self._last_start, row.expires_at)):
                return None
        except (StoreError, Damaged):
            return None
        if not (self._holds(self._handle.row) and self._task.may_send(self._handle.row)):
            return None
        if self._copies:
            message = self._copies.applied_to(message)
        started = runtime.now()
        try:
            outcome = provider.send(message)
        except Exception as error:
            # The provider's code may have raised after it sent the request.
            outcome, self._raised = Unknown(type(error).__name__), True
            log_failure(
                self._context.telemetry, error, provider=settings.name, notificationId=row.notification_id
            )
        self.seconds = runtime.now() - started
        self._context.telemetry.record(Metric.PROVIDER_LATENCY, self.seconds * 1000, of=settings.name)
        return outcome

    def _wait_for_slot(self, last_start: float) -> bool:
        limiter, runtime = self._context.limiter, self._context.runtime
        by = min(max(runtime.now(), self._slot.at) + _SECOND_SLOT_SECONDS, last_start)
        limiter.ready(self._slot)
        while True:
            if self._copies:
                self._copies.renew()
            if limiter.on_time(self._slot):
                if self._task.stop_check.trusted and (not self._copies or self._copies.trusted):
                    return True
                self._task.stop_check.renew()
            elif slot := self._task.admit([self._slot.provider], by=by, probing=self._slot.probing):
                self._slot = slot
                limiter.ready(slot)
            else:
                return False

    def _links_first(self, row: Delivery) -> bool:
        """Whether the provider's message id must be linked before the outcome is recorded.

        After the claim has expired, no message may be left to repeat a link that fails. The row would then
        say that it was sent, and never get the receipt that says otherwise.
        """
        expired = attempts.holds(row, self._target, self._claim.token) and not self._holds(row)
        return expired and self._slot.provider.tracking is Tracking.THEIR_ID

    def settle(self, put: Put, outcome: Outcome | None) -> None:
        context, slot = self._context, self._slot
        can_fail_over = not all(context.limiter.blocked(other) for other in self._others)
        if copies := self._copies:
            can_fail_over |= copies.to_blame(outcome)
        outcome_context = context.outcome_context(
            slot.provider, probing=slot.probing, can_fail_over=can_fail_over, raised=self._raised
        )

        def settled(row: Delivery) -> Delivery:
            if copies and attempts.holds(row, self._target, self._claim.token):
                row = copies.recorded(row, outcome, outcome_context.now)
            return attempts.settled(row, self._target, self._claim.token, outcome, outcome_context)

        routine = outcome is not None and context.limiter.is_routine(slot, outcome)
        row = self._handle.apply(
            lambda row: row if self._links_first(row) else settled(row), put=put if routine else None
        )
        if outcome is None or self._claimed is None:
            return
        if copies:
            copies.suppress_refused(outcome)
        if isinstance(outcome, Accepted):
            context.telemetry.record(Metric.SENT, of=row.channel)
            # An alarm reads this, and an endpoint's owner decides how long its messages wait.
            if self._send.endpoint is None:
                due = self._claimed.first_due + wait_for_sweep(self._claimed, self._task.job)
                waited = max(outcome_context.now - due, 0)
                context.telemetry.record(Metric.LATENCY, waited * 1000, of=row.priority)
        elif isinstance(outcome, Rejected) and isinstance(outcome.effect, DeadToken | SuspectToken):
            context.telemetry.record(Metric.DEAD_TOKENS)
        if isinstance(outcome, Rejected) or slot.provider.tracking is Tracking.THEIR_ID:
            # From the row as it was claimed, since it may have been erased or taken over during the call.
            follow_up(context, settled(self._claimed), self._target)
        if self._links_first(row):
            self._handle.apply(settled)
        # An endpoint has a circuit of its own, and says nothing about the others.
        if self._send.endpoint is None:
            context.limiter.report(slot, outcome, self._claimed.ref[:8])
