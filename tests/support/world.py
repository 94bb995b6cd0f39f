"""The real services over in-memory ports and a virtual clock, one message at a time."""

import json
import tomllib
from collections import defaultdict, deque
from textwrap import dedent

from tidings.adapters.idempotency import send_once
from tidings.channels.outcome import Accepted
from tidings.config.lanes import ROUTER, SPARE_RECEIVES, SWEEPER, lanes_of, sizing
from tidings.config.model import parse_config
from tidings.container import Ports, Services
from tidings.core.queue_message import QueueMessage, Retry
from tidings.core.time import iso
from tidings.notifications.request import REQUESTED
from tidings.templates.model import Template, TemplateVersion
from tidings.testing.memory import (
    MemoryLimiterStore,
    MemoryMessage,
    MemoryQueues,
    MemoryStore,
    MemoryTelemetry,
    VirtualRuntime,
)
from tidings.users.profile import Details, Registration

PROVIDERS = """
providers = [
    { name = "ses", type = "ses", sender = "a@example.com", rate = 100 },
    { name = "twilio", type = "twilio", sender = "+12025550100", secret = "t", rate = 100 },
    { name = "ios", type = "apns", bundle_id = "b", secret = "a", rate = 100 },
    { name = "inbox", type = "inbox", rate = 100 },
]
"""
CATEGORIES = {"orders": {}, "security": {"required": True}, "marketing": {"marketing": True}}
ORDER = """
category = "orders"
email = { subject = "Order {{ n }}", text = "Order {{ n }}" }
sms = { text = "Order {{ n }}" }
push = { title = "Order {{ n }}" }
"""


class Killed(BaseException):
    """The worker's process is gone."""


class ScriptedProvider:
    """Accepts everything, after playing `script`: outcomes, or functions of the message that give one."""

    def __init__(self, runtime):
        self.runtime = runtime
        self.script = deque()
        self.calls = []
        self.times = []

    def send(self, message):
        self.calls.append(message)
        self.times.append(self.runtime.now())
        step = self.script.popleft() if self.script else Accepted(f"id-{len(self.calls)}")
        return step(message) if callable(step) else step


class World:
    def __init__(self, config="", *, providers=PROVIDERS, now=1_800_000_000.0, **templates):
        self.config = parse_config({"categories": CATEGORIES} | tomllib.loads(providers + dedent(config)))
        self.runtime = VirtualRuntime(now)
        self.store = MemoryStore()
        self.queues = MemoryQueues(self.runtime)
        self.telemetry = MemoryTelemetry()
        self.providers = {each.name: ScriptedProvider(self.runtime) for each in self.config.providers}
        self.dlq = defaultdict(list)
        self.files = {}
        self.ports = Ports(
            runtime=self.runtime,
            store=self.store,
            limiter_store=MemoryLimiterStore(),
            queues=self.queues,
            bus=self,
            attachments=self,
            telemetry=self.telemetry,
            provider=lambda settings: self.providers[settings.name],
            send_once=send_once,
            signing_key=lambda: "k" * 64,
        )
        bundled = {
            name: TemplateVersion.of(Template.parse(tomllib.loads(dedent(text))))
            for name, text in ({"ORDER": ORDER} | templates).items()
        }
        self.services = Services(self.ports, self.config, bundled, {}, api_url="https://api.example.com")
        self._lanes = {lane.name: lane for lane in lanes_of(self.config)}
        self._workers = {name: self.services.worker(lane) for name, lane in self._lanes.items()}
        self._next_sweep = now + 60

    @property
    def now(self):
        return self.runtime.now()

    def read(self, key, *, most):
        return self.files[key][:most] if key in self.files else None

    def publish(self, detail_type, details):
        for detail in details:
            body = json.dumps({"detail-type": detail_type, "time": iso(int(self.now)), "detail": detail})
            lane = f"{detail.get('channel')}-{detail.get('priority')}".lower().replace("_", "-")
            self.queues.send(lane if detail_type == REQUESTED and lane in self._lanes else ROUTER, [body])

    def user(self, user_id="ana", *, tokens=(), **details):
        details = {"email": f"{user_id}@example.com", "phone": "+12025550143"} | details
        self.services.users.put(user_id, Details.parse(details), at=self.now)
        for token in tokens:
            self.services.users.register(user_id, token, Registration.parse({"platform": "apns"}))

    def request(self, notification_id, **fields):
        defaults = {"userId": "ana", "template": "ORDER", "channel": "EMAIL", "priority": "TRANSACTIONAL"}
        detail = defaults | {"notificationId": notification_id, "parameters": {"n": 1}} | fields
        self.publish(REQUESTED, [{key: value for key, value in detail.items() if value is not None}])

    def deliveries(self, notification_id):
        view = self.services.history.status(notification_id)
        return {delivery.channel: delivery for delivery in view.deliveries} if view else {}

    def delivery(self, notification_id):
        (delivery,) = self.deliveries(notification_id).values()
        return delivery

    def outcome(self, notification_id, channel=None):
        delivery = self.deliveries(notification_id)[channel] if channel else self.delivery(notification_id)
        return (delivery.status, delivery.reason) if delivery.reason else delivery.status

    def redrive(self, queue):
        self.runtime.sleep(0.01)
        self.queues.send(queue, [message.body for message in self.dlq.pop(queue)])

    def run(self, seconds=None):
        """For this long, or else until the queues are empty."""
        end = self.now + seconds if seconds is not None else None
        while True:
            queued = [(m.visible_at, name, m) for name, each in self.queues.messages.items() for m in each]
            if not queued and end is None:
                return None
            at, queue, message = min(queued, key=lambda entry: entry[0], default=(float("inf"), None, None))
            at = min(at, self._next_sweep)
            if end is not None and at > end:
                return self.runtime.sleep(end - self.now)
            self.runtime.sleep(at - self.now)
            if self.now >= self._next_sweep:
                self._next_sweep = self.now + 60
                self.services.sweeper.tick()
            else:
                self._receive(queue, message)

    def skip(self, seconds):
        """Lets time pass with nothing running."""
        self.runtime.sleep(seconds)

    def _receive(self, queue: str, message: MemoryMessage):
        if message.receives == self.config.max_attempts + SPARE_RECEIVES:
            self.queues.messages[queue].remove(message)
            return self.dlq[queue].append(message)
        message.receives += 1
        received = QueueMessage(message.body, message.sent_at, message.receives)
        message.visible_at = self.now + 60
        try:
            if queue == ROUTER:
                result = self.services.router.handle(received)
            elif queue == SWEEPER:
                result = self.services.sweeper.drain(message.body)
            else:
                size = sizing(self._lanes[queue], self.config)
                message.visible_at = self.now + size.visibility
                result = (
                    self._workers[queue].open({"m": received}, deadline=self.now + size.timeout).handle("m")
                )
        except Killed:
            return None
        self.services.flush()
        if isinstance(result, Retry):
            message.visible_at = self.now + result.delay
        else:
            self.queues.messages[queue].remove(message)
        return None
