"""`provider_packages`: the other packages that go into the layer, checked against what is installed here."""

import json
import shlex
import tomllib
from collections.abc import Sequence
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from tidings.config import provider_discovery
from tidings.config.providers import ProviderSettings, provider_type
from tidings.core.parsing import FieldError, Invalid

KEY = "provider_packages"


def checked(entries: object, folder: Path, *, prefix: str = "") -> tuple[str, ...]:
    """The entries as requirements that an installer takes from any folder. `folder` is the project's."""
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise Invalid.at(prefix + KEY, 'must be a list of requirements, such as ["./my-provider"]')
    requirements, errors = [], []
    for number, entry in enumerate(entries):
        try:
            requirements.append(_checked(entry.strip(), folder))
        except Invalid as error:
            errors += [FieldError(f"{prefix}{KEY}.{number}", each.message) for each in error.errors]
    if errors:
        raise Invalid(*errors)
    return tuple(requirements)


def require_listed(providers: Sequence[ProviderSettings], requirements: Sequence[str]) -> None:
    """Refuses a type that works on this machine but would be missing from the layer."""
    listed = {provider_discovery.OUR_PACKAGE, *(canonicalize_name(Requirement(r).name) for r in requirements)}
    for number, provider in enumerate(providers):
        package = provider_discovery.source_of(provider.type).package
        if canonicalize_name(package) not in listed:
            problem = f'"{provider.type}" comes from the package {package}; list that in {KEY} to deploy it'
            raise Invalid.at(f"providers.{number}.type", problem)


def _checked(entry: str, folder: Path) -> str:
    wanted = _requirement(entry, folder)
    if canonicalize_name(wanted.name) == provider_discovery.OUR_PACKAGE:
        raise Invalid.at("", "tidings itself is always in the layer; remove it from the list")
    editable = "-e " if entry.startswith((".", "/")) and not entry.endswith(".whl") else ""
    advice = f"run `pip install {editable}{shlex.quote(entry)}`"
    try:
        installed = distribution(wanted.name)
    except PackageNotFoundError:
        raise Invalid.at("", f"the package {wanted.name} is not installed; {advice}") from None
    if not wanted.specifier.contains(installed.version, prereleases=True):
        raise Invalid.at("", f"the package {wanted.name} is installed at {installed.version}; {advice}")
    for entry_point in installed.entry_points.select(group=provider_discovery.GROUP):
        provider_type(entry_point.name).check_imports()
    extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
    # The layer gets what was checked here, and never a registry's package that only shares its name.
    url = wanted.url or _origin(installed)
    return f"{wanted.name}{extras}" + (f" @ {url}" if url else f"=={installed.version}")


def _requirement(entry: str, folder: Path) -> Requirement:
    is_url = "://" in entry
    if not is_url and (entry.startswith(".") or entry.endswith(".whl") or "/" in entry or "\\" in entry):
        path = (folder / entry.replace("\\", "/").replace("\0", "")).resolve()
        entry = f"{_name_at(path, entry)} @ {path.as_uri()}"
    try:
        return Requirement(entry)
    except InvalidRequirement:
        forms = 'a folder or wheel ("./my-provider"), a name ("my-provider==1.0") or "NAME @ URL"'
        raise Invalid.at("", f'"{entry}" must be {forms}') from None


def _name_at(path: Path, entry: str) -> str:
    if not path.exists():
        raise Invalid.at("", f"the package {entry} is missing: there is no {path}")
    try:
        if path.is_file():
            return parse_wheel_filename(path.name)[0]
        return str(tomllib.loads((path / "pyproject.toml").read_text("utf-8"))["project"]["name"])
    except (InvalidWheelFilename, OSError, ValueError, KeyError, TypeError):
        needs = "a wheel, or a folder whose pyproject.toml is valid and has a name under [project]"
        raise Invalid.at("", f"the package {entry} must be {needs}") from None


def _origin(installed: Distribution) -> str | None:
    """The folder, file or repository that it was installed from (PEP 610), or None for a registry."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url: str | None = origin.get("url")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url
