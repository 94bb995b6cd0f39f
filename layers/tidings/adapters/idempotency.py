"""Powertools' idempotency, kept in the delivery's own row.

Its stock store forgets a call that raised, and reruns one whose lease lapsed. Either would send twice.
Here "in progress" is the attempt's claim and "completed" its settling, and nothing is ever forgotten:
a claim that is not settled lapses, and then reads as UNKNOWN.
"""

from contextvars import ContextVar
from typing import Any

from aws_lambda_powertools.utilities.idempotency import BasePersistenceLayer, idempotent_function
from aws_lambda_powertools.utilities.idempotency.exceptions import (
    IdempotencyAlreadyInProgressError,
    IdempotencyItemAlreadyExistsError,
)
from aws_lambda_powertools.utilities.idempotency.persistence.datarecord import STATUS_CONSTANTS, DataRecord

from tidings.delivery.ports import Attempt

_attempt: ContextVar[Attempt] = ContextVar("attempt")


class _DeliveryRow(BasePersistenceLayer):
    # The two public steps are replaced whole: the stock ones hash a key and set an expiry for a record
    # of their own, and the row has both already.
    def save_inprogress(self, data: Any, remaining_time_in_millis: int | None = None) -> None:
        self._put_record(DataRecord(data))

    def save_success(self, data: Any, result: Any) -> None:
        self._update_record(DataRecord(data))

    def _put_record(self, data_record: DataRecord) -> None:
        if not _attempt.get().claim():
            raise IdempotencyItemAlreadyExistsError(
                old_data_record=self._get_record(data_record.idempotency_key)
            )

    def _get_record(self, idempotency_key: str) -> DataRecord:
        # Whatever refused the claim, the worker reads the row again and decides from that.
        return DataRecord(idempotency_key, status=STATUS_CONSTANTS["INPROGRESS"])

    def _update_record(self, data_record: DataRecord) -> None:
        _attempt.get().settle()

    def _delete_record(self, data_record: DataRecord) -> None:
        """The call raised, perhaps after the provider took the message, so the claim stays."""


_ROW = _DeliveryRow()  # type: ignore[no-untyped-call]


@idempotent_function(data_keyword_argument="key", persistence_store=_ROW)  # type: ignore[untyped-decorator]
def _call(*, key: str) -> None:
    _attempt.get().call()


def send_once(attempt: Attempt) -> bool:
    _attempt.set(attempt)
    try:
        _call(key=attempt.key)
    except IdempotencyAlreadyInProgressError:
        return False
    return True
