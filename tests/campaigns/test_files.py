"""A campaign's file: how it is cut into parts, and what is refused."""

import json

import pytest

from tests.support.campaigns import CampaignWorld
from tidings.campaigns.messages import phone_key
from tidings.core.addresses import phone_number
from tidings.core.parsing import Invalid
from tidings.notifications.job import read_job


def rows(count):
    return "".join(f"p{n}@example.com\n" for n in range(count))


@pytest.fixture
def world():
    return CampaignWorld()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_parts_never_start_inside_a_quoted_cell(world, newline):
    """Nearly every line is inside quotes, and would read as a row of its own."""
    cells = {
        f"p{n}@example.com": f"Zoë{newline}intruder@example.com,{n}" * 3 + newline + "." for n in range(850)
    }
    lines = ["\ufeffemail,n", *(f'{email},"{cell}"' for email, cell in cells.items()), ""]
    world.start(newline.join(lines))
    fed, send = [], world.queues.send
    world.queues.send = lambda queue, bodies, **options: (
        send(queue, bodies, **options) if queue == "feeder" else fed.extend(bodies)
    )

    world.run()

    assert [part.rows for part in world.campaigns.records.snapshot("sale").parts] == [400, 200, 200, 50]
    requests = [read_job(json.loads(body), world.now).request for body in fed]
    assert sorted((each.to.email, each.parameters["n"]) for each in requests) == sorted(cells.items())
    assert all(body.isascii() for body in fed)


def test_a_bad_row_far_down_fails_the_campaign_before_anything_is_sent(world):
    world.start(f"email\n{rows(300)}a,b\n")

    world.run()

    view = world.progress()
    assert (view.status, view.bad_rows, view.fed, world.addresses()) == ("FAILED", 1, 0, [])
    assert "line 302" in view.reason and "skipInvalid" in view.reason and view.ended_at


def test_skip_invalid_sends_to_the_rest_and_lists_what_it_left(world):
    world.start(f"email\na,b\n{rows(3)}", skipInvalid=True)

    world.run()

    view = world.progress()
    assert (view.status, view.rows, view.bad_rows, view.sent) == ("COMPLETED", 4, 1, 3)
    assert view.errors[0].startswith("line 2: has 2 cells")


def test_text_that_is_not_utf8_far_down_fails_the_campaign_even_so(world):
    world.start(f"email\n{rows(300)}zoë@example.com\n".encode("latin-1"), skipInvalid=True)

    world.run()

    assert (world.progress().status, world.addresses()) == ("FAILED", [])
    assert "line 302: is not UTF-8" in world.progress().reason


def test_a_file_that_changes_midway_pauses_the_campaign_until_it_is_put_back():
    world = CampaignWorld(
        providers='providers = [{name="ses", type="ses", sender="a@example.com", rate=2}]\n'
    )
    world.start(f"email\n{rows(100)}")
    world.wait(6)
    original, world.bucket["people.csv"] = world.bucket["people.csv"], b"email\nother@example.com\n"
    world.run(60)
    assert (world.progress().status, world.progress().reason) == ("PAUSED", "the file has changed")

    world.bucket["people.csv"] = original
    world.campaigns.resume("sale")
    world.run()

    assert sorted(world.addresses()) == sorted(rows(100).split())
    assert "people.csv" in world.bucket


@pytest.mark.parametrize(
    ("csv", "fields", "error"),
    [
        (None, {}, "audience.csv: the file is not in the bucket"),
        ("", {}, "audience.csv: the file is empty"),
        ("email\n", {}, "no rows below its header"),
        ("email\n\n\n", {}, "no rows below its header"),
        ("phone,PHONE\n1,2\n", {}, "name one column"),
        ("email\na,b\n", {}, "bad rows.*line 2"),
        ("email\na@example.com\n", {"parameters": None}, "parameters: email.subject: n is missing"),
        ("email\na@example.com\n", {"template": "ORDRE"}, 'did you mean "ORDER"'),
        ("email\na@example.com\n", {"channel": "IN_APP"}, r"has no \[in_app\]"),
        ("email\na@example.com\n", {"expiresAt": "2020-01-01T00:00:00Z"}, "expiresAt: must be in the future"),
        ("email\na@example.com\n", {"sendAt": "2100-01-01T00:00:00Z"}, "sendAt: must be at most a year"),
        (None, {"audience": {"topic": "a", "all": True}}, "audience: must be one of"),
        (None, {"audience": {"all": False}}, "audience: must be one of"),
    ],
)
def test_a_campaign_that_cannot_work_is_refused_and_leaves_nothing(world, csv, fields, error):
    with pytest.raises(Invalid, match=error):
        world.start(csv, **fields)

    assert not world.store.items and not any(world.queues.messages.values())


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("202.555.0143", "US"),
        ("011 44 7700 900123", "US"),
        ("07700 900123", "GB"),
        ("7700900123", "GB"),
        ("0044 7700 900123", "GB"),
        ("+44 (0)7700 900123", "US"),
        ("091 234 56 78", "VN"),
        ("02 1234 5678", "IT"),
    ],
)
def test_the_quick_spelling_of_a_number_is_the_checked_one(text, region):
    assert phone_key(text, region) == phone_number(text, region)


def test_a_spoilt_number_does_not_stand_in_for_the_good_one():
    assert phone_key("202 555 0143 (old)", "US") != phone_key("202 555 0143", "US")
