"""The dependencies that a provider gets besides its own settings."""

from collections.abc import Callable
from dataclasses import dataclass

from tidings.config.deployment import Deployment
from tidings.core.ports import Runtime
from tidings.core.store import Store
from tidings.core.time import DAY


@dataclass(frozen=True)
class Context:
    deployment: Deployment
    # Returns a secret's text by id. Called on every send, so it must cache. Raises `SecretUnavailable`.
    secret: Callable[[str], str]
    store: Store
    runtime: Runtime
    retention: float = 30 * DAY  # How long an inbox keeps an item.

    def webhook_url(self, provider: str) -> str:
        return f"{self.deployment.api_url}/webhooks/{provider}"
