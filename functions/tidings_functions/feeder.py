"""The function behind the feeder's queue. Each message runs one turn (a step) of one campaign's task."""

from typing import Any

from tidings.config.lanes import FEEDER
from tidings_functions.batch import process
from tidings_functions.campaign_wiring import campaigns
from tidings_functions.wiring import flushing, system


@flushing
def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    feeder = system().feeder(campaigns(system()))
    return process(event, FEEDER, lambda record: feeder.handle(record["body"]))
