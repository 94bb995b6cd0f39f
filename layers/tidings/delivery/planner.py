"""From a request to the messages that a provider is handed, or to the reason why there are none yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tidings.channels.device import Device
from tidings.channels.message import Content, File, Message, PushContent
from tidings.config.caps import Caps
from tidings.config.lanes import Lane
from tidings.config.model import Config, category_of
from tidings.config.providers import ProviderSettings, PushBase
from tidings.core.channel import Channel
from tidings.core.ports import Runtime
from tidings.core.status import Reason, Status
from tidings.delivery.ports import Attachments
from tidings.notifications.decisions import End, Fault, Hold, skip
from tidings.notifications.delivery import Delivery
from tidings.notifications.job import Job
from tidings.notifications.recipient import Recipient
from tidings.notifications.repository import DeliveryRepository
from tidings.notifications.target import ONLY
from tidings.policy.caps import Limits
from tidings.policy.fallback import fallback_decision
from tidings.policy.permission import refusal
from tidings.policy.quiet_hours import quiet_hold
from tidings.templates import probe
from tidings.templates.model import Template, TemplateVersion, Window
from tidings.templates.rendering import RenderError, render, render_key
from tidings.templates.store import TemplateStore
from tidings.users.suppression import Suppression
from tidings.users.unsubscribe import UnsubscribeLinks

# Base64 adds a third, and many mail servers stop at 15 MB or less.
MOST_ATTACHED_BYTES = 10 * 1024 * 1024


@dataclass(frozen=True)
class RecipientState:
    """What a worker read about one request's recipient at the start of its batch."""

    recipient: Recipient
    suppression: Suppression = field(default_factory=Suppression)
    devices: tuple[Device, ...] = ()  # Those whose token the user still owns.

    def erased_since(self, requested_at: float) -> bool:
        profile, erased_at = self.recipient.profile, self.suppression.erased_at
        return bool(profile and profile.erased_since(requested_at)) or requested_at <= (erased_at or 0)


@dataclass(frozen=True)
class Send:
    message: Message
    providers: tuple[ProviderSettings, ...]
    device: Device | None = None


@dataclass(frozen=True)
class SendPlan:
    sends: dict[str, Send]  # By target.
    template_version: str
    hold_unknown: bool


@dataclass(frozen=True)
class JoinDigest:
    group: tuple[str, ...]
    window: float


Decision = SendPlan | JoinDigest | End | Hold | Fault


