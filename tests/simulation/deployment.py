"""The real services, wired as the functions wire them, on the simulated cloud."""

import json
from functools import partial

from tests.simulation import workflow_files
from tests.simulation.audit import Audit
from tests.simulation.clock import Process, Violation
from tests.simulation.cloud import Function, Queue, Queues
from tests.simulation.faults import Faults, Remote, injected
from tests.simulation.providers import SimulatedInbox, SimulatedProvider
from tests.simulation.receivers import SimulatedEndpoints
from tests.simulation.run_audit import RunAudit
from tests.simulation.store import WatchedStore
from tests.support.campaigns import Bucket
from tidings.adapters.campaign_files import CampaignFiles
from tidings.adapters.idempotency import send_once
from tidings.channels.registry import spec_of
from tidings.config.lanes import (
    FEEDER,
    RECEIPTS,
    ROUTER,
    SPARE_RECEIVES,
    SWEEPER,
    WORKFLOWS,
    Lane,
    lanes_of,
)
from tidings.container import Services
from tidings.core.channel import Channel
from tidings.core.queue_message import QueueMessage, Retry
from tidings.core.time import DAY, iso
from tidings.notifications.job import read_body, read_job
from tidings.notifications.repository import is_delivery
from tidings.notifications.request import ENDPOINT_DISABLED, REQUESTED
from tidings.testing.memory import MemoryLimiterStore
from tidings.worker_container import Ports
from tidings_cdk.sizes import queue_sizes


class Silence:
    def __init__(self, logged=lambda text: None):
        self._logged = logged

    def log(self, event, **fields):
        self._logged(f"{event} {fields}")

    def record(self, metric, value=1, *, of=None):
        pass

    def flush(self):
        pass


def event_name(detail_type, detail):
    return detail_type, detail.get("userId"), detail.get("eventId"), detail.get("tenantId") and detail["name"]


def _notification_id(body):
    data = json.loads(body)
    return (data.get("detail") or data.get("request", {})).get("notificationId")


def _channel(lane, body, now):
    if len(lane.channels) == 1:
        return lane.channels[0]
    return read_job(read_body(body), now).channel_in(lane)


def _provider(settings):
    if spec_of(settings.channel).endpoints:
        return SimulatedEndpoints
    return SimulatedInbox if settings.channel is Channel.IN_APP else SimulatedProvider


