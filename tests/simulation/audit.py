"""The promises that concern every delivery, checked at each write, provider call and deletion of a message.

These checks read the rows too, to find a fault at the instant when it happens. The features' checks do not.
"""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from tests.simulation.record import require
from tests.simulation.templates import COPY
from tidings.channels.outcome import Accepted, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import ReceiptStatus
from tidings.channels.spec import ONLY
from tidings.core.channel import Channel
from tidings.core.status import Status
from tidings.core.values import Priority
from tidings.notifications.engagement import ENGAGEMENT
from tidings.ratelimit.item import limiter_keys

OTP_SECONDS = 5
_SENT = (Status.SENT_TO_PROVIDER, Status.DELIVERED, Status.UNDELIVERED)
_CLOSED = (Status.SKIPPED, Status.CANCELLED, Status.EXPIRED)


@dataclass
class _Trail:
    """What happened to one address or device of one delivery."""

    doubtful: list[str] = field(default_factory=list)  # The provider of each call that may have gone out.
    taken: int = 0
    rejected: bool = False
    refused_later: bool = False  # A call was accepted, and then reported as not sent.
    attempts: int = 0  # Calls that were not throttled, and claims that lapsed.
    lone_failures: int = 0  # Calls that failed while too few deliveries had for a circuit to open.
    unknowns: int = 0  # As recorded in the row.
    reports: set[ReceiptStatus] = field(default_factory=set)
    settled_at: float = math.inf


