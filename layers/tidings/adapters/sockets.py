"""WebSocket connections, through API Gateway's management API."""

from contextlib import suppress
from functools import cache

from botocore.exceptions import BotoCoreError, ClientError

from tidings.adapters import aws
from tidings.inbox.connections import Gone


class GatewaySockets:
    def __init__(self, callback_url: str | None, timeout: float) -> None:
        self._client = aws.client(
            "apigatewaymanagementapi", endpoint=callback_url, timeout=timeout, attempts=1
        )

    def post(self, connection_id: str, data: bytes) -> None:
        with suppress(BotoCoreError, ClientError):
            try:
                self._client.post_to_connection(ConnectionId=connection_id, Data=data)
            except self._client.exceptions.GoneException:
                raise Gone from None

    def close(self, connection_id: str) -> None:
        with suppress(BotoCoreError, ClientError):
            self._client.delete_connection(ConnectionId=connection_id)


sockets_at = cache(GatewaySockets)
