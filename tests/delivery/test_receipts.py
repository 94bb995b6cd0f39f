"""Receipts settle a delivery in any order, and whenever they come."""

from itertools import permutations

import pytest

from tests.support.receipts import report
from tidings.channels.outcome import Accepted, Unavailable, Unknown
from tidings.channels.receipt import Cause, Consent, Receipt, ReceiptStatus
from tidings.core.channel import Channel
from tidings.core.metrics import Metric
from tidings.core.status import Reason


@pytest.mark.parametrize(
    "order", sorted(set(permutations([ReceiptStatus.DELIVERED, ReceiptStatus.UNDELIVERED] * 2)))
)
def test_a_bounce_beats_delivered_in_any_order_and_suppresses(world, order):
    world.request("a")
    world.run()
    bounce = {"reason": Reason.INVALID_ADDRESS, "suppress": Cause.HARD_BOUNCE}
    for kind in order:
        report(
            world,
            world.providers["ses"].calls[0],
            kind,
            **(bounce if kind is ReceiptStatus.UNDELIVERED else {}),
        )
    world.request("b")
    world.run()

    assert [world.outcome(name) for name in "ab"] == [
        ("UNDELIVERED", "invalid_address"),
        ("SKIPPED", "suppressed"),
    ]


@pytest.mark.parametrize(
    "order", list(permutations([ReceiptStatus.SENT, ReceiptStatus.UNDELIVERED, ReceiptStatus.DELIVERED]))
)
def test_a_delivered_sms_beats_a_failure_in_any_order(world, order):
    world.request("a", channel="SMS")
    world.run()
    for kind in order:
        report(world, world.providers["twilio"].calls[0], kind, Channel.SMS)

    assert world.outcome("a") == "DELIVERED"


@pytest.mark.parametrize("answer", [Accepted("m"), Unknown("timeout"), Unavailable("503")])
def test_a_receipt_that_comes_before_the_answer_is_not_undone(world, answer):
    def early(message):
        report(world, message, ReceiptStatus.DELIVERED)
        return answer

    world.providers["ses"].script.append(early)
    world.request("a")
    world.run()

    assert (world.outcome("a"), len(world.providers["ses"].calls)) == ("DELIVERED", 1)


def test_an_early_receipt_with_only_the_providers_id_finds_its_delivery(pair):
    def early(_):
        pair.services.receipts.record(
            [Receipt(Channel.SMS, ReceiptStatus.DELIVERED, "SUCCESS", message_id="m")]
        )
        return Accepted("m")

    pair.providers["first"].script.append(Unavailable("refused"))
    pair.providers["second"].script.append(early)
    pair.request("a", channel="SMS")
    pair.run()

    assert pair.outcome("a") == "DELIVERED"


def test_a_receipt_that_is_not_ours_is_counted_and_changes_nothing(world):
    world.request("a")
    world.run()
    before = dict(world.store.items)
    ref = world.providers["ses"].calls[0].ref
    for other in (ref + "0", "", "x", ref.replace("EMAIL", "SMS")):
        receipt = Receipt(
            Channel.EMAIL, ReceiptStatus.UNDELIVERED, "Bounce", ref=other, suppress=Cause.HARD_BOUNCE
        )
        world.services.receipts.record([receipt])

    assert (world.store.items, world.telemetry.metrics[Metric.FOREIGN_RECEIPTS]) == (before, 4)


def test_start_lifts_a_stop_even_if_the_stop_comes_again_late(world):
    stop = Consent(Channel.SMS, "+12025550143", Cause.STOP, withdrawn=True, at=world.now - 10)
    start = Consent(Channel.SMS, "+12025550143", Cause.STOP, withdrawn=False, at=world.now - 5)
    for name, feedback in {"a": [stop], "b": [start, stop]}.items():
        world.services.receipts.record(feedback)
        world.request(name, channel="SMS")
        world.run()

    assert [world.outcome(name) for name in "ab"] == [("SKIPPED", "suppressed"), "SENT_TO_PROVIDER"]
