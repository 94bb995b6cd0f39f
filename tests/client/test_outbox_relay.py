import json
import time
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from tests.client.test_client import OURS, Aws, request
from tests.support.world import World
from tidings.client import outbox_item
from tidings.core.time import DAY, iso
from tidings_cdk import outbox_relay


class Outbox(Aws):
    def __init__(self, monkeypatch, requests, *arguments, **answers):
        super().__init__(*arguments, **answers)
        self.items = [outbox_item("outbox", each)["Put"]["Item"] for each in requests]
        monkeypatch.setattr(outbox_relay, "_client", lambda *_: self)
        for name, value in {"TABLE": "outbox", "BUS_ARN": OURS, "ACCOUNT": "1" * 12}.items():
            monkeypatch.setenv(name, value)

    def get_paginator(self, name):
        return self

    def paginate(self, **_):
        return [{"Items": self.items[:7]}, {"Items": self.items[7:]}]

    def batch_write_item(self, RequestItems):
        gone = [each["DeleteRequest"]["Key"]["id"] for each in RequestItems["outbox"]]
        self.items = [item for item in self.items if item["id"] not in gone]

    def waiting(self):
        return [json.loads(item["request"]["S"])["notificationId"] for item in self.items]


def test_what_eventbridge_refuses_stays_until_a_sweep_sends_it(monkeypatch):
    outbox = Outbox(monkeypatch, [request(f"n{n}") for n in range(25)], n3=iter(["InternalFailure"]))
    records = [{"eventName": "INSERT", "dynamodb": {"NewImage": item}} for item in outbox.items]

    with pytest.raises(RuntimeError, match="InternalFailure"):
        outbox_relay.handler({"Records": [*records, {"eventName": "REMOVE", "dynamodb": {}}]}, None)
    assert outbox.waiting() == ["n3"]
    outbox_relay.handler({}, None)

    assert (outbox.waiting(), len(outbox.taken)) == ([], 25)


def test_nothing_leaves_the_outbox_for_a_bus_that_is_not_there(monkeypatch):
    outbox = Outbox(monkeypatch, [request("a")], "ResourceNotFoundException")

    with pytest.raises(ClientError):
        outbox_relay.handler({}, None)
    assert outbox.waiting() == ["a"]


def test_the_largest_requests_fit_in_their_calls(monkeypatch):
    outbox = Outbox(monkeypatch, [request(n, parameters={"text": "é" * 32_000}) for n in range(12)])

    outbox_relay.handler({}, None)

    assert (outbox.waiting(), len(outbox.taken)) == ([], 12)


def test_a_request_relayed_days_late_is_sent_unless_it_is_an_otp(monkeypatch):
    fields = {"userId": "ana", "template": "ORDER", "channel": "SMS", "parameters": {"n": 1}}
    outbox = Outbox(monkeypatch, [request(name, priority=name, **fields) for name in ("CRITICAL", "BULK")])
    world = World(now=time.time() + 5 * DAY)
    world.user()

    def put_events(Entries):
        events = (
            {"detail-type": e["DetailType"], "time": iso(e["Time"]), "detail": json.loads(e["Detail"])}
            for e in Entries
        )
        world.queues.send("router", list(map(json.dumps, events)))
        return {"Entries": [{} for _ in Entries]}

    outbox.put_events = put_events
    monkeypatch.setattr(outbox_relay, "time", SimpleNamespace(time=world.runtime.now))
    outbox_relay.handler({}, None)
    world.run()

    assert (world.outcome("CRITICAL"), world.outcome("BULK")) == ("EXPIRED", "SENT_TO_PROVIDER")
