"""An app installation that push can reach."""

from dataclasses import dataclass

from tidings.core.values import hashed


@dataclass(frozen=True)
class Device:
    token: str
    platform: str
    registered_at: float
    app: str = "default"
    sandbox: bool = False
    device_id: str | None = None
    disabled_at: float | None = None
    disabled_by: str | None = None  # The provider's response code.

    @property
    def key(self) -> str:
        return hashed(self.token)[:10]
