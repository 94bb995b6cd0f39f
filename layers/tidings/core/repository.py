"""Typed values in the store, changed by compare-and-swap."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from tidings.core.ports import Runtime
from tidings.core.store import (
    Index,
    IndexEntry,
    IndexKey,
    Item,
    Key,
    Store,
    StoreError,
    Table,
    VersionConflict,
)

T = TypeVar("T")

_MOST_RACES = 50
PAGE = 100


class Snapshot(NamedTuple, Generic[T]):
    """A value as last read or written. Both parts are None where there is no item."""

    value: T | None = None
    version: str | None = None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Repository(Generic[T]):
    """Stores one kind of frozen dataclass.

    Fields at their default are not stored, so a field's default must never be changed.
    """

    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        kind: type[T],
        *,
        expires: Callable[[T], float | None] = lambda _: None,
        index_keys: Callable[[T], Mapping[Index, IndexKey]] = lambda _: {},
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._kind: type = kind
        self._expires = expires
        self._index_keys = index_keys

    def decode(self, data: str) -> T:
        value: T = _adapter(self._kind).validate_json(data)
        return value

    def open(self, item: Item | None) -> Snapshot[T]:
        return Snapshot(self.decode(item.data), item.version) if item else Snapshot()

    def read(self, key: Key) -> Snapshot[T]:
        return self.open(self._store.get(key))

    def get(self, key: Key) -> T | None:
        return self.read(key).value

    def set(self, key: Key, value: T) -> None:
        self._store.overwrite(self._item(key, value))

    def change(
        self, key: Key, change: Callable[[T | None], T | None], snapshot: Snapshot[T] | None = None
    ) -> Snapshot[T]:
        """Applies `change` to the current value, and retries whenever another writer got there first.

        Nothing is written if `change` returns None or an equal value. It must be idempotent: after a lost
        reply it may be given its own earlier result. Passing `snapshot` saves the first read; an empty
        `Snapshot()` assumes that there is no item.
        """
        snapshot = self.read(key) if snapshot is None else snapshot
        for race in range(_MOST_RACES):
            value = change(snapshot.value)
            if value is None or value == snapshot.value:
                return snapshot
            item = self._item(key, value)
            try:
                self._store.put(item, over=snapshot.version)
            except VersionConflict as stale:
                snapshot = self.open(stale.current)
                if race >= 2:
                    self._runtime.sleep(self._runtime.random() * 0.005 * race)
            else:
                return Snapshot(value, item.version)
        raise StoreError(f"{_MOST_RACES} writes in a row lost a race for one item")

    def _item(self, key: Key, value: T) -> Item:
        data = _adapter(self._kind).dump_json(value, exclude_defaults=True, by_alias=True).decode()
        return Item(key, self._runtime.token(), data, self._expires(value), self._index_keys(value))


def every_item(store: Store, table: Table, pk: str, *, prefix: str = "") -> Iterator[Item]:
    after = None
    while page := store.query(table, pk, prefix=prefix, after=after, limit=PAGE):
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1].key.sk


def every_entry(store: Store, index: Index, partition: str) -> Iterator[IndexEntry]:
    after = None
    while page := store.find(index, partition, after=after, limit=PAGE):
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1].sort


def delete_all(store: Store, runtime: Runtime, table: Table, pk: str, *, prefix: str = "") -> None:
    runtime.each(store.delete, [item.key for item in every_item(store, table, pk, prefix=prefix)])
