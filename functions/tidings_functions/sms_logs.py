"""Passes SNS's SMS delivery logs to the receipts queue, which has the retries and the DLQ."""

from typing import Any

from aws_lambda_powertools.utilities.data_classes.cloud_watch_logs_event import CloudWatchLogsEvent

from tidings.config.lanes import RECEIPTS
from tidings_functions.wiring import system


def handler(event: dict[str, Any], context: Any) -> None:
    logs = CloudWatchLogsEvent(event).parse_logs_data()
    if logs.message_type == "DATA_MESSAGE":
        system().queues.send(RECEIPTS, [line.message for line in logs.log_events])
