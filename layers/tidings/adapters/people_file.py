"""Streams the people in a CSV or JSON Lines file, in constant memory.

A bad row is returned with its error. A problem that affects the rest of the file raises `Invalid`: a bad
encoding or header, an unclosed quote, or a row over the size limit.
"""

import csv
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple, Protocol

from tidings.adapters.people_file_values import (
    FIELDS,
    RECIPIENT_FIELDS,
    Person,
    field_of,
    person,
    person_from_json,
    refuse_repeats,
)
from tidings.core.parsing import MAX_BYTES, FieldError, Invalid, Settings, TooLarge

__all__ = ["Header", "Person", "Row", "read_header", "read_people", "read_rows"]

MAX_ROW_BYTES = MAX_BYTES
# How many lines are searched for the header.
HEADER_LINES = 50

_CHUNK = 64 * 1024


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Header(Settings):
    """What a reader needs to resume in the middle of the file. `dump` and `parse` store it."""

    delimiter: str | None = None  # None for JSON Lines.
    columns: tuple[str, ...] = ()
    end: int = 0  # The byte at which the rows start.
    end_line: int = 0


class Row(NamedTuple):
    """Has a person or an error. To resume after this row, pass `end` and `end_line` to `read_rows`."""

    line: int
    person: Person | None
    error: FieldError | None
    end: int
    end_line: int


class _Lines:
    """A stream's lines as text, with the offset and number of the last one taken."""

    def __init__(self, stream: Readable, offset: int = 0, line: int = 0) -> None:
        self.offset = self.row_start = offset
        self.line = line
        self.texts = self._texts(stream)

    def _texts(self, stream: Readable) -> Iterator[str]:
        rest = b""
        while True:
            chunk = stream.read(_CHUNK)
            lines = (rest + chunk).splitlines(keepends=True)
            # The last may be cut short, even between its CR and LF.
            rest = lines.pop() if chunk and len(lines[-1]) <= MAX_ROW_BYTES else b""
            for raw in lines:
                self.line += 1
                self.offset += len(raw)
                try:
                    if len(raw) > MAX_ROW_BYTES or self.offset - self.row_start > MAX_ROW_BYTES:
                        advice = f"a row is over {MAX_ROW_BYTES:,} bytes; is a quote left open above it?"
                        raise TooLarge.at(f"line {self.line}", advice)
                    text = raw.decode()
                except UnicodeDecodeError:
                    advice = 'is not UTF-8; save the file as "CSV UTF-8" or as UTF-8 JSON Lines'
                    raise Invalid.at(f"line {self.line}", advice) from None
                # Concatenated exports have a byte-order mark in the middle too.
                yield text.removeprefix("\ufeff")
            if not chunk:
                return


def _headings(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _header(lines: _Lines) -> tuple[Header, str | None]:
    """For JSON Lines, also returns the first row, which has already been consumed."""
    delimiters = ",;\t|"
    for text in lines.texts:
        if text.lstrip().startswith("{"):
            return Header(end=lines.row_start, end_line=lines.line - 1), text
        lines.row_start = lines.offset
        if re.match(r"\s*\[\s*(\{|$)", text):
            raise Invalid.at(f"line {lines.line}", "is a JSON array; write one object on each line")
        if stated := re.match(r'"?sep=([^\r\n"])', text, re.IGNORECASE):
            delimiters = stated[1]
            continue
        columns, delimiter = max(
            ((_headings(text, delimiter), delimiter) for delimiter in delimiters),
            key=lambda found: (sum(field_of(name) is not None for name in found[0]), len(found[0])),
        )
        if any(field_of(name) in RECIPIENT_FIELDS for name in columns):
            try:
                refuse_repeats(columns)
            except Invalid as error:
                raise Invalid.at(f"line {lines.line}", str(error)) from None
            while not columns[-1]:
                columns.pop()
            return Header(
                delimiter=delimiter, columns=tuple(columns), end=lines.offset, end_line=lines.line
            ), None
        if lines.line >= HEADER_LINES:
            break
    raise Invalid.at("", "the file has no header; start it with a row that names userId, email or phone")


def read_header(stream: Readable) -> Header:
    """From the start of a file. It reads ahead, so seek or open the file again before `read_rows`."""
    return _header(_Lines(stream))[0]


def read_rows(stream: Readable, header: Header, *, offset: int, line: int = 0) -> Iterator[Row]:
    """The rows of a stream positioned at byte `offset`: the `end` of the header or of a row."""
    return _rows(_Lines(stream, offset, line), header)


def read_people(stream: Readable) -> Iterator[Row]:
    """Every row of a file, in one pass."""
    lines = _Lines(stream)
    header, first = _header(lines)
    if first:
        yield _json_row(lines, first)
    yield from _rows(lines, header)


def _rows(lines: _Lines, header: Header) -> Iterator[Row]:
    return _csv_rows(lines, header.columns, header.delimiter) if header.delimiter else _json_rows(lines)


def _json_row(lines: _Lines, text: str) -> Row:
    lines.row_start = lines.offset
    try:
        return Row(lines.line, person_from_json(text.strip()), None, lines.offset, lines.line)
    except Invalid as error:
        return Row(lines.line, None, error.errors[0], lines.offset, lines.line)


def _json_rows(lines: _Lines) -> Iterator[Row]:
    for text in lines.texts:
        if text.strip():
            yield _json_row(lines, text)
        lines.row_start = lines.offset


def _csv_rows(lines: _Lines, columns: tuple[str, ...], delimiter: str) -> Iterator[Row]:
    fields = [field_of(name) for name in columns]
    width, heading_row = len(columns), list(columns)
    # An absent field reads the empty cell that is put at the end of each row.
    known = itemgetter(*(fields.index(field) if field in fields else -1 for field in FIELDS))
    others = [(name, index) for index, name in enumerate(columns) if name and not fields[index]]
    unnamed = [index for index, name in enumerate(columns) if not name]
    reader = csv.reader(lines.texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        first, lines.row_start = lines.line + 1, lines.offset
        try:
            cells = list(map(str.strip, next(reader)))
        except StopIteration:
            return
        except csv.Error:
            advice = 'has a stray or unclosed quote; put the cell in quotes, and write each " in it as ""'
            if lines.line > first:
                raise Invalid.at(f"line {first}", advice) from None
            yield Row(first, None, FieldError("", advice), lines.offset, lines.line)
            continue
        if not any(cells) or (cells[0] == columns[0] and cells[:width] == heading_row):
            continue
        try:
            if len(cells) != width and (len(cells) < width or any(cells[width:])):
                advice = f"look for a missing cell, or a {delimiter!r} that needs quotes around it"
                raise Invalid.at("", f"has {len(cells)} cells and the header has {width}; {advice}")
            if unnamed and any(cells[index] for index in unnamed):
                raise Invalid.at("", "has a value in a column with no heading; name the column or remove it")
            cells.append("")
            extras = {name: cells[index] for name, index in others if cells[index]}
            row = Row(first, person(known(cells), extras), None, lines.offset, lines.line)
        except Invalid as error:
            row = Row(first, None, error.errors[0], lines.offset, lines.line)
        yield row
