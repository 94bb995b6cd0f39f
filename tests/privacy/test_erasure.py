"""An erasure holds wherever it meets a send, another feature or a fault."""

from itertools import count

import pytest

from tests.support.campaigns import CampaignWorld
from tests.support.interrupting import before_the_call, before_write, store_error, stored
from tests.support.world import ORDER
from tidings.channels.outcome import Accepted, Rejected, Unknown
from tidings.channels.receipt import Cause, Consent
from tidings.core.channel import Channel
from tidings.core.store import Index, StoreError
from tidings.core.time import HOUR, MINUTE, iso
from tidings.notifications.repository import is_delivery
from tidings.users.profile import Registration

MARKS = ('"ana', "ana@", "2025550143", "Anastasia", "aa11")
PRIVATE = {"n": "Anastasia"}
TO_ANA = {"userId": None, "to": {"email": "ana@example.com"}}


def made(config=""):
    world = CampaignWorld(config, DIGEST='digest = { window = "1h" }' + ORDER)
    world.user(tokens=["aa11"])
    world.skip(5)
    return world


@pytest.fixture
def world():
    return made()


def left(world):
    return [mark for mark in MARKS if mark in stored(world)]


def erase(world):
    world.services.privacy.erase_user("ana")


def sent(world):
    return [call.notification_id for call in world.providers["ses"].calls]


def with_history():
    world = made()
    world.request("by-id", parameters=PRIVATE)
    world.request("by-address", **TO_ANA)
    world.request("held", sendAt=iso(world.now + 2 * HOUR), parameters=PRIVATE, **TO_ANA)
    world.request("event", template="DIGEST", parameters=PRIVATE)
    world.run(5)
    world.services.suppressions.add(Channel.SMS, "+12025550143", Cause.STOP)
    world.services.topics.subscribe("news", "ana")
    return world


@pytest.mark.parametrize("how", ["user", "address"])
@pytest.mark.parametrize("finished_by", ["a repeat", "the sweeper"])
def test_an_erasure_that_fails_at_any_write_is_finished(how, finished_by):
    # Until its first write nothing is stored for the sweeper to find.
    for failing in count(1 if finished_by == "a repeat" else 2):
        world, writes = with_history(), count(1)
        privacy = world.services.privacy
        run = {
            "user": lambda p=privacy: p.erase_user("ana"),
            "address": lambda p=privacy: p.erase_address("ana@example.com"),
        }[how]
        before_write(world, lambda _, writes=writes, failing=failing: next(writes) == failing, store_error)
        try:
            run()
        except StoreError:
            run() if finished_by == "a repeat" else world.run(35 * MINUTE)
        else:
            break
        assert left(world) == [], f"after write {failing}"

    assert failing > 12


def test_what_was_cancelled_or_in_doubt_is_not_sent_once_its_row_is_erased(world):
    world.providers["ses"].script.append(Unknown("timeout"))
    world.request("doubtful", **TO_ANA)
    world.request("cancelled", sendAt=iso(world.now + 60), **TO_ANA)
    world.run(1)
    world.services.cancel("cancelled")

    erase(world)
    world.run(HOUR)

    assert (sent(world), left(world)) == (["doubtful"], [])


def test_a_request_by_address_alone_that_was_still_queued_is_stopped_and_a_later_one_is_not(world):
    world.request("before", **TO_ANA)
    erase(world)
    world.run(1)
    assert (world.outcome("before"), left(world)) == (("SKIPPED", "suppressed"), [])

    world.request("after", **TO_ANA)
    world.run(1)
    assert sent(world) == ["after"]


def test_another_user_at_the_same_address_keeps_what_is_queued(world):
    world.user("ben", email="ana@example.com")
    world.request("for-ben", userId="ben", sendAt=iso(world.now + 60))
    world.run(1)

    erase(world)
    world.run(120)

    assert sent(world) == ["for-ben"]


def test_a_waiting_row_of_another_channel_does_not_keep_the_address(world):
    to = {"email": "ana@example.com", "phone": "+12025550199"}
    world.request("both", userId=None, to=to, channel=["EMAIL", "SMS"], sendAt=iso(world.now + 2 * HOUR))
    world.run(1)

    erase(world)
    world.run(3 * HOUR)

    assert (left(world), world.providers["twilio"].calls) == ([], [])


@pytest.mark.parametrize("outcome", [Accepted("id"), Unknown("timeout")])
def test_an_erasure_during_the_call_leaves_one_call_and_no_personal_data(world, outcome):
    world.providers["ses"].script.append(lambda _: erase(world) or outcome)
    world.request("a", parameters=PRIVATE)
    world.request("a", parameters=PRIVATE)

    world.run(10 * MINUTE)

    assert (sent(world), left(world), world.services.history.status("a")) == (["a"], [], None)


def test_a_stop_that_comes_with_or_after_an_erasure_holds_without_the_number(world):
    world.providers["twilio"].script.append(lambda _: erase(world) or Rejected("21610", effect=Cause.STOP))
    world.request("a", channel="SMS")
    world.run(10)
    world.services.receipts.record([Consent(Channel.WHATSAPP, "+12025550143", Cause.STOP, withdrawn=True)])

    for channel in (Channel.SMS, Channel.WHATSAPP):
        assert Cause.STOP in world.services.suppressions.get(channel, "+12025550143").causes
    assert left(world) == []


def test_no_call_begins_after_an_erasure_that_came_after_the_claim(world):
    before_the_call(world, lambda: erase(world))
    world.request("a")

    world.run(MINUTE)

    assert (sent(world), left(world)) == ([], [])


