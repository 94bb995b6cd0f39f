"""The function behind the queue of AWS's receipts."""

from typing import Any

from tidings.config.lanes import RECEIPTS
from tidings.providers.feedback import from_queue
from tidings_functions.batch import process
from tidings_functions.wiring import flushing, system


@flushing
def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    receipts, config = system().receipts, system().config
    return process(event, RECEIPTS, lambda record: receipts.record(from_queue(record["body"], config)))
