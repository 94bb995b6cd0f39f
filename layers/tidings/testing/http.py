"""HTTP/1.1 and HTTP/2, reduced to a function from a request to a reply."""

import json
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl

import h2.config
import h2.connection
import h2.events
import h2.exceptions

from tidings.providers import fields
from tidings.testing.listener import HOST, never_answer

_LARGEST_BODY = 64 * 1024 * 1024


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict[str, str]  # By lower-case name.
    body: bytes

    def json(self) -> Any:
        return fields.parsed(self.body)

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace")))


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    code: str = ""  # For the record of calls.


# None: never answer.
Respond = Callable[[Request], Reply | None]


def json_reply(status: int, value: object, code: str = "", headers: dict[str, str] | None = None) -> Reply:
    headers = {"content-type": "application/json", **(headers or {})}
    return Reply(status, json.dumps(value).encode(), headers, code)


def serve_http1(connection: socket.socket, respond: Respond) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            length = self.headers.get("content-length", "0")
            if not length.isdecimal() or len(length) > 9 or int(length) > _LARGEST_BODY:
                self.send_error(413)
                return
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = respond(Request(self.command, self.path, headers, self.rfile.read(int(length))))
            if reply is None:
                self.close_connection = True
                never_answer(connection)
                return
            self.send_response(reply.status)
            for name, value in {**reply.headers, "content-length": str(len(reply.body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        do_GET = do_POST

        def log_message(self, format: str, *args: Any) -> None:
            """Logs nothing: the fakes record their calls."""

    server: Any = None
    Handler(connection, (HOST, 0), server)


def serve_http2(connection: socket.socket, respond: Respond) -> None:
    """HTTP/2 with prior knowledge and no TLS. Streams are answered one at a time."""
    peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
    peer.initiate_connection()
    streams: dict[int, tuple[dict[Any, Any], bytearray]] = {}
    while data := connection.recv(65_536):
        try:
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    streams[event.stream_id] = (dict(event.headers), bytearray())
                elif isinstance(event, h2.events.DataReceived):
                    streams[event.stream_id][1].extend(event.data)
                    peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    headers, body = streams.pop(event.stream_id)
                    connection.sendall(peer.data_to_send())
                    reply = respond(Request(headers[":method"], headers[":path"], headers, bytes(body)))
                    if reply:
                        head = [(":status", str(reply.status)), *reply.headers.items()]
                        peer.send_headers(event.stream_id, head)
                        peer.send_data(event.stream_id, reply.body, end_stream=True)
        except h2.exceptions.ProtocolError:
            return
        finally:
            connection.sendall(peer.data_to_send())
