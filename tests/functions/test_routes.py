"""What all routes share."""

import pytest

from tests.support.gateway import call
from tests.support.world import World
from tidings_functions import api

SIGNED = [operation for routes in api.api.parts for operation in routes.operations]


@pytest.fixture
def world():
    world = World()
    world.user("ana")
    return world


@pytest.mark.parametrize("rest", ["x", "x=1", "=", "&", "x/devices/ab12", "id=ben"])
def test_a_path_that_was_cut_at_a_question_mark_erases_nobody(world, rest):
    answer = call(api.api, world.services, "DELETE", f"/users/ana?{rest}")

    assert (answer.status, "takes no query" in answer.json()["detail"]) == (422, True)
    assert world.services.users.get("ana").email == "ana@example.com"


@pytest.mark.parametrize("operation", SIGNED, ids=lambda each: f"{each.method} {each.path}")
def test_every_signed_route_refuses_a_query_that_it_does_not_take(world, operation):
    path = operation.path.replace("{", "").replace("}", "")

    answer = call(api.api, world.services, operation.method, f"{path}?stray", body="{}")

    assert (answer.status, answer.json()["errors"][0]["field"]) == (422, "stray")


def test_a_notification_is_named_by_the_query_only_when_the_path_says_so(world):
    assert call(api.api, world.services, "DELETE", "/notifications/a?id=b").status == 422
    assert world.deliveries("a") == world.deliveries("b") == {}

    cancelled = call(api.api, world.services, "DELETE", "/notifications/-?id=a%3Fb%25")
    assert cancelled.json()["notificationId"] == "a?b%"


def test_an_answer_with_no_content_has_an_empty_body(world):
    answer = call(api.api, world.services, "DELETE", "/users/ana")
    assert (answer.status, answer.text) == (204, "")


@pytest.mark.parametrize("limit", ["", "0", "101", "1.5", "%D9%A3"])
def test_a_page_holds_one_to_a_hundred(world, limit):
    answer = call(api.api, world.services, "GET", f"/users/ana/notifications?limit={limit}")
    assert (answer.status, answer.json()["errors"][0]["field"]) == (422, "limit")


@pytest.mark.parametrize(
    ("hours", "field"),
    [("0", "quietHours"), ("true", "quietHours"), ('{"start": "22:00"}', "quietHours.end")],
)
def test_wrong_quiet_hours_are_refused_by_their_own_name(world, hours, field):
    answer = call(
        api.api, world.services, "PATCH", "/users/ana/preferences", body=f'{{"quietHours": {hours}}}'
    )
    assert [error["field"] for error in answer.json()["errors"]] == [field]
