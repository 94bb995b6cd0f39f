"""The spec of each channel. Importing `tidings.channels` registers the built-in ones."""

from typing import Any

from tidings.channels.address_kind import AddressKind
from tidings.channels.spec import ChannelSpec
from tidings.core.channel import Channel

_SPECS: dict[Channel, ChannelSpec[Any, Any]] = {}
_closed = False


def register(*specs: ChannelSpec[Any, Any]) -> None:
    if _closed:
        raise RuntimeError("register a channel before tidings.templates is imported")
    _SPECS.update({spec.channel: spec for spec in specs})


def final_specs() -> list[ChannelSpec[Any, Any]]:
    """Every spec, for the template model. The model is built once, so this closes registration."""
    global _closed
    _closed = True
    return [_SPECS[channel] for channel in Channel]


def spec_of(channel: Channel) -> ChannelSpec[Any, Any]:
    return _SPECS[channel]


def channels_of(address: str) -> tuple[Channel, ...]:
    """The channels that can send to this email address or phone number."""
    kind = AddressKind.of(address)
    return tuple(channel for channel, spec in _SPECS.items() if spec.address is kind)
