"""A loopback port with a thread for each connection, which can be closed and opened again."""

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

HOST = "127.0.0.1"


class Listener:
    def __init__(self, serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._lock = threading.RLock()
        self._open: set[socket.socket] = set()
        self._accepting: threading.Thread | None = None
        self._socket = _bound(0)
        self.port: int = self._socket.getsockname()[1]
        self.connections = 0

    def listen(self) -> None:
        with self._lock:
            if self._accepting:
                return
            if self._socket.fileno() < 0:
                self._socket = _bound(self.port)
            self._socket.listen(256)
            self._accepting = threading.Thread(target=self._accept, args=[self._socket], daemon=True)
            self._accepting.start()

    def refuse(self) -> None:
        with self._lock:
            self.close()
            # Keep the port bound so that nothing else takes it. Only Linux refuses connections to it then.
            if sys.platform == "linux":
                self._socket = _bound(self.port)

    def close(self) -> None:
        with self._lock:
            _shut(self._socket)
            self._socket.close()
            if self._accepting:
                self._accepting.join(2)
            self._accepting = None
            self.hang_up()

    def hang_up(self) -> None:
        for connection in self._open.copy():
            _shut(connection)

    def _accept(self, listening: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection, _ = listening.accept()
                self.connections += 1
                self._open.add(connection)
                threading.Thread(target=self._converse, args=[connection], daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._serve(connection)
        finally:
            self._open.discard(connection)


def _bound(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind((HOST, port))
    return bound


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def never_answer(connection: socket.socket) -> None:
    """Returns once the caller has given up, or the port is closed."""
    while connection.recv(65_536):
        pass
