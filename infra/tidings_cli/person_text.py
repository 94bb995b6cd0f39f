"""A person's devices and suppressions, as the commands show them."""

from collections.abc import Sequence
from typing import Any

from tidings.channels.device import Device
from tidings.channels.registry import channels_of
from tidings.container import Services
from tidings.core.time import iso
from tidings.users.suppression import Suppression
from tidings_cli.output import say


def print_devices(devices: Sequence[Device]) -> None:
    say("Devices:" if devices else "Devices: none, so no push can be sent.")
    for device in devices:
        kind = f"{device.platform}{' sandbox' if device.sandbox else ''}"
        say(f"  {kind} …{device.token[-6:]}, app {device.app}, last registered {iso(device.registered_at)}")
        if device.disabled_at:
            say(f"    Disabled {iso(device.disabled_at)}: the provider answered {device.disabled_by}.")
            say("    If the fault was in your settings, fix it and run `tidings devices restore`.")


def suppression_entries(channel: str, address: str | None, value: Suppression) -> list[dict[str, Any]]:
    """One for each cause. The address is None for someone who was erased."""
    return [
        {"address": address, "channel": channel, "cause": cause, "since": iso(since)}
        for cause, since in value.causes.items()
    ]


def suppressions_of(services: Services, address: str) -> list[dict[str, Any]]:
    return [
        entry
        for channel in channels_of(address)
        for entry in suppression_entries(channel, address, services.suppressions.get(channel, address))
    ]
