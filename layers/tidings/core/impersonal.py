"""Marks a kind of stored item as holding no personal data, so that no feature need erase it."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# The kinds of item that an erasure leaves alone, each with the reason.
IMPERSONAL: dict[object, str] = {}


def impersonal(reason: str) -> Callable[[T], T]:
    def mark(kind: T) -> T:
        IMPERSONAL[kind] = reason
        return kind

    return mark