class Deployment:
    def __init__(self, clock, config, templates, fault_rates, episode):
        self.clock = clock
        self.config = config
        self._templates = templates
        self.faults = faults = Faults(clock, fault_rates)
        self.audit = Audit(clock, config, episode)
        self.run_audit = RunAudit(self)
        self.workflows = workflow_files.bundled(1)  # What a process that starts now is deployed with.
        self.sweeper_down_until = 0.0
        self._episode = episode
        self.bucket = Bucket()
        self.on_handled = {}  # What to call when the router has handled an event, by its type and name.
        self.on_socket = None  # Called with a connection's id and each live message for it.
        self.on_removed = lambda key: None
        self.on_text = lambda where, text: None  # Called with each item, message, event and log line.
        self.receivers = {}  # What answers at each endpoint, by the secret part of its URL or its token.
        self.disabled_events = []
        self._lanes = {lane.name: lane for lane in lanes_of(config)}
        self._sizes = sizes = queue_sizes(config)
        self.queues = Queues()
        self._functions = {}
        for name in sizes:
            self.queues[name] = queue = Queue(
                clock, visibility=sizes[name].visibility, most_receives=config.max_attempts + SPARE_RECEIVES
            )
            self._functions[name] = Function(
                clock, queue, sizes[name], partial(self._start, name), delete=partial(self._delete, name)
            )
        self.store = store = WatchedStore(clock, faults, written=self._written, removed=self._removed)
        self.providers = {each.name: _provider(each)(each, self, episode) for each in config.providers}
        ports = {"store": store, "limiter_store": MemoryLimiterStore(), "queues": self, "bus": self}
        fixed = {
            "runtime": clock,
            "attachments": None,
            "telemetry": Silence(lambda text: self.on_text("a log", text)),
            "provider": lambda settings: self.providers[settings.name],
            "send_once": send_once,
            "signing_key": lambda: "k" * 64,
        }
        self._ports = Ports(**fixed, **{name: Remote(port, faults) for name, port in ports.items()})
        # For setting the scene: its calls take no time and never fail.
        self.direct = Services(
            Ports(**fixed, **ports), config, templates, {}, api_url="", workflows=self.workflows
        )
        clock.spawn(self._schedule)

    def _written(self, item):
        self.on_text("an item", item.data)
        if is_delivery(item.key):
            self.audit.written(item.key, self.direct.deliveries.rows.decode(item.data))
        else:
            self.run_audit.written(item)

    def _removed(self, key):
        self.audit.removed(key)
        self.on_removed(key)

    def campaigns(self, services):
        return services.campaigns(CampaignFiles(self.bucket))

    def timeout(self, call):
        """The time-out of the worker that made the call."""
        return self._sizes[Lane.of(call.channel, call.message.priority).name].timeout

    def depth(self, queue):
        return self.queues.depth(queue)

    def services(self):
        return Services(
            self._ports,
            self.config,
            self._templates,
            {},
            api_url="https://api.example.com",
            workflows=self.workflows,
        )

    def deploy(self, workflows):
        """Invocations that are under way finish with the old ones."""
        self.workflows = workflows
        self._functions[WORKFLOWS].forget_warm()

    def publish(self, detail_type, details, *, delay=0):
        if detail_type == ENDPOINT_DISABLED:
            self.on_text("an event", json.dumps(details))
            self.disabled_events += details
            return
        for detail in details:
            body = json.dumps(
                {"detail-type": detail_type, "time": iso(int(self.clock.time)), "detail": detail}
            )
            named = detail.get("channel", [])
            lanes = [
                f"{Channel(each).lane_group}-{detail.get('priority')}".lower()
                for each in named
                if detail_type == REQUESTED
            ]
            for queue in [lane for lane in lanes if lane in self._lanes] or [
                WORKFLOWS if "workflow" in detail else ROUTER
            ]:
                self.send(queue, [body], delay=delay)

    def send(self, queue, bodies, *, delay=0):
        for body in bodies:
            self.on_text("a queue", body)
            if '"queuedAt"' in body:
                self._episode.queued(queue, json.loads(body))
            may_repeat = queue in (ROUTER, WORKFLOWS) or '"detail"' in body
            for _ in range(1 + (may_repeat and self.faults.happens("duplicate"))):
                if queue == WORKFLOWS:
                    self.run_audit.queued(body)
                late = self.clock.random() * 20 if self.faults.happens("reorder") else 0
                if name := self._owned_by(queue, body):
                    self.audit.owners[name] += 1
                self.queues.send(queue, [body], delay=min(delay + late, 900))

    def _owned_by(self, queue, body):
        if queue in (RECEIPTS, SWEEPER, FEEDER) or not (notification_id := _notification_id(body)):
            return None
        delivers = queue in self._lanes and '"topic"' not in body
        return (notification_id, _channel(self._lanes[queue], body, self.clock.time) if delivers else None)

    def _delete(self, queue, message):
        # SQS now and then delivers a message again after its deletion.
        if not message.ticket or self.faults.happens("duplicate"):
            return
        self.queues[queue].delete(message)
        if queue == WORKFLOWS:
            self.run_audit.deleted(message.body)
        if name := self._owned_by(queue, message.body):
            self.audit.owners[name] -= 1
            if name[1]:
                self.audit.check_owned(name)

    def _start(self, queue):
        services = self.services()
        worker = services.worker(self._lanes[queue]) if queue in self._lanes else None

        def opened(received, deadline):
            if worker:
                return worker.open(received, deadline=deadline).handle
            if queue == ROUTER:
                return lambda at: self._route(services, received[at])
            if queue == WORKFLOWS:
                return lambda at: services.workflows.runner.handle(received[at])
            if queue == FEEDER:
                return lambda at: services.feeder(self.campaigns(services)).handle(received[at].body)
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

    def _route(self, services, message):
        result, event = services.router.handle(message), json.loads(message.body)
        if handled := self.on_handled.get(event_name(event.get("detail-type"), event.get("detail", {}))):
            handled()
        return result

    def _record(self, services, receipt):
        services.receipts.record([receipt])
        self.audit.receipt_recorded(receipt)

    def _schedule(self):
        while True:
            self.clock.sleep(60)
            # A sweep that could find nothing is left out, or hours of them would be most of the work.
            due = self.store.timers and min(self.store.timers.values()) < self.clock.time
            if due and self.clock.time >= self.sweeper_down_until:
                self.clock.spawn(surviving, self._sweep, process=Process())

    def _sweep(self):
        services = self.services()
        surviving(services.sweeper.tick)
        services.flush()

    def dead_letters(self):
        """The notifications and runs that have a message in a DLQ."""
        names = (self._owned_by(name, each.body) for name, queue in self.queues.items() for each in queue.dlq)
        runs = (self.run_audit.woken_by(each.body) for each in self.queues[WORKFLOWS].dlq)
        return [*(name[0] for name in names if name), *filter(None, runs)]

    def redrive(self, *names):
        for queue in map(self.queues.get, names or self.queues):
            while queue.dlq:
                queue.send(queue.dlq.pop().body)

    def busy(self):
        """How many messages are in each queue that has any, and how many timers are due within a week."""
        timers = sum(at < self.clock.time + 7 * DAY for at in self.store.timers.values())
        counts = {name: queue.size for name, queue in self.queues.items()} | {"timers": timers}
        return {name: count for name, count in counts.items() if count}


def surviving(work, *arguments):
    """None if an injected fault stopped the work. Any other exception is a bug."""
    try:
        return work(*arguments)
    except Exception as error:
        if not injected(error):
            raise Violation(f"an unexpected {error!r}") from error
        return None
