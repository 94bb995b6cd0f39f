"""The queues on SQS."""

from collections.abc import Callable, Sequence
from typing import Any

from tidings.adapters.aws import batches, until_done
from tidings.config.deployment import Deployment
from tidings.core.ports import Depth

_DEPTHS = [
    "ApproximateNumberOfMessages",
    "ApproximateNumberOfMessagesNotVisible",
    "ApproximateNumberOfMessagesDelayed",
]


class QueueError(Exception):
    """SQS did not take every message."""


class SqsQueues:
    # The client is created on first use, since a worker whose sends all succeed never needs one.
    def __init__(self, client: Callable[[], Any], deployment: Deployment) -> None:
        self._client = client
        self._url = deployment.queue_url

    def send(self, queue: str, bodies: Sequence[str], *, delay: int = 0) -> None:
        def send(batch: list[str]) -> list[str]:
            entries = [
                {"Id": str(at), "MessageBody": body, "DelaySeconds": delay} for at, body in enumerate(batch)
            ]
            reply = self._client().send_message_batch(QueueUrl=self._url(queue), Entries=entries)
            return [batch[int(failure["Id"])] for failure in reply.get("Failed", [])]

        for batch in batches(bodies, lambda body: len(body.encode())):
            if left := until_done(batch, send):
                raise QueueError(f"SQS refused {len(left)} messages for {queue}")

    def depth(self, queue: str) -> Depth:
        reply = self._client().get_queue_attributes(QueueUrl=self._url(queue), AttributeNames=_DEPTHS)
        return Depth(*(int(reply["Attributes"].get(name, 0)) for name in _DEPTHS))

    def hide(self, queue: str, receipt_handle: str, seconds: int) -> None:
        """Sets a received message's visibility timeout."""
        self._client().change_message_visibility(
            QueueUrl=self._url(queue), ReceiptHandle=receipt_handle, VisibilityTimeout=seconds
        )
