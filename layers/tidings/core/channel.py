"""The name of a channel."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from tidings.core.values import AnyCase


class Channel(AnyCase):
    EMAIL = "EMAIL"
    SMS = "SMS"
    PUSH = "PUSH"
    WHATSAPP = "WHATSAPP"
    IN_APP = "IN_APP"


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Channels = Annotated[
    tuple[Channel, ...],
    Field(min_length=1, max_length=10),
    AfterValidator(lambda channels: tuple(dict.fromkeys(channels))),
    BeforeValidator(
        _listed, json_schema_input_type=Channel | Annotated[list[Channel], Field(min_length=1, max_length=10)]
    ),
]