@pytest.mark.parametrize(
    ("fields", "when"),
    [
        ({}, is_delivery),
        ({"sendAt": "2027-02-01T00:00:00Z"}, is_delivery),
        ({"template": "DIGEST"}, is_delivery),
        ({"template": "DIGEST"}, lambda key: key.sk.startswith("event#")),
        ({"template": "MISSING", "channel": None}, lambda key: key.sk == "problem"),
        ({"channel": "WHATSAPP"}, is_delivery),
    ],
    ids=["claim", "park", "start a digest", "join a digest", "router's retry", "router's skip"],
)
def test_an_erasure_between_a_read_and_a_write_leaves_nothing(world, fields, when):
    before_write(world, when, lambda: erase(world))
    world.request("a", parameters=PRIVATE, **fields)

    world.run(1)
    assert left(world) == []

    world.run(2 * HOUR)
    assert (sent(world), left(world), world.services.users.get("ana")) == ([], [], None)


def test_the_sweeper_erases_what_an_index_did_not_show_yet(world):
    world.request("a")
    world.run(1)
    find, world.store.find = world.store.find, lambda *_, **__: []
    erase(world)
    world.store.find = find
    assert left(world)

    world.run(35 * MINUTE)

    assert left(world) == []
    assert not [item for item in world.store.items.values() if Index.DUE in item.index_keys]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("apart", [1, 5])
def test_an_erasure_and_a_later_update_give_the_same_result_in_either_order(world, order, apart):
    users = world.services.users
    users.patch_preferences("ana", {"channels": {"SMS": False}})
    world.services.topics.subscribe("old", "ana")
    world.request("to-the-old-address", sendAt=iso(world.now + 60), **TO_ANA)
    world.run(2)
    world.publish("UserErased", [{"userId": "ana"}])
    world.skip(apart)
    world.publish("UserUpdated", [{"userId": "ana", "email": "new@example.com"}])
    world.skip(5)
    for message, at in zip(world.queues.messages["router"][::order], (0, 1), strict=True):
        message.visible_at = world.now + at

    world.run(10)
    users.register("ana", "bb22", Registration.parse({"platform": "apns"}))
    world.services.topics.subscribe("new", "ana")
    world.request("new")
    world.run(HOUR)

    exported = world.services.privacy.export_user("ana")
    profile = users.get("ana")
    assert (profile.email, profile.phone, profile.preferences) == ("new@example.com", None, None)
    assert ([device.token for device in profile.devices], [each["topic"] for each in exported["topics"]]) == (
        ["bb22"],
        ["new"],
    )
    assert (sent(world), world.outcome("new")) == (["new"], "SENT_TO_PROVIDER")


def test_a_digest_is_sent_or_erased_whole_if_its_person_signs_up_after_an_erasure_that_failed_midway():
    endings = set()
    for failing in count(1):
        world, writes = made(), count(1)
        asked_at = world.now
        world.skip(2)
        world.request("overtook-the-erasure", template="DIGEST")
        world.run(5)
        before_write(world, lambda _, writes=writes, failing=failing: next(writes) == failing, store_error)
        try:
            world.services.privacy.erase_user("ana", asked_at=asked_at)
        except StoreError:
            world.skip(5)
            world.user()
            world.services.privacy.erase_user("ana", asked_at=asked_at)
        else:
            break
        world.run(2 * HOUR)
        endings.add((len(sent(world)), "overtook-the-erasure" in stored(world)))

    assert endings == {(1, True), (0, False)}


def test_an_update_asked_for_before_an_erasure_does_not_outlive_it_whatever_its_updated_at(world):
    ahead = iso(world.now + HOUR)
    world.user(updatedAt=ahead)
    world.publish("UserUpdated", [{"userId": "ana", "email": "ana@example.com", "updatedAt": ahead}])
    world.queues.messages["router"][0].visible_at = world.now + 30
    world.skip(2)
    world.publish("UserErased", [{"userId": "ana"}])

    world.run(MINUTE)

    assert (world.services.users.get("ana"), left(world)) == (None, [])


def test_an_id_can_be_used_again_for_someone_who_is_back(world):
    world.request("welcome")
    world.run(1)
    erase(world)
    world.user()

    world.request("welcome")
    world.request("welcome")
    world.run(HOUR)

    assert (sent(world), world.outcome("welcome")) == (["welcome"] * 2, "SENT_TO_PROVIDER")


def test_a_campaign_completes_when_a_recipient_who_is_held_for_quiet_hours_is_erased():
    world = made('quiet_hours = { start = "07:00", end = "09:00" }')
    world.user("ben")
    world.start("userId\nana\nben\n")
    world.run(MINUTE)

    erase(world)
    world.services.flush()
    world.run(2 * HOUR)

    view = world.progress()
    assert (view.status, view.waiting, view.sent, view.skipped) == ("COMPLETED", 0, 1, 1)


def test_a_request_that_is_repeated_for_someone_who_is_back_is_sent_even_if_the_bus_loses_it(world):
    body = {
        "notificationId": "a",
        "template": "ORDER",
        "userId": "ana",
        "channel": "EMAIL",
        "parameters": {"n": 1},
    }
    erase(world)
    world.services.submitter.accept(body)
    assert left(world) == []
    world.user()
    world.services.submitter.accept(body)
    world.queues.messages.clear()

    world.run(20 * MINUTE)

    assert (sent(world), world.services.history.status("a").user_id) == (["a"], "ana")
