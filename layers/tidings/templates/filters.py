"""The `currency`, `decimal` and `datetime` filters.

They replace python-liquid's, and take the same arguments and variables. The originals print 0 for text that
is not a number, let a parameter named `locale` override the recipient's, and move a date without a time to
the day before.
"""

from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError, dates, numbers
from liquid import RenderContext


@lru_cache(maxsize=256)
def _known(tag: str) -> Locale:
    while tag:
        try:
            return Locale.parse(tag.replace("-", "_"))
        except (UnknownLocaleError, ValueError):
            tag = tag.rpartition("-")[0]
    return Locale.parse("en")


def _setting(context: RenderContext, name: str) -> Any:
    return context.resolve(name, default=None)


def _number(value: object) -> Decimal:
    # Strict, so that "1,50" is refused and not read as 150.
    grouped = isinstance(value, str) and "," in value
    number = numbers.parse_decimal(str(value), "en_US", strict=True) if grouped else Decimal(str(value))
    if not number.is_finite() or abs(number.adjusted()) > 24:
        raise ValueError("out of range")
    return number


def _moment(value: object, zone: ZoneInfo) -> datetime:
    text = str(value).strip()
    if text in ("now", "today"):
        return datetime.now(UTC)
    if text.replace(".", "", 1).isdigit():
        return datetime.fromtimestamp(float(text), UTC)
    if len(text) == len("2027-03-14"):
        return datetime.combine(date.fromisoformat(text), time(), zone)
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spaced(text: str, context: RenderContext) -> str:
    # One no-break space would turn an SMS into UCS-2, and so double its price.
    return text.replace("\u202f", " ").replace("\xa0", " ") if _setting(context, "@plain_spaces") else text


def _currency(
    value: object, code: str | None = None, *, context: RenderContext, group_separator: bool = True
) -> str:
    text = numbers.format_currency(
        _number(value),
        (code or _setting(context, "currency_code") or "USD").upper(),
        format=_setting(context, "currency_format"),
        locale=_known(_setting(context, "@locale")),
        group_separator=group_separator,
    )
    return _spaced(str(text), context)


def _decimal(value: object, *, context: RenderContext, group_separator: bool = True) -> str:
    text = numbers.format_decimal(
        _number(value),
        format=_setting(context, "decimal_format"),
        locale=_known(_setting(context, "@locale")),
        decimal_quantization=bool(_setting(context, "decimal_quantization")),
        group_separator=group_separator,
    )
    return _spaced(text, context)


def _datetime(value: object, format: str | None = None, *, context: RenderContext) -> str:
    zone = ZoneInfo(_setting(context, "@time_zone"))
    text = dates.format_datetime(
        _moment(value, zone),
        format=format or _setting(context, "datetime_format") or "medium",
        locale=_known(_setting(context, "@locale")),
        tzinfo=zone,
    )
    return _spaced(text, context)


FILTERS: dict[str, Callable[..., str]] = {"currency": _currency, "decimal": _decimal, "datetime": _datetime}
