"""The delivery path, top to bottom: load, plan, reserve, claim, call, settle."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import assert_never

from tidings.channels.outcome import Throttled, Unavailable
from tidings.channels.registry import spec_of
from tidings.channels.spec import ONLY
from tidings.config.caps import cap_key
from tidings.config.model import category_of
from tidings.config.providers import ProviderSettings
from tidings.core.queue_message import Ack, MessageResult
from tidings.core.repository import Damaged
from tidings.core.status import Reason, Status
from tidings.core.store import Key, StoreError
from tidings.core.values import hashed
from tidings.delivery.attachments import with_attachments
from tidings.delivery.attempt import SendAttempt
from tidings.delivery.endpoint_turns import keep_for_replay, take_turn
from tidings.delivery.follow_ups import follow_up
from tidings.delivery.planner import Decision, JoinDigest, PlanInputs, SendPlan, send_at_hold
from tidings.delivery.task import DeliveryTask
from tidings.notifications import attempts
from tidings.notifications.decisions import End, Fault, Hold, skip
from tidings.notifications.delivery import Delivery
from tidings.notifications.target import Target
from tidings.policy.digest_contents import DigestContents

_DEDUPE, _CAP = "dedupe", "cap"


class DeliveryExecutor:
    """Runs one queue message until its delivery ends, fails an attempt or is rescheduled."""

    def __init__(self, task: DeliveryTask) -> None:
        self._task = task
        self._context = task.context
        self._handle = task.handle
        self._runtime = task.context.runtime
        self._followed_up: set[str] = set()  # The targets whose outcome this run has recorded.
        self._digests_started: list[Key] = []

    def run(self, damage: Damaged | None = None) -> MessageResult:
        """`damage` is what kept the batch from reading something that this message needs."""
        try:
            result = self._task.wait_until_due() or (self._fail(damage) if damage else self._deliver())
        except Damaged as error:
            result = self._fail(error)
        row = self._handle.row
        # Whoever recorded these outcomes may have crashed before it acted on them.
        for key in (key for key in row.targets if key not in self._followed_up):
            follow_up(self._context, row, key)
            keep_for_replay(self._task, key)
        self._list_under_its_addresses()
        # If this fails, the erasure's own second sweep does the same.
        with suppress(StoreError, Damaged):
            self._erase_what_it_wrote()
        return result

    def _list_under_its_addresses(self) -> None:
        """For a delivery that came to nothing, and that neither its row nor a profile links to its `to`."""
        task, context, row = self._task, self._context, self._handle.row
        recipient, to = task.state.recipient, task.job.request.to
        unsent = row.status in (Status.SKIPPED, Status.FAILED, Status.EXPIRED) and self._handle.writable
        if to and unsent and row.address is None and (recipient.profile is None or recipient.address_error):
            # Imported here, to keep it out of a worker's cold start.
            from tidings.notifications.named_addresses import NamedAddresses

            named = NamedAddresses(context.store, context.runtime, context.config)
            named.add(row.notification_id, (to.email, to.phone), recipient.user_id, row.created_at)

    def _fail(self, damage: Damaged) -> MessageResult:
        return self._record(Fault(Reason.DAMAGED_DATA, str(damage)))

    def _erase_what_it_wrote(self) -> None:
        """An erasure that came during this run may have looked before these writes."""
        task = self._task
        task.stop_check.renew()
        if not self._handle.in_conflict:
            task.erase_if_due()
        if (erased_at := self._handle.row.erased_at) is not None:
            for key in self._digests_started:
                self._context.deliveries.erase(key, erased_at)

    def _deliver(self) -> MessageResult:
        task = self._task
        inputs = self._load()
        if not isinstance(inputs, PlanInputs):
            return inputs

        decision = self._plan(inputs)

        decision = self._reserve(decision)
        if not isinstance(decision, SendPlan):
            return self._record(decision)

        # One round for each provider call: there can be several targets, and a failed call may fail over.
        task.released = True
        passed_over: dict[str, set[str]] = defaultdict(set)
        while not (result := task.wait_until_due()):
            if out_of_time := self._attempt(decision, passed_over):
                return out_of_time
        return result

    def _load(self) -> PlanInputs | MessageResult:
        """Reads what the planner needs beyond the batch's reads, unless it is too early to plan."""
        task, context, row = self._task, self._context, self._handle.row
        job = task.job
        # Only a read from after its `sendAt` can show that it was not moved in time.
        if hold := send_at_hold(job, task.stop_check.read_at):
            return task.hold(hold)
        parameters, found = job.request.parameters, context.templates.get(job.template)
        if job.is_digest:
            collected = self._collect(release=found is not None and not found.template.digest)
            if not isinstance(collected, DigestContents):
                return collected
            parameters, row = collected.parameters, self._handle.row
        earlier: list[Delivery | None] = []
        if found and found.template.fallback and job.after and not row.targets:
            rows = {each.channel: each for each in context.deliveries.of(row.notification_id)}
            earlier = [rows.get(channel) for channel in job.after]
        url = self._unsubscribe_url(found.template.category) if found else None
        return PlanInputs(job, row, task.state, found, parameters, earlier, url, self._runtime.now())

    def _plan(self, inputs: PlanInputs) -> Decision:
        context = self._context
        decision = context.planner.plan(inputs)
        if not isinstance(decision, JoinDigest) or decision.closes_at > inputs.now or inputs.row.digest_id:
            return decision
        # A person's new choice applies from the next window, so one that is open is still joined.
        if context.digests.windows.is_open(decision.group):
            return decision
        return context.planner.plan(replace(inputs, alone=True))

    def _collect(self, *, release: bool) -> DigestContents | MessageResult:
        task, row, now = self._task, self._handle.row, self._runtime.now()
        if row.reason is Reason.DIGEST and row.due_at and now < row.due_at:
            return task.reschedule(row.due_at)
        contents = task.contents = self._context.digest_collector.collect(
            self._handle, cancelled=task.stop_check.cancelled, release=release, by=task.last_start
        )
        if contents is None:
            return task.finish()
        if contents.parameters["count"]:
            return task.wait_until_due() or contents
        detail = (
            "its template no longer has a digest" if release else "every event in it was cancelled or expired"
        )
        self._handle.apply(
            lambda row: (
                row.ended(Status.CANCELLED, None, detail, now) if row.revision == contents.revision else row
            )
        )
        return task.finish()

    def _unsubscribe_url(self, category: str) -> str | None:
        context, recipient = self._context, self._task.state.recipient
        if not (
            spec_of(context.channel).takes_unsubscribe_link
            and category_of(context.config, category).marketing
        ):
            return None
        request = self._task.job.request
        return context.unsubscribe_links.url(
            recipient.address or "",
            category,
            profile=recipient.profile,
            tenant=request.tenant,
            locale=request.to.locale if request.to else None,
            notification_id=request.notification_id,
        )

    def _reserve(self, decision: Decision) -> Decision:
        """Reserves the dedupe window and counts toward the caps. The row records each, so it happens once.

        This comes after rendering and attaching, so that a bad request does not block a good one.
        """
        if (
            isinstance(decision, SendPlan)
            and decision.attachments
            and (decision.dedupe or not decision.quiet_hours)
        ):
            decision = with_attachments(decision, self._context.attachments)
        if not isinstance(decision, SendPlan | JoinDigest):
            return decision
        context, row = self._context, self._handle.row
        if decision.dedupe and _DEDUPE not in row.reserved:
            name, parent_id = row.notification_id, self._task.job.parent_id
            # The window outlasts an erasure, and a subscriber's notification has their user id in its id.
            ours = f"{parent_id} ({hashed(name)[:12]})" if parent_id else name
            holder = context.dedupe.take(decision.dedupe, ours)
            if holder != ours:
                return skip(Reason.DUPLICATE, f"within the dedupe window of {holder}")
            self._handle.defer(lambda row: row.with_reserved(_DEDUPE))
        if isinstance(decision, JoinDigest):
            return decision
        if decision.quiet_hours:
            return decision.quiet_hours
        if decision.caps and _CAP not in row.reserved:
            cap = cap_key(context.channel, context.priority)
            if not context.caps.take(
                (self._task.state.recipient.person, cap), row.notification_id, decision.caps
            ):
                return skip(Reason.CAPPED, f"the person has reached caps.{cap}")
            self._handle.defer(lambda row: row.with_reserved(_CAP))
        return decision

    def _record(self, decision: End | Fault | Hold | JoinDigest) -> MessageResult:
        """Acts on a decision not to send now."""
        task, context = self._task, self._context
        match decision:
            case End():
                task.end(decision)
            case Fault():
                if decision.reason in (Reason.TEMPLATE_MISSING, Reason.RENDER_ERROR):
                    # Someone may be publishing a fix, and the next attempt should see it.
                    context.templates.forget(task.job.template)
                task.fail(decision)
            case Hold():
                return task.hold(decision)
            case JoinDigest(group, closes_at):
                started = self._digests_started
                if task.may_wait(closes_at) and context.digests.join(
                    self._handle, task.job, group, closes_at, started=started
                ):
                    return Ack()
            case _:
                assert_never(decision)
        return task.finish()

    def _attempt(self, plan: SendPlan, passed_over: dict[str, set[str]]) -> MessageResult | None:
        """One provider call for the next target that is due. Returns a result only if time ran out.

        `passed_over` holds, by target, the providers that have just failed to take it.
        """
        task, context, row, now = self._task, self._context, self._handle.row, self._runtime.now()
        targets = row.targets or dict.fromkeys(plan.sends, Target())
        key, target = next(
            item for item in targets.items() if item[1].waiting and (item[1].due_at or 0) <= now
        )
        providers = self._providers_for(plan, key, target)
        if not providers:
            self._handle.apply(lambda row: attempts.abandoned(row, key, now))
            return None
        if target.not_sent and target.attempts + row.faults >= context.config.max_attempts:
            self._handle.apply(lambda row: attempts.exhausted(row, key, now))
            task.failed = True
            return None
        if passed_over[key] >= {provider.name for provider in providers}:
            passed_over[key].clear()
        providers = [provider for provider in providers if provider.name not in passed_over[key]]

        turn = None
        if plan.sends[key].endpoint and (turn := take_turn(task, plan, key, providers[0])) is None:
            return None

        # Build the provider before leasing a slot, or a cold start would miss the slot.
        context.provider(providers[0])
        slot = task.admit(providers, by=min(task.last_start, row.expires_at))
        if slot is None:
            task.note_waiting_for(providers)
            return task.finish() if self._runtime.now() >= row.expires_at else task.reschedule(now)

        task.stop_check.renew(spare=1)
        others = [provider for provider in providers if provider is not slot.provider]
        attempt = SendAttempt(task, turn.plan if turn else plan, key, slot, others=others)
        outcome = attempt.run()

        if outcome is not None:
            self._followed_up.add(key)
        if outcome is not None and turn:
            turn.report(outcome, attempt.seconds)
            keep_for_replay(task, key)
        if isinstance(outcome, Unavailable | Throttled):
            passed_over[key].add(slot.provider.name)
        if isinstance(outcome, Unavailable) and not turn:
            after = self._handle.row.targets.get(key, target)
            # A browser's own failure must not count toward the DLQ's receive limit.
            task.failed |= after.attempts > target.attempts and (
                outcome.provider_wide or not after.is_browser
            )
        return None

    def _providers_for(self, plan: SendPlan, key: str, target: Target) -> list[ProviderSettings]:
        """A send that may have gone out is repeated only by the same provider, to the same address."""
        providers = list(plan.sends[key].providers) if key in plan.sends else []
        if not target.in_doubt:
            # One that accepted it and then did not send it goes last.
            return sorted(providers, key=lambda provider: provider.name in target.not_sent.values())
        if key == ONLY and self._handle.row.address != self._task.state.recipient.address:
            return []
        return [provider for provider in providers if provider.name == target.provider]
