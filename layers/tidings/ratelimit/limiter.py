"""The gate before each provider: one rate and one circuit, shared by every worker."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tidings.channels.outcome import Outcome
from tidings.config.providers import ProviderSettings
from tidings.core.metrics import Metric
from tidings.core.ports import Runtime, Telemetry
from tidings.core.values import Priority
from tidings.ratelimit.circuit import Admission, Circuit
from tidings.ratelimit.ports import LimiterItem, LimiterStore

# How far ahead each priority may book. The more urgent always finds room beyond the less.
_HORIZON = {Priority.CRITICAL: 3.0, Priority.TRANSACTIONAL: 0.6, Priority.BULK: 0.2}
_LEASE_SECONDS = 0.1
# A send later than this after its slot would crowd the sends that follow.
LATENESS = 0.08
_LONGEST_LEAD = 0.5
# An item takes 1,000 writes a second, refusals included.
_RATE_PER_ITEM = 500
# How often a waiting worker looks at a circuit that another's probe may have closed.
_LOOK_EVERY = {Priority.CRITICAL: 0.25, Priority.TRANSACTIONAL: 1.0, Priority.BULK: 2.0}


def limiter_keys(provider: ProviderSettings) -> list[str]:
    return [f"gate#{provider.name}#{part}" for part in range(math.ceil(provider.rate / _RATE_PER_ITEM))]


@dataclass(frozen=True)
class Slot:
    provider: ProviderSettings
    at: float
    key: str
    probing: bool = False


class _Later(NamedTuple):
    at: float
    blocked: bool


class _Line:
    """One worker's dealings with one provider's gate. Its threads ask one at a time and share the answer."""

    def __init__(
        self,
        provider: ProviderSettings,
        priority: Priority,
        items: LimiterStore,
        runtime: Runtime,
        telemetry: Telemetry,
    ) -> None:
        self._provider = provider
        self._priority = priority
        self._items = items
        self._runtime = runtime
        self._telemetry = telemetry
        self._lock = runtime.lock()
        self._keys = limiter_keys(provider)
        self._interval = len(self._keys) / provider.rate
        self._slots: deque[Slot] = deque()
        self._later = _Later(0, blocked=False)
        self._refusals = 0
        # How long after asking this worker can really send. It grows while slots are missed.
        self._lead = 0.0
        self._key = self._any_key()
        self._item = LimiterItem()
        self._circuit = Circuit()

    def _any_key(self) -> str:
        return self._keys[int(self._runtime.random() * len(self._keys))]

    def _learn(self, item: LimiterItem) -> None:
        if item.circuit != self._item.circuit:
            self._circuit = Circuit.decode(item.circuit)
        self._item = item

    @property
    def blocked(self) -> bool:
        return self._circuit.admits(self._priority, self._runtime.now()) is Admission.WAIT

    def take(self, wanted: Callable[[], int], last_start: float, *, probing: bool) -> Slot | _Later:
        with self._lock:
            while True:
                now = self._runtime.now()
                while self._slots and self._slots[0].at < now - LATENESS / 2:
                    self._slots.popleft()
                if (
                    self._slots
                    and not probing
                    and self._circuit.admits(self._priority, now) is Admission.SEND
                ):
                    return self._slots.popleft()
                if now < self._later.at and not (probing and self._later.blocked):
                    return self._later
                if slot := self._ask(wanted(), last_start, probing):
                    return slot

    def _ask(self, wanted: int, last_start: float, probing: bool) -> Slot | None:
        """One round with the item. It leaves slots, a time to come back, or news of the circuit."""
        if self._later.blocked:
            self._learn(self._items.read(self._key))
            self._later = _Later(0, blocked=False)
        now = self._runtime.now()
        admission = self._circuit.admits(self._priority, now)
        if probing and self._circuit.block and not self._circuit.paused:
            return next(iter(self._lease(1, last_start, probing=True)), None)
        if admission is Admission.SEND:
            self._slots.extend(self._lease(wanted, last_start, probing=False))
            return self._slots.popleft() if self._slots else None
        self._slots.clear()
        # A probe counts too: in light traffic every delivery is one, and none waits.
        if not self._circuit.paused:
            self._telemetry.record(Metric.CIRCUIT_OPEN, of=self._provider.name)
        if admission is Admission.WAIT:
            look_at = now + _LOOK_EVERY[self._priority] * (0.5 + self._runtime.random())
            self._later = _Later(min(self._circuit.opens_at(self._priority), look_at), blocked=True)
            return None
        probe = self._circuit.probed(self._runtime.token(), now, timeout=self._provider.timeout)
        self._learn(self._items.swap_circuit(self._key, old=self._item.circuit, new=probe.encode()))
        won = self._circuit.probe == probe.probe
        return next(iter(self._lease(1, last_start, probing=True)), None) if won else None

    def _lease(self, wanted: int, last_start: float, *, probing: bool) -> list[Slot]:
        count = max(1, min(wanted, int(_LEASE_SECONDS / self._interval + 1e-9)))
        reach = self._lead + _HORIZON[self._priority]
        now, known = self._runtime.now(), self._item.circuit
        granted, item = self._items.lease(
            self._key,
            earliest=now + self._lead,
            latest=max(min(now + reach, last_start), now + self._lead),
            span=count * self._interval,
            circuit=known,
        )
        self._learn(item)
        # Asking again before this could only be refused.
        again_at = item.next_free - reach
        if granted:
            self._refusals = 0
            self._later = _Later(again_at, blocked=False)
            start = item.next_free - count * self._interval
            slots = [
                Slot(self._provider, start + n * self._interval, self._key, probing) for n in range(count)
            ]
            if len(self._keys) > 1 and not item.circuit:
                self._move_on()
            return slots
        if item.circuit == known:
            # Refusals in a row mean that many workers are asking, so they spread out, up to a second.
            self._refusals += 1
            spread = min(
                0.025 * 2 ** min(self._refusals, 6), 0.1 if self._priority is Priority.CRITICAL else 1
            )
            self._later = _Later(max(again_at, now + 0.01) + spread * self._runtime.random(), blocked=False)
            if len(self._keys) > 1 and not item.circuit:
                self._move_on()
        return []

    def _move_on(self) -> None:
        self._key = self._any_key()

    def timed(self, *, missed: bool) -> None:
        self._lead = min(self._lead + 0.03, _LONGEST_LEAD) if missed else self._lead * 0.99

    def report(self, slot: Slot, outcome: Outcome, delivery: str) -> None:
        with self._lock:
            if slot.key != self._key:
                if (
                    Circuit().after(outcome, delivery, self._runtime.now(), probing=slot.probing)
                    == self._circuit
                ):
                    return
                self._key = slot.key
                self._learn(self._items.read(slot.key))
            for _ in range(3):
                new = self._circuit.after(outcome, delivery, self._runtime.now(), probing=slot.probing)
                if new == self._circuit:
                    return
                self._learn(self._items.swap_circuit(self._key, old=self._item.circuit, new=new.encode()))
                if self._item.circuit == new.encode():
                    if slot.probing:
                        self._later = _Later(0, blocked=False)
                    elif new.block:
                        self._open_the_others(new)
                    return

    def _open_the_others(self, opened: Circuit) -> None:
        """In light traffic they might never see three failures, and would use up a delivery's attempts."""
        for key in self._keys:
            if key != self._key:
                old = self._items.read(key).circuit
                if Circuit.decode(old).admits(self._priority, self._runtime.now()) is Admission.SEND:
                    self._items.swap_circuit(key, old=old, new=opened.encode())


