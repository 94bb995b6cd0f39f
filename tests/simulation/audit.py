"""The six promises, checked at every write, provider call and deletion, and once more at the end.

What the workload asked for and what the providers did are kept here, apart from the rows under test.
"""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from tests.simulation.clock import Violation
from tidings.channels.outcome import Accepted, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import ReceiptStatus
from tidings.channels.spec import ONLY
from tidings.config.lanes import Lane, sizing
from tidings.core.channel import Channel
from tidings.core.status import Reason, Status
from tidings.core.values import Priority
from tidings.ratelimit.item import limiter_keys

SMS_CAP = 3
OTP_SECONDS = 5
_SENT = (Status.SENT_TO_PROVIDER, Status.DELIVERED, Status.UNDELIVERED)
_CLOSED = (Status.SKIPPED, Status.DIGESTED, Status.CANCELLED, Status.EXPIRED)


@dataclass
class Asked:
    """One notification, as its producer sees it."""

    user: str
    template: str
    channels: tuple[Channel, ...]
    priority: Priority
    at: float
    not_before: float = 0
    expires_at: float = math.inf
    broken: bool = False  # It needs an operator, so it belongs in a DLQ.
    cancel_asked: bool = False
    cancelled_at: float = math.inf


@dataclass
class _Trail:
    """What happened to one address or device of one delivery."""

    doubtful: list[str] = field(default_factory=list)  # The provider of each call that may have gone out.
    taken: int = 0
    rejected: bool = False
    attempts: int = 0  # Calls that were not throttled, and claims that lapsed.
    lone_failures: int = 0  # Calls that failed while too few deliveries had for a circuit to open.
    unknowns: int = 0  # As recorded in the row.
    reports: set[ReceiptStatus] = field(default_factory=set)
    settled_at: float = math.inf


def require(holds, promise, name):
    if not holds:
        raise Violation(f"{promise}: {name}")


