"""A lane's worker: it reads for its whole batch at once, then each message is an errand of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from tidings.campaigns.control import CampaignControl, CampaignState, control_key
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.queue_message import MessageResult, QueueMessage
from tidings.core.repository import Repository
from tidings.core.status import Reason
from tidings.core.store import Item, Key, Store, Table
from tidings.core.values import hashed
from tidings.delivery.executor import BatchContext, DeliveryExecutor, WorkerContext
from tidings.delivery.planner import RecipientState
from tidings.notifications.decisions import Fault
from tidings.notifications.delivery import Delivery
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.job import Job, read_body, read_job
from tidings.notifications.recipient import Recipient
from tidings.notifications.rejected import RejectedRequests
from tidings.notifications.repository import DeliveryRepository, delivery_key
from tidings.templates.store import TemplateStore
from tidings.users.repository import owner_key, profile_key
from tidings.users.suppression import Suppression
from tidings.users.suppression_list import suppression_key

# Attachments are held in memory, several times over while they are encoded.
_MOST_WITH_ATTACHMENTS = 4


@dataclass(frozen=True)
class Batch:
    """Its messages can be handled at the same time, each on a thread."""

    rejected_requests: RejectedRequests
    errands: dict[str, DeliveryExecutor]
    deferred: frozenset[str]
    malformed: dict[str, tuple[QueueMessage, Invalid]]
    unserved: set[str]

    def handle(self, message_id: str) -> MessageResult:
        if message_id in self.malformed:
            message, error = self.malformed[message_id]
            return self.rejected_requests.record(
                message.body, Fault(Reason.INVALID_REQUEST, str(error)), message.receives
            )
        try:
            errand = self.errands[message_id]
            return errand.reschedule(0) if message_id in self.deferred else errand.run()
        finally:
            self.unserved.discard(message_id)


class Worker:
    def __init__(
        self,
        desk: WorkerContext,
        store: Store,
        deliveries: DeliveryRepository,
        rejected_requests: RejectedRequests,
        templates: TemplateStore,
    ) -> None:
        self._templates = templates
        self._desk = desk
        self._store = store
        self._deliveries = deliveries
        self._rejected_requests = rejected_requests
        self._lane = desk.dispatch.lane
        self._users = desk.dispatch.users
        self._switches = Repository(store, desk.dispatch.runtime, CampaignControl)

    def open(self, messages: Mapping[str, QueueMessage], *, deadline: float) -> Batch:
        jobs, malformed = {}, {}
        for message_id, message in messages.items():
            try:
                jobs[message_id] = read_job(read_body(message.body), message.sent_at)
            except Invalid as error:
                malformed[message_id] = (message, error)
        templates = self._templates.stale_keys(job.request.template for job in jobs.values())
        keys = [*templates.values(), *(key for job in jobs.values() for key in self._first_keys(job))]
        # An old row does no harm, since a write over it is refused and brings back the new one.
        items = self._store.get_many(keys, lagging=Table.DELIVERIES)
        for name, key in templates.items():
            self._templates.renew(name, items.get(key))
        recipients = {message_id: self._recipient(job, items) for message_id, job in jobs.items()}
        # What stands against an address can be read only once the profile has given the address.
        items |= self._store.get_many(
            [key for each in recipients.values() for key in self._address_keys(each)]
        )
        unserved, errands = set(jobs), {}
        for message_id, job in jobs.items():
            switch = (
                self._switches.open(items.get(control_key(job.campaign_id))).value
                if job.campaign_id
                else None
            )
            turn = BatchContext(
                messages[message_id].sent_at,
                deadline,
                switch.setting if switch else CampaignState.RUNNING,
                wanted=unserved.__len__,
                served=partial(unserved.discard, message_id),
            )
            facts = self._facts(recipients[message_id], items)
            errands[message_id] = DeliveryExecutor(
                self._desk, job, self._handle(job, facts, items), facts, turn
            )
        heavy = [
            name
            for name, job in jobs.items()
            if job.request.attachments and self._lane.channel is Channel.EMAIL
        ]
        return Batch(
            self._rejected_requests, errands, frozenset(heavy[_MOST_WITH_ATTACHMENTS:]), malformed, unserved
        )

    def _first_keys(self, job: Job) -> Iterable[Key]:
        yield delivery_key(job.request.notification_id, self._lane.channel)
        if job.request.user_id:
            yield profile_key(job.request.user_id)
        if job.campaign_id:
            yield control_key(job.campaign_id)

    def _recipient(self, job: Job, items: Mapping[Key, Item]) -> Recipient:
        user_id = job.request.user_id
        profile = self._users.profiles.open(items.get(profile_key(user_id))).value if user_id else None
        return Recipient.of(job.request, profile, self._lane.channel, self._desk.dispatch.config)

    def _address_keys(self, recipient: Recipient) -> list[Key]:
        if self._lane.channel is Channel.PUSH:
            return [owner_key(device.token) for device in recipient.devices]
        return [suppression_key(self._lane.channel, recipient.address)] if recipient.address else []

    def _facts(self, recipient: Recipient, items: Mapping[Key, Item]) -> RecipientState:
        found = [items.get(key) for key in self._address_keys(recipient)]
        if self._lane.channel is Channel.PUSH:
            owners = [self._users.owners.open(item).value for item in found]
            user = hashed(recipient.user_id or "")
            owned = (
                device
                for device, owner in zip(recipient.devices, owners, strict=True)
                if owner and owner.user == user
            )
            return RecipientState(recipient, devices=tuple(owned))
        item = next(iter(found), None)
        return RecipientState(
            recipient, self._desk.dispatch.suppressions.decode(item.data) if item else Suppression()
        )

    def _handle(self, job: Job, facts: RecipientState, items: Mapping[Key, Item]) -> DeliveryHandle:
        channel = self._lane.channel
        requested = replace(
            Delivery.requested(job, channel, self._lane.priority), address=facts.recipient.address
        )
        if facts.erased_since(job.requested_at):
            requested = requested.anonymous()
        snapshot = self._deliveries.rows.open(items.get(delivery_key(requested.notification_id, channel)))
        return DeliveryHandle(self._deliveries, self._desk.dispatch.runtime, requested, snapshot)
