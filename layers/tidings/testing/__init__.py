"""For testing a provider: its fake, a harness and the conformance suite. See docs/provider-packages.md."""

from typing import TYPE_CHECKING, Any

from tidings.testing.fake_provider import FakeHttpProvider, Keys, Refused
from tidings.testing.harness import ProviderHarness
from tidings.testing.http import Reply, Request, json_reply
from tidings.testing.records import Captured, Fault

if TYPE_CHECKING:
    from tidings.testing.conformance import ProviderConformance

__all__ = [
    "Captured",
    "FakeHttpProvider",
    "Fault",
    "Keys",
    "ProviderConformance",
    "ProviderHarness",
    "Refused",
    "Reply",
    "Request",
    "json_reply",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Imported on demand, because `tidings dev` loads the fakes and must not need pytest.
        if name != "ProviderConformance":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import pytest

        pytest.register_assert_rewrite("tidings.testing.conformance")
        from tidings.testing.conformance import ProviderConformance

        globals()[name] = ProviderConformance
        return ProviderConformance