class Audit:
    def __init__(self, clock, config):
        self._clock = clock
        self._config = config
        self._timeouts = {
            priority: sizing(Lane.of(Channel.SMS, priority), config).timeout for priority in Priority
        }
        self.asked = {}
        self.rows = {}  # By notification id and channel.
        self.opted_out = {}  # When, by user and channel.
        self.devices = {}  # By user.
        self.owners = Counter()  # Messages in a queue or a DLQ, by notification id and channel.
        self.otp_waits = {}
        self._refs = {}
        self._trails = defaultdict(_Trail)
        self._recent = defaultdict(deque)
        self._reached = defaultdict(set)
        self._digest_of = {}
        self._failing = defaultdict(set)  # By provider, the deliveries that have failed in a row.

    def written(self, row):
        name = (row.notification_id, row.channel)
        before, self.rows[name] = self.rows.get(name), row
        self._refs[row.ref] = name
        if before and before.status in _CLOSED and before.finished:
            require(row.status is before.status, "a final status changed", name)
        for key, target in row.targets.items():
            trail = self._trails[*name, target.device.token if target.device else ONLY]
            was = before and before.targets.get(key)
            if was and was.status in _SENT:
                require(target.status in _SENT, "no silent duplicate: a send was forgotten", name)
            if was and was.claimed and target.status is Status.UNKNOWN and target.unknowns > was.unknowns:
                trail.unknowns += 1
                trail.attempts += self._clock.time >= was.claim.until
            if target.claimed and not (was and was.claimed) and (asked := self.asked.get(name[0])):
                require(self._clock.time <= asked.cancelled_at, "claimed after it was cancelled", name)
            used = target.attempts - (target.claim is not None)
            require(used <= trail.attempts, "waiting is not failing: a wait used an attempt", name)
        self.check_owned(name)

    def check_owned(self, name):
        row = self.rows.get(name)
        owned = self.owners[name] or self.owners[name[0], None] or (row and (row.finished or row.parked))
        require(owned, "nothing vanishes: no message owns it, and it is neither final nor parked", name)

    def called(self, provider, message, outcome, *, taken):
        now, name = self._clock.time, (message.notification_id, provider.channel)
        recent = self._recent[provider.name]
        recent.append(now)
        while recent[0] <= now - 1:
            recent.popleft()
        require(len(recent) <= 1.1 * provider.rate + 1, "a provider gets its rate and no more", provider.name)

        events = message.content.text.split() if message.notification_id.startswith("digest:") else None
        asked = self.asked[events[0] if events else message.notification_id]
        timeout = self._timeouts[asked.priority]
        since = self.opted_out.get((asked.user, provider.channel), math.inf)
        require(now <= since + timeout, "an opt-out holds", name)

        trail = self._trails[*name, message.address if provider.channel is Channel.PUSH else ONLY]
        require(len(trail.doubtful) <= trail.unknowns, "no silent duplicate: no UNKNOWN was recorded", name)
        require(not (trail.doubtful and asked.template == "HELD"), "no silent duplicate: it says hold", name)
        require(set(trail.doubtful) <= {provider.name}, "no silent duplicate: it changed provider", name)
        require(now <= trail.settled_at + timeout, "no silent duplicate: a receipt had settled it", name)
        if isinstance(outcome, Accepted | Unknown):
            trail.doubtful.append(provider.name)
        trail.taken += taken
        trail.rejected |= isinstance(outcome, Rejected)
        trail.attempts += not isinstance(outcome, Throttled)
        failing = self._failing[provider.name]
        if isinstance(outcome, Unavailable) and outcome.provider_wide:
            failing.add(name)
            trail.lone_failures += len(failing) <= 2 * len(limiter_keys(provider)) + 1
        else:
            failing.clear()

        for event in events or ():
            require(self._digest_of.setdefault(event, name) == name, "an event is in two digests", event)
            require(self.asked[event].user == asked.user, "a digest mixes people", name)
        if events:
            require(
                len(set(events)) == len(events) == int(message.content.subject), "a digest miscounts", name
            )
        else:
            self._check_policy(asked, name)

    def _check_policy(self, asked, name):
        now = self._clock.time
        require(now >= asked.not_before, "sent before its time", name)
        require(now <= asked.expires_at + 0.1, "sent after it expired", name)
        if asked.priority is Priority.CRITICAL:
            self.otp_waits.setdefault(name, now - asked.at)
        elif name[1] is Channel.SMS:
            self._reached[asked.user, "cap"].add(name)
            require(len(self._reached[asked.user, "cap"]) <= SMS_CAP, "a cap was passed", name)
        if asked.template == "ONCE":
            self._reached[asked.user, "dedupe"].add(name)
            require(len(self._reached[asked.user, "dedupe"]) == 1, "sent twice in a dedupe window", name)

    def receipt_recorded(self, receipt):
        if receipt.ref:
            trail = self._trails[*self._refs[receipt.ref], ONLY]
            trail.reports.add(receipt.report)
            trail.settled_at = min(trail.settled_at, self._clock.time)

    def check_good_day(self, dead):
        """With nothing wrong but backlogs and another channel's outage. `dead` are the ids in the DLQs."""
        for name, wait in self.otp_waits.items():
            require(wait <= OTP_SECONDS, f"an OTP does not wait, but this took {wait:.1f} s", name)
        # One or two deliveries cannot tell an outage from their own fault, and really fail each attempt.
        most = self._config.max_attempts
        spent = {key[0] for key, trail in self._trails.items() if trail.lone_failures >= most}
        for notification_id in sorted(set(dead) - spent):
            asked = self.asked.get(notification_id)
            require(asked and asked.broken, "waiting is not failing: it is in a DLQ", notification_id)

    def check_end(self):
        for notification_id, asked in self.asked.items():
            for name in ((notification_id, channel) for channel in asked.channels):
                row = self.rows.get(name)
                require(row and row.finished, "nothing vanishes: it never ended", name)
                require(self._has_cause(row, asked), f"it is {row.status} {row.reason} for no cause", name)
                if row.targets and row.channel is Channel.PUSH:
                    tokens = {target.device.token for target in row.targets.values()}
                    require(tokens == self.devices[asked.user], "a device was left out", name)
        for name, row in self.rows.items():
            require(row.finished, "nothing vanishes: it never ended", name)
            for target in row.targets.values():
                trail = self._trails[*name, target.device.token if target.device else ONLY]
                require(self._is_true(target, trail, row.channel), f"{target.status} is not the truth", name)
        for event, digest in self._digest_of.items():
            row = self.rows[event, digest[1]]
            require(
                (row.status, row.digest_id) == (Status.DIGESTED, digest[0]), "it denies its digest", event
            )

    def _has_cause(self, row, asked):
        others = (
            other for name, other in self.asked.items() if other.user == asked.user and other is not asked
        )
        match row.status, row.reason:
            case Status.CANCELLED, _:
                return asked.cancel_asked
            case Status.EXPIRED, _:
                return row.created_at + row.timeline[-1].after_ms / 1000 >= asked.expires_at - 2
            case Status.DIGESTED, _:
                digest = (row.digest_id, row.channel)
                sent = bool(self._trails[*digest, ONLY].doubtful)
                return row.notification_id in self._digest_of or (
                    not sent and self.rows[digest].status is not Status.CANCELLED
                )
            case Status.SKIPPED, Reason.OPTED_OUT | Reason.SUPPRESSED:
                return (asked.user, row.channel) in self.opted_out
            case Status.SKIPPED, Reason.CAPPED:
                counted = (each for each in others if each.priority is not Priority.CRITICAL)
                return sum(Channel.SMS in each.channels for each in counted) >= SMS_CAP
            case Status.SKIPPED, Reason.DUPLICATE:
                return any(
                    self.rows[name, row.channel].reason is not Reason.DUPLICATE
                    for name, other in self.asked.items()
                    if (other.user, other.template) == (asked.user, "ONCE")
                )
            case Status.SKIPPED, Reason.NOT_NEEDED:
                return any(
                    self._trails[row.notification_id, Channel.PUSH, token].taken
                    for token in self.devices[asked.user]
                )
        return bool(row.targets) and row.status is not Status.SKIPPED

    def _is_true(self, target, trail, channel):
        outcomes = [ReceiptStatus.UNDELIVERED, ReceiptStatus.DELIVERED][
            :: 1 if channel is Channel.EMAIL else -1
        ]
        if winner := next((report for report in outcomes if report in trail.reports), None):
            return target.status == winner.upper()
        if target.status in _SENT:
            return trail.taken > 0
        if target.status is Status.UNKNOWN:
            return trail.unknowns > 0 and not trail.reports
        return not trail.taken and (trail.rejected or target.status is not Status.FAILED)
