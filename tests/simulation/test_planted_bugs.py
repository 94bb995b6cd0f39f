"""Each bug is put into the real code, and the simulation must name the promise that it breaks."""

from dataclasses import replace

import pytest

from tests.simulation.__main__ import main
from tests.simulation.clock import Violation
from tests.simulation.episode import play
from tidings.core.queue_message import Ack
from tidings.core.repository import Repository, Snapshot
from tidings.core.store import StoreError
from tidings.delivery.task import DeliveryTask
from tidings.notifications import attempts
from tidings.notifications.target import Target
from tidings.policy.digests import Digests
from tidings.ratelimit import limiter
from tidings.users.suppression import Suppression


def a_failed_reschedule_is_acknowledged(patch):
    reschedule = DeliveryTask.reschedule

    def careless(self, until):
        try:
            return reschedule(self, until)
        except StoreError:
            return Ack()

    patch(DeliveryTask, "reschedule", careless)


def a_lapsed_claim_is_taken_as_never_sent(patch):
    def forget(self, held):
        context = self.context.outcome_context(None)
        self.handle.apply(lambda row: attempts.settled(row, held.key, held.claim.token, None, context))

    patch(DeliveryTask, "_record_expired_claim", forget)


def being_throttled_uses_an_attempt(patch):
    throttled = Target._throttled
    patch(Target, "_throttled", lambda self, *rest: replace(throttled(self, *rest), attempts=self.attempts))


def a_send_does_not_wait_for_its_slot(patch):
    patch(
        limiter.RateLimiter, "on_time", lambda self, slot: self._runtime.now() <= slot.at + limiter.LATENESS
    )


def a_stop_is_ignored(patch):
    patch(Suppression, "blocking_cause", lambda self, rules: None)


def a_cap_is_read_and_then_written_with_no_condition(patch):
    change = Repository.change

    def racy(self, key, changed, seen=None):
        if not key.pk.startswith("cap#"):
            return change(self, key, changed, seen)
        seen = self.read(key)
        if value := changed(seen.value):
            self.set(key, value)
        return Snapshot(value or seen.value)

    patch(Repository, "change", racy)


def a_digest_takes_an_event_without_asking_its_row(patch):
    take = Digests._take
    patch(Digests, "_take", lambda self, *arguments: take(self, *arguments) or True)


BUGS = {
    a_failed_reschedule_is_acknowledged: "nothing vanishes",
    a_lapsed_claim_is_taken_as_never_sent: "no silent duplicate",
    being_throttled_uses_an_attempt: "waiting is not failing",
    a_send_does_not_wait_for_its_slot: "a provider gets its rate and no more",
    a_stop_is_ignored: "an opt-out holds",
    a_cap_is_read_and_then_written_with_no_condition: "a cap was passed",
    a_digest_takes_an_event_without_asking_its_row: "its digest|in two digests",
}
STORMS = [seed for seed in range(60) if seed % 5 and seed != 21]


@pytest.mark.parametrize("plant", BUGS)
def test_a_planted_bug_is_caught(plant, monkeypatch):
    plant(monkeypatch.setattr)

    with pytest.raises(Violation, match=BUGS[plant]):
        for seed in STORMS:
            play(seed)


def test_the_command_fails_and_says_how_to_replay_the_seed(monkeypatch):
    being_throttled_uses_an_attempt(monkeypatch.setattr)

    with pytest.raises(SystemExit, match=r"(?s)waiting is not failing.*Replay it with --seed 1$"):
        main(["--seed", "1"])
