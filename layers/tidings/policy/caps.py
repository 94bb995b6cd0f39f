"""Dedupe windows and caps. Each remembers which delivery it counted, so a retry is never counted twice."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidings.config.caps import Cap
from tidings.core.ports import Runtime
from tidings.core.repository import Repository, Snapshot
from tidings.core.store import Key, Store, Table
from tidings.core.values import hashed


@dataclass(frozen=True)
class _Window:
    notification_id: str
    until: float


@dataclass(frozen=True)
class _Counted:
    sends: dict[str, float]
    until: float


class Limits:
    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._runtime = runtime
        self._windows = Repository(store, runtime, _Window, expires=lambda window: window.until)
        self._counts = Repository(store, runtime, _Counted, expires=lambda counted: counted.until)

    def first_in_window(self, group: Sequence[str], notification_id: str, window: float) -> str:
        """The id of the notification that holds the group's window: this one, if it was free."""
        now = self._runtime.now()
        ours = _Window(notification_id, round(now + window, 3))
        key = Key(Table.DELIVERIES, f"dedupe#{hashed(*group)}")
        held = self._windows.change(
            key, lambda held: held if held and now < held.until else ours, Snapshot()
        ).value
        return (held or ours).notification_id

    def within_caps(self, group: Sequence[str], notification_id: str, caps: Sequence[Cap]) -> bool:
        """Counts the notification, unless that would break a cap. Windows slide."""
        now, ours = self._runtime.now(), hashed(notification_id)[:10]
        longest = max(cap.window for cap in caps)

        def counted(current: _Counted | None) -> _Counted | None:
            sends = {
                name: at for name, at in (current.sends if current else {}).items() if at > now - longest
            }
            full = any(sum(at > now - cap.window for at in sends.values()) >= cap.count for cap in caps)
            return None if ours in sends or full else _Counted(sends | {ours: round(now, 3)}, now + longest)

        result = self._counts.change(Key(Table.DELIVERIES, f"cap#{hashed(*group)}"), counted).value
        return result is not None and result.sends.get(ours, 0) > now - longest
