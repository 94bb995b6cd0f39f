"""Pausing, resuming and cancelling a campaign, by an operator or by itself."""

import pytest

from tests.support.campaigns import SLOW, CampaignWorld, emails, figures, listing, report
from tests.support.world import Killed
from tidings.campaigns.counts import SENT, Counts
from tidings.campaigns.model import upload_prefix
from tidings.channels.outcome import Rejected
from tidings.channels.receipt import ReceiptStatus
from tidings.core.metrics import Metric
from tidings.core.parsing import Conflict
from tidings.core.status import Reason
from tidings.core.time import DAY, HOUR, iso


@pytest.fixture
def world():
    return CampaignWorld(providers=SLOW)


def test_a_pause_holds_what_is_queued_however_long_and_a_resume_sends_the_rest(world):
    world.start(listing(300, padding=200))
    world.until(lambda: len(world.addresses()) >= 120)

    world.campaigns.pause("sale")
    sent = len(world.addresses())
    for _ in range(4):
        world.wait(40)
        world.skip(DAY)

    assert figures(world.progress(), "status", "sent") == ("PAUSED", sent)
    assert len(world.addresses()) == sent < world.progress().fed < 300
    assert not world.queues.messages["feeder"]
    world.campaigns.resume("sale")
    world.run()
    assert sorted(world.addresses()) == emails(300)
    assert world.progress().status == "COMPLETED"


@pytest.mark.parametrize("paused", [False, True])
def test_a_cancellation_withdraws_the_rest_for_good_and_deletes_the_upload(world, paused):
    key = upload_prefix("sale") + "file"
    world.start(listing(300), key=key)
    world.wait(15)
    if paused:
        world.campaigns.pause("sale")
        world.wait(10)

    world.campaigns.cancel("sale")
    sent = len(world.addresses())
    world.run()

    view = world.progress()
    assert (view.status, view.sent, len(world.addresses())) == ("CANCELLED", sent, sent)
    assert 0 < view.cancelled == view.fed - sent and view.fed < 300
    assert view.ended_at and not world.bucket
    with pytest.raises(Conflict, match="CANCELLED"):
        world.campaigns.resume("sale")
    assert world.start(key=key).status == "CANCELLED"


def test_a_campaign_waits_for_its_time_and_stops_at_its_expiry(world):
    due = world.now + 4 * DAY
    assert world.start(listing(300), sendAt=iso(due), expiresAt=iso(due + 20)).status == "SCHEDULED"
    world.wait(60)
    world.skip(4 * DAY - HOUR)

    world.run()

    times = world.providers["ses"].times
    assert due <= times[0] < due + 2 and due + 18 < times[-1] <= due + 20
    assert figures(world.progress(), "status", "sent") == ("EXPIRED", len(times))


@pytest.mark.parametrize(
    ("kind", "harmless", "harmful", "words"),
    [(ReceiptStatus.UNDELIVERED, 7, 12, "bounced"), (ReceiptStatus.COMPLAINED, 2, 3, "complaint")],
)
def test_a_campaign_pauses_itself_before_ses_would_review_the_account(world, kind, harmless, harmful, words):
    world.start(listing(400))
    calls = world.providers["ses"].calls
    world.until(lambda: len(calls) >= 200)
    report(world, calls[:harmless], kind)
    world.wait(6)
    assert world.progress().status == "RUNNING"

    # Receipts come twice, and count once.
    report(world, calls[:harmful], kind)
    world.wait(6)
    sent = len(calls)
    world.wait(40)

    view = world.progress()
    assert view.status == "PAUSED"
    assert words in view.reason and view.bounced + view.complained == harmful
    assert len(calls) == sent < 300
    assert world.telemetry.metrics[Metric.STOPPED_CAMPAIGNS] == 1
    world.campaigns.resume("sale")
    world.run()
    assert figures(world.progress(), "status", "sent", "reason") == ("COMPLETED", 400, None)


def test_a_resumed_campaign_pauses_again_when_its_bounces_double(world):
    world.start(listing(400))
    calls = world.providers["ses"].calls
    world.until(lambda: len(calls) >= 100)
    report(world, calls[:10], ReceiptStatus.UNDELIVERED)
    world.wait(10)
    assert world.progress().status == "PAUSED"
    world.campaigns.resume("sale")
    world.wait(10)
    assert world.progress().status == "RUNNING"

    report(world, calls[:60], ReceiptStatus.UNDELIVERED)
    world.wait(10)

    assert world.progress().status == "PAUSED"


def test_a_campaign_that_mostly_fails_pauses_itself(world):
    world.providers["ses"].script.extend([Rejected("no", Reason.REJECTED)] * 600)
    world.start(listing(600))

    world.wait(120)

    view = world.progress()
    assert view.status == "PAUSED" and "failed" in view.reason and view.failed < 150


def test_a_resume_takes_over_from_a_killed_feeder_without_waiting_for_its_message(world, monkeypatch):
    world.start(listing(60))
    world.until(lambda: world.addresses())

    def die(_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(world.queues, "depth", die)
        world.wait(9)
    assert len(world.addresses()) == 40
    world.campaigns.resume("sale")
    world.wait(30)

    assert world.progress().status == "COMPLETED"
    assert sorted(world.addresses()) == emails(60)


def test_receipts_that_are_counted_before_their_sends_never_outnumber_them():
    counts = Counts({"EMAIL.SENT_TO_PROVIDER": -10, "EMAIL.DELIVERED": 158})

    assert (counts.of(*SENT), counts.of("DELIVERED")) == (158, 158)
