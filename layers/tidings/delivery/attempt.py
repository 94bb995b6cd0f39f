"""One provider call in a rate limiter slot: claim the row, call, and record the outcome."""

from collections.abc import Sequence
from dataclasses import replace

from tidings.channels.outcome import Accepted, DeadToken, Outcome, Rejected, SuspectToken, Unknown
from tidings.channels.receipt import Cause
from tidings.channels.registry import spec_of
from tidings.channels.spec import Send
from tidings.config.providers import ProviderSettings, Tracking
from tidings.core.metrics import Metric
from tidings.core.store import StoreError
from tidings.delivery.context import SETTLE_SECONDS, WorkerContext
from tidings.delivery.planner import SendPlan
from tidings.notifications import attempts
from tidings.notifications.delivery import Delivery
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.target import Claim, Target
from tidings.ratelimit.limiter import Slot

# How long a claimed send that missed its slot waits for another before it releases the claim.
_SECOND_SLOT_SECONDS = 1.0


class SendAttempt:
    def __init__(
        self,
        context: WorkerContext,
        handle: DeliveryHandle,
        plan: SendPlan,
        target: str,
        slot: Slot,
        *,
        others: Sequence[ProviderSettings],
        deadline: float,
    ) -> None:
        self._context = context
        self._handle = handle
        self._plan = plan
        self._target = target
        self._send: Send = plan.sends[target]
        self._slot = slot
        self._others = others
        self._claim = Claim(context.runtime.token(), round(deadline + 1, 3), plan.hold_unknown)
        self._last_start = deadline - SETTLE_SECONDS - slot.provider.timeout
        self._claimed = False

    @property
    def key(self) -> str:
        return f"{self._send.message.ref}-{self._target}"

    def claim(self) -> bool:
        row = self._handle.apply(self._claiming)
        self._claimed = (
            attempts.holds(row, self._target, self._claim.token) and row.targets[self._target].claimed
        )
        return self._claimed

    def _claiming(self, row: Delivery) -> Delivery:
        planned = {key: Target(device=send.device) for key, send in self._plan.sends.items()}
        now, provider = self._context.runtime.now(), self._slot.provider.name
        claimed = attempts.claimed(row, self._target, self._claim, provider, planned=planned, now=now)
        if claimed is row:
            return row
        address = self._send.message.address if spec_of(row.channel).address.field else None
        return replace(claimed, template_version=self._plan.template_version, address=address)

    def call(self) -> Outcome | None:
        """None if the slot was missed, and so no call was made."""
        if not self._claimed:
            raise RuntimeError("a send without a claim; is POWERTOOLS_IDEMPOTENCY_DISABLED set?")
        runtime, settings, row = self._context.runtime, self._slot.provider, self._handle.row
        provider = self._context.provider(settings)
        # A duplicate message may have created the row, and receipts must carry the stored row's reference.
        message = replace(
            self._send.message, ref=row.ref, created_at=row.created_at, expires_at=row.expires_at
        )
        if not self._wait_for_slot(min(self._last_start, row.expires_at)):
            return None
        started = runtime.now()
        try:
            outcome = provider.send(message)
        except Exception as error:
            # The provider's code may have raised after it sent the request.
            outcome = Unknown(type(error).__name__)
        self._context.telemetry.record(
            Metric.PROVIDER_LATENCY, (runtime.now() - started) * 1000, of=settings.name
        )
        return outcome

    def _wait_for_slot(self, last_start: float) -> bool:
        limiter, runtime = self._context.limiter, self._context.runtime
        by = min(max(runtime.now(), self._slot.at) + _SECOND_SLOT_SECONDS, last_start)
        while not limiter.on_time(self._slot):
            try:
                slot = limiter.admit(
                    [self._slot.provider], wanted=lambda: 1, by=by, probing=self._slot.probing
                )
            except StoreError:
                return False
            if slot is None:
                return False
            self._slot = slot
        return True

    def settle(self, outcome: Outcome | None) -> None:
        context, slot = self._context, self._slot
        can_fail_over = not all(context.limiter.blocked(other) for other in self._others)
        outcome_context = context.outcome_context(
            slot.provider, probing=slot.probing, can_fail_over=can_fail_over
        )
        row = self._handle.apply(
            lambda row: attempts.settled(row, self._target, self._claim.token, outcome, outcome_context)
        )
        if outcome is None:
            return
        if isinstance(outcome, Accepted):
            context.telemetry.record(Metric.SENT, of=row.channel)
            context.telemetry.record(
                Metric.LATENCY, max(outcome_context.now - row.first_due, 0) * 1000, of=row.priority
            )
            if slot.provider.tracking is Tracking.THEIR_ID and outcome.message_id:
                context.receipts.expect(row.channel, outcome.message_id, row.ref)
        elif isinstance(outcome, Rejected):
            self._stop_using_address(outcome, row)
        context.limiter.report(slot, outcome, row.ref[:8])

    def _stop_using_address(self, rejected: Rejected, row: Delivery) -> None:
        context, device = self._context, self._send.device
        if isinstance(rejected.effect, Cause):
            context.suppressions.add(row.channel, self._send.message.address, rejected.effect)
        elif rejected.effect and device and row.user_id:
            context.telemetry.record(Metric.DEAD_TOKENS)
            match rejected.effect:
                case DeadToken(since):
                    context.users.drop_device(row.user_id, device, dead_since=since or device.registered_at)
                case SuspectToken():
                    context.users.disable_device(row.user_id, device, rejected.code)
