"""Requests to tenants' and users' endpoints, which fail and are mended, deleted, rotated and replayed."""

import math
from contextlib import suppress
from datetime import UTC, datetime

from standardwebhooks import Webhook

from tests.simulation.deployment import surviving
from tests.simulation.feature import Feature
from tests.simulation.receivers import TROUBLES, Receiver
from tests.simulation.record import Tenant, require
from tidings.core.channel import Channel
from tidings.core.parsing import Conflict, Invalid
from tidings.core.status import Reason, Status
from tidings.core.time import DAY, HOUR, MINUTE
from tidings.endpoints.model import Owner
from tidings.users.repository import UserErased

CHANNELS = (Channel.WEBHOOK, Channel.WEBHOOK, Channel.SLACK, Channel.TEAMS)
# Every owner uses the same names, so that a mix-up finds an endpoint.
_NAMES = {"hook": Channel.WEBHOOK, "hook2": Channel.WEBHOOK, "chat": Channel.SLACK, "team": Channel.TEAMS}
# Longer than any worker's time-out.
_STALE = MINUTE


def owner_of(receiver):
    owner = receiver.owner
    return Owner(tenant=owner.id) if isinstance(owner, Tenant) else Owner(user_id=owner.id)


def is_meant(receiver, asked, channel):
    name = asked.to.get("endpoint")
    owner = asked.tenant if name and asked.tenant else asked.user
    return (receiver.owner, receiver.name, receiver.channel) == (owner, name or receiver.name, channel)


def _missed(view, receiver):
    """Whether the status blames an endpoint that did fail."""
    blames = view and (view.reason is Reason.ENDPOINT_DISABLED or view.status is Status.EXPIRED)
    return blames and receiver.failing_since < math.inf


