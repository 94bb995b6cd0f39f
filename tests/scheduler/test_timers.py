"""A timer names its kind, and only that kind's feature is woken for it."""

from tidings.core import timers
from tidings.core.store import Index, Item, Key, Table
from tidings.scheduler.sweeper import Sweeper
from tidings.testing.memory import MemoryQueues, MemoryStore, MemoryTelemetry, VirtualRuntime


def swept(due, kinds):
    """Sets timers of (kind, name, seconds from now), and sweeps once with a waker for each of `kinds`."""
    store, runtime, telemetry = MemoryStore(), VirtualRuntime(), MemoryTelemetry()
    for kind, name, ahead in due:
        timer = timers.timer(kind, name, runtime.now() + ahead)
        store.overwrite(Item(Key(Table.DELIVERIES, name), "v", "{}", index_keys={Index.DUE: timer}))
    woken = {kind: set() for kind in kinds}
    wakers = {kind: lambda keys, now, kind=kind: woken[kind].update(key.pk for key in keys) for kind in kinds}
    Sweeper(store, runtime, telemetry, MemoryQueues(runtime), wakers).tick()
    return woken, telemetry.logs, store


def test_each_feature_gets_its_own_timers_once_they_are_due():
    due = [(timers.DELIVERY, "a", -5), ("reminder", "b", -5), ("reminder", "c", -1), ("reminder", "d", 5)]

    woken, logs, _ = swept(due, [timers.DELIVERY, "reminder"])

    assert (woken, logs) == ({timers.DELIVERY: {"a"}, "reminder": {"b", "c"}}, [])


def test_a_timer_of_a_newer_release_is_kept_and_holds_up_no_other():
    woken, logs, store = swept([("newer", "a", -9), (timers.DELIVERY, "a2", -5)], [timers.DELIVERY])

    assert woken == {timers.DELIVERY: {"a2"}}
    assert logs == [{"event": "unknown timer", "kind": "newer"}]
    assert Index.DUE in store.get(Key(Table.DELIVERIES, "a")).index_keys
