"""One seed's story: a project, its people, a few minutes of requests, and a day that is good or bad."""

import tomllib
from collections import Counter
from dataclasses import replace
from functools import cache

from tests.simulation.audit import SMS_CAP, Asked
from tests.simulation.clock import START, Clock
from tests.simulation.deployment import Deployment, surviving
from tests.simulation.faults import FaultRates
from tidings.channels.receipt import Cause, Consent
from tidings.config.model import parse_config
from tidings.core.channel import Channel
from tidings.core.time import HOUR, MINUTE, iso
from tidings.core.values import Priority
from tidings.notifications.request import REQUESTED
from tidings.templates.model import Template, TemplateVersion
from tidings.users.preferences import Preferences
from tidings.users.profile import Details, Registration

_TEXTS = """
email = { subject = "{{ id }}", text = "{{ id }}" }
sms = { text = "{{ id }}" }
push = { title = "{{ id }}" }
"""
_EVENTS = 'email = { subject = "{{ count }}", text = "{% for each in events %}{{ each.id }} {% endfor %}" }'
TEMPLATES = {
    name: TemplateVersion.of(Template.parse(tomllib.loads(f'category = "orders"\n{text}')))
    for name, text in {
        "PLAIN": _TEXTS,
        "HELD": 'on_unknown = "hold"' + _TEXTS,
        "ONCE": 'dedupe = { window = "7d" }' + _TEXTS,
        "FALLBACK": 'fallback = { order = ["PUSH", "SMS"], wait = "20s" }\nsms.text = "a"\npush.title = "a"',
        "DIGEST": 'digest = { window = "5s" }\n' + _EVENTS,
        "SLOW_DIGEST": 'digest = { window = "20m" }\n' + _EVENTS,
    }.items()
}
# How often each kind of request comes.
KINDS = {
    "plain": 30,
    "bulk": 16,
    "otp": 8,
    "held": 8,
    "push": 8,
    "digest": 12,
    "dedupe": 4,
    "capped": 5,
    "fallback": 3,
    "later": 5,
    "brief": 3,
    "stranger": 1,
    "unreachable": 1,
}
# The first people get the digests and the bursts of SMS, so that events race for one window or one cap.
_BUSY_PEOPLE = 3
_MORNING = START + 40 * MINUTE
STORM = FaultRates(
    crash=0.002,
    freeze=0.002,
    throttle=0.01,
    lost_reply=0.02,
    old_read=0.5,
    duplicate=0.08,
    reorder=0.1,
    provider_trouble=0.12,
)
# Each duplicate of a waiting message waits too, and can be duplicated in turn. At the storm's rates, hours
# of that would make thousands of copies, so the middle of a long outage is milder.
LULL = FaultRates(crash=0.0005, freeze=0.0005, throttle=0.002, lost_reply=0.001, duplicate=0.001, reorder=0.1)


@cache
def project(rate):
    email, twilio = {"sender": "a@example.com", "rate": rate}, {"sender": "+12025550100", "secret": "s"}
    providers = [
        {"name": "ses", "type": "ses"} | email,
        {"name": "sendgrid", "type": "sendgrid", "secret": "s"} | email,
        {"name": "twilio", "type": "twilio", "rate": rate} | twilio,
        {"name": "sns", "type": "sns", "rate": rate},
        {"name": "ios", "type": "apns", "bundle_id": "b", "secret": "s", "rate": rate},
    ]
    caps = {"sms": f"{SMS_CAP}/7d", "sms_critical": "off"}
    return parse_config({"providers": providers, "categories": {"orders": {}}, "caps": caps})