class Audit:
    def __init__(self, clock, config, episode):
        self._clock = clock
        self._config = config
        self._episode = episode
        self.rows = {}  # By notification id and channel.
        self.owners = Counter()  # Messages in a queue or a DLQ, by notification id and channel.
        self.damaged = set()  # The deliveries whose stored request the story has damaged.
        self.otp_waits = {}
        self._names = {}  # By key, and by reference.
        self._erased = set()
        self._trails = defaultdict(_Trail)
        self._recent = defaultdict(deque)
        self._failing = defaultdict(set)  # By provider, the deliveries that have failed in a row.

    def _trail(self, name, target):
        if target.endpoint:
            return self._trails[*name, target.endpoint.id]
        return self._trails[*name, target.device.token if target.device else ONLY]

    def removed(self, key):
        if name := self._names.get(key):
            self._erased.add(name)
            self.rows.pop(name, None)

    def written(self, key, row):
        if row.erased:
            return self.removed(key)
        name = self._names[key] = self._names[row.ref] = (row.notification_id, row.channel)
        before, self.rows[name] = self.rows.get(name), row
        replayed = before and before.replay and row.timeline[-1].detail == "replayed"
        if before and before.status in _CLOSED and before.finished and not replayed:
            require(row.status is before.status, "a final status changed", name)
        for key, target in row.targets.items():
            trail, was = self._trail(name, target), before and before.targets.get(key)
            if was and was.status in _SENT and trail.taken and not (target.in_doubt and not target.waiting):
                require(target.status in _SENT, "no silent duplicate: a send was forgotten", name)
            # An endpoint counts only the unknown outcomes that limit its repeats.
            counted = was and (target.unknowns > was.unknowns or target.endpoint)
            if counted and was.claimed and target.status is Status.UNKNOWN:
                trail.unknowns += 1
                trail.attempts += self._clock.time >= was.claim.until
            used = target.attempts - (target.claim is not None)
            require(used <= trail.attempts, "waiting is not failing: a wait used an attempt", name)
        return self.check_owned(name)

    def check_owned(self, name):
        row = self.rows.get(name)
        owned = self.owners[name] or self.owners[name[0], None] or (row and (row.finished or row.parked))
        # The API parks nothing for an erased user. Its caller repeats the request until it is on the bus.
        anonymous = row is None or not (row.user_id or row.address)
        owned = owned or (anonymous and (name in self._erased or self._met_erasure(name)))
        require(owned, "nothing vanishes: no message owns it, and it is neither final nor parked", name)

    def _met_erasure(self, name):
        asked = self._episode.asked.get(name[0])
        return asked is None or "erasure" in asked.features

    def called(self, provider, call):
        now, name, outcome, asked = call.at, call.name, call.outcome, call.carried[0]
        recent = self._recent[provider.name]
        recent.append(now)
        while recent[0] <= now - 1:
            recent.popleft()
        require(
            len(recent) <= 1.1 * provider.total_rate + 1,
            "a provider gets its rate and no more",
            provider.name,
        )

        endpoint, device = call.message.endpoint, call.channel is Channel.PUSH and call.message.address
        trail = self._trails[*name, endpoint.id if endpoint else device or ONLY]
        if not asked.reused:
            held, late = "hold" in asked.options, trail.settled_at + self._episode.system.timeout(call)
            require(len(trail.doubtful) <= trail.unknowns, "no silent duplicate: no UNKNOWN recorded", name)
            require(not (trail.doubtful and held), "no silent duplicate: it says hold", name)
            require(set(trail.doubtful) <= {provider.name}, "no silent duplicate: it changed provider", name)
            require(now <= late, "no silent duplicate: a receipt had settled it", name)
        if isinstance(outcome, Unknown) or call.taken:
            trail.doubtful.append(provider.name)
        trail.taken += call.taken
        trail.rejected |= isinstance(outcome, Rejected)
        trail.refused_later |= isinstance(outcome, Accepted) and not call.taken
        trail.attempts += not isinstance(outcome, Throttled)
        failing = self._failing[provider.name]
        if isinstance(outcome, Unavailable) and outcome.provider_wide:
            failing.add(name)
            trail.lone_failures += len(failing) <= 2 * len(limiter_keys(provider)) + 1
        else:
            failing.clear()
        if asked.priority is Priority.CRITICAL and not (asked.broken or asked.reused or endpoint):
            self.otp_waits.setdefault(name, now - asked.at)

    def receipt_recorded(self, receipt):
        if receipt.address == COPY or receipt.report in ENGAGEMENT:
            return
        if receipt.ref in self._names and receipt.report is not ReceiptStatus.NOT_SENT:
            trail = self._trails[*self._names[receipt.ref], ONLY]
            trail.reports.add(receipt.report)
            trail.settled_at = min(trail.settled_at, self._clock.time)

    def check_good_day(self, dead):
        """With nothing wrong but backlogs and another channel's outage. `dead` are the ids in the DLQs."""
        for name, wait in self.otp_waits.items():
            require(wait <= OTP_SECONDS, f"an OTP does not wait, but this took {wait:.1f} s", name)
        # One or two deliveries cannot tell an outage from their own fault, and really fail each attempt.
        most, episode = self._config.max_attempts, self._episode
        exhausted = {key[0] for key, trail in self._trails.items() if trail.lone_failures >= most}
        for name in sorted(dead - exhausted):
            carried = [
                each for c in Channel for call in episode.calls.get((name, c), ()) for each in call.carried
            ]
            broken = any(each.broken for each in carried or filter(None, [episode.asked.get(name)]))
            require(broken, "waiting is not failing, and a bad record hurts no other: it is in a DLQ", name)

    def check_end(self):
        for name, row in self.rows.items():
            require(row.finished, "nothing vanishes: it never ended", name)
            asked = self._episode.asked.get(name[0])
            if name in self._erased or (asked and asked.reused):
                continue
            for target in row.targets.values():
                true = self._is_true(target, self._trail(name, target), row)
                require(true, f"{target.status} is not the truth", name)
            if asked and row.targets and row.channel is Channel.PUSH and not asked.user.erasures:
                tokens = {target.device.token for target in row.targets.values()}
                require(tokens == asked.user.tokens, "a device was left out", name)

    def _is_true(self, target, trail, row):
        outcomes = [ReceiptStatus.UNDELIVERED, ReceiptStatus.DELIVERED]
        winners = (each for each in outcomes[:: 1 if row.channel is Channel.EMAIL else -1])
        if winner := next((report for report in winners if report in trail.reports), None):
            return target.status == winner.upper()
        if target.status in _SENT:
            return trail.taken > 0
        if target.status is Status.UNKNOWN:
            # A call that was refused after it was accepted hides an earlier call's SENT receipt.
            return trail.unknowns > 0 and (not trail.reports or trail.refused_later)
        if target.code == "UserErased":
            # The inbox takes a message back out if its user has just been erased.
            return self._met_erasure((row.notification_id, row.channel))
        if target.reason == "damaged_data":
            return not trail.taken and (row.notification_id, row.channel) in self.damaged
        return not trail.taken and (trail.rejected or target.status is not Status.FAILED)
