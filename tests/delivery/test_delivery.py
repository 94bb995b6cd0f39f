import json

import pytest

from tests.support.receipts import report
from tests.support.world import ORDER, Killed, World, project_of
from tidings.channels.outcome import Accepted, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import Cause, ReceiptStatus
from tidings.core.metrics import Metric
from tidings.core.status import Reason
from tidings.core.time import DAY, HOUR, MINUTE, iso
from tidings.delivery.attempt import SendAttempt
from tidings.notifications.attempts import PUT_BACK
from tidings.ratelimit.breaker import set_paused


def die(_):
    raise Killed


def test_a_repeated_request_is_sent_once(world):
    for _ in range(3):
        world.request("a")
    world.run()

    assert len(world.providers["ses"].calls) == 1
    assert (world.outcome("a"), world.delivery("a").attempts) == ("SENT_TO_PROVIDER", 1)
    assert not world.dlq


def test_a_delivered_row_fits_one_write_unit(world):
    world.providers["ses"].script.append(Accepted("0" * 60))
    world.request("f" * 36, traceId="t" * 32)
    world.run()
    report(world, world.providers["ses"].calls[0], ReceiptStatus.DELIVERED)

    (item,) = [item for item in world.store.items.values() if item.key.sk == "EMAIL" and item.index_keys]
    indexes = sum(2 * len(f"{index}_pk") + len("".join(place)) for index, place in item.index_keys.items())
    assert len(item.data) + len(item.key.pk + item.key.sk + item.version) + indexes + 30 <= 1024


def test_the_same_id_with_other_content_is_a_conflict_and_is_not_sent(world):
    world.request("a")
    world.request("a", parameters={"n": 2})
    world.request("a", parameters={"n": 2})
    world.run()

    assert [call.content.subject for call in world.providers["ses"].calls] == ["Order 1"]
    assert sum("conflict" in entry.detail for entry in world.delivery("a").timeline) == 1
    assert world.telemetry.metrics[Metric.CONFLICTS] == 2


def test_failed_attempts_back_off_and_end_in_the_dlq_from_which_a_redrive_sends(world):
    ses = world.providers["ses"]
    ses.script.extend([Unavailable("503")] * 5)
    world.request("a")
    world.run()

    gaps = [later - earlier for earlier, later in zip(ses.times, ses.times[1:], strict=False)]
    assert [wait <= gap <= wait * 1.5 + 1 for wait, gap in zip((1, 2, 4, 8), gaps, strict=True)] == [True] * 4
    assert world.outcome("a") == ("FAILED", "attempts_exhausted")

    world.skip(5 * DAY)
    world.redrive("email-transactional")
    world.run()
    assert world.outcome("a") == "SENT_TO_PROVIDER"


def test_a_redrive_does_not_renew_an_otp(world):
    world.providers["twilio"].script.extend([Unavailable("503")] * 5)
    world.request("a", channel="SMS", priority="CRITICAL")
    world.run()
    world.skip(HOUR)
    world.redrive("sms-critical")
    world.run()

    assert (world.outcome("a"), len(world.providers["twilio"].calls)) == ("EXPIRED", 5)


def test_a_rejection_is_not_retried_and_a_dead_number_is_suppressed(world):
    world.providers["twilio"].script.append(Rejected("21211", Reason.INVALID_ADDRESS, Cause.HARD_BOUNCE))
    world.request("a", channel="SMS")
    world.request("b", channel="SMS")
    world.run()

    assert [world.outcome(name) for name in "ab"] == [
        ("FAILED", "invalid_address"),
        ("SKIPPED", "suppressed"),
    ]
    assert len(world.providers["twilio"].calls) == 1


