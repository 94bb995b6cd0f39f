"""One provider call: lease a time, claim the row, wait for that time, call, settle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tidings.channels.outcome import Accepted, DeadToken, Outcome, Rejected, SuspectToken, Unknown
from tidings.channels.receipt import Cause
from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.config.providers import ProviderSettings, Tracking
from tidings.core.channel import Channel
from tidings.core.metrics import Metric
from tidings.core.ports import Runtime, Telemetry
from tidings.core.store import StoreError
from tidings.core.values import Priority
from tidings.delivery.planner import Send, SendPlan
from tidings.delivery.ports import Provider, SendOnce
from tidings.notifications import attempts
from tidings.notifications.delivery import Delivery
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.receipts import Receipts
from tidings.notifications.target import Claim, OutcomeContext, Target
from tidings.ratelimit.limiter import RateLimiter, Slot
from tidings.users.repository import Users
from tidings.users.suppression_list import Suppressions

# What a worker keeps in hand, after the provider's time-out, to record the outcome.
SETTLE_SECONDS = 2.0
# How long a claimed send waits for a second slot before it lets the claim go.
_SECOND_SLOT_SECONDS = 1.0


@dataclass(frozen=True)
class Dispatch:
    """What all of one lane's calls share."""

    lane: Lane
    config: Config
    runtime: Runtime
    telemetry: Telemetry
    gate: RateLimiter
    provider: Callable[[ProviderSettings], Provider]
    send_once: SendOnce
    users: Users
    suppressions: Suppressions
    receipts: Receipts

    def context(
        self, provider: ProviderSettings | None, *, probing: bool = False, can_fail_over: bool = False
    ) -> OutcomeContext:
        return OutcomeContext(
            now=round(self.runtime.now(), 3),
            jitter=self.runtime.random(),
            max_attempts=self.config.max_attempts,
            receipt_wait=self.config.receipt_wait,
            tracking=provider.tracking if provider else Tracking.NONE,
            critical=self.lane.priority is Priority.CRITICAL,
            probing=probing,
            can_fail_over=can_fail_over,
        )

    def record_lapse(self, handle: DeliveryHandle, key: str, target: Target) -> None:
        """A claim ran out unsettled: its worker died, before or after the call."""
        token = target.claim.token if target.claim else ""
        context = self.context(self.config.provider(target.provider or ""))
        handle.apply(lambda row: attempts.settled(row, key, token, Unknown("its worker stopped"), context))


class SendAttempt:
    """The `Attempt` that `send_once` drives."""

    def __init__(
        self,
        dispatch: Dispatch,
        handle: DeliveryHandle,
        plan: SendPlan,
        target: str,
        slot: Slot,
        *,
        others: Sequence[ProviderSettings],
        deadline: float,
    ) -> None:
        self._with = dispatch
        self._handle = handle
        self._plan = plan
        self._target = target
        self._send: Send = plan.sends[target]
        self._slot = slot
        self._others = others
        self._claim = Claim(dispatch.runtime.token(), round(deadline + 1, 3), plan.hold_unknown)
        self._last_start = deadline - SETTLE_SECONDS - slot.provider.timeout
        self._claimed = False
        self.outcome: Outcome | None = None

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
        now, provider = self._with.runtime.now(), self._slot.provider.name
        claimed = attempts.claimed(row, self._target, self._claim, provider, planned=planned, now=now)
        if claimed is row:
            return row
        address = None if row.channel in (Channel.PUSH, Channel.IN_APP) else self._send.message.address
        return replace(claimed, template_version=self._plan.template_version, address=address)

    def call(self) -> None:
        if not self._claimed:
            raise RuntimeError("a send without a claim; is POWERTOOLS_IDEMPOTENCY_DISABLED set?")
        runtime, settings, row = self._with.runtime, self._slot.provider, self._handle.row
        provider = self._with.provider(settings)
        # A racing copy may have made the row, and receipts must name the row's own reference.
        message = replace(
            self._send.message, ref=row.ref, created_at=row.created_at, expires_at=row.expires_at
        )
        if not self._wait_for_slot(min(self._last_start, row.expires_at)):
            return
        started = runtime.now()
        try:
            self.outcome = provider.send(message)
        except Exception as error:
            # A fault in a provider's module may have come after its request left.
            self.outcome = Unknown(type(error).__name__)
        self._with.telemetry.record(
            Metric.PROVIDER_LATENCY, (runtime.now() - started) * 1000, of=settings.name
        )

    def _wait_for_slot(self, last_start: float) -> bool:
        gate, runtime = self._with.gate, self._with.runtime
        by = min(max(runtime.now(), self._slot.at) + _SECOND_SLOT_SECONDS, last_start)
        while not gate.on_time(self._slot):
            try:
                slot = gate.admit([self._slot.provider], wanted=lambda: 1, by=by, probing=self._slot.probing)
            except StoreError:
                return False
            if slot is None:
                return False
            self._slot = slot
        return True

    def settle(self) -> None:
        dispatch, slot, outcome = self._with, self._slot, self.outcome
        can_fail_over = not all(dispatch.gate.blocked(other) for other in self._others)
        context = dispatch.context(slot.provider, probing=slot.probing, can_fail_over=can_fail_over)
        row = self._handle.apply(
            lambda row: attempts.settled(row, self._target, self._claim.token, outcome, context)
        )
        if outcome is None:
            return
        if isinstance(outcome, Accepted):
            dispatch.telemetry.record(Metric.SENT, of=row.channel)
            dispatch.telemetry.record(
                Metric.LATENCY, max(context.now - row.first_due, 0) * 1000, of=row.priority
            )
            if slot.provider.tracking is Tracking.THEIR_ID and outcome.message_id:
                dispatch.receipts.expect(row.channel, outcome.message_id, row.ref)
        elif isinstance(outcome, Rejected):
            self._stop_using_address(outcome, row)
        dispatch.gate.report(slot, outcome, row.ref[:8])

    def _stop_using_address(self, rejected: Rejected, row: Delivery) -> None:
        dispatch, device = self._with, self._send.device
        if isinstance(rejected.effect, Cause):
            dispatch.suppressions.add(row.channel, self._send.message.address, rejected.effect)
        elif rejected.effect and device and row.user_id:
            dispatch.telemetry.record(Metric.DEAD_TOKENS)
            match rejected.effect:
                case DeadToken(since):
                    dispatch.users.drop_device(row.user_id, device, dead_since=since or device.registered_at)
                case SuspectToken():
                    dispatch.users.disable_device(row.user_id, device, rejected.code)
