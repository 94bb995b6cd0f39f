"""Real workers and Powertools' idempotency, over each store."""

import json
from dataclasses import replace

import pytest

from tests.adapters.racing import race
from tests.support.world import Killed, World
from tidings.adapters.runtime import SystemRuntime
from tidings.channels.outcome import Accepted
from tidings.config.lanes import Lane
from tidings.container import Services
from tidings.core.queue_message import Ack, QueueMessage
from tidings.core.store import StoreError
from tidings.notifications.request import REQUESTED
from tidings.templates.model import Template, TemplateVersion

HELD = {"category": "orders", "on_unknown": "hold", "email": {"subject": "Hello", "text": "Hello"}}
TIMEOUT = 30


class Rig:
    def __init__(self, store, runtime=None):
        world = World()
        self.runtime = runtime or world.runtime
        self.provider = world.providers["ses"]
        ports = replace(world.ports, store=store, runtime=self.runtime)
        self.services = Services(
            ports, world.config, {"HELD": TemplateVersion.of(Template.parse(HELD))}, {}, api_url=""
        )

    def open(self, name="n"):
        """A new worker that has read the row, and is about to handle a copy of the request."""
        detail = {"notificationId": name, "template": "HELD", "to": {"email": "ana@example.com"}}
        message = QueueMessage(json.dumps({"detail-type": REQUESTED, "detail": detail}), self.runtime.now())
        worker = self.services.worker(Lane.named("email-transactional"))
        return worker.open({"m": message}, deadline=self.runtime.now() + TIMEOUT)

    def outcome(self, name="n"):
        (delivery,) = self.services.history.status(name).deliveries
        return delivery.status, delivery.attempts


def test_workers_that_race_for_one_claim_make_one_provider_call(store):
    rig, names = Rig(store, SystemRuntime()), ["a", "b", "c"]

    for name in names:
        assert race(lambda batch: batch.handle("m"), [rig.open(name) for _ in range(8)]) == [Ack()] * 8

    assert [message.notification_id for message in rig.provider.calls] == names
    assert {rig.outcome(name) for name in names} == {("SENT_TO_PROVIDER", 1)}


def test_a_worker_that_read_the_row_before_another_s_send_does_not_send(store):
    rig = Rig(store)
    first, stale = rig.open(), rig.open()

    assert first.handle("m") == stale.handle("m") == Ack()
    assert len(rig.provider.calls) == 1


def test_a_claim_whose_worker_died_lapses_into_unknown_and_is_not_forgotten(store):
    def die(message):
        raise Killed

    rig = Rig(store)
    rig.provider.script.append(die)
    with pytest.raises(Killed):
        rig.open().handle("m")
    rig.runtime.sleep(TIMEOUT + 5)

    assert rig.open().handle("m") == Ack()
    assert rig.outcome() == ("UNKNOWN", 1)
    assert len(rig.provider.calls) == 1


def test_the_answer_of_a_worker_that_outlived_its_claim_still_counts(store):
    def stall(message):
        rig.runtime.sleep(TIMEOUT + 5)
        rig.open().handle("m")
        seen.append(rig.outcome())
        return Accepted("late")

    rig, seen = Rig(store), []
    rig.provider.script.append(stall)

    rig.open().handle("m")

    assert [*seen, rig.outcome()] == [("UNKNOWN", 1), ("SENT_TO_PROVIDER", 1)]
    assert len(rig.provider.calls) == 1


def test_a_claim_and_a_settling_that_commit_but_report_failure_send_once(store, monkeypatch):
    put = store.put

    def losing_its_reply(item, *, over):
        put(item, over=over)
        raise StoreError("timed out")

    monkeypatch.setattr(store, "put", losing_its_reply)
    rig = Rig(store)

    assert rig.open().handle("m") == Ack()
    assert rig.outcome() == ("SENT_TO_PROVIDER", 1)
    assert len(rig.provider.calls) == 1
