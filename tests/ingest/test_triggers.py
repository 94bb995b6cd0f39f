import json

import pytest

from tests.support.world import World

TRIGGERS = """
[[triggers]]
name = "shipped"
pattern = { source = ["shop"] }
template = "ORDER"
id = "detail.n"
user_id = "detail.who"
channel = "EMAIL"

[[triggers]]
name = "guest"
pattern = { source = ["shop"] }
template = "ORDER"
id = "detail.n"
to = "detail.who"
"""


@pytest.fixture
def world():
    world = World(TRIGGERS)
    world.user("ana")
    world.user("7")
    return world


def fire(world, trigger, **detail):
    world.queues.send("router", [json.dumps({"trigger": trigger, "event": {"id": "e-1", "detail": detail}})])
    world.run()


def test_an_event_reaches_each_of_its_users_once_however_often_it_comes(world):
    for _ in range(2):
        fire(world, "shipped", n=5, who=["ana", 7, "7"])

    assert sorted(call.notification_id for call in world.providers["ses"].calls) == [
        "shipped:5:7",
        "shipped:5:ana",
    ]


def test_an_address_from_an_event_stays_out_of_the_id(world):
    fire(world, "guest", n=5, who="guest@example.com")

    (call,) = world.providers["ses"].calls
    assert (call.address, "@" in call.notification_id) == ("guest@example.com", False)


@pytest.mark.parametrize(
    ("trigger", "detail"),
    [
        ("shipped", {"who": "ana"}),
        ("shipped", {"n": 1}),
        ("shipped", {"n": "a/b", "who": "ana"}),
        ("shipped", {"n": 1, "who": list(range(1001))}),
        ("guest", {"n": 1, "who": [5]}),
        ("removed", {"n": 1, "who": "ana"}),
    ],
)
def test_an_event_that_does_not_fit_its_trigger_waits_in_the_dlq(world, trigger, detail):
    fire(world, trigger, **detail)

    assert (len(world.dlq["router"]), world.providers["ses"].calls) == (1, [])
