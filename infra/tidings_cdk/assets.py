"""Builds the layer and the functions' code as zip files, without Docker. This module does not import CDK."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from uv import find_uv_bin

from tidings.core.values import hashed

PYTHON = "3.13"
# The runtime is Amazon Linux 2023, which has glibc 2.34.
PLATFORM = "aarch64-manylinux_2_34"


class BuildError(ValueError):
    """An asset could not be built. `app.py` prints the text, as it does for a wrong config."""


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidings"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def runtime_interpreter() -> str | None:
    """A Python of the runtime's version on this machine: no other can compile its bytecode."""
    if "{}.{}".format(*sys.version_info) == PYTHON:
        return sys.executable
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--no-project", f"cpython@{PYTHON}"],
        # pyenv's shims refuse to run a version that is installed but not selected.
        env=os.environ | {"PYENV_VERSION": PYTHON},
        capture_output=True,
        text=True,
    )
    return found.stdout.strip() if found.returncode == 0 else None


def write_functions(archive: Path, bundle: str, *, interpreter: str | None) -> None:
    with TemporaryDirectory() as scratch:
        _copy_package("tidings_functions", Path(scratch))
        Path(scratch, "bundle.json").write_text(bundle, encoding="utf-8")
        _pack(Path(scratch), archive, "w", mounted_at="/var/task", interpreter=interpreter)


def write_layer(archive: Path, *, interpreter: str | None, libraries: bool = True) -> None:
    if libraries:
        shutil.copyfile(_libraries(interpreter), archive)
    with TemporaryDirectory() as scratch:
        # Copied, never installed by name: a registry's `tidings` is somebody else's package.
        _copy_package("tidings", Path(scratch, "python"))
        _pack(Path(scratch), archive, "a" if libraries else "w", mounted_at="/opt", interpreter=interpreter)


def _libraries(interpreter: str | None) -> Path:
    pins = files("tidings_cdk").joinpath("layer-requirements.txt").read_text(encoding="utf-8")
    archive = cache_folder() / f"libraries-{hashed(pins, PYTHON, PLATFORM, str(bool(interpreter)))}.zip"
    if archive.exists():
        return archive
    with TemporaryDirectory(dir=archive.parent) as scratch:
        root, built = Path(scratch, "layer"), Path(scratch, "layer.zip")
        install = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--requirement", "-"]
        wheels = ["--python-platform", PLATFORM, "--python-version", PYTHON, "--only-binary", ":all:"]
        done = subprocess.run(
            [*install, *wheels, "--python", sys.executable, "--target", str(root / "python")],
            input=pins,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise BuildError(f"uv could not fetch the layer's libraries; check the network.\n{done.stderr}")
        # Scripts name this machine's interpreter, and no function runs one.
        shutil.rmtree(root / "python" / "bin", ignore_errors=True)
        _pack(root, built, "w", mounted_at="/opt", interpreter=interpreter)
        built.replace(archive)
    return archive


def _copy_package(name: str, into: Path) -> None:
    with as_file(files(name)) as source:
        shutil.copytree(source, into / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))


def _pack(
    root: Path, archive: Path, mode: Literal["w", "a"], *, mounted_at: str, interpreter: str | None
) -> None:
    if interpreter:
        # The default mode compares file dates, which the zip resets, so Python would ignore the bytecode.
        options = ["-q", "--invalidation-mode", "unchecked-hash", "-s", str(root), "-p", mounted_at]
        command = [interpreter, "-I", "-m", "compileall", *options, str(root)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise BuildError(f"Python could not compile the functions' code.\n{done.stdout}{done.stderr}")
    with zipfile.ZipFile(archive, mode) as packed:
        for path in sorted(path for path in root.rglob("*") if path.is_file()):
            # One date and mode for all, so that equal inputs give equal bytes and no needless deploy.
            entry = zipfile.ZipInfo(path.relative_to(root).as_posix())
            entry.external_attr = 0o100644 << 16
            packed.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
