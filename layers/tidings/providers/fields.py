"""Reads a provider's JSON, where any part may be missing or of another type."""

import re
from datetime import datetime
from typing import Any

from tidings.core.parsing import Invalid, read_json

# The name of the tag or metadata field that carries our reference to a provider and back.
REF = "tidings_ref"

_YEAR_2200 = 7_258_118_400


def parsed(body: str | bytes) -> Any:
    try:
        return read_json(body)
    except Invalid:
        return None


def part(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text(data: Any, *path: str) -> str:
    value = part(data, *path)
    return str(value) if type(value) in (str, int) else ""


def items(data: Any, *path: str) -> list[Any]:
    value = part(data, *path)
    return value if isinstance(value, list) else []


def first(data: Any, *path: str) -> Any:
    return next(iter(items(data, *path)), None)


def ref(data: Any, *path: str) -> str | None:
    value = text(data, *path)
    return value if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value) else None


def identifier(data: Any, *path: str) -> str | None:
    value = text(data, *path)
    return value if re.fullmatch(r"[!-~]{1,256}", value) else None


def code(*names: str) -> str:
    """Joins a provider's short names. Codes are logged, so prose and addresses are left out."""
    return ":".join(name for name in names if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name)) or "unnamed"


def epoch(data: Any, *path: str, per_second: int = 1) -> float | None:
    value = text(data, *path)
    at = int(value) / per_second if re.fullmatch(r"[0-9]{1,15}", value) else 0
    return at if 0 < at < _YEAR_2200 else None


def instant(value: str) -> float | None:
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo and 1970 < moment.year < 2200 else None
