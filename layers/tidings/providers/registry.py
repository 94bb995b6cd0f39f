"""Finds a provider's module by its type, and imports no other."""

from importlib import import_module
from types import ModuleType

from tidings.config.providers import ProviderSettings
from tidings.delivery.ports import Provider
from tidings.providers.context import Context

__all__ = ["Context", "build", "check_secret", "module_of"]


def module_of(settings: ProviderSettings) -> ModuleType:
    return import_module(f"tidings.providers.{settings.type}")


def build(settings: ProviderSettings, context: Context) -> Provider:
    """Does the slow set-up. A missing or malformed secret shows later, as each send's outcome."""
    provider: Provider = module_of(settings).build(settings, context)
    return provider


def check_secret(settings: ProviderSettings, text: str) -> None:
    """Raises `Invalid`, which quotes no value, unless the provider can use this text as its secret."""
    if model := getattr(module_of(settings), "Secret", None):
        model.read(text)
