"""Every library that the source imports is declared by the extra that installs that source."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tidings_cdk import assets

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PROVIDED_BY = packages_distributions()


def declared(extra=None):
    names = set()
    for text in PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, []):
        need = Requirement(text)
        included = need.extras if need.name == "tidings" else ()
        names = names.union([canonicalize_name(need.name)], *map(declared, included))
    return names


def undeclared(paths, extra, *, nodes=ast.walk):
    names, found = declared(extra), set()
    for path in paths:
        for node in nodes(ast.parse(path.read_bytes())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for module in [node.module] if isinstance(node, ast.ImportFrom) else modules:
                top = module.partition(".")[0]
                if top in sys.stdlib_module_names or top.startswith("tidings"):
                    continue
                if not names & set(map(canonicalize_name, PROVIDED_BY.get(top, ()))):
                    found.add(f"{path.name} imports {top}")
    return found


def extra_for(path):
    if path.parent.name == "conformance" or path.match("testing/__init__.py"):
        return "test"
    local = [ROOT / "infra", *(ROOT / "layers" / "tidings" / name for name in assets._NOT_IN_LAYER)]
    return "all" if any(map(path.is_relative_to, local)) else "runtime"


@pytest.mark.parametrize("extra", ["runtime", "all", "test"])
def test_every_import_is_declared_by_the_extra_that_needs_it(extra):
    source = [path for folder in ("layers", "functions", "infra") for path in (ROOT / folder).rglob("*.py")]
    paths = [path for path in source if extra_for(path) == extra]

    assert paths
    assert undeclared(paths, extra) == set()


def test_what_the_client_loads_imports_only_what_needs_no_extra():
    code = (
        "import sys, tidings.client\n"
        "for name, module in sys.modules.items(): name.startswith('tidings') and print(module.__file__)"
    )
    loaded = list(map(Path, subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()))

    assert len(loaded) > 5
    assert undeclared(loaded, None, nodes=lambda module: module.body) == set()


def test_a_library_that_only_a_wider_extra_installs_is_found(tmp_path):
    path = tmp_path / "example.py"
    path.write_text("import json, boto3, typer\ndef later():\n    from requests import get\n")

    assert undeclared([path], "runtime") == {"example.py imports typer", "example.py imports requests"}
    assert undeclared([path], "all") == {"example.py imports requests"}
