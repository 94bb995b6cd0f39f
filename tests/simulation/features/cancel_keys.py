"""Cancelling by key, while requests with the key keep coming. `Cancel` checks the provider calls."""

from collections import Counter, defaultdict

from tests.simulation.feature import Feature
from tests.simulation.record import require
from tidings.core.status import RunStatus, Status
from tidings.core.time import MINUTE
from tidings.notifications.moving import MOVED

_KEYS = [f"key-{number}" for number in range(6)]


class CancelKeys(Feature):
    name = "cancel key"
    share = 0.12

    def prepare(self, seconds):
        self._with = defaultdict(list)
        self._under_way = Counter()
        for key in _KEYS * bool(seconds):
            within = self.dice.choice([2, seconds, seconds, seconds + 30, 30 * MINUTE])
            self.episode.after(within * self.dice.random(), self._cancel, key)

    def shape(self, asked):
        asked.cancel_key = self.dice.choice(_KEYS)
        return True

    def follow(self, asked):
        if asked.cancel_key and not asked.parent:
            self._with[asked.cancel_key].append(asked)
            asked.cancel_asked |= bool(self._under_way[asked.cancel_key])
        return bool(asked.cancel_key)

    def _cancel(self, key):
        covered = [asked for asked in self._with[key] if asked.answered]
        waiting = [asked for asked in covered if self._waits(asked)]
        for asked in self._with[key]:
            asked.cancel_asked = True
        # It stays set if the call fails, until the repeat returns.
        self._under_way[key] = 1
        self.episode.api.cancel.by_key(key)
        self._under_way[key] = 0
        for asked in covered:
            asked.cancelled_at = min(asked.cancelled_at, self.clock.time)
        for asked in waiting:
            while self._waits(asked) and self._moved_on_its_way(asked):
                self.clock.sleep(1)
            require(not self._waits(asked), "it still waits after its key was cancelled", asked.id)
        self.episode.api.flush()

    def _moved_on_its_way(self, asked):
        """A move shows it as scheduled while it is still queued. Its first worker then has to end it."""
        audit = self.episode.audit
        names = [(asked.id, channel) for channel in asked.channels]
        return not asked.workflow and any(
            audit.owners[name] and all(entry.detail.startswith(MOVED) for entry in audit.rows[name].timeline)
            for name in names
            if name in audit.rows and audit.rows[name].status is Status.SCHEDULED
        )

    def _waits(self, asked):
        """Whether its status says so. With faults, a worker may not have listed it under its key yet."""
        if not self.episode.good_day or asked.topic:
            return False
        if asked.workflow:
            return getattr(self.episode.run_status(asked.id), "status", None) is RunStatus.WAITING
        views = (self.episode.status(asked.id, channel) for channel in asked.channels)
        return any(view and (view.status, view.reason) == (Status.SCHEDULED, "send_at") for view in views)
