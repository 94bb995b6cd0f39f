"""The requests in a file: one JSON object, an array of them, or JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from tidings.core.parsing import MAX_DEPTH, Invalid, TooLarge, read_json

MAX_FILE_BYTES = 32 * 1024 * 1024

# Concatenated files have a byte-order mark in the middle too.
_GAP = re.compile(r"[\s\ufeff]*")
_BREAK = re.compile(r"\r\n?|\n")


class _Cursor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self.line = 1

    def _move(self, to: int) -> None:
        self.line += len(_BREAK.findall(self._text, self._at, to))
        self._at = to

    def ahead(self) -> str:
        """The next character that is not white space; empty at the end."""
        if gap := _GAP.match(self._text, self._at):
            self._move(gap.end())
        return self._text[self._at : self._at + 1]

    def takes(self, mark: str) -> bool:
        if found := self.ahead() == mark:
            self._at += 1
        return found

    def value(self) -> tuple[int, Any]:
        self.ahead()
        line, start = self.line, self._at
        try:
            self._move(json.JSONDecoder().raw_decode(self._text, start)[1])
            # Read again as the API would read it, which refuses NaN and half a surrogate pair.
            return line, read_json(self._text[start : self._at])
        except json.JSONDecodeError as error:
            self._move(error.pos)
            began = f" in the request that starts on line {line}" if self.line != line else ""
            raise self.error(f"not valid JSON{began}: {error.msg.removesuffix(' at')}") from None
        except RecursionError:
            raise self.error(f"the JSON is more than {MAX_DEPTH} levels deep") from None
        except ValueError as error:
            raise Invalid.at(f"line {line}", str(error)) from None

    def error(self, message: str) -> Invalid:
        return Invalid.at(f"line {self.line}", message)


def read_requests(stream: BinaryIO) -> Iterator[tuple[int, Any]]:
    """Each value with the line that it starts on. Raises `Invalid` where the JSON breaks."""
    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge.at("", "the file is over 32 MiB; split it, or use `tidings campaign start`")
    try:
        cursor = _Cursor(data.decode())
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        raise Invalid.at(f"line {line}", "is not UTF-8; save the file as UTF-8") from None
    while cursor.ahead():
        if not cursor.takes("["):
            yield cursor.value()
        elif not cursor.takes("]"):
            yield cursor.value()
            while cursor.takes(","):
                yield cursor.value()
            if not cursor.takes("]"):
                raise cursor.error("not valid JSON: expected a comma or the array's closing ]")