class SendPlanner:
    def __init__(
        self,
        lane: Lane,
        *,
        config: Config,
        runtime: Runtime,
        templates: TemplateStore,
        deliveries: DeliveryRepository,
        limits: Limits,
        links: UnsubscribeLinks,
        attachments: Attachments,
    ) -> None:
        self._lane = lane
        self._config = config
        self._runtime = runtime
        self._templates = templates
        self._deliveries = deliveries
        self._limits = limits
        self._links = links
        self._attachments = attachments
        self._caps = config.caps.of(lane.channel, lane.priority)

    def decide(
        self, job: Job, row: Delivery, facts: RecipientState, parameters: Mapping[str, Any]
    ) -> Decision:
        """Runs afresh for every message, so a delivery that was held meets the rules as they now are."""
        if job.request.send_at and self._runtime.now() < job.due_at:
            return Hold(Reason.SEND_AT, job.due_at, job.due_at)
        name, channel = job.request.template, self._lane.channel
        found = self._templates.get(name)
        if found is None:
            return Fault(Reason.TEMPLATE_MISSING, f"there is no template {name}")
        try:
            if channel not in found.template.channels:
                fault = Fault(Reason.TEMPLATE_MISSING, f"the template {name} has no [{channel.lower()}]")
            else:
                return self._decide(job, row, facts, parameters, found)
        except RenderError as error:
            fault = Fault(Reason.RENDER_ERROR, f"{name}: {error}")
        # Someone may be publishing the cure, and the next attempt should see it.
        self._templates.forget(name)
        return fault

    def _decide(
        self,
        job: Job,
        row: Delivery,
        facts: RecipientState,
        parameters: Mapping[str, Any],
        found: TemplateVersion,
    ) -> Decision:
        template, recipient, channel = found.template, facts.recipient, self._lane.channel
        if recipient.unknown:
            return Fault(Reason.USER_UNKNOWN, "no profile has this userId")
        if end := refusal(recipient, channel, template.category, facts.suppression, self._config):
            return end
        # Once a provider has been tried, the delivery has had its turn and been counted.
        first = not row.targets
        if first and (turn := self._fallback(job, template)):
            return turn
        if first and template.digest and not job.is_digest:
            group = self._group(job, recipient, template.digest)
            return self._duplicate(job, recipient, template) or JoinDigest(group, template.digest.window)
        # Rendering comes before the dedupe window is taken, so that a broken request shuts out no good one.
        url = self._unsubscribe_url(recipient, template.category)
        content = render(template, channel, parameters, recipient.reader(url))
        sends = self._sends(
            self._message(job, row, recipient, template.category, content, url), template, facts
        )
        if isinstance(sends, End):
            return sends
        if first and not job.is_digest and (end := self._duplicate(job, recipient, template)):
            return end
        if hold := quiet_hold(recipient, self._lane, self._config, self._runtime.now()):
            return hold
        if job.request.attachments and channel is Channel.EMAIL:
            files = self._files(job)
            if not isinstance(files, tuple):
                return files
            sends = {ONLY: replace(sends[ONLY], message=replace(sends[ONLY].message, attachments=files))}
        cap = Caps.key(channel, self._lane.priority)
        group = (recipient.person, cap)
        if first and self._caps and not self._limits.within_caps(group, row.notification_id, self._caps):
            return skip(Reason.CAPPED, f"the person has reached caps.{cap}")
        return SendPlan(sends, found.version, template.on_unknown == "hold")

    def _fallback(self, job: Job, template: Template) -> End | Hold | None:
        if not job.after or template.fallback is None:
            return None
        rows = {row.channel: row for row in self._deliveries.of(job.request.notification_id)}
        earlier = [rows.get(channel) for channel in job.after]
        since, now = max(job.due_at, job.renewed_at or 0), self._runtime.now()
        return fallback_decision(
            earlier, wait=template.fallback.wait, since=since, config=self._config, now=now
        )

    def _group(self, job: Job, recipient: Recipient, window: Window) -> tuple[str, ...]:
        key = render_key(window.key, job.request.parameters, recipient.reader()) if window.key else ""
        return (recipient.person, self._lane.channel, job.request.template, key)

    def _duplicate(self, job: Job, recipient: Recipient, template: Template) -> End | None:
        if template.dedupe is None:
            return None
        ours = job.request.notification_id
        first = self._limits.first_in_window(
            self._group(job, recipient, template.dedupe), ours, template.dedupe.window
        )
        return None if first == ours else skip(Reason.DUPLICATE, f"within the dedupe window of {first}")

    def _unsubscribe_url(self, recipient: Recipient, category: str) -> str | None:
        if self._lane.channel is not Channel.EMAIL or not category_of(self._config, category).marketing:
            return None
        user_id = recipient.user_id if recipient.profile else None
        return self._links.url(recipient.address or "", category, user_id=user_id)

    def _message(
        self, job: Job, row: Delivery, recipient: Recipient, category: str, content: Content, url: str | None
    ) -> Message:
        rules = category_of(self._config, category)
        return Message(
            ref=row.ref,
            notification_id=row.notification_id,
            address=recipient.address or recipient.user_id or "",
            content=content,
            priority=self._lane.priority,
            created_at=row.created_at,
            expires_at=row.expires_at,
            marketing=rules.marketing,
            event_id=job.request.event_id,
            sender=rules.email_sender,
            reply_to=rules.reply_to,
            unsubscribe_url=url,
        )

    def _sends(self, message: Message, template: Template, facts: RecipientState) -> dict[str, Send] | End:
        providers = tuple(
            provider
            for provider in self._config.providers_of(self._lane.channel)
            if _takes(provider, template.category)
        )
        if not providers:
            return skip(Reason.CHANNEL_NOT_CONFIGURED, f"no provider takes the category {template.category}")
        if not isinstance(message.content, PushContent):
            return {ONLY: Send(message, providers)}
        devices = [device for device in facts.devices if message.content.app in (None, device.app)]
        sends = {}
        for device in devices:
            if serving := tuple(provider for provider in providers if _serves(provider, device)):
                addressed = replace(
                    message, address=device.token, platform=device.platform, sandbox=device.sandbox
                )
                sends[device.key] = Send(addressed, serving, device)
        if not devices:
            return skip(Reason.NO_ADDRESS, "the person has no device for this app")
        return sends or skip(
            Reason.CHANNEL_NOT_CONFIGURED, "no provider serves the app and platform of any device"
        )

    def _files(self, job: Job) -> tuple[File, ...] | End | Fault:
        files, room = [], MOST_ATTACHED_BYTES
        for number, attachment in enumerate(job.request.attachments or ()):
            data = self._attachments.read(attachment.key, most=room + 1)
            if data is None:
                return Fault(Reason.ATTACHMENT_MISSING, f"attachments.{number} is not in attachments_bucket")
            room -= len(data)
            if room < 0:
                return End(Status.FAILED, Reason.REJECTED, "the attachments come to more than 10 MiB")
            files.append(File(attachment.filename, attachment.content_type, data))
        return tuple(files)


def _takes(provider: ProviderSettings, category: str) -> bool:
    if category == probe.NAME:
        return probe.carries(provider)
    return provider.categories is None or category in provider.categories


def _serves(provider: ProviderSettings, device: Device) -> bool:
    return (
        isinstance(provider, PushBase)
        and provider.app == device.app
        and device.platform in provider.platforms
    )
