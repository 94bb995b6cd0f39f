"""The local stack: the real template on an emulator, with sandbox providers."""

from pathlib import Path

# The file with a running stack's connection details, relative to the project folder.
LOCAL_FILE = Path(".tidings", "local.json")
