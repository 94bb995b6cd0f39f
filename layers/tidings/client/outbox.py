"""A request as part of the producer's own DynamoDB transaction."""

import json
import time
import uuid
from collections.abc import Mapping
from typing import Any

from tidings.client.validation import valid_request


def outbox_item(table: str, request: Mapping[str, Any]) -> dict[str, Any]:
    """An entry for `TransactItems`. The `Outbox` that owns `table` sends it if the transaction commits.

    It is for `boto3.client("dynamodb")`; a resource's `meta.client` would encode it a second time.
    """
    checked = valid_request(request)
    item = {
        # A random key, so two requests with one id neither overwrite each other nor fail the transaction.
        "id": {"S": uuid.uuid4().hex},
        "at": {"N": f"{time.time():.3f}"},
        "request": {"S": json.dumps(checked.dump(), separators=(",", ":"))},
    }
    return {"Put": {"TableName": table, "Item": item}}
