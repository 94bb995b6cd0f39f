"""The field types that several settings share."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field
from pydantic_core import to_json

from tidings.core.parsing import Shape, check_limits, read_json

Name = Annotated[
    str,
    Shape(
        r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$",
        "up to 40 letters, digits, - and _, starting with a letter or digit",
    ),
]
Text = Annotated[str, Field(min_length=1)]

Region = Annotated[str, Shape(r"^[a-z]{2,4}(-[a-z]+)+-[0-9]$", 'an AWS Region, such as "eu-west-1"')]
TopicArn = Annotated[
    str,
    Shape(
        r"^arn:aws[a-z-]*:sns:[a-z]{2,4}(-[a-z]+)+-[0-9]:[0-9]{12}:[A-Za-z0-9_-]{1,256}$",
        'the ARN of an SNS topic, such as "arn:aws:sns:eu-west-1:111111111111:events"',
    ),
]

_ADDRESS = re.compile(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[\w-]+(\.[\w-]+)*")


class Mailbox(NamedTuple):
    name: str
    address: str


def mailbox(text: str) -> Mailbox:
    """Parses one sender. The name is everything before the `<`, so a comma in it needs no quotes."""
    name, address = "", text.strip()
    if address.endswith(">"):
        name, _, address = (part.strip() for part in address[:-1].rpartition("<"))
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    if len(text) > 320 or re.search(r"[\x00-\x1f\x7f<>]", name) or not _ADDRESS.fullmatch(address):
        raise ValueError('must be one email address, such as "Shop <no-reply@example.com>"')
    return Mailbox(name, address)


def _one_mailbox(text: str) -> str:
    mailbox(text)
    return text


EmailSender = Annotated[str, AfterValidator(_one_mailbox)]


def _as_json(value: dict[str, Any]) -> dict[str, Any]:
    """Converts TOML dates, which JSON lacks, to the text that a producer would send."""
    check_limits(value, "table")
    plain: dict[str, Any] = read_json(to_json(value))
    return plain


JsonObject = Annotated[dict[str, Any], AfterValidator(_as_json)]


def matching(pattern: str, what: str) -> AfterValidator:
    """Like `Shape`, for a pattern that needs Python's regular expressions, such as a lookahead."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {what}")
        return text

    return AfterValidator(check)
