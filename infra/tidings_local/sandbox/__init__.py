"""Loopback stand-ins for providers: each speaks its protocol, keeps messages and fails on demand."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any, Self

from pydantic.alias_generators import to_camel

from tidings.config.providers import ProviderSettings
from tidings.core.parsing import Invalid, nearest
from tidings_local.sandbox import control
from tidings_local.sandbox.courier import Courier, Outlets
from tidings_local.sandbox.listener import HOST, Listener
from tidings_local.sandbox.records import Call, Captured, Fault, Mode, ReceiptKind, Timing
from tidings_local.sandbox.station import Shared, Station
from tidings_local.sandbox.wire import serve_http1

__all__ = ["Call", "Captured", "Fault", "Sandbox"]


class Sandbox:
    """A context manager. Its servers run in threads of this process, on free ports."""

    url: str  # Of the control server.

    def __init__(
        self, providers: Sequence[ProviderSettings], *, now: Callable[[], float] = time.time
    ) -> None:
        self._providers = [provider for provider in providers if provider.type != "inbox"]
        self._now = now
        self._stations: dict[str, Station] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._shared = Shared(Courier(), self._now)
            stack.callback(self._shared.courier.stop)
            for settings in self._providers:
                station = import_module(f"{__name__}.{settings.type}").Station(settings, self._shared)
                self._stations[settings.name] = station
                # Once the sandbox has stopped, healing cancels the timers and closes the port.
                stack.callback(station.heal)
                station.listener.listen()
            listener = Listener(lambda peer: serve_http1(peer, lambda asked: control.respond(self, asked)))
            self.url = f"http://{HOST}:{listener.port}"
            stack.callback(listener.close)
            listener.listen()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._shared.stopped.set()
        self._stack.close()

    def endpoint(self, name: str) -> str:
        return self._station(name).endpoint

    def secrets(self) -> dict[str, str]:
        """The text of each secret that the providers name, by its id."""
        return {secret_id: json.dumps(keys.secret) for secret_id, keys in self._shared.keys.items()}

    def connect(
        self, *, api_url: str, publish: Callable[[str], None], publish_sms_log: Callable[[str], None]
    ) -> None:
        """Says where receipts go. Until then there are none."""
        self._shared.courier.outlets = Outlets(api_url.rstrip("/"), publish, publish_sms_log)

    def received(self, provider: str | None = None) -> list[Captured]:
        """The messages accepted, oldest first."""
        found = [message for station in self._chosen(provider) for message in station.received]
        return sorted(found, key=lambda message: message.at)

    def calls(self, provider: str | None = None) -> list[Call]:
        found = [call for station in self._chosen(provider) for call in station.calls]
        return sorted(found, key=lambda call: call.at)

    def connections(self, provider: str) -> int:
        """How many have been opened to it."""
        return self._station(provider).listener.connections

    def fail(self, provider: str, mode: Mode, **options: Any) -> None:
        """Adds a fault, with the options of `Fault`. The oldest one that fits a call applies to it."""
        options = {to_camel(name): value for name, value in options.items() if value is not None}
        self._station(provider).fail(Fault.parse({"provider": provider, "mode": mode, **options}))

    def faults(self, provider: str | None = None) -> list[Fault]:
        return [fault for station in self._chosen(provider) for fault in station.faults()]

    def heal(self, provider: str | None = None) -> None:
        for station in self._chosen(provider):
            station.heal()

    def hang_up(self, provider: str) -> None:
        """Closes its open connections, as a provider does while a function is frozen."""
        self._station(provider).listener.hang_up()

    def clear(self) -> None:
        """Back to the start: no messages, calls, faults or callbacks, and automatic receipts."""
        for station in self._stations.values():
            station.heal()
            station.opted_out.clear()
            station.received, station.calls, station.timing, station.on_call = [], [], "auto", None

    def on_call(self, provider: str, callback: Callable[[Captured], None] | None) -> None:
        """Runs when a well-formed send arrives, before it is kept or answered."""
        self._station(provider).on_call = callback

    def receipts(self, provider: str, timing: Timing) -> None:
        """`auto`: just after the answer. `early`: before it. `off`: only by `send_receipt`."""
        self._station(provider).timing = timing

    def send_receipt(self, message: Captured, kind: ReceiptKind) -> None:
        """Returns once the receipt has been handed over."""
        self._station(message.provider).send_receipt(message, kind)

    def inbound(self, provider: str, address: str, text: str) -> None:
        """A person's reply, such as STOP or START."""
        self._station(provider).inbound(address, text)

    def flush(self) -> None:
        """Waits until the automatic receipts so far have been handed over."""
        self._shared.courier.flush()

    def _station(self, name: str) -> Station:
        if name not in self._stations:
            raise Invalid.at("provider", f"has no sandbox{nearest(name, self._stations)}")
        return self._stations[name]

    def _chosen(self, name: str | None) -> list[Station]:
        return list(self._stations.values()) if name is None else [self._station(name)]
