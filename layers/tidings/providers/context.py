"""What a provider is given, beside its own settings."""

from collections.abc import Callable
from dataclasses import dataclass

from tidings.config.deployment import Deployment
from tidings.core.ports import Runtime
from tidings.core.store import Store
from tidings.core.time import DAY


@dataclass(frozen=True)
class Context:
    deployment: Deployment
    # A secret's text by its id. It is asked at every send, so it must cache. Raises `SecretUnavailable`.
    secret: Callable[[str], str]
    store: Store
    runtime: Runtime
    retention: float = 30 * DAY  # How long an inbox keeps an item.

    def webhook_url(self, provider: str) -> str:
        return f"{self.deployment.api_url}/webhooks/{provider}"
