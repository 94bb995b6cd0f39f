"""What every provider promises. A new type is held to all of it once it is in the rig."""

import json
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.providers.rig import CONFIG, OF_TYPE, TEXT, message, settings
from tidings.channels.outcome import Accepted, DeadToken, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import ReceiptStatus
from tidings.config import provider_discovery
from tidings.config.providers import Tracking
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.status import Reason
from tidings.providers import registry
from tidings.providers.idle import LONGEST_IDLE


def those(test):
    return pytest.mark.parametrize("name", [one.name for one in CONFIG.providers if test(one)])


every = those(lambda _: True)
over_http = those(lambda one: one.type != "smtp")
with_secret = those(lambda one: getattr(one, "secret", None))
with_receipts = those(lambda one: one.tracking in (Tracking.OUR_ID, Tracking.THEIR_ID))


def test_every_type_is_in_this_suite():
    types = set(provider_discovery.ours_and([]))

    assert types - {"inbox"} == set(OF_TYPE)


@every
def test_a_message_arrives_once_and_whole(rig, name):
    sent = message(name)

    outcome = rig.build(name).send(sent)

    [got] = rig.sandbox.received(name)
    assert outcome == Accepted(got.message_id)
    assert (got.address, got.text) == (sent.address, TEXT)
    assert got.ref == (None if name == "sns" else sent.ref)


@every
def test_a_503_is_one_attempt_that_surely_sent_nothing(rig, name):
    provider = rig.build(name)
    rig.sandbox.fail(name, "down", times=1)

    assert isinstance(provider.send(message(name)), Unavailable)
    assert isinstance(provider.send(message(name)), Accepted)
    assert [call.answer for call in rig.sandbox.calls(name)] == ["down", "accepted"]


@over_http
def test_any_other_5xx_may_have_been_sent(rig, name):
    rig.sandbox.fail(name, "down", status=500)

    assert isinstance(rig.build(name).send(message(name)), Unknown)
    assert len(rig.sandbox.calls(name)) == 1


@every
def test_a_refused_connection_surely_sent_nothing_and_the_provider_recovers(rig, name):
    provider = rig.build(name)
    provider.send(message(name))
    rig.sandbox.fail(name, "refuse")

    assert isinstance(provider.send(message(name)), Unavailable)
    assert isinstance(rig.build(name).send(message(name)), Unavailable)
    rig.sandbox.heal(name)
    assert isinstance(provider.send(message(name)), Accepted)
    assert len(rig.sandbox.received(name)) == 2


@every
def test_silence_is_unknown_within_the_timeout_and_is_not_repeated(rig, name):
    provider = rig.build(name, timeout=0.6)
    rig.sandbox.fail(name, "hang", times=1)
    start = time.monotonic()

    assert isinstance(provider.send(message(name)), Unknown)
    assert time.monotonic() - start < 1.2
    assert len(rig.sandbox.received(name)) == 1
    assert isinstance(provider.send(message(name)), Accepted)


@every
def test_throttling_passes_on_the_wait(rig, name):
    rig.sandbox.fail(name, "throttle", retry_after=7)

    outcome = rig.build(name).send(message(name))

    assert isinstance(outcome, Throttled)
    assert outcome.retry_after == (None if name == "smtp" else 7)
    assert len(rig.sandbox.calls(name)) == 1


@every
def test_a_bad_address_is_rejected_and_dropped_only_where_that_is_certain(rig, name):
    rig.sandbox.fail(name, "reject")

    outcome = rig.build(name).send(message(name))

    assert isinstance(outcome, Rejected)
    assert outcome.reason is Reason.INVALID_ADDRESS
    if settings(name).channel is Channel.PUSH:
        assert isinstance(outcome.effect, DeadToken)
    else:
        assert outcome.effect == ("hard_bounce" if name in ("twilio", "smtp") else None)


@every
def test_threads_share_a_provider_and_its_connections(rig, name):
    provider, before = rig.build(name), rig.sandbox.connections(name)

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(provider.send, [message(name, ref=f"r{n}") for n in range(30)]))

    assert {outcome.message_id for outcome in outcomes} == {m.message_id for m in rig.sandbox.received(name)}
    assert len({outcome.message_id for outcome in outcomes}) == len(rig.sandbox.received(name)) == 30
    assert rig.sandbox.connections(name) - before <= 6


