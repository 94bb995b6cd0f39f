"""Typed values in the store, changed by compare-and-swap."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from tidings.core.ports import Runtime
from tidings.core.store import Found, Index, Item, Key, Place, Stale, Store, StoreError, Table

T = TypeVar("T")

_MOST_RACES = 50
PAGE = 100


class Seen(NamedTuple, Generic[T]):
    """A value as last read or written. Both parts are None where there is no item."""

    value: T | None = None
    version: str | None = None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Documents(Generic[T]):
    """One kind of frozen dataclass. Fields at their default are not stored, so a default never changes."""

    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        kind: type[T],
        *,
        expires: Callable[[T], float | None] = lambda _: None,
        places: Callable[[T], Mapping[Index, Place]] = lambda _: {},
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._kind: type = kind
        self._expires = expires
        self._places = places

    def decode(self, data: str) -> T:
        value: T = _adapter(self._kind).validate_json(data)
        return value

    def open(self, item: Item | None) -> Seen[T]:
        return Seen(self.decode(item.data), item.version) if item else Seen()

    def read(self, key: Key) -> Seen[T]:
        return self.open(self._store.get(key))

    def get(self, key: Key) -> T | None:
        return self.read(key).value

    def set(self, key: Key, value: T) -> None:
        self._store.overwrite(self._item(key, value))

    def change(
        self, key: Key, change: Callable[[T | None], T | None], seen: Seen[T] | None = None
    ) -> Seen[T]:
        """Applies `change` to the current value, again whenever another writer got there first.

        Nothing is written if it returns None or an equal value. It may meet its own earlier write, whose
        reply was lost, so it must be idempotent. `seen` saves the first read; `Seen()` bets on no item.
        """
        seen = self.read(key) if seen is None else seen
        for race in range(_MOST_RACES):
            value = change(seen.value)
            if value is None or value == seen.value:
                return seen
            item = self._item(key, value)
            try:
                self._store.put(item, over=seen.version)
            except Stale as stale:
                seen = self.open(stale.current)
                if race >= 2:
                    self._runtime.sleep(self._runtime.random() * 0.005 * race)
            else:
                return Seen(value, item.version)
        raise StoreError(f"{_MOST_RACES} writes in a row lost a race for one item")

    def _item(self, key: Key, value: T) -> Item:
        data = _adapter(self._kind).dump_json(value, exclude_defaults=True, by_alias=True).decode()
        return Item(key, self._runtime.token(), data, self._expires(value), self._places(value))


def every_item(store: Store, table: Table, pk: str, *, prefix: str = "") -> Iterator[Item]:
    after = None
    while page := store.query(table, pk, prefix=prefix, after=after, limit=PAGE):
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1].key.sk


def every_found(store: Store, index: Index, partition: str) -> Iterator[Found]:
    after = None
    while page := store.find(index, partition, after=after, limit=PAGE):
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1].sort