@pytest.mark.parametrize("retry_after", [None, 20, 2 * HOUR])
def test_being_throttled_uses_no_attempt(world, retry_after):
    ses = world.providers["ses"]
    ses.script.extend([Throttled("429", retry_after)] * 12)
    world.request("a")
    world.run(2 * DAY)

    assert (world.outcome("a"), world.delivery("a").attempts, world.dlq) == ("SENT_TO_PROVIDER", 1, {})
    assert ses.times[1] - ses.times[0] >= (retry_after or 1) - 0.001


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"template": "NOPE"}, "template_missing"),
        ({"channel": "IN_APP"}, "template_missing"),
        ({"parameters": {}}, "render_error"),
        ({"userId": "nobody"}, "user_unknown"),
        ({"attachments": [{"key": "k", "filename": "f.pdf"}]}, "attachment_missing"),
        ({"template": "NOPE", "channel": None}, "template_missing"),
        ({"sendat": "soon"}, "invalid_request"),
        ({"channel": "FAX"}, "invalid_request"),
    ],
)
def test_what_an_operator_can_mend_ends_in_a_dlq_with_its_cause(world, fields, reason):
    world.request("a", **fields)
    world.run()

    assert world.outcome("a") == ("FAILED", reason)
    assert world.delivery("a").in_dlq
    assert sum(map(len, world.dlq.values())) == 1
    assert not any(provider.calls for provider in world.providers.values())


def test_repeating_a_request_retries_a_delivery_in_the_dlq(world):
    world.request("a", userId="ben")
    world.run()
    world.user("ben")
    world.skip(1)
    world.request("a", userId="ben")
    world.run()

    assert world.outcome("a") == "SENT_TO_PROVIDER"


@pytest.mark.parametrize("body", ["", "[]", "null", "{", '{"format": 1}', '{"format": 2}', "[" * 5000])
@pytest.mark.parametrize("queue", ["router", "sms-bulk"])
def test_nonsense_goes_to_the_dlq(world, queue, body):
    world.queues.send(queue, [body])
    world.run()

    assert [message.body for message in world.dlq[queue]] == [body]


def test_a_refused_connection_fails_over_within_one_attempt(pair):
    pair.providers["first"].script.append(Unavailable("refused"))
    pair.request("a", channel="SMS")
    pair.run()

    assert (pair.delivery("a").provider, pair.delivery("a").attempts) == ("second", 1)


def test_an_unknown_outcome_never_goes_to_another_provider(pair):
    first = pair.providers["first"]
    first.script.extend([Unknown("timeout"), Unavailable("503")])
    pair.request("a", channel="SMS")
    pair.run()

    assert (len(first.calls), pair.providers["second"].calls) == (3, [])
    assert first.times[1] - first.times[0] >= pair.config.receipt_wait


def test_a_receipt_settles_an_unknown_outcome_without_a_second_send(world):
    ses = world.providers["ses"]
    ses.script.append(Unknown("timeout"))
    world.request("a")
    world.run(30)
    assert world.outcome("a") == "UNKNOWN"

    report(world, ses.calls[0], ReceiptStatus.DELIVERED)
    world.run()
    assert (world.outcome("a"), len(ses.calls)) == ("DELIVERED", 1)


@pytest.mark.parametrize(
    ("template", "sends", "status"), [("ORDER", 2, "SENT_TO_PROVIDER"), ("HELD", 1, "UNKNOWN")]
)
def test_a_worker_that_dies_mid_send_leaves_unknown_and_then_the_templates_policy(
    world, template, sends, status
):
    world.providers["ses"].script.append(die)
    world.request("a", template=template)
    world.run()
    world.request("a", template=template)
    world.run()

    assert "UNKNOWN" in [entry.status for entry in world.delivery("a").timeline]
    assert (len(world.providers["ses"].calls), world.outcome("a")) == (sends, status)


