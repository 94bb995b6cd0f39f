"""Parses one person from a file's cells, as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from tidings.core.addresses import email_address, phone_number
from tidings.core.parsing import Invalid, check_limits, read_json, to_invalid
from tidings.core.time import Instant, TimeZone
from tidings.core.values import Locale, checked_id

FIELDS = ("userId", "email", "phone", "locale", "timeZone", "preferences", "updatedAt")
RECIPIENT_FIELDS = FIELDS[:3]

_HEADINGS = {name.lower(): name for name in FIELDS} | {"emailaddress": "email", "phonenumber": "phone"}
# 1.2E+10 or 10.0. A hexadecimal id such as 12e45 has neither a point nor a sign.
_AS_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+[eE][+-]?\d+|[eE]\+\d+|\.0)")


class Person(NamedTuple):
    """An empty cell is None, or absent from `others`. Addresses are as typed until `checked`."""

    user_id: str | None
    email: str | None
    phone: str | None
    locale: str | None
    time_zone: str | None
    preferences: dict[str, Any] | None
    updated_at: datetime | None
    others: dict[str, Any]

    def checked(self, default_region: str) -> "Person":
        """A copy with its addresses normalized. Raises `Invalid`."""
        return self._replace(
            email=self.email and email_address(self.email),
            phone=self.phone and phone_number(self.phone, default_region),
        )


@lru_cache(maxsize=1024)
def field_of(heading: str) -> str | None:
    """The field that a heading names, whatever its case, spaces and dashes."""
    return _HEADINGS.get(re.sub(r"[\W_]", "", heading).lower())


def refuse_repeats(headings: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for heading in filter(None, headings):
        same = field_of(heading) or heading.casefold()
        if same in seen:
            raise Invalid.at("", f'"{seen[same][:60]}" and "{heading[:60]}" name one column; remove one')
        seen[same] = heading


def _unmangled(field: str, text: str) -> str:
    if text.startswith('="') and text.endswith('"'):  # How exports keep Excel from making it a number.
        return text[2:-1]
    if _AS_NUMBER.fullmatch(text):
        advice = "format the column as text, and fill it again from its source"
        raise Invalid.at(field, f"a spreadsheet has turned it into a number, such as 1.2E+10; {advice}")
    return text


def _user_id(text: str) -> str:
    plain = _unmangled("userId", text)
    try:
        return checked_id(plain)
    except ValueError as error:
        raise Invalid.at("userId", str(error)) from None


def _reader(field: str, kind: Any) -> Callable[[str], Any]:
    adapter = cache(lambda: TypeAdapter(kind))

    @lru_cache(maxsize=1024)
    def read(text: str) -> Any:
        try:
            return adapter().validate_python(text)
        except ValidationError as error:
            raise Invalid.at(field, str(to_invalid(error))) from None

    return read


_locale = _reader("locale", Locale)
_time_zone = _reader("timeZone", TimeZone)
_instant = _reader("updatedAt", Instant)


def _preferences(value: object) -> dict[str, Any]:
    try:
        value = read_json(value) if isinstance(value, str) else value
    except Invalid:
        value = None
    if not isinstance(value, dict):
        raise Invalid.at("preferences", 'must be a JSON object, such as {"channels": {"SMS": false}}')
    return value


def person(values: Sequence[Any], others: dict[str, Any]) -> Person:
    """`values` are in the order of FIELDS."""
    user_id, email, phone, locale, time_zone, preferences, updated_at = values
    if not (user_id or email or phone):
        raise Invalid.at("", "has no userId, email or phone")
    if len(email) > 320 or len(phone) > 64:
        raise Invalid.at("email" if len(email) > 320 else "phone", "is too long")
    return Person(
        _user_id(user_id) if user_id else None,
        email or None,
        _unmangled("phone", phone.removeprefix("'")) if phone else None,
        _locale(locale) if locale else None,
        _time_zone(time_zone) if time_zone else None,
        None if preferences == "" else _preferences(preferences),
        _instant(updated_at) if updated_at else None,
        others,
    )


def person_from_json(line: str) -> Person:
    try:
        data = read_json(line)
    except Invalid as error:
        # The parser saw this line alone, so its line number would mislead.
        raise Invalid.at("", str(error).replace("line 1 column", "column")) from None
    if not isinstance(data, dict):
        raise Invalid.at("", "must be one JSON object")
    if line.count("{") + line.count("[") > 8:
        check_limits(data, "row")
    known: dict[str, Any] = {}
    others = {}
    for key, value in data.items():
        field = field_of(key)
        if field is None:
            # `attributes` is how the HTTP API holds them.
            others.update(value if key == "attributes" and isinstance(value, dict) else {key: value})
        elif field in known:
            refuse_repeats(filter(field_of, data))
        elif value is None or isinstance(value, str):
            known[field] = (value or "").strip()
        elif field == "preferences":
            known[field] = value
        elif type(value) is int and field in ("userId", "phone"):
            known[field] = str(value)
        else:
            raise Invalid.at(field, "must be text, in quotes")
    return person([known.get(field, "") for field in FIELDS], others)
