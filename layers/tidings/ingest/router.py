"""Handles the events that match no lane's rule: it completes requests, and updates profiles and tenants."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from tidings.config.lanes import ROUTER, WORKFLOWS, Lane
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.ports import Queues, Runtime
from tidings.core.queue_message import Ack, MessageResult, QueueMessage
from tidings.core.repository import Damaged, Snapshot
from tidings.core.status import Reason, Status
from tidings.core.values import Priority
from tidings.ingest.channel_selection import ChannelSelector, jobs_by_channel
from tidings.ingest.events import Asked, CancelByKey, Erase, Occurred, Update, UpdateTenant, read_event
from tidings.ingest.fan_out import FanOut
from tidings.notifications.canceller import Canceller
from tidings.notifications.decisions import Fault, unknown_tenant
from tidings.notifications.handle import DeliveryHandle
from tidings.notifications.job import Job
from tidings.notifications.named_addresses import NamedAddresses
from tidings.notifications.rejected import RejectedRequests
from tidings.notifications.repository import DeliveryRepository
from tidings.notifications.runs import Runs
from tidings.templates.store import TemplateStore
from tidings.tenants.repository import Tenants, tenant_key
from tidings.users.events import UserEvent
from tidings.users.repository import UserErased, Users, profile_key


class EraseUser(Protocol):
    def __call__(self, user_id: str, *, asked_at: float) -> None: ...


def _no_template(job: Job) -> Fault:
    return Fault(Reason.TEMPLATE_MISSING, f"there is no template {job.template}")


@dataclass(frozen=True)
class Router:
    config: Config
    runtime: Runtime
    queues: Queues
    templates: TemplateStore
    deliveries: DeliveryRepository
    users: Users
    tenants: Tenants
    channel_selector: ChannelSelector
    rejected_requests: RejectedRequests
    erase_user: EraseUser
    fan_out: FanOut
    runs: Runs
    canceller: Canceller
    record_event: Callable[[UserEvent, float], None]
    named_addresses: NamedAddresses

    def handle(self, message: QueueMessage, queue: str = ROUTER) -> MessageResult:
        job = None
        try:
            asked = read_event(message, self.config)
            job = asked[0] if isinstance(asked, list) and len(asked) == 1 else None
            fault = self._act(asked)
        except Invalid as error:
            fault = Fault(Reason.INVALID_REQUEST, str(error))
        except Damaged as error:
            fault = Fault(Reason.DAMAGED_DATA, str(error))
        return self.rejected_requests.record(message, fault, queue, job) if fault else Ack()

    def _act(self, asked: Asked) -> Fault | None:
        match asked:
            case Update(user_id, details, at):
                self.users.put(user_id, details, at=at)
            case UpdateTenant(tenant_id, tenant, at):
                self.tenants.put(tenant_id, tenant, at=at)
            case Erase(user_id, at):
                self.erase_user(user_id, asked_at=at)
            case Occurred(events, at):
                self.runtime.each(lambda event: self._record(event, at), events)
            case CancelByKey(keys, at, event_id):
                self.runtime.each(lambda key: self.canceller.by_event(key, at, event_id), keys)
            case [job] if job.request.topic:
                return self._expand(job)
            case [job, *_] if job.request.workflow:
                self.queues.send(WORKFLOWS, [job.encode(self.runtime.now()) for job in asked])
            case [job]:
                return None if self._route(job) else _no_template(job)
            case jobs:
                # Each recipient of a domain event gets a message of its own, to fail or succeed
                # independently.
                self.queues.send(ROUTER, [job.encode(self.runtime.now()) for job in jobs])
        return None

    def _record(self, event: UserEvent, at: float) -> None:
        with suppress(UserErased):
            self.record_event(event, at)

    def _expand(self, job: Job) -> Fault | None:
        """A missing template, workflow or tenant makes one dead letter, and not one for each subscriber."""
        fault = None if job.subscribers else self._missing(job)
        # A repeat is not refused for what has been removed since the first was taken.
        if fault and self.fan_out.requests.get(job.request.notification_id) is None:
            return fault
        self.fan_out.expand(job)
        return None

    def _missing(self, job: Job) -> Fault | None:
        workflow = job.request.workflow
        if workflow and not self.runs.exists(workflow):
            return Fault(Reason.WORKFLOW_MISSING, f"there is no workflow {workflow}")
        if not workflow and self.templates.get(job.template) is None:
            return _no_template(job)
        return unknown_tenant(job.request.tenant) if self._lacks_tenant(job) else None

    def _lacks_tenant(self, job: Job) -> bool:
        """False if it was deleted after the request, which is then cancelled for each subscriber."""
        if job.request.tenant is None:
            return False
        tenant = self.tenants.rows.get(tenant_key(job.request.tenant))
        return tenant is None or (tenant.deleted and not tenant.deleted_since(job.requested_at))

    def _route(self, job: Job) -> bool:
        request = job.request
        if request.channel and request.priority:
            priority, jobs = request.priority, jobs_by_channel(job, request.channel, request.priority)
        elif found := self.templates.get(job.template):
            wanted = request.user_id and not request.channel
            profile = self.users.profiles.get(profile_key(request.user_id or "")) if wanted else None
            jobs = self.channel_selector.jobs(job, found.template, profile)
            priority = request.priority or found.template.priority
        else:
            return False
        self.queue(jobs, priority)
        return True

    def queue(self, jobs: Mapping[Channel, Job], priority: Priority) -> None:
        """Puts each on its lane, or records that its channel has no provider."""
        for channel, part in jobs.items():
            if channel in self.config.channels:
                self.queues.send(Lane.of(channel, priority).name, [part.encode(self.runtime.now())])
            else:
                self._skip(part, channel, priority)

    def _skip(self, job: Job, channel: Channel, priority: Priority) -> None:
        requested, now = self.deliveries.requested(job, channel, priority), self.runtime.now()
        handle = DeliveryHandle(self.deliveries, self.runtime, job, requested, Snapshot())
        request, detail = job.request, f"tidings.toml has no provider for {channel}"
        if not self.users.erased_since(job.request.user_id, job.requested_at):
            handle.apply(lambda row: row.ended(Status.SKIPPED, Reason.CHANNEL_NOT_CONFIGURED, detail, now))
            if to := request.to:
                self.named_addresses.add(
                    request.notification_id, (to.email, to.phone), request.user_id, job.requested_at
                )
            # An erasure may have looked for the row between that check and the write.
            if not self.users.erased_since(job.request.user_id, job.requested_at):
                return
        handle.erase(requested.created_at)
