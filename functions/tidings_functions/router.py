"""The function behind the router's queue."""

from typing import Any

from tidings.config.lanes import ROUTER
from tidings_functions.batch import process, received
from tidings_functions.wiring import flushing, system


@flushing
def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    router = system().router
    return process(event, ROUTER, lambda record: router.handle(received(record)))
