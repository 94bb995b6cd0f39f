import io
import json

import pytest

from tests.support.commands import OperatedWorld
from tidings.core.parsing import TooLarge
from tidings_cli.requests_file import MAX_FILE_BYTES, read_requests


def request(name, **fields):
    base = {"userId": "ana", "template": "ORDER", "channel": "EMAIL", "parameters": {"n": "Zoë"}}
    return {"notificationId": name} | base | fields


def lines(*requests):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in requests)


A, B = request("a"), request("b")


@pytest.fixture
def world():
    world = OperatedWorld()
    world.user()
    return world


@pytest.mark.parametrize(
    "text",
    [
        lines(A, B),
        json.dumps([A, B], indent=2),
        json.dumps(A, indent=2) + json.dumps(B, indent=2),
        "\ufeff" + lines(A).replace("\n", "\r\n\r\n") + "\ufeff" + lines(B).strip(),
    ],
)
def test_each_form_of_file_sends_the_same(world, tmp_path, text):
    (tmp_path / "requests").write_bytes(text.encode())

    sent = world.tidings("send", tmp_path / "requests", "--json").json
    world.run()

    assert sent == {"sent": 2, "notificationIds": ["a", "b"]}
    assert [call.content.subject for call in world.providers["ses"].calls] == ["Order Zoë"] * 2


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (lines(request("b", userid=1)), 'line 2: userid: is not a known key; did you mean "userId"?'),
        (lines(request("b", template="GONE")), "line 2: template: there is no template GONE"),
        (lines(request("b", parameters={})), "line 2: parameters:"),
        (lines(request("a", userId="ben")), "line 2: notificationId: is also on line 1"),
        (lines(request("b", parameters={"n": "x" * 70_000})), "line 2: the request is 70,"),
        (lines(request("b", sendAt="2100-01-01T00:00:00Z")), "line 2: sendAt"),
        ('{"notificationId": NaN}', "line 2: not valid JSON"),
        ('{"notificationId": "b",\n}', "line 3: not valid JSON in the request that starts on line 2"),
        ('{"a":' * 100_000, "line 2: the JSON is more than 16 levels deep"),
        (lines(request("b", userId=10.0)), "line 2: userId: must be text, or a whole number"),
        ("7", "line 2: a request must be a JSON object"),
        ("[" + lines(B), "closing ]"),
        (b'{"a": "Zo\xeb"}', "line 2: is not UTF-8"),
    ],
    ids=range(13),
)
def test_one_error_names_its_line_and_sends_nothing(world, second, cause):
    data = lines(A).encode() + (second if isinstance(second, bytes) else second.encode())

    assert cause in world.tidings("send", "-", "--json", stdin=data, code=1).json["error"]
    assert not any(world.queues.messages.values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either FILE"),
        (["-", "--template", "ORDER"], "give either FILE"),
        (["-"], "no request"),
        (["absent.json"], "absent.json: No such file"),
        (["--template", "ORDER"], "userId, or to"),
        (["--template", "ORDER", "--user", "ana", "--parameters", "n=1"], "--parameters: not valid JSON"),
    ],
)
def test_a_wrong_command_line_says_what_is_wrong(world, arguments, cause):
    assert cause in world.tidings("send", *arguments, code=1).err


def test_an_id_that_was_used_for_something_else_is_refused_and_a_repeat_is_not(world):
    for _ in range(2):
        world.tidings("send", "-", stdin=lines(A))
        world.run()

    assert "already used" in world.tidings("send", "-", stdin=lines(request("a", userId="ben")), code=1).err
    assert len(world.providers["ses"].calls) == 1


def test_wait_fails_when_no_outcome_comes(world):
    ran = world.tidings("send", "-", "--wait", "--timeout", 5, stdin=lines(A), code=1)

    assert "no outcome after 5 s" in ran.err


def test_a_cancel_that_overtakes_its_request_holds(world):
    assert "it will not be sent" in world.tidings("cancel", "a").out
    world.request("a")
    world.run()

    assert (world.outcome("a"), world.providers["ses"].calls) == ("CANCELLED", [])


def test_a_late_cancel_says_so(world):
    world.request("a")
    world.run()

    assert "too late" in world.tidings("cancel", "a").out
    assert "No notification has the id b" in world.tidings("status", "b", code=1).err


def test_a_file_over_the_limit_is_refused():
    with pytest.raises(TooLarge):
        next(read_requests(io.BytesIO(b" " * (MAX_FILE_BYTES + 1))))
