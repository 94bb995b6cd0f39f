"""examples/tidings-postmark, installed as another package."""

import ast
import os
import re
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.infra.programs import run


@pytest.fixture
def example(pytestconfig):
    return pytestconfig.rootpath / "examples" / "tidings-postmark"


@pytest.fixture
def installed(example, tmp_path):
    run(
        find_uv_bin(),
        "pip",
        "install",
        "--python",
        sys.executable,
        "--target",
        tmp_path,
        "--refresh-package",
        "tidings-postmark",
        example,
    )

    return tmp_path


def pytest_on(example, installed, *options):
    command = [sys.executable, "-P", "-m", "pytest", "-v", "-p", "no:cacheprovider", example, *options]
    return subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(installed)}, capture_output=True, text=True
    )


def test_it_passes_its_own_tests_which_include_the_conformance_suite(example, installed):
    done = pytest_on(example, installed, "-W", "error::UserWarning")

    assert done.returncode == 0, done.stdout
    assert "TestConformance::test_a_message_arrives_once_and_whole" in done.stdout


@pytest.mark.parametrize(
    ("module", "right", "wrong", "caught_by"),
    [
        ("receipts", "not hmac.compare_digest(", "not max(", "not_authenticated"),
        ("sending", 'Unknown("no_message_id")', 'Unavailable("no_message_id")', "cannot_be_read"),
        ("sending", 'f"http_{status}"', "to", "is_logged"),
    ],
)
def test_the_suite_catches_a_planted_bug(example, installed, module, right, wrong, caught_by):
    path = installed / "tidings_postmark" / f"{module}.py"
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))

    done = pytest_on(example, installed, "-k", f"TestConformance and {caught_by}")

    assert done.returncode == pytest.ExitCode.TESTS_FAILED
    assert re.search(r"(?m)^E +(assert|AssertionError|Failed: DID NOT RAISE)", done.stdout)


def test_it_imports_only_the_public_api(example):
    nodes = [node for path in example.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    ours = {
        name for name in modules if name.startswith("tidings") and not name.startswith("tidings_postmark")
    }
    assert ours == {"tidings.providers.api", "tidings.testing"}
