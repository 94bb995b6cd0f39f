"""Powertools' idempotency, kept in the delivery's own row.

Its built-in store deletes the record of a call that raised, and reruns a call whose lease expired. Either
would send twice. Here "in progress" is the attempt's claim, "completed" is its recorded outcome, and nothing
is deleted: a claim with no outcome expires, and then reads as UNKNOWN.
"""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.idempotency import BasePersistenceLayer, idempotent_function
from aws_lambda_powertools.utilities.idempotency.exceptions import (
    IdempotencyAlreadyInProgressError,
    IdempotencyItemAlreadyExistsError,
    IdempotencyPersistenceLayerError,
)
from aws_lambda_powertools.utilities.idempotency.persistence.datarecord import STATUS_CONSTANTS, DataRecord

from tidings.channels.outcome import Outcome


class _DeliveryRow(BasePersistenceLayer):
    def __init__(self, claim: Callable[[], bool], settle: Callable[[Outcome | None], None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._claim = claim
        self._settle = settle

    # Both public methods are overridden: the built-in ones hash a key and set an expiry for a record
    # of their own, and the row has both already.
    def save_inprogress(self, data: Any, remaining_time_in_millis: int | None = None) -> None:
        self._put_record(DataRecord(data))

    def save_success(self, data: Any, result: Any) -> None:
        self._settle(result)

    def _put_record(self, data_record: DataRecord) -> None:
        if not self._claim():
            raise IdempotencyItemAlreadyExistsError(
                old_data_record=self._get_record(data_record.idempotency_key)
            )

    def _get_record(self, idempotency_key: str) -> DataRecord:
        # Whatever the reason that the claim failed, the worker reads the row again and decides from that.
        return DataRecord(idempotency_key, status=STATUS_CONSTANTS["INPROGRESS"])

    def _update_record(self, data_record: DataRecord) -> None:
        """Unused: only the built-in `save_success` calls this."""

    def _delete_record(self, data_record: DataRecord) -> None:
        """The call raised, perhaps after the provider took the message, so the claim stays."""


def send_once(
    key: str,
    *,
    claim: Callable[[], bool],
    call: Callable[[], Outcome | None],
    settle: Callable[[Outcome | None], None],
) -> Outcome | None:
    guarded: Callable[..., Outcome | None] = idempotent_function(
        lambda key: call(), data_keyword_argument="key", persistence_store=_DeliveryRow(claim, settle)
    )
    try:
        return guarded(key=key)
    except IdempotencyAlreadyInProgressError:
        return None
    except IdempotencyPersistenceLayerError as wrapped:
        # Powertools wraps whatever `claim` or `settle` raised, and the caller knows only its own errors.
        raise wrapped.__cause__ or wrapped from None
