"""What one message knows of the erasures, pauses and cancellations that could stop it. See `Stops`."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from tidings.core.repository import Damaged
from tidings.core.store import Item, Key
from tidings.delivery.context import WorkerContext
from tidings.delivery.planner import RecipientState
from tidings.notifications.decisions import End, Paused
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.job import Job
from tidings.notifications.stops import TRUSTED_SECONDS
from tidings.users.repository import profile_key
from tidings.users.suppression_list import suppression_key


class StopCheck:
    def __init__(
        self,
        context: WorkerContext,
        job: Job,
        handle: DeliveryHandle,
        state: RecipientState,
        items: Mapping[Key, Item],
        read_at: float,
    ) -> None:
        self._context = context
        self._job = job
        self._handle = handle
        self._items = items
        self._read_at = self._checked_at = read_at
        self._campaigns: set[str] = set()
        self._controlled = bool(self._control_keys())
        self.state = state

    @property
    def read_at(self) -> float:
        """It knows of every move that was made before then."""
        return self._read_at

    @property
    def trusted(self) -> bool:
        """Whether what it knows is recent enough to call a provider."""
        return self._context.runtime.now() - self._checked_at <= TRUSTED_SECONDS

    def renew(self, *, spare: float = 0) -> None:
        """Makes it trusted for at least `spare` more seconds. That rarely takes more than one shared read."""
        if self._context.runtime.now() + spare - self._checked_at > TRUSTED_SECONDS:
            if checked_at := self._context.stops.none_until(self._read_at):
                self._checked_at = max(checked_at, self._checked_at)
            else:
                self._read()

    def control(self, campaign_id: str | None) -> End | Paused | None:
        """A pause or a cancellation by the feature that made the delivery, or one of its digest's events."""
        job = self._job
        if campaign_id == job.campaign_id and not self._controlled:
            return None
        if campaign_id != job.campaign_id or job.cancel_keys or job.request.tenant:
            job = replace(self._handle.as_first_asked(job), campaign_id=campaign_id)
        return next(filter(None, (each.decide(job, self._items) for each in self._context.controls)), None)

    def missed_move(self) -> float | None:
        """The `sendAt` that its request was moved to before it had a row."""
        job = self._job
        if not (job.request.send_at or job.parent_id):
            return None
        job = self._handle.as_first_asked(job)
        return self._context.cancel_keys.missed_move(job, self._items, self._context.runtime.now())

    def cancelled(self, campaigns: Collection[str]) -> list[str]:
        """Those of a digest's campaigns that are cancelled. From now on they are checked too."""
        if not self._campaigns.issuperset(campaigns):
            self._campaigns.update(campaigns)
            self._items = {**self._items, **self._context.store.get_many(self._control_keys())}
        return [each for each in campaigns if isinstance(self.control(each), End)]

    def _control_keys(self) -> list[Key]:
        jobs = [self._job, *(replace(self._job, campaign_id=each) for each in sorted(self._campaigns))]
        return [key for control in self._context.controls for job in jobs for key in control.keys(job)]

    def _read(self) -> None:
        context, recipient, started = self._context, self.state.recipient, self._context.runtime.now()
        user = profile_key(recipient.user_id) if recipient.user_id else None
        address = suppression_key(context.channel, recipient.address) if recipient.address else None
        items = context.store.get_many([*filter(None, (user, address)), *self._control_keys()])
        self._handle.refresh()
        # An erasure leaves no damaged item, so one that is damaged has nothing new to say.
        with suppress(Damaged):
            profile = context.users.profiles.open(items.get(user)).value if user else None
            self.state = replace(self.state, recipient=replace(recipient, profile=profile))
        with suppress(Damaged):
            if item := items.get(address) if address else None:
                self.state = replace(self.state, suppression=context.suppressions.decode(item.data))
        self._items, self._read_at, self._checked_at = items, started, started