class Episode:
    def __init__(self, clock, fault_rates, *, people, rate=20):
        self.clock = clock
        self.dice = clock.dice
        self.system = Deployment(clock, project(rate), TEMPLATES, fault_rates)
        self.audit = self.system.audit
        self._api = self.system.services()
        self._users = [f"u{number}" for number in range(people)]
        self._strangers = []
        self._sleepers = set(self._users[_BUSY_PEOPLE::12])
        self._pending = 0
        for user in self._users:
            self._introduce(user)

    def _details(self, user):
        return Details.parse({"email": f"{user}@example.com", "phone": f"+1202555{int(user[1:]):04d}"})

    def _introduce(self, user):
        people = self.system.direct.users
        people.put(user, self._details(user), at=self.clock.time)
        self.audit.devices[user] = {f"{int(user[1:]):060x}{n:04x}" for n in range(self.dice.randint(1, 3))}
        for token in sorted(self.audit.devices[user]):
            people.register(user, token, Registration.parse({"platform": "apns"}))
        if user in self._sleepers:
            people.patch_preferences(user, {"quietHours": {"start": "07:00", "end": iso(_MORNING)[11:16]}})

    def after(self, seconds, work, *arguments):
        """Something that a producer, a person or an operator does, and repeats until it is answered."""

        def insist():
            while not surviving(lambda: work(*arguments) or True):
                self.clock.sleep(0.5)
            self._pending -= 1

        self._pending += 1
        self.clock.spawn(insist, after=seconds)

    def request(self, kind):
        dice, now, name = self.dice, self.clock.time, f"n{len(self.audit.asked)}"
        channel = dice.choice([Channel.EMAIL, Channel.EMAIL, Channel.SMS])
        asked = Asked(dice.choice(self._users), "PLAIN", (channel,), Priority.TRANSACTIONAL, now)
        extra = self._shape(kind, name, asked)
        if asked.user in self._sleepers and asked.priority is not Priority.CRITICAL:
            asked.not_before = max(asked.not_before, _MORNING)
        self.audit.asked[name] = asked
        detail = {"notificationId": name, "userId": asked.user, "template": asked.template} | extra
        detail["parameters"] = {"id": name}
        if kind != "fallback":
            detail["channel"] = list(asked.channels)
        if asked.priority is not Priority.TRANSACTIONAL or dice.random() < 0.85:
            detail["priority"] = asked.priority
        if dice.random() < 0.15:
            self.after(0, self._api.submitter.accept, detail)
        else:
            self.system.publish(REQUESTED, [detail])
        if dice.random() < 0.06:
            asked.cancel_asked = True
            self.after(dice.choice([0, 0.1, 1, 5, 100]) * dice.random(), self._cancel, name)

    def _shape(self, kind, name, asked):
        dice, now = self.dice, self.clock.time
        match kind:
            case "bulk":
                asked.priority = Priority.BULK
            case "otp":
                asked.channels, asked.priority = (Channel.SMS,), Priority.CRITICAL
                asked.expires_at = now + 10 * MINUTE
                return {"expiresAt": iso(asked.expires_at)}
            case "held":
                asked.template = "HELD"
            case "push":
                asked.channels = (Channel.PUSH,)
            case "digest" | "dedupe":
                asked.user, asked.channels = dice.choice(self._users[:_BUSY_PEOPLE]), (Channel.EMAIL,)
                asked.template = "ONCE" if kind == "dedupe" else dice.choice(["DIGEST"] * 3 + ["SLOW_DIGEST"])
            case "capped":
                asked.user, asked.channels = dice.choice(self._users[:_BUSY_PEOPLE]), (Channel.SMS,)
            case "fallback":
                asked.template, asked.channels = "FALLBACK", (Channel.PUSH, Channel.SMS)
            case "later":
                asked.not_before = int(now) + dice.choice([3, 100, 899, 902, 2 * HOUR])
                return {"sendAt": iso(asked.not_before)}
            case "brief":
                asked.expires_at = int(now) + dice.choice([1, 3, 60])
                return {"expiresAt": iso(asked.expires_at)}
            case "stranger":
                asked.user, asked.broken = f"u{len(self._users) + len(self._strangers)}", True
                self._strangers.append(asked.user)
            case "unreachable":
                asked.broken = True
                for provider in self.system.providers.values():
                    provider.out_of_reach.add(name)
        return {}

    def _cancel(self, name):
        self._api.deliveries.cancel(name)
        self.audit.asked[name].cancelled_at = self.clock.time

    def opt_out(self, user, channel):
        details = self._details(user)
        if channel is Channel.SMS:
            self._api.receipts.record([Consent(channel, details.phone, Cause.STOP, withdrawn=True)])
        else:
            self._api.users.patch_preferences(user, {"channels": {channel: False}})
        self.audit.opted_out.setdefault((user, channel), self.clock.time)
        # An import that says otherwise must not undo it.
        self._api.users.merge(user, details, Preferences.parse({"channels": {channel: True}}))

    def outage(self, names, seconds):
        for name in names:
            self.system.providers[name].down_until = self.clock.time + seconds

    def turn(self, fault_rates):
        self.system.faults.fault_rates = fault_rates

    def throttle(self, seconds):
        self.system.faults.throttled_until = self.clock.time + seconds

    def traffic(self, requests, seconds):
        dice = self.dice
        for kind in dice.choices(list(KINDS), list(KINDS.values()), k=requests):
            # These come all at once, so that there is a backlog.
            self.after(dice.random() * (0.5 if kind in ("bulk", "capped") else seconds), self.request, kind)
        for user in self._users[1::9]:
            channel = dice.choice([Channel.EMAIL, Channel.SMS, Channel.PUSH])
            self.after(dice.random() * seconds, self.opt_out, user, channel)

    def finish(self, *, good_day=False):
        """Lets it drain in the weather as it is. Then the weather clears, and an operator redrives."""
        system = self.system
        while self._pending:
            self.clock.sleep(5)
        system.drain(within=12 * HOUR)
        if good_day:
            self.audit.check_good_day(system.dead_letters())
        counts = Counter({"dead letters": len(system.dead_letters())})
        self.turn(FaultRates())
        for user in self._strangers:
            self._introduce(user)
        for provider in system.providers.values():
            provider.out_of_reach.clear()
        # Long enough for the last frozen worker to wake.
        self.clock.sleep(25 * MINUTE)
        for _ in range(2):
            system.redrive()
            system.drain(within=4 * HOUR)
        self.audit.check_end()
        rows = [row for row in self.audit.rows.values() if row.fingerprint]
        counts.update(f"{row.status} {row.reason or ''}".strip() for row in rows)
        return counts + system.faults.injected + Counter(deliveries=len(rows))


