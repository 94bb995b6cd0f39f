import json
import os
import signal
from contextlib import suppress

from tests.e2e.shop import eventually, fresh
from tidings_functions.campaign_wiring import campaigns


def kill_feeders(shop):
    pids = shop.stack.pids("feeder")
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return len(pids)


def test_a_campaign_stopped_midway_with_its_feeder_killed_sends_each_of_1000_once(shop, tmp_path):
    name, file = fresh("sale"), tmp_path / "people.csv"
    people = {f"p{n}@example.com": f"Offer {n}" for n in range(1000)}
    file.write_text("email,text\n" + "".join(f"{email},{text}\n" for email, text in people.items()))
    start = ("campaign", "start", "--id", name, "--template", "SALE", "--csv", file, "--channel", "email")
    service = campaigns(shop.system)
    # A thousand receipts would double the emulator's work, and the next test has some.
    shop.sandbox.receipts("ses", "off")

    def sent_without_a_feeder():
        # The emulator starts a new one for each message that is still queued.
        kill_feeders(shop)
        return service.counts(name).ended() >= 100

    shop.cli(*start)
    eventually(lambda: service.records.snapshot(name).fed.total() >= 400, every=0.05)
    assert kill_feeders(shop)
    eventually(sent_without_a_feeder)
    assert shop.ok("POST", f"/campaigns/{name}/pause")["status"] == "PAUSED"
    kill_feeders(shop)

    eventually(lambda: not any(shop.system.queues.depth("email-bulk")[:2]))
    stopped_at = len(shop.sandbox.received("ses"))
    # Starting it again neither lifts the pause nor starts from the top.
    again = shop.cli_json(*start)
    assert again["status"] == "PAUSED"
    assert 100 <= stopped_at == len(shop.sandbox.received("ses")) < 1000
    assert 400 <= again["rowsRead"] < again["rows"] == 1000

    ended = shop.cli_json("campaign", "resume", name, "--wait")

    assert sorted(message.address for message in shop.sandbox.received("ses")) == sorted(people)
    assert len(shop.sandbox.calls("ses")) == 1000
    assert (ended["status"], ended["fed"], ended["sent"], ended["waiting"]) == ("COMPLETED", 1000, 1000, 0)
    uploads = shop.stack.client("s3").list_objects_v2(Bucket=shop.stack.deployment.bucket)
    assert not [each for each in uploads.get("Contents", []) if each["Key"] == ended["audience"]["csv"]]


def test_a_topics_campaign_by_http_reaches_those_who_still_want_it(shop):
    name, topic = fresh("news"), fresh("topic")
    ana, ben, left, opted_out = users = [shop.user() for _ in range(4)]
    for user in users:
        shop.ok("PUT", f"/topics/{topic}/users/{user['userId']}")
    shop.ok("DELETE", f"/topics/{topic}/users/{left['userId']}")
    shop.ok("PATCH", f"/users/{opted_out['userId']}/preferences", {"channels": {"EMAIL": False}})
    body = {
        "campaignId": name,
        "template": "SALE",
        "audience": {"topic": topic},
        "channel": "EMAIL",
        "parameters": {"text": "News"},
    }

    assert [shop.http("POST", "/campaigns", body).status_code for _ in range(2)] == [202, 202]

    def finished():
        view = shop.ok("GET", f"/campaigns/{name}")
        return view["status"] == "COMPLETED" and view["delivered"] == 2 and view

    view = eventually(finished, every=0.5)
    assert (view["rows"], view["fed"], view["sent"], view["skipped"]) == (3, 3, 2, 1)
    assert sorted(each.address for each in shop.sandbox.received("ses")) == sorted(
        [ana["email"], ben["email"]]
    )
    assert shop.http("POST", "/campaigns", body | {"parameters": {"text": "Other"}}).status_code == 409
    assert shop.http("POST", f"/campaigns/{name}/pause").status_code == 409
    assert shop.http("GET", f"/campaigns/{fresh()}").status_code == 404


def test_a_campaign_to_all_users_reaches_each_once(shop):
    """By the inbox, so that other tests' users get nothing at a provider."""
    name, users = fresh("all"), [shop.user() for _ in range(3)]
    start = ("campaign", "start", "--id", name, "--template", "BELL", "--all")

    view = shop.cli_json(*start, "--parameters", json.dumps({"text": "Hello all"}), "--wait")

    assert view["status"] == "COMPLETED"
    assert view["rows"] == view["sent"] + view["skipped"] >= 3
    for user in users:
        (notification,) = shop.ok("GET", f"/users/{user['userId']}/notifications")["items"]
        assert notification["campaignId"] == name
        assert [each["channel"] for each in notification["deliveries"]] == ["IN_APP"]
