"""`.tidings/local.json`, which tells producers and the CLI where a running local stack is."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tidings_local import LOCAL_FILE
from tidings_local.emulator import ACCESS_KEY_ID, SECRET_ACCESS_KEY
from tidings_local.errors import LocalError
from tidings_local.stack import LocalStack


@contextmanager
def dev_lock(folder: Path) -> Iterator[None]:
    """Refuses a second `tidings dev` in one folder, and clears what a killed one left."""
    path = folder / LOCAL_FILE
    path.parent.mkdir(exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LocalError(
                f"`tidings dev` is already running in {folder.resolve()}; stop it first."
            ) from None
        path.unlink(missing_ok=True)
        yield


@contextmanager
def announced(stack: LocalStack, *, console_url: str | None = None) -> Iterator[dict[str, str]]:
    facts = {
        "name": stack.deployment.name,
        "endpoint": stack.endpoint,
        "region": stack.region,
        "accessKeyId": ACCESS_KEY_ID,
        "secretAccessKey": SECRET_ACCESS_KEY,
        "eventBus": stack.event_bus,
        "apiUrl": stack.api_url,
        "receiptsTopicArn": stack.receipts_topic_arn,
        "sandboxUrl": stack.sandbox.url,
        "consoleUrl": console_url or f"{stack.sandbox.url}/messages",
    }
    path = stack.folder / LOCAL_FILE
    # Scripts wait for this file, so it must never be seen half written.
    draft = path.with_suffix(".draft")
    try:
        draft.write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
        draft.replace(path)
        yield facts
    finally:
        path.unlink(missing_ok=True)