@pytest.mark.parametrize("hold", ["digest", "quiet hours"])
def test_a_held_delivery_that_fails_after_its_message_was_deleted_still_reaches_the_dlq(hold):
    config = 'quiet_hours = { start = "07:00", end = "12:00" }' * (hold == "quiet hours")
    world = World(config, ORDER='digest = { window = "1h" }' * (hold == "digest") + ORDER)
    world.user()
    world.request("a", channel="SMS")
    world.run(5)
    assert world.delivery("a").status == "SCHEDULED"

    def deleted_meanwhile(_):
        # By the worker that held it, to which SQS handed the same message.
        world.queues.messages["sms-transactional"].clear()
        return Unavailable("no route", provider_wide=False)

    world.deploy(project_of("max_attempts = 1"))
    world.providers["twilio"].script.append(deleted_meanwhile)
    world.request("a", channel="SMS")
    world.run(10 * MINUTE)

    assert (world.outcome("a"), len(world.dlq["sms-transactional"])) == (("FAILED", "attempts_exhausted"), 1)
    world.redrive("sms-transactional")
    world.run(DAY)
    assert (world.outcome("a"), len(world.providers["twilio"].calls)) == ("SENT_TO_PROVIDER", 2)


def test_one_that_fails_after_its_send_at_is_one_dead_letter():
    world = World("max_attempts = 1")
    world.user()
    world.providers["ses"].script.append(Unavailable("no route", provider_wide=False))
    world.request("a", sendAt=iso(world.now + MINUTE))
    world.run(HOUR)

    assert len(world.dlq["email-transactional"]) == 1


def test_an_otp_is_resent_at_once_but_only_once(world):
    twilio = world.providers["twilio"]
    twilio.script.extend([Unknown("timeout")] * 3)
    world.request("a", channel="SMS", priority="CRITICAL")
    world.run()

    assert len(twilio.calls) == 2
    assert twilio.times[1] - twilio.times[0] < 1
    assert (world.outcome("a"), len(world.dlq["sms-critical"])) == (("UNKNOWN", "attempts_exhausted"), 1)


def test_what_may_have_been_sent_is_never_called_cancelled(world):
    world.providers["ses"].script.append(Unknown("timeout"))
    world.request("a")
    world.run(5)
    world.services.cancel("a")
    world.run()

    assert (world.outcome("a"), len(world.providers["ses"].calls)) == ("UNKNOWN", 1)


def test_a_cancellation_during_a_failing_call_stops_the_retry(world):
    def cancel_then_fail(_):
        world.services.cancel("a")
        return Unavailable("503")

    world.providers["ses"].script.append(cancel_then_fail)
    world.request("a")
    world.run()

    assert (world.outcome("a"), len(world.providers["ses"].calls)) == ("CANCELLED", 1)


def test_a_cancellation_that_overtakes_its_request_holds(world):
    world.services.cancel("a")
    world.request("a")
    world.run()

    assert (world.outcome("a"), world.providers["ses"].calls) == ("CANCELLED", [])
    assert world.services.history.status("a").template == "ORDER"


def test_a_paused_provider_gets_nothing_and_fills_no_dlq(world):
    settings = world.config.provider("twilio")
    set_paused(world.ports.limiter_store, settings, paused=True)
    world.request("a", channel="SMS")
    world.run(2 * HOUR)
    assert (world.outcome("a"), world.providers["twilio"].calls, world.dlq) == ("PENDING", [], {})

    set_paused(world.ports.limiter_store, settings, paused=False)
    world.run()
    assert world.outcome("a") == "SENT_TO_PROVIDER"


def test_logs_carry_the_trace_and_no_address_or_content(world):
    world.providers["ses"].script.append(Unavailable("503"))
    world.request("a", traceId="t-1", parameters={"n": "s3cret"})
    world.request("b", traceId="t-1", userId=None, to={"email": "s3cret@@example.com"})
    world.run()

    assert {line["traceId"] for line in world.telemetry.logs} == {"t-1"}
    assert "s3cret" not in json.dumps(world.telemetry.logs)
    assert "example.com" not in json.dumps(world.telemetry.logs)


def test_a_worker_that_is_late_for_its_turn_reports_no_failure(world, monkeypatch):
    in_time, answers = SendAttempt._wait_for_slot, [False]
    monkeypatch.setattr(
        SendAttempt, "_wait_for_slot", lambda *given: answers.pop() if answers else in_time(*given)
    )
    world.request("a")
    world.run()

    assert PUT_BACK in [entry.detail for entry in world.delivery("a").timeline]
    assert (len(world.providers["ses"].calls), world.telemetry.metrics[Metric.RETRIED]) == (1, 0)
