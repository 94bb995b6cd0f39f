"""What follows from an outcome survives a crash, and a provider can take an acceptance back."""

import math
from contextlib import suppress

import pytest

from tests.support.campaigns import CampaignWorld
from tests.support.interrupting import before_write, store_error
from tests.support.world import ORDER, PROVIDERS, Killed
from tidings.channels.outcome import Accepted, DeadToken, Rejected, Unknown
from tidings.channels.receipt import Cause, Receipt, ReceiptStatus
from tidings.core.channel import Channel
from tidings.core.store import StoreError, Table
from tidings.core.time import HOUR, MINUTE
from tidings.ratelimit.breaker import set_paused

SNS = '{ name = "sns", type = "sns", rate = 100 },\n]'
TWO = PROVIDERS.rstrip().removesuffix("]") + SNS


def made(providers=PROVIDERS):
    world = CampaignWorld(providers=providers)
    world.user(tokens=["aa"])
    world.skip(1)
    return world


def crash():
    raise Killed


def run_through(world, fault, when):
    before_write(world, when, fault)
    try:
        world.run()
    except StoreError:
        world.run()


@pytest.mark.parametrize("fault", [crash, store_error])
def test_a_stop_outlives_a_fault_just_after_its_outcome_is_recorded(fault):
    world = made()
    world.providers["twilio"].script.append(Rejected("21610", effect=Cause.STOP))
    world.request("a", channel="SMS")

    run_through(world, fault, lambda key: key.table is Table.PEOPLE)

    assert Cause.STOP in world.services.suppressions.get(Channel.SMS, "+12025550143").causes
    assert len(world.providers["twilio"].calls) == 1


def test_a_repeat_does_not_bring_back_a_stop_that_was_lifted():
    world = made()
    world.providers["twilio"].script.append(Rejected("21610", effect=Cause.STOP))
    world.request("a", channel="SMS")
    world.run(5)
    world.services.suppressions.remove(Channel.SMS, "+12025550143")

    world.request("a", channel="SMS")
    world.run()

    assert not world.services.suppressions.get(Channel.SMS, "+12025550143").causes


@pytest.mark.parametrize("fault", [crash, store_error])
def test_a_dead_token_is_dropped_despite_such_a_fault(fault):
    world = made()
    world.providers["ios"].script.append(Rejected("Unregistered", effect=DeadToken()))
    world.request("a", channel="PUSH")

    run_through(world, fault, lambda key: key.table is Table.PEOPLE)

    assert world.services.users.get("ana").devices == ()


@pytest.mark.parametrize("fault", [crash, store_error])
def test_a_receipt_finds_its_delivery_by_the_providers_id_despite_such_a_fault(fault):
    world = made("providers = [" + SNS + "\n")
    world.request("a", channel="SMS")

    run_through(world, fault, lambda key: key.pk.startswith("sent#"))
    world.services.receipts.record([Receipt(Channel.SMS, ReceiptStatus.DELIVERED, "ok", message_id="id-1")])

    assert world.outcome("a") == "DELIVERED"


def report(world, kind, message_id="id-1"):
    ref = world.providers["twilio"].calls[0].ref
    world.services.receipts.record([Receipt(Channel.SMS, kind, "30001", ref, message_id)])


def texts(world):
    return [call.content.text for each in world.providers.values() for call in each.calls]


def accepted(providers=PROVIDERS):
    world = made(providers)
    world.request("a", channel="SMS", parameters={"n": 7})
    world.run(5)
    return world


@pytest.mark.parametrize("reported_id", ["id-1", "the vendor's other id"])
def test_a_message_that_was_accepted_and_not_sent_is_sent_again_once(reported_id):
    world = accepted()

    for _ in range(2):
        report(world, ReceiptStatus.NOT_SENT, reported_id)
        report(world, ReceiptStatus.SENT, reported_id)
        world.run(HOUR)

    assert (texts(world), world.delivery("a").provider_message_id) == (["Order 7"] * 2, "id-2")


def test_its_message_is_not_dropped_by_a_worker_whose_read_lags():
    world = accepted()
    old = {
        key: item
        for key, item in world.store.items.items()
        if key.sk == "SMS" and key.table is Table.DELIVERIES
    }
    report(world, ReceiptStatus.NOT_SENT)
    get_many = world.store.get_many
    world.store.get_many = lambda keys, lagging=None: get_many(keys) | (old if lagging else {})

    world.run(HOUR)

    assert len(texts(world)) == 2


