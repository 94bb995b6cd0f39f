"""Uses a provider through its spec, importing only the part that is needed."""

from pkgutil import resolve_name
from typing import Any

from tidings.config import provider_discovery
from tidings.config.providers import ProviderSettings, provider_type
from tidings.delivery.ports import Provider
from tidings.providers.context import Context
from tidings.providers.spec import Grant, ProviderSpec


def provider_spec(name: str) -> ProviderSpec:
    spec = provider_type(name)
    if not isinstance(spec, ProviderSpec):
        raise provider_discovery.package_error(name, "is not a ProviderSpec")
    return spec


def resolved(part: object) -> Any:
    """A field of a spec, imported if it was given as "module:name"."""
    return resolve_name(part) if isinstance(part, str) else part


def build(settings: ProviderSettings, context: Context) -> Provider:
    """Does the slow set-up. A missing or malformed secret shows later, as each send's outcome."""
    provider: Provider = resolved(provider_spec(settings.type).build)(settings, context)
    return provider


def check_secret(settings: ProviderSettings, text: str) -> None:
    """Raises `Invalid`, which quotes no value, unless the provider can use this text as its secret."""
    if model := resolved(provider_spec(settings.type).secret):
        model.read(text)


def grants_of(settings: ProviderSettings) -> list[Grant]:
    spec = provider_spec(settings.type)
    try:
        return list(spec.grants(settings))
    except Exception as error:  # Another package's code can raise anything.
        problem = f"failed to list its grants: {type(error).__name__}: {error}"
        raise provider_discovery.package_error(settings.type, problem) from error
