"""Runs ministack on loopback, isolated from the user's AWS settings."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

import boto3
import botocore.session
from botocore.config import Config

from tidings_local.errors import LocalError

HOST = "127.0.0.1"
REGION = "us-east-1"
ACCOUNT = "000000000000"
ACCESS_KEY_ID = SECRET_ACCESS_KEY = "test"

# The only environment variables that the emulator, and so the functions, inherit from the user.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH")
# botocore would read these from the user's environment, then look up a profile or the instance's metadata.
_FIXED_SETTINGS = {
    "profile": None,
    "config_file": os.devnull,
    "credentials_file": os.devnull,
    "defaults_mode": "legacy",
}
_START_SECONDS = 90


class Emulator:
    def __init__(self, log_folder: Path, *, port: int | None = None, enforce_iam: bool = False) -> None:
        self._log_folder = log_folder
        self._port = port or 0
        self._enforce_iam = enforce_iam
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        unset = {name: (None, None, value, None) for name, value in _FIXED_SETTINGS.items()}
        self._session = boto3.Session(
            ACCESS_KEY_ID, SECRET_ACCESS_KEY, None, REGION, botocore.session.Session(unset)
        )

    def __enter__(self) -> Self:
        """Starts the process and returns at once; `wait` blocks until it is listening."""
        self._port = _claim(self._port)
        self.endpoint = f"http://{HOST}:{self._port}"
        self._log_folder.mkdir(parents=True, exist_ok=True)
        self.log = self._log_folder / "emulator.log"
        self._scratch = mkdtemp(prefix="tidings-")
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tidings_local.supervisor", self._scratch],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._own_environment(),
                # Only the parent process gets Ctrl-C, and it then stops things in order.
                start_new_session=True,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate(b"stop")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.running and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self._port)) == 0:
                    return
            time.sleep(0.05)
        raise LocalError(f"The emulator did not start. Its log is {self.log}")

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that point an AWS SDK or the CDK CLI at this emulator only."""
        return {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET_ACCESS_KEY,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "CDK_DISABLE_CLI_TELEMETRY": "true",
        }

    @property
    def environment(self) -> dict[str, str]:
        """This process's environment, with its AWS settings replaced by the emulator's."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        direct = ",".join(filter(None, [HOST, kept.get("no_proxy") or kept.get("NO_PROXY")]))
        return kept | self.variables | {"no_proxy": direct, "NO_PROXY": direct}

    def client(self, service: str) -> Any:
        config = Config(
            proxies={},
            use_fips_endpoint=False,
            use_dualstack_endpoint=False,
            max_pool_connections=50,
        )
        with self._lock:
            if service not in self._clients:
                make: Any = self._session.client
                self._clients[service] = make(service, endpoint_url=self.endpoint, config=config)
            return self._clients[service]

    def pids(self, function_name: str) -> list[int]:
        """The processes that hold a function's execution environments."""
        folder = f"{self._scratch}/ministack-lambda-{function_name}-"
        listing = subprocess.run(
            ["ps", "-Aww", "-o", "pid=,args="], capture_output=True, text=True, check=True
        )
        return [int(line.split()[0]) for line in listing.stdout.splitlines() if folder in line]

    def _own_environment(self) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **self.variables,
            "HOME": self._scratch,
            "TMPDIR": self._scratch,
            "STATE_DIR": f"{self._scratch}/state",
            "S3_DATA_DIR": f"{self._scratch}/s3",
            "BIND_HOST": HOST,
            "MINISTACK_HOST": HOST,
            "GATEWAY_PORT": str(self._port),
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "LAMBDA_EXECUTOR": "local",
            # ministack removes its containers when it starts, and another one's may be running.
            "DOCKER_HOST": f"unix://{self._scratch}/no-docker.sock",
            "AUTH": str(self._enforce_iam).lower(),
            "LOG_LEVEL": "WARNING",
        }


def _claim(port: int) -> int:
    """Checks that `port` is free; for 0, picks one that is."""
    try:
        with socket.create_server((HOST, port)) as server:
            return int(server.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise LocalError(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from None