def test_it_fails_over_to_the_next_provider():
    world = accepted(TWO)

    report(world, ReceiptStatus.NOT_SENT)
    world.run(HOUR)

    assert (world.outcome("a"), world.delivery("a").provider) == ("SENT_TO_PROVIDER", "sns")


def test_it_does_not_wait_for_a_next_provider_that_is_paused():
    world = accepted(TWO)
    set_paused(world.ports.limiter_store, world.config.provider("sns"), paused=True)

    report(world, ReceiptStatus.NOT_SENT)
    world.run(5 * MINUTE)

    assert (world.outcome("a"), len(world.providers["twilio"].calls)) == ("SENT_TO_PROVIDER", 2)


def test_a_report_that_overtakes_the_answer_has_the_same_effect():
    world = made()
    world.providers["twilio"].script.append(
        lambda _: report(world, ReceiptStatus.NOT_SENT, "other") or Accepted("id-1")
    )
    world.request("a", channel="SMS")

    world.run(HOUR)

    assert (len(texts(world)), world.delivery("a").provider_message_id) == (2, "id-2")


@pytest.mark.parametrize(
    ("refused", "fault", "status"),
    [
        (True, crash, "UNKNOWN"),
        (True, store_error, "UNKNOWN"),
        (True, lambda: None, "UNKNOWN"),
        (False, lambda: None, "SENT_TO_PROVIDER"),
    ],
)
def test_a_worker_that_outlives_its_claim_never_calls_a_refused_message_sent(refused, fault, status):
    world = CampaignWorld(providers=f"providers = [{SNS}", HELD='on_unknown = "hold"' + ORDER)
    world.user()

    def stall(_):
        refusal = Receipt(Channel.SMS, ReceiptStatus.NOT_SENT, "no", message_id="id-1")
        world.services.receipts.record([refusal] * refused)
        # Meanwhile a copy of its message is handled, and its own never comes again.
        (own,) = world.queues.messages["sms-transactional"]
        own.visible_at = math.inf
        world.queues.send("sms-transactional", [own.body])
        world.run(20 * MINUTE)
        before_write(world, lambda key: key.pk.startswith("sent#"), fault)
        return Accepted("id-1")

    world.providers["sns"].script.append(stall)
    world.request("a", channel="SMS", template="HELD")
    with suppress(StoreError):
        world.run(HOUR)

    assert (world.outcome("a"), len(world.providers["sns"].calls)) == (status, 1)


def test_it_reaches_the_dlq_when_every_attempt_is_taken_back_and_can_be_redriven():
    world = accepted()
    for attempt in range(1, 6):
        report(world, ReceiptStatus.NOT_SENT, f"id-{attempt}")
        world.run(10 * MINUTE)
    assert (world.outcome("a"), len(texts(world))) == (("FAILED", "attempts_exhausted"), 5)

    world.redrive("sms-transactional")
    world.run()

    assert (world.outcome("a"), len(texts(world))) == ("SENT_TO_PROVIDER", 6)


@pytest.mark.parametrize("stop", ["cancel", "erase"])
def test_it_is_not_sent_again_if_it_was_stopped_in_between(stop):
    world = accepted()
    world.services.cancel("a") if stop == "cancel" else world.services.privacy.erase_user("ana")

    report(world, ReceiptStatus.NOT_SENT)
    world.run(HOUR)

    assert len(texts(world)) == 1


def test_it_is_not_sent_again_if_an_earlier_call_may_have_gone():
    world = made()
    world.providers["twilio"].script.append(Unknown("timeout"))
    world.request("a", channel="SMS")
    world.run(HOUR)

    report(world, ReceiptStatus.NOT_SENT, "id-2")
    world.run(HOUR)

    assert (world.outcome("a"), len(texts(world))) == ("UNKNOWN", 2)


def test_a_resend_whose_report_overtakes_its_answer_does_not_read_as_sent():
    world = made()

    def refused(_):
        report(world, ReceiptStatus.NOT_SENT, "other")
        return Accepted("id-2")

    world.providers["twilio"].script.extend([Unknown("timeout"), refused])
    world.request("a", channel="SMS")

    world.run(HOUR)

    assert (world.outcome("a"), len(texts(world))) == ("UNKNOWN", 2)


def test_the_request_is_not_kept_once_it_is_delivered():
    world = accepted()
    assert world.services.deliveries.of("a")[0].resend

    report(world, ReceiptStatus.DELIVERED)

    assert world.services.deliveries.of("a")[0].resend is None