@every
def test_a_connection_closed_while_frozen_gives_neither_a_duplicate_nor_a_loss(rig, name):
    provider = rig.build(name)
    provider.send(message(name))
    rig.sandbox.hang_up(name)

    assert isinstance(provider.send(message(name, ref="ref-2")), Accepted)
    assert len(rig.sandbox.received(name)) == 2


@every
def test_a_connection_is_not_trusted_after_a_long_silence(rig, name, monkeypatch):
    provider = rig.build(name)
    provider.send(message(name))
    before, later = rig.sandbox.connections(name), rig.context.runtime.now() + LONGEST_IDLE + 1
    monkeypatch.setattr(rig.context.runtime, "now", lambda: later)

    assert isinstance(provider.send(message(name, ref="ref-2")), Accepted)
    assert rig.sandbox.connections(name) > before


@every
def test_no_address_or_content_is_logged(rig, name, caplog):
    caplog.set_level(logging.INFO)
    provider, sent = rig.build(name), message(name)
    rig.sandbox.fail(name, "reject", times=1)

    said = repr([provider.send(sent), provider.send(sent)]) + caplog.text

    assert sent.address not in said
    assert "Dell" not in said


@with_receipts
def test_a_receipt_finds_its_way_back_to_the_send(rig, name):
    rig.sandbox.receipts(name, "early")

    outcome = rig.build(name).send(message(name))

    [receipt] = [one for one in rig.feedback if one.report is ReceiptStatus.DELIVERED]
    assert receipt.channel is settings(name).channel
    if settings(name).tracking is Tracking.OUR_ID:
        assert receipt.ref == "ref-1"
    if name != "whatsapp":  # Meta's id is not the one that AWS answers with.
        assert receipt.message_id == outcome.message_id


@with_receipts
def test_a_passing_failure_is_undelivered_and_keeps_the_address(rig, name):
    rig.sandbox.send_receipt(rig.deliver(name), "failed")

    assert [(one.report, one.suppress) for one in rig.feedback] == [(ReceiptStatus.UNDELIVERED, None)]


@with_secret
def test_a_missing_or_malformed_secret_is_picked_up_once_mended(rig, name):
    good = rig.secrets.pop(name)
    provider = rig.build(name)

    assert provider.send(message(name)) == Unavailable("secret_unavailable")
    for bad in ("", "hunter2", "[]", "{}"):
        rig.secrets[name] = bad
        assert provider.send(message(name)) == Unavailable("secret_malformed")
    rig.secrets[name] = good
    assert isinstance(provider.send(message(name)), Accepted)


@with_secret
def test_wrong_credentials_blame_no_recipient_and_a_rotation_mends_them(rig, name):
    good = rig.secrets[name]
    secret = json.loads(good)
    key = next(key for key in ("apiKey", "password", "authToken", "teamId", "client_email") if key in secret)
    rig.secrets[name] = json.dumps(secret | {key: "wrong"})
    provider = rig.build(name)

    assert isinstance(provider.send(message(name)), Unavailable)
    assert not rig.sandbox.received(name)
    rig.secrets[name] = good
    assert isinstance(provider.send(message(name)), Accepted)


@with_secret
def test_a_secret_is_checked_without_being_quoted(rig, name):
    secret = json.loads(rig.secrets[name])
    registry.check_secret(settings(name), "\ufeff" + json.dumps(secret, indent=2).replace("\n", "\r\n"))

    for key in secret.keys() - {"type", "private_key_id"}:
        with pytest.raises(Invalid, match=key) as refusal:
            registry.check_secret(settings(name), json.dumps(secret | {key: "hunter2 é"}))
        assert "hunter2" not in str(refusal.value)


def test_building_one_provider_imports_no_other():
    code = "import sys, tidings.providers.registry, tidings.providers.ses; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded & {"httpx", "jwt", "smtplib", "email_validator", "tidings.providers.sns"}
