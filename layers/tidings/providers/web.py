"""HTTP/1.1 calls on pooled connections, with no retries. A failure says if the request may have been sent."""

import ssl
from collections.abc import Mapping

import certifi
import urllib3
from urllib3 import exceptions

from tidings.channels.outcome import Unavailable, Unknown
from tidings.core.ports import Runtime
from tidings.providers.idle import POOL_SIZE, IdleWatch

FORM = {"content-type": "application/x-www-form-urlencoded"}
JSON = {"content-type": "application/json"}


class Host:
    def __init__(self, url: str, runtime: Runtime) -> None:
        self.url = url.rstrip("/")
        # One context for all connections, since each would otherwise load the CA certificates again.
        tls = ssl.create_default_context(cafile=certifi.where()) if url.startswith("https:") else None
        self._pool = urllib3.PoolManager(maxsize=POOL_SIZE, retries=False, ssl_context=tls)
        self._idle = IdleWatch(runtime, self._pool.clear)

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], timeout: float
    ) -> urllib3.BaseHTTPResponse | Unavailable | Unknown:
        self._idle.before_send()
        try:
            return self._pool.request(
                "POST", self.url + path, body=body, headers=headers, timeout=urllib3.Timeout(total=timeout)
            )
        except exceptions.HTTPError as error:
            # A refused connection and an unknown host are kinds of ConnectTimeoutError.
            unconnected = isinstance(error, exceptions.ConnectTimeoutError | exceptions.LocationValueError)
            untrusted = any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args)
            return (Unavailable if unconnected or untrusted else Unknown)(type(error).__name__)
