"""Keeps idle connections between sends. Each is used by one thread at a time."""

from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar

from tidings.core.ports import Runtime

POOL_SIZE = 50
# A NAT gateway silently drops a connection after 350 s idle, which a frozen function cannot notice.
LONGEST_IDLE = 240.0


class IdleWatch:
    """Calls `clear` on a library's connection pool before the first send after a long idle period."""

    def __init__(self, runtime: Runtime, clear: Callable[[], None]) -> None:
        self._runtime = runtime
        self._clear = clear
        self._lock = runtime.lock()
        self._last_used = runtime.now()

    def before_send(self, **_: object) -> None:
        with self._lock:
            now = self._runtime.now()
            if now - self._last_used > LONGEST_IDLE:
                self._clear()
            self._last_used = now


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)


class IdleConnections(Generic[C]):
    def __init__(self, runtime: Runtime, longest: float = LONGEST_IDLE) -> None:
        self._runtime = runtime
        self._longest = longest
        self._lock = runtime.lock()
        self._idle: list[tuple[C, Hashable, float]] = []

    def take(self, credential: Hashable) -> C | None:
        """The last one used, if it is recent and was opened with this credential."""
        while True:
            with self._lock:
                if not self._idle:
                    return None
                connection, opened_with, since = self._idle.pop()
            if opened_with == credential and self._runtime.now() - since <= self._longest:
                return connection
            connection.close()

    def keep(self, connection: C, credential: Hashable) -> None:
        with self._lock:
            if len(self._idle) < POOL_SIZE:
                self._idle.append((connection, credential, self._runtime.now()))
                return
        connection.close()

    def clear(self) -> None:
        with self._lock:
            dropped, self._idle = self._idle, []
        for connection, _, _ in dropped:
            connection.close()
