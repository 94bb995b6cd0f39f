"""Checks that a bus exists before publishing, because PutEvents silently drops events for a missing bus."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from tidings.adapters.eventbridge import EventBus, NotPublished
from tidings.client.errors import NotDeployed, NotSent
from tidings.notifications.request import REQUESTED, Request

# DescribeEventBus has a small quota, shared by the whole account, so it cannot go with every send.
_LOOK_EVERY = 60
_BATCH = 10
_NAMED_IDS = 5


class CheckedBus:
    def __init__(self, client: Callable[[str], Any], arn: str, *, source: str, foreign: bool = False) -> None:
        """`foreign` says that the bus is in another account than the credentials."""
        self._foreign = foreign
        self._client = client
        self._arn = arn
        self._source = source
        self._seen_at: float | None = None

    def send(
        self, requests: Sequence[Request], *, progress: Callable[[int], object] = lambda _: None
    ) -> None:
        missed: list[Request] = []
        causes: dict[str, None] = {}
        failure: Exception | None = None
        for start in range(0, len(requests), _BATCH):
            batch = requests[start : start + _BATCH]
            try:
                self._check()
                bus = EventBus(self._client("events"), self._arn, source=self._source)
                bus.publish(REQUESTED, [request.dump() for request in batch])
            except NotPublished as error:
                missed += (batch[at] for at in sorted(error.refused))
                causes |= dict.fromkeys(error.refused.values())
            except (BotoCoreError, ClientError, NotDeployed) as error:
                if isinstance(error, NotDeployed) and not start:
                    raise
                # The SDK has retried already, so the batches that follow would fare no better.
                missed += requests[start:]
                causes[str(error)], failure = None, error
                break
            progress(len(batch))
        if missed:
            raise not_sent(missed, len(requests), "; ".join(causes)) from failure

    def _check(self) -> None:
        now = time.monotonic()
        # In another account, a missing bus has no policy to let us in, so PutEvents fails by itself.
        if self._foreign or (self._seen_at is not None and now < self._seen_at + _LOOK_EVERY):
            return
        try:
            self._client("events").describe_event_bus(Name=self._arn.partition("/")[2])
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if code == "ResourceNotFoundException":
                raise NotDeployed(
                    f"the event bus {self._arn} does not exist; check its name and the Region, or deploy"
                ) from None
            if "AccessDenied" in code:
                raise NotDeployed(
                    f"these credentials may not check that {self._arn} exists; check the ARN, "
                    "and allow events:DescribeEventBus as grant_send does"
                ) from error
            # If the bus was found earlier, ignore a failed check, such as a throttled one.
            if self._seen_at is None:
                raise
        self._seen_at = now


def not_sent(missed: Sequence[Request], total: int, cause: str) -> NotSent:
    ids = [request.notification_id for request in missed]
    named = ", ".join(ids[:_NAMED_IDS]) + (", …" if len(ids) > _NAMED_IDS else "")
    return NotSent(
        f"EventBridge did not confirm {len(ids):,} of {total:,} requests ({named}): {cause}. "
        "Sending them again is safe.",
        ids,
    )
