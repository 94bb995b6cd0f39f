"""Running programs as a user would."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

TIDINGS = [sys.executable, "-m", "tidings_cli"]


def run(*command, cwd=None, env=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def until(found, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.1)
    return result


@contextmanager
def dev(project, tidings=TIDINGS, **environment):
    announcement = project / ".tidings" / "local.json"
    with subprocess.Popen(
        [*tidings, "dev", "--project", project],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            until(lambda: announcement.exists() or process.poll() is not None, seconds=180)
            assert process.poll() is None, process.stdout.read()
            yield process, json.loads(announcement.read_text())
        finally:
            process.kill()