class Endpoints(Feature):
    name = "endpoint"
    share = 1
    troubles = (*TROUBLES, "gone", None, None)  # Each endpoint draws one.
    lengths = (3, 20, 20, 5 * MINUTE, 2 * HOUR)  # Of a trouble.
    changes = ("replay", "replay", "mend", "mend", "test", "rotate", "delete", "renew")

    def prepare(self, seconds):
        episode = self.episode
        self._receivers, self._ids, self._seconds = episode.system.receivers, {}, seconds
        for owner in [*(each for each in episode.tenants if each.exists), *episode.people]:
            for name in (name for name in _NAMES if self.dice.random() < 0.8):
                receiver = self.add(owner, name)
                episode.system.direct.endpoint_service.put(owner_of(receiver), name, receiver.details)
                receiver.put_at = self.clock.time - 2
                episode.after(self._soon(), self._break, receiver)
                episode.after(0, self._change, receiver)

    def add(self, owner, name):
        receiver = Receiver.new(self.clock, owner, name, _NAMES[name])
        self.episode.system.receivers[receiver.key] = receiver
        return receiver

    def _soon(self):
        return self.dice.choice([0, self._seconds]) * self.dice.random()

    def _break(self, receiver):
        if trouble := self.dice.choice(self.troubles):
            length = math.inf if trouble == "gone" else self.dice.choice(self.lengths)
            receiver.trouble, receiver.trouble_until = trouble, self.clock.time + length

    def _change(self, receiver):
        """One owner's changes to an endpoint come one after another."""
        for change in self.dice.sample(self.changes, min(self.dice.randint(0, 3), len(self.changes))):
            self.clock.sleep(
                self.dice.choice([self._seconds, self._seconds, 30 * MINUTE]) * self.dice.random()
            )
            receiver = getattr(self, f"_{change}")(receiver) or receiver

    def _call(self, receiver, work):
        """Repeats an API call until it is answered. None if it is refused, or there is no such endpoint."""
        service, answers = self.episode.api.endpoint_service, []

        def once():
            answers.append(None)
            with suppress(Invalid, Conflict, UserErased):
                answers[-1] = work(service, owner_of(receiver), receiver.name)
            self.episode.api.flush()

        while not surviving(lambda: self.episode.in_process(once) or True):
            self.clock.sleep(0.5)
        return answers[-1]

    def _on(self, receiver, action):
        return self._call(receiver, lambda api, *key: (own := api.get(*key)) and getattr(api, action)(own))

    def _delete(self, receiver):
        receiver.deleting = True
        self._call(receiver, lambda api, *key: api.delete(*key))
        receiver.deleted_at = min(receiver.deleted_at, self.clock.time)
        self.episode.counts["endpoints deleted"] += 1

    def _renew(self, old):
        self._delete(old)
        new = self.add(old.owner, old.name)
        if self._call(new, lambda api, *key: api.put(*key, new.details)):
            new.put_at = self.clock.time
        return new

    def _rotate(self, receiver):
        if rotated := self._on(receiver, "rotate_secret"):
            self.clock.sleep(_STALE)
            receiver.secret = rotated.secret
            self.episode.counts["secrets rotated"] += 1

    def _test(self, receiver):
        self._on(receiver, "test")

    def _replay(self, receiver):
        if done := self._on(receiver, "replay"):
            self.episode.counts["replayed"] += done.replayed

    def _mend(self, receiver):
        receiver.trouble_until = 0
        self._call(receiver, lambda api, *key: api.put(*key, {"channel": receiver.channel}))
        self._replay(receiver)

    def shape(self, asked):
        name = self.dice.choice(list(_NAMES))
        asked.channels = (_NAMES[name],)
        if self.dice.random() < (0.7 if asked.tenant else 0.3):
            asked.to = {"endpoint": name}
            if asked.tenant and self.dice.random() < 0.7:
                asked.user = None
        return True

    def check_call(self, call, asked):
        receiver, names = call.receiver, (asked.id, call.name)
        require(is_meant(receiver, asked, call.channel), "it reached another's endpoint", names)
        require(call.at <= receiver.deleted_at + _STALE, "sent to a deleted endpoint", names)
        if call.channel is Channel.WEBHOOK:
            sent_id, at = call.headers["webhook-id"], int(call.headers["webhook-timestamp"])
            first = self._ids.setdefault((call.name, receiver), sent_id)
            require(sent_id == first or asked.reused, "a webhook changed its id", names)
            owner = self._ids.setdefault((sent_id, receiver), call.name)
            require(owner == call.name, "two webhooks have one id", names)
            own = Webhook(receiver.secret).sign(sent_id, datetime.fromtimestamp(at, UTC), call.body.decode())
            require(own in call.headers["webhook-signature"].split(), "a signature does not verify", names)

    def _lasts(self, receiver):
        """Whether nothing has removed it, or may have."""
        owner = receiver.owner
        wiped = owner.deletions if isinstance(owner, Tenant) else owner.erasures
        return receiver.put_at < math.inf and not (receiver.deleting or wiped)

    def _owed(self, asked, channel):
        """The endpoints that were there for it throughout."""
        meant = (each for each in self._receivers.values() if is_meant(each, asked, channel))
        return [each for each in meant if self._lasts(each) and each.put_at < asked.at]

    def check_drained(self):
        for name, row in self.episode.audit.rows.items():
            exhausted = any(target.exhausted for target in row.targets.values())
            require(not exhausted, "an endpoint's trouble put it in a DLQ", name)

    def repair(self):
        """The owners mend their endpoints and replay, perhaps weeks later."""
        episode, system = self.episode, self.episode.system
        system.redrive()
        episode.drain()
        self.clock.sleep(self.dice.choice([0, 0, 5 * DAY, 20 * DAY]))
        system.store.delete_expired()
        for receiver in self._receivers.values():
            receiver.trouble_until = 0
        for receiver in [each for each in self._receivers.values() if not each.deleting]:
            self._mend(receiver)

    def explains(self, asked, channel, delivery):
        """`check_end` asks whether a replay should have sent it."""
        if delivery and delivery.reason is Reason.NO_ADDRESS:
            # A delivery has one reason, so a deleted endpoint's can stand for it while another's is its own.
            own = {each.name: each for each in delivery.endpoints or ()}
            return all(_missed(own.get(each.name), each) for each in self._owed(asked, channel))
        meant = (each for each in self._receivers.values() if is_meant(each, asked, channel))
        return any(_missed(delivery, each) for each in meant)

    def check_end(self):
        for asked in self.episode.asked.values():
            for channel in asked.channels:
                for receiver in self._owed(asked, channel):
                    self._check_reached(asked, channel, receiver)
        for receiver in filter(self._lasts, self._receivers.values()):
            service = self.episode.system.direct.endpoint_service
            endpoint = service.get(owner_of(receiver), receiver.name)
            require(endpoint, "an endpoint vanished", (owner_of(receiver), receiver.name))
            require(not service.replay(endpoint).replayed, "a replay repeats what was sent", receiver.name)

    def _check_reached(self, asked, channel, receiver):
        if any(call.taken and call.receiver is receiver for call in asked.calls):
            self.episode.counts["reached an endpoint"] += 1
            return
        view, erasure = self.episode.status(asked.id, channel), self.episode.feature_named("erasure")
        if view and view.status is Status.DIGESTED:
            view = self.episode.status(view.digest_id, channel)
        own = next((each for each in (view and view.endpoints) or () if each.name == receiver.name), view)
        stopped = asked.may_be_cancelled or asked.expires_at < self.clock.time
        stopped |= bool(erasure and erasure.may_stop(asked))
        held = own and own.status is Status.UNKNOWN and "hold" in asked.options
        promise = f"an endpoint never got it, even by a replay: {own and (own.status, own.reason)}"
        require(stopped or held or asked.reused, promise, (asked.id, receiver.name))
        told = own is None or own.status not in (Status.DELIVERED, Status.SENT_TO_PROVIDER)
        require(told or "digest" in asked.features, "its status hides that it was not sent", asked.id)