def play(seed):
    """Raises `Violation`, or counts what happened. One seed in 5 is a good day; one in 50 a long outage."""
    with Clock(seed) as clock:
        dice, good_day, long_outage = clock.dice, seed % 5 == 0, seed % 100 in (10, 21)
        requests, seconds = (40 if long_outage else 250), dice.choice([20, 60, 200])
        fault_rates = FaultRates() if good_day else STORM
        if not good_day and dice.random() < 0.3:
            fault_rates = replace(STORM, latency=(0.03, 0.1), crash=0.006, freeze=0.006)
        episode = Episode(clock, fault_rates, people=requests // 5, rate=dice.choice([5, 14, 100, 1000]))
        episode.traffic(requests, seconds)
        down = [["ses"], ["ses", "sendgrid"], ["ios"]] + ([] if good_day else [["twilio"], ["twilio", "sns"]])
        if long_outage:
            episode.after(seconds / 2, episode.outage, down[1 if good_day else -1], 2 * HOUR)
            if not good_day:
                episode.after(seconds + 2 * MINUTE, episode.turn, LULL)
                episode.after(2 * HOUR - MINUTE, episode.turn, fault_rates)
        else:
            episode.after(
                dice.random() * seconds, episode.outage, dice.choice(down), dice.choice([5, 45, 90])
            )
        if not good_day:
            episode.after(dice.random() * seconds, episode.throttle, 5)
            episode.after(seconds + dice.random() * 100, episode.system.redrive)
        return episode.finish(good_day=good_day) + Counter({"two-hour outages": long_outage})
