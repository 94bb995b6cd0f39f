"""Where a run meets an erasure, a cancellation or a move that is under way."""

import json
from datetime import datetime

import pytest

from tests.support.interrupting import before_write, stored
from tests.support.workflows import MAIL, NOTE, FlowWorld
from tests.support.world import Killed
from tidings.config.lanes import ROUTER, WORKFLOWS
from tidings.notifications.request import USER_ERASED
from tidings.users.repository import UserErased

USER = "subscriber-1"
DIGEST = 'digest = { window = "1h" }' + NOTE
ONCE = 'dedupe = { window = "30d" }' + NOTE


def team(*steps, size=1, **templates):
    world = FlowWorld(*steps, **templates)
    for number in range(1, size + 1):
        world.user(f"subscriber-{number}")
        world.services.topics.subscribe("team", f"subscriber-{number}")
    return world


def crash():
    raise Killed


def hold_back(world, queue, text, seconds):
    """Delays the messages with this text that are queued in the first second."""
    send = world.queues.send

    def slow(name, bodies, *, delay=0):
        for body in bodies:
            late = name == queue and text in body and world.now < world.began + 1
            send(name, [body], delay=seconds if late else delay)

    world.queues.send = slow


@pytest.mark.parametrize("template", ["NOTE", "DIGEST"])
@pytest.mark.parametrize("interrupted", [False, True])
def test_an_erasure_stops_what_a_run_sent_while_its_event_was_queued(template, interrupted):
    send = f'{{ send = "{template}", channel = "EMAIL" }}'
    world = FlowWorld('{ delay = "1m" }', send, '{ delay = "5m" }', DIGEST=DIGEST)
    world.services.users.patch_preferences("ana", {"quietHours": {"start": "07:00", "end": "09:00"}})
    world.start(n="a secret")
    world.wait("10s")
    world.queues.send(ROUTER, [json.dumps(world.event(USER_ERASED, {"userId": "ana"}))], delay=320)
    world.wait("10s")
    world.user()
    world.wait("2m")
    if interrupted:
        # The run is then woken, and finds the erasure for itself, before that is repeated.
        before_write(world, lambda key: key.pk == "stops", crash)

    world.wait("3h")

    assert world.mails == []
    assert "a secret" not in stored(world)


def test_a_run_that_is_cancelled_and_erased_before_it_comes_does_not_name_the_person():
    world = team(MAIL)
    world.services.cancel("r")
    world.services.privacy.erase_user(USER)
    world.wait("1h")

    world.start(userId=USER)
    world.wait("1m")

    assert USER not in stored(world)


@pytest.mark.parametrize(
    "fields",
    [{"template": "ONCE"}, {"template": "NOTE", "channel": "WHATSAPP"}, {"workflow": "FLOW"}],
    ids=["notification", "no provider", "run"],
)
@pytest.mark.parametrize("queued_for", [0, 300])
def test_an_erasure_leaves_no_id_of_a_subscribers_notification(fields, queued_for):
    world = team(MAIL, '{ delay = "5m" }', ONCE=ONCE)
    hold_back(world, WORKFLOWS if "workflow" in fields else ROUTER, USER, queued_for)
    plain = dict.fromkeys(("template", "channel", "priority", "userId"))
    world.request("t", topic="team", **plain | fields)
    world.wait("1m")

    world.services.privacy.erase_user(USER)
    world.wait("2h")

    assert USER not in stored(world)


def test_a_schedule_for_an_erased_person_does_not_replace_another():
    world = team(MAIL)
    schedules = world.services.workflows.schedules
    schedules.put(
        "s", {"cron": "0 9 * * *", "request": {"workflow": "FLOW", "userId": "ana", "parameters": {"n": 1}}}
    )
    world.services.privacy.erase_user(USER)

    with pytest.raises(UserErased):
        schedules.put(
            "s",
            {"cron": "0 9 * * *", "request": {"workflow": "FLOW", "userId": USER, "parameters": {"n": 1}}},
        )

    assert schedules.get("s").request["userId"] == "ana"


TWO_BATCHES = (
    '{ batch = { window = "1h", most = 2 } }',
    '{ batch = { window = "10m" } }',
    '{ delay = "1h" }',
    '{ send = "MANY" }',
)


def batched_twice():
    world = FlowWorld(*TWO_BATCHES)
    for n in (1, 2, 3, 4):
        world.start(f"r{n}", n)
        world.wait("1m")
    return world


def test_a_run_is_left_out_although_its_batch_has_gone_into_another():
    world = batched_twice()
    world.wait("10m")

    world.services.cancel("r4")
    world.wait("2h")

    assert (world.mails, world.status("r4")) == (["3:1,2,3:3"], "CANCELLED")


