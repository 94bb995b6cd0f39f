"""examples/tidings-postmark, installed as another package."""

import ast
import os
import sys

import pytest
from uv import find_uv_bin

from tests.infra.programs import run


@pytest.fixture
def example(pytestconfig):
    return pytestconfig.rootpath / "examples" / "tidings-postmark"


def test_it_passes_its_own_tests_which_include_the_conformance_suite(example, tmp_path):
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

    said = run(
        sys.executable, "-P", "-m", "pytest", "-v", example, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )

    assert "TestConformance::test_a_message_arrives_once_and_whole" in said


def test_it_imports_only_the_public_api(example):
    nodes = [node for path in example.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    ours = {
        name for name in modules if name.startswith("tidings") and not name.startswith("tidings_postmark")
    }
    assert ours == {"tidings.providers.api", "tidings.testing"}
