"""The real services, wired as the functions wire them, on the simulated cloud."""

import json
from collections import defaultdict
from functools import partial

from tests.simulation.audit import Audit, require
from tests.simulation.clock import Process, Violation
from tests.simulation.cloud import Function, Queue, Queues
from tests.simulation.faults import Faults, Remote, injected
from tests.simulation.providers import SimulatedProvider
from tidings.adapters.idempotency import send_once
from tidings.config.lanes import RECEIPTS, ROUTER, SPARE_RECEIVES, SWEEPER, lanes_of
from tidings.container import Ports, Services
from tidings.core.queue_message import QueueMessage, Retry
from tidings.core.time import iso
from tidings.notifications.repository import is_delivery
from tidings.notifications.request import REQUESTED
from tidings.testing.memory import MemoryLimiterStore, MemoryStore
from tidings_cdk.sizes import queue_sizes

# Several times what DynamoDB usually takes.
_LAG_SECONDS = 5


class Silence:
    def log(self, event, **fields):
        pass

    def record(self, metric, value=1, *, of=None):
        pass

    def flush(self):
        pass


class _WatchedStore(MemoryStore):
    def __init__(self, watch, clock, faults):
        super().__init__()
        self._watch, self._clock, self._faults = watch, clock, faults
        self._replaced = defaultdict(list)  # By row, when each earlier version gave way.

    def put(self, item, *, over):
        earlier = self.items.get(item.key)
        super().put(item, over=over)
        if is_delivery(item.key):
            self._replaced[item.key].append((self._clock.time, earlier))
            self._watch(item.data)

    def get_many(self, keys, *, lagging=None):
        found = super().get_many(keys)
        for key in keys:
            if key.table is lagging:
                recent = [item for at, item in self._replaced[key] if at > self._clock.time - _LAG_SECONDS]
                if recent and self._faults.happens("old_read"):
                    found[key] = self._clock.dice.choice(recent)
        return {key: item for key, item in found.items() if item}


def _notification_id(body):
    data = json.loads(body)
    return (data.get("detail") or data["request"])["notificationId"]


