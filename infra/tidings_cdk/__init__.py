"""The `Tidings` construct, a stack that contains only that construct, and the producer-side `Outbox`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidings_cdk.construct import Tidings
    from tidings_cdk.outbox import Outbox
    from tidings_cdk.stack import TidingsStack

__all__ = ["Outbox", "Tidings", "TidingsStack"]

_MODULES = {"Outbox": "outbox", "Tidings": "construct", "TidingsStack": "stack"}


def __getattr__(name: str) -> object:
    # Import lazily: CDK takes seconds to load, and the local stack needs only the modules without it.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
