"""Dedupe windows. Each stores its notification's id, so that a retry does not count as a duplicate."""

from dataclasses import dataclass

from tidings.core.impersonal import impersonal
from tidings.core.ports import Runtime
from tidings.core.repository import Repository, Snapshot
from tidings.core.store import Key, Store, Table
from tidings.core.values import hashed
from tidings.policy.model import DedupeWindow


@impersonal("its key is a hash, and it lasts for the window")
@dataclass(frozen=True)
class _Window:
    notification_id: str
    until: float


class Dedupe:
    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._runtime = runtime
        self._windows = Repository(store, runtime, _Window, expires=lambda window: window.until)

    def take(self, window: DedupeWindow, notification_id: str) -> str:
        """Takes the window if it is free, and returns the id of the notification that holds it."""
        now = self._runtime.now()
        ours = _Window(notification_id, round(now + window.seconds, 3))
        key = Key(Table.DELIVERIES, f"dedupe#{hashed(*window.group)}")
        held = self._windows.change(
            key, lambda held: held if held and now < held.until else ours, Snapshot()
        ).value
        return (held or ours).notification_id