class Deployment:
    def __init__(self, clock, config, templates, fault_rates):
        self.clock = clock
        self.config = config
        self._templates = templates
        self.faults = faults = Faults(clock, fault_rates)
        self.audit = audit = Audit(clock, config)
        self._lanes = {lane.name: lane for lane in lanes_of(config)}
        sizes = queue_sizes(config)
        self.queues = Queues()
        for name in [*self._lanes, ROUTER, RECEIPTS, SWEEPER]:
            self.queues[name] = queue = Queue(
                clock, visibility=sizes[name].visibility, most_receives=config.max_attempts + SPARE_RECEIVES
            )
            Function(
                clock, queue, sizes[name], partial(self._start, name), delete=partial(self._delete, name)
            )
        self.providers = {
            each.name: SimulatedProvider(each, clock, faults, audit, self.queues[RECEIPTS].send)
            for each in config.providers
        }
        store = _WatchedStore(
            lambda data: audit.written(self.direct.deliveries.rows.decode(data)), clock, faults
        )
        ports = {"store": store, "limiter_store": MemoryLimiterStore(), "queues": self, "bus": self}
        fixed = {
            "runtime": clock,
            "attachments": None,
            "telemetry": Silence(),
            "provider": lambda settings: self.providers[settings.name],
            "send_once": send_once,
            "signing_key": lambda: "k" * 64,
        }
        self._ports = Ports(**fixed, **{name: Remote(port, faults) for name, port in ports.items()})
        # For setting the scene: its calls take no time and never fail.
        self.direct = Services(Ports(**fixed, **ports), config, templates, {}, api_url="")
        clock.spawn(self._schedule)

    def services(self):
        return Services(self._ports, self.config, self._templates, {}, api_url="https://api.example.com")

    def publish(self, detail_type, details):
        for detail in details:
            body = json.dumps(
                {"detail-type": detail_type, "time": iso(int(self.clock.time)), "detail": detail}
            )
            named = detail.get("channel", [])
            lanes = [f"{each}-{detail.get('priority')}".lower() for each in named if detail_type == REQUESTED]
            for queue in [lane for lane in lanes if lane in self._lanes] or [ROUTER]:
                self.send(queue, [body])

    def send(self, queue, bodies, *, delay=0):
        for body in bodies:
            for _ in range(
                1 + self.faults.happens("duplicate") if queue == ROUTER or "detail" in body else 1
            ):
                late = self.clock.random() * 20 if self.faults.happens("reorder") else 0
                if name := self._owned_by(queue, body):
                    self.audit.owners[name] += 1
                self.queues.send(queue, [body], delay=min(delay + late, 900))

    def _owned_by(self, queue, body):
        if queue in (RECEIPTS, SWEEPER):
            return None
        return (_notification_id(body), None if queue == ROUTER else self._lanes[queue].channels[0])

    def _delete(self, queue, message):
        # SQS now and then delivers a message again after its deletion.
        if not message.ticket or self.faults.happens("duplicate"):
            return
        self.queues[queue].delete(message)
        if name := self._owned_by(queue, message.body):
            self.audit.owners[name] -= 1
            if queue != ROUTER:
                self.audit.check_owned(name)

    def _start(self, queue):
        services = self.services()
        worker = services.worker(self._lanes[queue]) if queue in self._lanes else None

        def opened(received, deadline):
            if worker:
                return worker.open(received, deadline=deadline).handle
            if queue == ROUTER:
                return lambda at: services.router.handle(received[at])
            if queue == SWEEPER:
                return lambda at: services.sweeper.drain(received[at].body)
            return lambda at: self._record(services, received[at].body)

        def invoke(batch, deadline):
            received = {
                at: QueueMessage(each.body, each.sent_at, each.receives) for at, each in enumerate(batch)
            }
            # SQS can also hand a message out again while it is still being worked on.
            if self.faults.happens("duplicate"):
                self.queues[queue].hide(batch[0], self.clock.random() * 0.1)
            handle = opened(received, deadline)

            def succeeds(at):
                result = handle(at)
                if isinstance(result, Retry) and batch[at].receives == received[at].receives:
                    self.queues[queue].hide(batch[at], result.delay)
                return not isinstance(result, Retry)

            done = self.clock.each(partial(surviving, succeeds), received)
            services.flush()
            return [message for message, deleted in zip(batch, done, strict=True) if deleted]

        return lambda batch, deadline: surviving(invoke, batch, deadline) or []

    def _record(self, services, receipt):
        services.receipts.record([receipt])
        self.audit.receipt_recorded(receipt)

    def _schedule(self):
        while True:
            self.clock.sleep(60)
            # A sweep that could find nothing is left out, or hours of them would be most of the work.
            if any(row.parked and row.parked.until < self.clock.time for row in self.audit.rows.values()):
                self.clock.spawn(surviving, self.services().sweeper.tick, process=Process())

    def dead_letters(self):
        """The notifications that have a message in a DLQ."""
        names = (self._owned_by(name, each.body) for name, queue in self.queues.items() for each in queue.dlq)
        return [name[0] for name in names if name]

    def redrive(self):
        for queue in self.queues.values():
            while queue.dlq:
                queue.send(queue.dlq.pop().body)

    def drain(self, within):
        end = self.clock.time + within
        while any(queue.size for queue in self.queues.values()) or any(
            row.parked for row in self.audit.rows.values()
        ):
            require(
                self.clock.time < end,
                "it does not drain",
                {name: q.size for name, q in self.queues.items() if q.size},
            )
            self.clock.sleep(30)


def surviving(work, *arguments):
    """None if an injected fault stopped the work. Any other exception is a bug."""
    try:
        return work(*arguments)
    except Exception as error:
        if not injected(error):
            raise Violation(f"an unexpected {error!r}") from error
        return None
