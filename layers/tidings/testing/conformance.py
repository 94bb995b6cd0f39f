"""The tests that every provider must pass. Needs pytest."""

import json
import logging
import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import pytest

from tidings.channels.message import File
from tidings.channels.outcome import Accepted, DeadToken, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import Cause, Receipt, ReceiptStatus
from tidings.config.providers import Feature, Tracking
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.status import Reason
from tidings.providers import registry
from tidings.providers.feedback import from_webhook
from tidings.providers.idle import LONGEST_IDLE
from tidings.providers.webhook import BadSignature, NoWebhook
from tidings.testing.harness import TEXT, ProviderHarness


class ProviderConformance:
    """Subclass it as `Test…` and set `table`. The other attributes describe the vendor."""

    # Its `[[providers]]` table.
    table: ClassVar[Mapping[str, Any]]
    # The key of its secret that the vendor checks at each send.
    credential: ClassVar[str] = "apiKey"
    # Keys of its secret that may hold any text.
    free_text: ClassVar[Collection[str]] = ()
    # False for a protocol with no 500 and no Retry-After.
    over_http: ClassVar[bool] = True
    # True if the vendor's refusal of an address proves that it can never work.
    rejection_is_final: ClassVar[bool] = False
    # False if a send has nowhere to put `message.ref`.
    carries_ref: ClassVar[bool] = True
    # False if receipts name a message by another id than the answer to its send.
    same_id_in_receipts: ClassVar[bool] = True
    # True if a webhook's signature is in its body, not in a header or the query.
    signature_in_body: ClassVar[bool] = False

    @pytest.fixture(scope="class")
    @classmethod
    def running_harness(cls) -> Iterator[ProviderHarness]:
        with ProviderHarness(cls.table) as harness:
            yield harness

    @pytest.fixture
    def harness(self, running_harness: ProviderHarness) -> ProviderHarness:
        running_harness.reset()
        return running_harness

    @pytest.fixture
    def name(self) -> str:
        return str(self.table["name"])

    @pytest.fixture
    def secret_id(self) -> str:
        return str(self.table.get("secret") or pytest.skip("it has no secret"))

    @pytest.fixture
    def tracking(self, harness: ProviderHarness, name: str) -> Tracking:
        tracking = harness.settings(name).tracking
        return tracking if tracking in (Tracking.OUR_ID, Tracking.THEIR_ID) else pytest.skip("no receipts")

    def test_a_message_arrives_once_and_whole(self, harness: ProviderHarness, name: str) -> None:
        sent = harness.message(name)

        outcome = harness.build(name).send(sent)

        [got] = harness.sandbox.received(name)
        assert outcome == Accepted(got.message_id)
        assert (got.address, got.text) == (sent.address, TEXT)
        assert got.ref == (sent.ref if self.carries_ref else None)

    def test_an_email_keeps_each_part_not_listed_as_unsupported(
        self, harness: ProviderHarness, name: str
    ) -> None:
        if harness.settings(name).channel is not Channel.EMAIL:
            pytest.skip("it sends no email")
        supported = set(Feature) - set(harness.settings(name).unsupported)

        if Feature.ATTACHMENTS in supported:
            got = harness.deliver(name, attachments=(File("bill.pdf", "application/pdf", b"%PDF"),))
            assert got.attachments == ("bill.pdf",)
        if Feature.REPLY_TO in supported:
            assert (
                "help@example.com" in harness.deliver(name, reply_to="help@example.com").headers["reply-to"]
            )
        if Feature.UNSUBSCRIBE_HEADERS in supported:
            got = harness.deliver(name, unsubscribe_url="https://example.com/u")
            assert got.headers["list-unsubscribe"] == "<https://example.com/u>"
            assert got.headers["list-unsubscribe-post"] == "List-Unsubscribe=One-Click"

    def test_a_503_is_one_attempt_that_surely_sent_nothing(self, harness: ProviderHarness, name: str) -> None:
        provider = harness.build(name)
        harness.sandbox.fail(name, "down", times=1)

        assert isinstance(provider.send(harness.message(name)), Unavailable)
        assert isinstance(provider.send(harness.message(name)), Accepted)
        assert [call.answer for call in harness.sandbox.calls(name)] == ["down", "accepted"]

    def test_any_other_5xx_may_have_been_sent(self, harness: ProviderHarness, name: str) -> None:
        if not self.over_http:
            pytest.skip("it does not use HTTP")
        harness.sandbox.fail(name, "down", status=500)

        assert isinstance(harness.build(name).send(harness.message(name)), Unknown)
        assert len(harness.sandbox.calls(name)) == 1

    def test_a_refused_connection_surely_sent_nothing_and_the_provider_recovers(
        self, harness: ProviderHarness, name: str
    ) -> None:
        provider, message = harness.build(name), harness.message(name)
        provider.send(message)
        harness.sandbox.fail(name, "refuse")

        assert isinstance(provider.send(message), Unavailable)
        assert isinstance(harness.build(name).send(message), Unavailable)
        harness.sandbox.heal(name)
        assert isinstance(provider.send(message), Accepted)
        assert len(harness.sandbox.received(name)) == 2

    def test_silence_is_unknown_within_the_timeout_and_is_not_repeated(
        self, harness: ProviderHarness, name: str
    ) -> None:
        provider = harness.build(name, timeout=0.6)
        harness.sandbox.fail(name, "hang", times=1)
        start = time.monotonic()

        assert isinstance(provider.send(harness.message(name)), Unknown)
        assert time.monotonic() - start < 1.2
        assert len(harness.sandbox.received(name)) == 1
        assert isinstance(provider.send(harness.message(name)), Accepted)

    def test_throttling_passes_on_the_wait(self, harness: ProviderHarness, name: str) -> None:
        harness.sandbox.fail(name, "throttle", retry_after=7)

        outcome = harness.build(name).send(harness.message(name))

        assert isinstance(outcome, Throttled)
        assert outcome.retry_after == (7 if self.over_http else None)
        assert len(harness.sandbox.calls(name)) == 1

    def test_a_bad_address_is_rejected_and_dropped_only_where_that_is_certain(
        self, harness: ProviderHarness, name: str
    ) -> None:
        harness.sandbox.fail(name, "reject")

        outcome = harness.build(name).send(harness.message(name))

        assert isinstance(outcome, Rejected)
        assert outcome.reason is Reason.INVALID_ADDRESS
        if harness.settings(name).channel is Channel.PUSH:
            assert isinstance(outcome.effect, DeadToken)
        else:
            assert outcome.effect == (Cause.HARD_BOUNCE if self.rejection_is_final else None)

    def test_threads_share_a_provider_and_its_connections(self, harness: ProviderHarness, name: str) -> None:
        provider, before = harness.build(name), harness.sandbox.connections(name)

        with ThreadPoolExecutor(6) as pool:
            outcomes = list(pool.map(provider.send, [harness.message(name, ref=f"r{n}") for n in range(30)]))

        received = harness.sandbox.received(name)
        assert set(outcomes) == {Accepted(message.message_id) for message in received}
        assert len(set(outcomes)) == len(received) == 30
        assert harness.sandbox.connections(name) - before <= 6

    def test_a_connection_closed_while_frozen_gives_neither_a_duplicate_nor_a_loss(
        self, harness: ProviderHarness, name: str
    ) -> None:
        provider = harness.build(name)
        provider.send(harness.message(name))
        harness.sandbox.hang_up(name)

        assert isinstance(provider.send(harness.message(name, ref="ref-2")), Accepted)
        assert len(harness.sandbox.received(name)) == 2

    def test_a_connection_is_not_trusted_after_a_long_silence(
        self, harness: ProviderHarness, name: str, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        provider, runtime = harness.build(name), harness.context.runtime
        provider.send(harness.message(name))
        before, later = harness.sandbox.connections(name), runtime.now() + LONGEST_IDLE + 1
        monkeypatch.setattr(runtime, "now", lambda: later)

        assert isinstance(provider.send(harness.message(name, ref="ref-2")), Accepted)
        assert harness.sandbox.connections(name) > before

    def test_no_address_or_content_is_logged(
        self, harness: ProviderHarness, name: str, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level(logging.INFO)
        provider, sent = harness.build(name), harness.message(name)
        harness.sandbox.fail(name, "reject", times=1)

        said = repr([provider.send(sent), provider.send(sent)]) + caplog.text

        assert sent.address not in said
        assert "Dell" not in said

    def test_a_receipt_finds_its_way_back_to_the_send(
        self, harness: ProviderHarness, name: str, tracking: Tracking
    ) -> None:
        harness.sandbox.receipts(name, "early")

        outcome = harness.build(name).send(harness.message(name))

        [receipt] = [one for one in _receipts(harness) if one.report is ReceiptStatus.DELIVERED]
        assert receipt.channel is harness.settings(name).channel
        if tracking is Tracking.OUR_ID:
            assert receipt.ref == "ref-1"
        if self.same_id_in_receipts:
            assert outcome == Accepted(receipt.message_id)

    @pytest.mark.usefixtures("tracking")
    def test_a_passing_failure_is_undelivered_and_keeps_the_address(
        self, harness: ProviderHarness, name: str
    ) -> None:
        harness.sandbox.send_receipt(harness.deliver(name), "failed")

        assert [(one.report, one.suppress) for one in _receipts(harness)] == [
            (ReceiptStatus.UNDELIVERED, None)
        ]

    @pytest.mark.usefixtures("tracking")
    def test_a_post_that_is_not_authenticated_is_refused(self, harness: ProviderHarness, name: str) -> None:
        harness.sandbox.send_receipt(harness.deliver(name), "delivered")
        bodies = [b"{}"] + [post["body"] for post in harness.posts if not self.signature_in_body]

        for body in bodies:
            with pytest.raises((BadSignature, NoWebhook)):
                from_webhook(harness.settings(name), harness.context, query="", headers={}, body=body)

    def test_a_missing_or_malformed_secret_is_picked_up_once_fixed(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        good = harness.secrets.pop(secret_id)
        provider = harness.build(name)

        assert provider.send(harness.message(name)) == Unavailable("secret_unavailable")
        for bad in ("", "hunter2", "[]", "{}"):
            harness.secrets[secret_id] = bad
            assert provider.send(harness.message(name)) == Unavailable("secret_malformed")
        harness.secrets[secret_id] = good
        assert isinstance(provider.send(harness.message(name)), Accepted)

    def test_wrong_credentials_blame_no_recipient_and_a_rotation_fixes_them(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        good = harness.secrets[secret_id]
        assert self.credential in json.loads(good), "set `credential` to a key of the secret"
        harness.secrets[secret_id] = json.dumps(json.loads(good) | {self.credential: "wrong"})
        provider = harness.build(name)

        assert isinstance(provider.send(harness.message(name)), Unavailable)
        assert not harness.sandbox.received(name)
        harness.secrets[secret_id] = good
        assert isinstance(provider.send(harness.message(name)), Accepted)

    def test_a_secret_is_checked_without_being_quoted(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        settings, secret = harness.settings(name), json.loads(harness.secrets[secret_id])
        registry.check_secret(settings, "\ufeff" + json.dumps(secret, indent=2).replace("\n", "\r\n"))

        for key in secret.keys() - set(self.free_text):
            with pytest.raises(Invalid, match=key) as refusal:
                registry.check_secret(settings, json.dumps(secret | {key: "hunter2 é"}))
            assert "hunter2" not in str(refusal.value)


def _receipts(harness: ProviderHarness) -> list[Receipt]:
    receipts = [one for one in harness.feedback if isinstance(one, Receipt)]
    assert receipts == harness.feedback, "a delivery report must not be read as a STOP or a START"
    return receipts
