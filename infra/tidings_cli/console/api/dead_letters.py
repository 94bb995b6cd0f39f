"""Reading and redriving the DLQs."""

import threading
from collections import defaultdict

from tidings.core.parsing import Document
from tidings.core.values import Id
from tidings_cli.console.context import ConsoleContext, route
from tidings_cli.dead_letters import DeadLetters, Selection

# At the default rate this takes under a minute, which is within a browser's timeout.
_MOST_AT_ONCE = 5000
# Receiving a message hides it, so two concurrent passes would each see only part of the queue.
_lane_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


class _Lane(Document):
    lane: str


class _Redrive(_Lane):
    cause: str | None = None
    id: Id | None = None


@route("POST dlq/peek")
def peek(console: ConsoleContext, body: object) -> object:
    letters = DeadLetters(console.system)
    lane = letters.backlog(_Lane.parse(body).lane).lane
    with _lane_locks[lane]:
        return letters.peek(lane).dump()


@route("POST dlq/redrive")
def redrive(console: ConsoleContext, body: object) -> object:
    asked, letters = _Redrive.parse(body), DeadLetters(console.system)
    selection = Selection(
        causes=frozenset(filter(None, [asked.cause])), ids=frozenset(filter(None, [asked.id]))
    )
    with _lane_locks[letters.backlog(asked.lane).lane]:
        done = letters.redrive(asked.lane, selection, limit=_MOST_AT_ONCE)
    return done.dump() | {"stoppedAtLimit": done.redriven == _MOST_AT_ONCE}