def test_cancelling_a_run_as_it_is_batched_again_loses_none_of_those_that_it_collected():
    world = batched_twice()

    def cancel_and_crash():
        world.services.cancel("r3")
        crash()

    # The run that goes on is written after the others are merged. A crash there has them read again.
    before_write(world, lambda key: world.state("r3").batched_into, cancel_and_crash)
    world.wait("2h")

    assert world.mails == ["3:1,2,4:4"]


@pytest.mark.parametrize("closing", ['window = "2m"', 'window = "1h", quiet = "100s"'])
def test_a_batch_closes_on_time_if_its_first_run_is_cancelled_as_it_opens_it(closing):
    world = FlowWorld(f"{{ batch = {{ {closing} }} }}", TWO_BATCHES[-1])
    before_write(world, lambda key: key.pk.startswith("batch#"), lambda: world.services.cancel("r1"))
    world.start("r1", 1)
    world.wait("10s")

    world.start("r2", 2)
    world.wait("3m")

    assert world.mails == ["1:2:2"]


def move(world, name, to):
    world.services.move(name, datetime.fromisoformat(world.at(to)))


@pytest.mark.parametrize(
    "fields",
    [{"template": "NOTE"}, {"workflow": "FLOW", "template": None, "channel": None, "priority": None}],
)
@pytest.mark.parametrize(("to", "minute"), [("3h", 180), ("30m", 30)])
def test_a_move_reaches_a_subscriber_whose_request_is_still_queued(fields, to, minute):
    world = team(MAIL, size=2)
    hold_back(world, WORKFLOWS if "workflow" in fields else ROUTER, USER, 300)
    world.request("t", userId=None, topic="team", sendAt=world.at("1h"), **fields)
    world.wait("1m")

    move(world, "t", to)
    world.wait("4h")

    assert world.minutes == [minute, minute]


def test_moving_one_subscriber_overrides_an_earlier_move_of_them_all():
    world = team(MAIL, size=2)
    world.request("t", userId=None, topic="team", template="NOTE", sendAt=world.at("1h"))
    world.wait("1m")

    move(world, "t", "2h")
    world.wait("1m")
    move(world, f"t:{USER}", "3h")
    world.wait("4h")

    assert world.minutes == [120, 180]


def test_a_move_reaches_a_channel_whose_request_is_still_queued():
    world = FlowWorld(MAIL)
    hold_back(world, "email-transactional", "", 300)
    world.request("n", channel=["SMS", "EMAIL"], sendAt=world.at("1h"))
    world.wait("1m")

    move(world, "n", "3h")
    world.wait("4h")

    assert world.minutes == [180]


@pytest.mark.parametrize(("to", "repeated", "minute"), [("3h", "1m", 180), ("5m", "9m", 10)])
def test_a_repeat_that_overtakes_a_queued_channel_does_not_undo_a_move(to, repeated, minute):
    world = FlowWorld(MAIL)
    hold_back(world, "email-transactional", "", 900)
    request = {"channel": ["SMS", "EMAIL"], "sendAt": world.at("12m")}
    world.request("n", **request)
    world.wait("1m")
    move(world, "n", to)
    world.wait(repeated)

    world.request("n", **request)
    world.wait("4h")

    assert world.minutes == [minute]


def test_a_move_does_not_reach_a_new_request_that_takes_the_id_after_its_retention():
    world = FlowWorld(MAIL)
    world.request("n", sendAt=world.at("1h"))
    world.wait("1m")
    move(world, "n", "2h")
    world.wait("3h")
    world.jump("40d")
    world.drop_expired()

    world.request("n", sendAt=world.at("41d"))
    world.wait("1h")

    assert world.minutes == [120]
    assert world.outcome("n") == ("SCHEDULED", "send_at")


def test_a_worker_that_read_before_a_move_and_stalled_until_the_old_time_does_not_send():
    world = FlowWorld(MAIL)
    hold_back(world, "email-transactional", "", 50)
    world.request("n", channel=["SMS", "EMAIL"], sendAt=world.at("1m"))
    world.wait("10s")
    get_many = world.store.get_many

    def read_and_stall(keys, **options):
        world.store.get_many = get_many
        items = get_many(keys, **options)
        move(world, "n", "3h")
        world.runtime.sleep(11)
        return items

    world.wait("39s")
    world.store.get_many = read_and_stall
    world.wait("4h")

    assert world.minutes == [180]


def test_a_request_to_a_topic_can_be_moved_again_months_later():
    world = team(MAIL)
    world.request("t", userId=None, topic="team", template="NOTE", sendAt=world.at("1h"))
    world.wait("1m")
    move(world, "t", "90d")
    world.jump("60d")
    world.drop_expired()

    move(world, "t", "61d")
    world.jump("1d")

    assert world.mails == ["n=1"]
