"""Frequency caps. A counter lists the deliveries that it counted, so a retry is never counted twice."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidings.config.caps import Cap
from tidings.core.impersonal import impersonal
from tidings.core.ports import Runtime
from tidings.core.repository import Repository
from tidings.core.store import Key, Store, Table
from tidings.core.values import hashed


@impersonal("it holds hashes only, and lasts for the longest window")
@dataclass(frozen=True)
class _Counted:
    sends: dict[str, float]
    until: float


class CapCounters:
    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._runtime = runtime
        self._counts = Repository(store, runtime, _Counted, expires=lambda counted: counted.until)

    def take(self, group: Sequence[str], notification_id: str, caps: Sequence[Cap]) -> bool:
        """Counts the notification, unless that would exceed a cap. Windows slide."""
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