class RateLimiter:
    """The gate as the workers of one lane meet it."""

    def __init__(
        self,
        providers: Sequence[ProviderSettings],
        priority: Priority,
        items: LimiterStore,
        runtime: Runtime,
        telemetry: Telemetry,
    ) -> None:
        self._runtime = runtime
        self._lines = {each.name: _Line(each, priority, items, runtime, telemetry) for each in providers}

    def admit(
        self,
        providers: Sequence[ProviderSettings],
        *,
        wanted: Callable[[], int],
        by: float,
        probing: bool = False,
    ) -> Slot | None:
        """Waits for a slot with the first provider whose circuit allows, or gives None if none comes by `by`.

        `wanted` says how many of this worker's messages need a slot, so that one lease can serve them.
        A provider that is only busy is waited for: the next is for outages, not for overflow.
        """
        while self._runtime.now() < by:
            wake_at = by
            for provider in providers:
                answer = self._lines[provider.name].take(wanted, by, probing=probing)
                if isinstance(answer, Slot):
                    return answer if answer.at <= by else None
                wake_at = min(wake_at, answer.at)
                if not answer.blocked:
                    break
            self._runtime.sleep(wake_at - self._runtime.now())
        return None

    def on_time(self, slot: Slot) -> bool:
        """Waits for the slot, and says whether it can still be used."""
        self._runtime.sleep(slot.at - self._runtime.now())
        missed = self._runtime.now() > slot.at + LATENESS
        self._lines[slot.provider.name].timed(missed=missed)
        return not missed

    def blocked(self, provider: ProviderSettings) -> bool:
        """As far as this worker knows."""
        return self._lines[provider.name].blocked

    def report(self, slot: Slot, outcome: Outcome, delivery: str) -> None:
        self._lines[slot.provider.name].report(slot, outcome, delivery)


def state_of(items: LimiterStore, provider: ProviderSettings, now: float) -> str:
    """For an operator: paused, open, throttled or ok. The worst of a provider's items speaks for it."""
    parts = [Circuit.decode(items.read(key).circuit) for key in limiter_keys(provider)]
    if any(part.paused for part in parts):
        return "paused"
    if any(part.block for part in parts):
        return "open"
    return "throttled" if any(part.blocked_until > now for part in parts) else "ok"


def set_paused(items: LimiterStore, provider: ProviderSettings, *, paused: bool) -> None:
    """An operator's switch. Resuming also closes an open circuit."""
    new = Circuit(paused=paused).encode()
    for key in limiter_keys(provider):
        item = items.read(key)
        while item.circuit != new:
            item = items.swap_circuit(key, old=item.circuit, new=new)
