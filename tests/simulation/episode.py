"""One seed's story: a project, its people, a few minutes of requests, and a day that is good or bad."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from tests.simulation import templates
from tests.simulation.clock import Clock, Process, Signal
from tests.simulation.deployment import Deployment, event_name, surviving
from tests.simulation.faults import FaultRates, Injected
from tests.simulation.features import AIMED, FEATURES
from tests.simulation.record import Asked, Call, Person, require
from tidings.config.lanes import FEEDER
from tidings.core.channel import Channel
from tidings.core.parsing import Conflict
from tidings.core.status import Status
from tidings.core.time import DAY, HOUR, MINUTE, iso
from tidings.core.values import Priority
from tidings.notifications.request import REQUESTED
from tidings.users.profile import Details, Registration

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
_PRIORITIES = {Priority.TRANSACTIONAL: 70, Priority.BULK: 22, Priority.CRITICAL: 8}
# One seed in four has these shares, so that runs race one another.
MOSTLY_RUNS = {"workflow": 0.8, "topic": 0.06, "cancel key": 0.3, "sendAt": 0.2}
# They hold for a request whose id was used again after an erasure, too.
_ALWAYS_CHECKED = ("erasure", "to")


class Episode:
    def __init__(
        self, clock, fault_rates, *, people, rate=20, features=FEATURES, good_day=False, shares=None
    ):
        self.clock = clock
        self.dice = clock.dice
        self.good_day = good_day
        self._endpoints = endpoints = any(each.name == "endpoint" for each in features)
        project = templates.project(rate, endpoints=endpoints), templates.bundled(endpoints=endpoints)
        self.system = Deployment(clock, *project, fault_rates, self)
        self.audit = self.system.audit
        self.api = self.system.services()
        self.campaigns = self.system.campaigns(self.api)
        self.asked = {}  # By notification id.
        self.aliases = {}  # Requests that share their `id` parameter, by that and the user's id.
        self.malformed = set()  # Ids that belong in a DLQ for good.
        self.calls = defaultdict(list)  # By notification id and channel.
        self.counts = Counter()  # What the features add to the report.
        self.tenants = []
        self._pending = self._made = 0
        self.people = [self.new_person() for _ in range(people)]
        # They get the digests and the bursts of SMS, so that events race for one window or one cap.
        self.busy = self.people[:3]
        for person in self.people:
            self.introduce(person)
        self.features = [kind(self) for kind in features]
        for feature in self.features:
            feature.share = (shares or {}).get(feature.name, feature.share)

    def feature(self, kind):
        return next((each for each in self.features if isinstance(each, kind)), None)

    def feature_named(self, name):
        return next((each for each in self.features if each.name == name), None)

    def anyone(self):
        return self.dice.choice(self.people)

    def new_person(self):
        number = self._made = self._made + 1
        person = Person(f"u{number}x", f"p{number}x@example.com", f"+1202555{number:04d}")
        person.addresses = {person.id, person.email, person.phone}
        return person

    def new_token(self, person):
        person.addresses.add(token := f"{self.dice.getrandbits(256):064x}")
        return token

    def introduce(self, person):
        users = self.system.direct.users
        users.put(
            person.id, Details.parse({"email": person.email, "phone": person.phone}), at=self.clock.time
        )
        person.tokens = {self.new_token(person) for _ in range(self.dice.randint(1, 3))}
        for token in sorted(person.tokens):
            users.register(person.id, token, Registration.parse({"platform": "apns"}))

    def after(self, seconds, work, *arguments):
        """Something that a producer, a person or an operator does, and repeats until it is answered."""

        def insist():
            while not surviving(lambda: work(*arguments) or True):
                self.clock.sleep(0.5)
            self._pending -= 1

        self._pending += 1
        self.clock.spawn(insist, after=seconds, process=self.clock.outside)

    def in_process(self, work):
        """Runs an API call in a function that can crash or freeze. Raises if the caller gets no answer."""
        process, answers = Process(), []
        process.ended = Signal(self.clock)

        def serve():
            try:
                work()
                answers.append(None)
            except Exception as error:
                answers.append(error)
            process.ended.set()

        self.clock.spawn(serve, process=process)
        process.ended.wait()
        if error := answers[0] if answers else Injected("the function crashed"):
            raise error

    def event(self, detail_type, detail, handled, delay=0):
        """Puts an event on the bus, and calls `handled` each time that the router finishes with it."""
        self.system.on_handled[event_name(detail_type, detail)] = handled
        self.system.publish(detail_type, [detail], delay=delay)

    def request(self, priority=None, channel=None, *, using=None):
        """Each feature shapes its share of the requests, or else exactly those named in `using`."""
        dice = self.dice
        priority = priority or dice.choices(list(_PRIORITIES), list(_PRIORITIES.values()))[0]
        channel = channel or dice.choice([Channel.EMAIL] * 4 + [Channel.SMS] * 2 + [Channel.PUSH])
        asked = Asked(f"n{len(self.asked)}", self.clock.time, self.anyone(), (channel,), priority)
        if priority is Priority.CRITICAL:
            asked.channels, asked.expires_at = (Channel.SMS,), int(asked.at) + 10 * MINUTE
        for feature in self.features:
            chosen = dice.random() < feature.share if using is None else feature.name in using
            if chosen and feature.shape(asked):
                asked.features.add(feature.name)
        if asked.workflow or asked.topic:
            asked.child_channels, asked.channels = asked.channels, ()
        self.note(asked)
        self.send(asked, self.detail(asked))

    def note(self, asked):
        self.asked[asked.id] = asked
        if asked.label:
            self.aliases[asked.label, asked.user.id if asked.user else ""] = asked
        for feature in self.features:
            if feature.follow(asked):
                asked.features.add(feature.name)

    def detail(self, asked):
        fields = {
            "notificationId": asked.id,
            "template": templates.name_of(asked.options),
            "userId": asked.user and asked.user.id,
            "to": asked.to,
            "channel": "fallback" not in asked.options and list(asked.channels or asked.child_channels),
            "priority": (asked.priority is not Priority.TRANSACTIONAL or self.dice.random() < 0.85)
            and asked.priority,
            "sendAt": asked.send_at and iso(asked.send_at),
            "expiresAt": asked.expires_at < float("inf") and iso(asked.expires_at),
            "cancelKey": asked.cancel_key,
            "topic": asked.topic,
            "workflow": asked.workflow,
            "tenant": asked.tenant_id,
        }
        parameters = {"id": asked.id, "private": asked.private}
        if asked.workflow:
            # Its steps read these from the parameters.
            parameters |= {"template": fields.pop("template"), "priority": asked.priority}
            parameters["channel"] = asked.child_channels[0]
            del fields["channel"], fields["priority"]
        fields |= asked.extra | {"parameters": parameters | asked.extra.get("parameters", {})}
        return {key: value for key, value in fields.items() if value}

    def send(self, asked, detail):
        def by_http():
            try:
                with suppress(Conflict):
                    self.api.submitter.accept(detail)
            finally:
                asked.tries.append(self.clock.time)
            asked.unanswered -= 1

        if self.dice.random() < 0.15 and not asked.by_bus_only:
            asked.unanswered += 1
            self.after(0, by_http)
        else:
            asked.tries.append(self.clock.time)
            self.system.publish(REQUESTED, [detail])

    def carried(self, message):
        parts = templates.read(message.content)[1]
        # The turns of a schedule all have the same parameters.
        if (own := self.asked.get(message.notification_id)) and [own.label] == [part[0] for part in parts]:
            return (own,)
        carried = tuple(self.aliases.get(part) or self.asked.get(part[0]) for part in parts)
        require(carried and all(carried), "sent with content that was not accepted", message.notification_id)
        return carried

    def queued(self, queue, job):
        for feature in self.features:
            feature.queued(queue, job)

    def called(self, call: Call):
        self.calls[call.name].append(call)
        for asked in call.carried:
            asked.calls.append(call)
            # These go first, since it is the erasure that finds out whether the id was reused.
            for feature in sorted(self.features, key=lambda each: each.name not in _ALWAYS_CHECKED):
                if not asked.reused or feature.name in _ALWAYS_CHECKED:
                    feature.check_call(call, asked)

    def status(self, notification_id, channel):
        """What `tidings status` would show."""
        view = self.system.direct.history.status(notification_id)
        return next((each for each in view.deliveries if each.channel is channel), None) if view else None

    def run_status(self, notification_id):
        view = self.system.direct.history.status(notification_id)
        return view and view.run

    def is_recorded(self, asked):
        """Whether a producer can see that all of it has arrived."""
        if asked.topic:
            return self.system.direct.topic_requests.get(asked.id) is not None
        if asked.workflow:
            # A request for a workflow that is missing has a status too, but no version.
            return getattr(self.run_status(asked.id), "version", None) is not None
        return all(self.status(asked.id, channel) for channel in asked.channels)

    def explained(self, asked, channel, delivery):
        return any(feature.explains(asked, channel, delivery) for feature in self.features)

    def outage(self, names, seconds):
        for name in names:
            self.system.providers[name].down_until = self.clock.time + seconds

    def turn(self, fault_rates):
        self.system.faults.fault_rates = fault_rates

    def throttle(self, seconds):
        self.system.faults.throttled_until = self.clock.time + seconds

    def traffic(self, requests, seconds):
        for feature in self.features:
            feature.prepare(seconds)
        for _ in range(requests):
            # A fifth come all at once, so that there is a backlog.
            self.after(self.dice.random() * (0.5 if self.dice.random() < 0.2 else seconds), self.request)

    def drain(self, within=12 * HOUR):
        # An endpoint is tried for three days, which a replay renews, and has a timer for three more.
        end = self.clock.time + within + 10 * DAY * self._endpoints
        while self._pending or self.system.busy():
            require(self.clock.time < end, "it does not drain", (self._pending, self.system.busy()))
            self.clock.sleep(30 * MINUTE if self._endpoints else 30)
            if not self.good_day:
                # Faults can fail each receive of a feeder's message. Its campaign waits for an operator.
                self.system.redrive(FEEDER)

    def finish(self):
        """Lets it drain in the weather as it is. Then the weather clears, and an operator redrives."""
        system = self.system
        self.drain()
        for feature in self.features:
            feature.check_drained()
        if self.good_day:
            self.audit.check_good_day(set(system.dead_letters()) - self.malformed)
        counts = Counter({"dead letters": len(set(system.dead_letters()) - self.malformed)})
        self.turn(FaultRates())
        self.outage(system.providers, 0)
        # Long enough for the last frozen worker to wake.
        self.clock.sleep(25 * MINUTE)
        for feature in self.features:
            feature.repair()
        for _ in range(2):
            system.redrive()
            self.drain(within=4 * HOUR)
        counts += self._endings(ended := list(self.asked.values()))
        self.audit.check_end()
        for feature in self.features:
            feature.check_end()
        if system.store.timers:
            self._wait_for_weeks()
            counts += self._endings(list(self.asked.values())[len(ended) :])
        for feature in self.features:
            feature.check_weeks_later()
        return counts + self.counts + system.faults.injected

    def _wait_for_weeks(self):
        store = self.system.store
        # Twice, since a run that was redriven began its wait up to two weeks after the others.
        for _ in range(2):
            if store.timers:
                self.clock.sleep(min(store.timers.values()) - MINUTE - self.clock.time)
                store.delete_expired()
                self.drain(within=7 * DAY)
        require(not store.timers, "it does not drain", store.timers)

    def _endings(self, requests):
        counts = Counter()
        for asked in requests:
            counts.update(self._ending(asked, channel) for channel in asked.channels)
            counts.update(f"{one} + {other}" for one, other in combinations(sorted(asked.features), 2))
            counts["deliveries"] += len(asked.channels)
        return counts

    def _ending(self, asked, channel):
        """Each request reached a provider, or has a status that some feature explains."""
        delivery = self.status(asked.id, channel)
        ending = f"{delivery.status} {delivery.reason or ''}".strip() if delivery else "no status"
        calls = [call for call in asked.calls if call.channel is channel]
        if delivery and delivery.status is Status.FAILED:
            reached = bool(calls) and not delivery.in_dlq
        elif delivery and delivery.status in (Status.UNKNOWN, Status.UNDELIVERED):
            # Its worker may have died before the call. The audit checks these two against the provider.
            reached = True
        else:
            reached = bool(delivery) and any(call.taken for call in calls)
        holds = reached or asked.reused or self.explained(asked, channel, delivery)
        require(holds, f"nothing vanishes: it is {ending} for no cause", (asked.id, channel))
        return ending


def play(seed, *, features=FEATURES, runs=None):
    """Raises `Violation`, or counts what happened. One seed in 5 is a good day; one in 50 a long outage.

    With `runs`, the story has that many requests, and most are for a workflow.
    """
    with Clock(seed) as clock:
        dice, good_day, long_outage = clock.dice, seed % 5 == 0, seed % 100 in (10, 21)
        requests, seconds = (40 if long_outage else 250), dice.choice([20, 60, 200])
        fault_rates = FaultRates() if good_day else STORM
        if not good_day and dice.random() < 0.3:
            fault_rates = replace(STORM, latency=(0.03, 0.1), crash=0.006, freeze=0.006)
        rate = dice.choice([5, 14, 100, 1000])
        if seed % 4 == 3 and features is FEATURES:
            runs = runs or requests // 3
        if seed % 7 == 6 and features is FEATURES:
            features = AIMED
        requests = runs or requests
        if runs and not (good_day or long_outage) and dice.random() < 0.4:
            fault_rates = replace(fault_rates, crash=0.015, freeze=0.02, throttle=0.03)
        options = {"rate": rate, "features": features, "good_day": good_day, "shares": runs and MOSTLY_RUNS}
        episode = Episode(clock, fault_rates, people=max(requests // 5, 8), **options)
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
        return episode.finish() + Counter({"two-hour outages": long_outage})
