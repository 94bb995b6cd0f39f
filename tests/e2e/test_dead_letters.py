"""These use a lane that other tests leave empty."""

import json
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from tests.e2e.shop import eventually, fresh
from tests.support.commands import run
from tidings.core.time import iso

LANE = "push-bulk"


@pytest.fixture
def dlq(stack):
    return lambda *arguments, **options: run(
        "dlq", *arguments, "--local", "--project", stack.folder, **options
    )


def url(shop, queue):
    return shop.stack.deployment.queue_url(queue)


def plant(shop, queue, requests, **attributes):
    """The emulator's rules never fail, so their dead letters are made here, in EventBridge's form."""
    for request in requests:
        event = {"detail-type": "NotificationRequested", "time": iso(time.time()), "detail": request}
        shop.stack.client("sqs").send_message(
            QueueUrl=url(shop, queue),
            MessageBody=json.dumps(event),
            MessageAttributes={
                key: {"DataType": "String", "StringValue": v} for key, v in attributes.items()
            },
        )


def pushes(shop, how_many):
    user = shop.user()
    shop.device(user)
    return [shop.request(userId=user["userId"], channel="PUSH", priority="BULK") for _ in range(how_many)]


def test_real_dead_letters_are_grouped_redriven_by_either_means_and_purged(shop, dlq):
    # Only two: a third would open the circuit, and waiting uses no attempt.
    by_command, by_console = pushes(shop, 2)
    malformed = by_command | {"notificationId": fresh(), "userid": 1}
    shop.sandbox.fail("ios", "down")
    shop.put(by_command, by_console, malformed)
    eventually(lambda: shop.queued(f"{LANE}-dlq") == 3, within=120)
    shop.sandbox.heal()

    groups = dlq("peek", LANE, "--json").json["groups"]
    assert [(each["cause"], each["messages"]) for each in groups] == [
        ("attempts_exhausted", 2),
        ("invalid_request", 1),
    ]
    assert dlq("redrive", LANE, "--id", by_command["notificationId"], "--json").json["passedOver"] == 2
    shop.wait(by_command["notificationId"], "SENT_TO_PROVIDER")

    # The emulator has no StartMessageMoveTask. This does what AWS documents: each body goes back unchanged.
    sqs = shop.stack.client("sqs")
    for message in sqs.receive_message(QueueUrl=url(shop, f"{LANE}-dlq"), MaxNumberOfMessages=10)["Messages"]:
        sqs.send_message(QueueUrl=url(shop, LANE), MessageBody=message["Body"])
        sqs.delete_message(QueueUrl=url(shop, f"{LANE}-dlq"), ReceiptHandle=message["ReceiptHandle"])
    shop.wait(by_console["notificationId"], "SENT_TO_PROVIDER")
    assert len(shop.sandbox.received("ios")) == 2

    eventually(lambda: shop.queued(f"{LANE}-dlq") == 1)
    dlq("purge", LANE, stdin="n\n", code=1)
    assert dlq("purge", LANE, "--yes", "--json").json["purged"] == 1
    assert shop.queued(f"{LANE}-dlq") == 0


def test_a_target_dlq_is_listed_and_drained_though_the_redrive_is_stopped_midway(shop, dlq):
    requests = pushes(shop, 20)
    requests[0]["expiresAt"] = iso(time.time() - 1)
    plant(shop, f"{LANE}-target-dlq", requests[1:] + requests[:1], ERROR_CODE="NO_PERMISSIONS")
    listed = {each["lane"]: each for each in dlq("list", "--json").json}
    assert (listed[LANE]["messages"], listed[LANE]["notQueued"]) == (20, 20)

    command = [sys.executable, "-m", "tidings_cli", "dlq", "redrive", LANE, "--rate", "2", "--local"]
    with subprocess.Popen(command, cwd=shop.stack.folder, stderr=subprocess.PIPE, text=True) as slow:
        eventually(lambda: shop.queued(f"{LANE}-target-dlq") < 20, every=0.05)
        slow.send_signal(signal.SIGTERM)
        assert "Nothing is lost" in slow.communicate()[1]
    rest = dlq("redrive", LANE, "--json").json

    assert 0 < rest["causes"]["not_queued"] < 20
    assert rest["expiredIds"] == [requests[0]["notificationId"]]
    shop.wait(requests[0]["notificationId"], "EXPIRED")
    shop.drained(LANE, f"{LANE}-target-dlq")
    sent = Counter(message.payload["notification_id"] for message in shop.sandbox.received("ios"))
    assert sent == Counter(request["notificationId"] for request in requests[1:])
