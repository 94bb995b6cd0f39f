"""Pushes inbox changes to a user's open WebSockets. This is best effort: an app can always poll."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from pydantic_core import to_json

from tidings.core.ports import Runtime
from tidings.core.repository import Repository
from tidings.core.store import Item, Key, Store, StoreError, Table
from tidings.core.time import sortable
from tidings.inbox.items import InboxItem
from tidings.users.repository import user_partition

MOST_CONNECTIONS = 25
PREFIX = "socket#"
# API Gateway also reports a connection as gone while its handshake is still finishing.
_HANDSHAKE_SECONDS = 5.0


class Gone(Exception):
    """The connection is closed."""


class Sockets(Protocol):
    """Each method makes one attempt, and ignores failures that say nothing about the connection."""

    def post(self, connection_id: str, data: bytes) -> None:
        """Raises `Gone`."""

    def close(self, connection_id: str) -> None: ...


@dataclass(frozen=True)
class Connection:
    id: str
    opened_at: float
    expires_at: float  # Its token's expiry.


class Connections:
    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._store = store
        self._runtime = runtime
        self._connections = Repository(store, runtime, Connection, expires=lambda each: each.expires_at)

    def add(self, user: str, connection_id: str, *, expires_at: float) -> None:
        now = self._runtime.now()
        key = Key(Table.PEOPLE, user_partition(user), f"{PREFIX}{sortable(now)}#{connection_id}")
        self._connections.set(key, Connection(connection_id, now, expires_at))

    def notify(self, sockets: Sockets, user: str, item: InboxItem | None = None, *, within: float) -> None:
        """Posts a new item, or else a change notice, to the user's newest connections.

        No post starts after `within` seconds.
        """
        data = to_json({"type": "item", "item": item.view().dump()} if item else {"type": "changed"})
        last_start = self._runtime.now() + within
        with suppress(StoreError):
            rows = self._store.query(
                Table.PEOPLE, user_partition(user), prefix=PREFIX, limit=MOST_CONNECTIONS, descending=True
            )
            self._runtime.each(lambda row: self._post(sockets, row, data, last_start), rows)

    def _post(self, sockets: Sockets, row: Item, data: bytes, last_start: float) -> None:
        connection, now = self._connections.decode(row.data), self._runtime.now()
        if now > last_start:
            return
        if now >= connection.expires_at:
            sockets.close(connection.id)
            self._store.delete(row.key)
            return
        try:
            sockets.post(connection.id, data)
        except Gone:
            if now - connection.opened_at > _HANDSHAKE_SECONDS:
                self._store.delete(row.key)
