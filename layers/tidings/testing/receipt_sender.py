"""Carries receipts from the sandbox to the local stack."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import urllib3

from tidings.core.parsing import Invalid

_log = logging.getLogger(__name__)

# A real receipt usually arrives after its send is recorded; the `early` timing tests the opposite order.
_DELAY = 0.25
_TRIES = 4
_THREADS = 4


class ReceiptRefused(Exception):
    """The webhook did not take a receipt."""


@dataclass(frozen=True)
class Destinations:
    api_url: str
    publish: Callable[[str], None]
    publish_sms_log: Callable[[str], None]

    def __post_init__(self) -> None:
        host = urlsplit(self.api_url).hostname or ""
        if host not in ("127.0.0.1", "::1", "localhost") and not host.endswith(".localhost"):
            raise Invalid.at("api_url", "must be on loopback: the sandbox sends nothing off this machine")


class ReceiptSender:
    def __init__(self) -> None:
        self.destinations: Destinations | None = None
        self._http = urllib3.PoolManager(
            maxsize=_THREADS, retries=False, timeout=30, ca_certs=os.environ.get("AWS_CA_BUNDLE")
        )
        self._jobs: queue.Queue[tuple[float, Callable[[], None]] | None] = queue.Queue()
        self._stopped = threading.Event()
        for _ in range(_THREADS):
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def to(self) -> Destinations:
        if self.destinations is None:
            raise Invalid.at("", "the sandbox has nowhere to send receipts yet; call connect first")
        return self.destinations

    def webhook_url(self, provider: str) -> str:
        return f"{self.to.api_url}/webhooks/{provider}"

    def post(self, provider: str, body: bytes, headers: dict[str, str], query: str = "") -> None:
        url = self.webhook_url(provider) + (f"?{query}" if query else "")
        status = self._http.request("POST", url, body=body, headers=headers).status
        if status >= 300:
            raise ReceiptRefused(f"the webhook of {provider} answered {status}")

    def later(self, job: Callable[[], None]) -> None:
        self._jobs.put((time.monotonic() + _DELAY, job))

    def with_retries(self, job: Callable[[], None]) -> None:
        for attempt in range(1, _TRIES + 1):
            try:
                return job()
            except Exception as error:  # The destinations are the caller's code, and may raise anything.
                if self._stopped.wait(0.25 * attempt):
                    break
                if attempt == _TRIES:
                    _log.warning("The sandbox gave up on a receipt: %s", error)
        return None

    def flush(self) -> None:
        self._jobs.join()

    def stop(self) -> None:
        self._stopped.set()
        for _ in range(_THREADS):
            self._jobs.put(None)
        self._http.clear()

    def _work(self) -> None:
        while item := self._jobs.get():
            if not self._stopped.wait(max(0, item[0] - time.monotonic())):
                self.with_retries(item[1])
            self._jobs.task_done()
        self._jobs.task_done()
