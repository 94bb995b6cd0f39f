"""The ports, and the services that every function builds as it starts, which are all that a worker needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tidings.campaigns.control import CampaignControls, CampaignCounters
from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.config.providers import ProviderSettings
from tidings.core.channel import Channel
from tidings.core.ports import Bus, Queues, Runtime, Telemetry
from tidings.core.store import Store, StoreError
from tidings.core.tokens import Tokens
from tidings.core.urls import UrlRules
from tidings.core.values import Priority
from tidings.delivery.context import WorkerContext
from tidings.delivery.planner import SendPlanner
from tidings.delivery.ports import Attachments, Control, Provider, SendOnce
from tidings.delivery.worker import Worker
from tidings.endpoints.missed import MissedDeliveries
from tidings.endpoints.model import Owner
from tidings.endpoints.monitor import EndpointMonitor
from tidings.endpoints.repository import Endpoints
from tidings.ingest.channel_selection import ChannelSelector
from tidings.notifications.cancel_keys import CancelKeys
from tidings.notifications.receipts import Receipts
from tidings.notifications.rejected import RejectedRequests
from tidings.notifications.repository import DeliveryRepository
from tidings.notifications.row_keys import RowKeys
from tidings.notifications.stops import Stops
from tidings.notifications.tenant_control import TenantControl
from tidings.policy.caps import CapCounters
from tidings.policy.dedupe import Dedupe
from tidings.policy.digest_contents import DigestCollector
from tidings.policy.digests import Digests
from tidings.preferences.unsubscribe import UnsubscribeLinks
from tidings.ratelimit.limiter import RateLimiter
from tidings.ratelimit.ports import LimiterStore
from tidings.templates.model import TemplateVersion
from tidings.templates.store import TemplateStore
from tidings.tenants.repository import Tenants
from tidings.users.repository import Users
from tidings.users.suppression_list import Suppressions

if TYPE_CHECKING:
    from tidings.workflows.model import WorkflowVersion


@dataclass(frozen=True)
class Ports:
    runtime: Runtime
    store: Store
    limiter_store: LimiterStore
    queues: Queues
    bus: Bus
    attachments: Attachments
    telemetry: Telemetry
    provider: Callable[[ProviderSettings], Provider]
    send_once: SendOnce
    signing_key: Callable[[], str]
    url_rules: UrlRules = field(default_factory=UrlRules)


class WorkerServices:
    def __init__(
        self,
        ports: Ports,
        config: Config,
        templates: Mapping[str, TemplateVersion],
        shared_files: Mapping[str, str],
        *,
        api_url: str,
        workflows: Mapping[str, "WorkflowVersion"] | None = None,
    ) -> None:
        self._bundled_workflows = {} if workflows is None else workflows
        self.ports = ports
        self.config = config
        self.store = store = ports.store
        self.runtime = runtime = ports.runtime
        self.telemetry = telemetry = ports.telemetry
        self.templates = TemplateStore(store, runtime, config, templates, shared_files)
        self.campaign_counters = CampaignCounters(store, runtime)
        self.deliveries = deliveries = DeliveryRepository(
            store,
            runtime,
            telemetry,
            config,
            RowKeys(self.row_secret, runtime),
            [self.campaign_counters.observe],
        )
        self.stops = Stops(store, runtime)
        self.cancel_keys = CancelKeys(store, runtime, config.retention)
        self.tenants = Tenants(store, runtime, self._after_deleting_tenant)
        self.endpoints = Endpoints(store, runtime, deliveries.keys)
        self.endpoint_monitor = EndpointMonitor(config, store, runtime, ports.bus, telemetry, self.endpoints)
        self.missed_deliveries = MissedDeliveries(config, store, runtime, ports.queues, deliveries)
        # A cancellation comes before a pause.
        self.controls: list[Control] = [
            self.cancel_keys,
            TenantControl(self.tenants),
            CampaignControls(store, runtime),
        ]
        self.users = Users(store, runtime, config)
        self.suppressions = Suppressions(store, runtime)
        self.tokens = Tokens(ports.signing_key, runtime)
        self.receipts = Receipts(store, runtime, telemetry, deliveries, self.suppressions)
        self.unsubscribe_links = UnsubscribeLinks(
            config,
            runtime,
            self.users,
            self.tenants,
            self.suppressions,
            self.tokens,
            api_url,
            self.receipts.record_unsubscribe,
        )
        self.channel_selector = ChannelSelector(store, runtime, config, self.endpoints)
        self.rejected_requests = RejectedRequests(store, runtime, telemetry, config, self.users)

    def row_secret(self) -> str:
        return self.ports.signing_key()

    def _after_deleting_tenant(self, tenant_id: str) -> None:
        self.endpoints.delete_all(Owner(tenant=tenant_id))
        self.stops.announce()

    def worker(self, lane: Lane) -> Worker:
        """Create one for each process: its limiters remember the state of the providers' circuits."""
        return Worker(
            lane,
            {
                channel: self._worker_context(channel, lane.priority)
                for channel in lane.configured(self.config)
            },
            self.store,
            self.runtime,
            self.ports.queues,
            self.templates,
            self.rejected_requests,
        )

    def _worker_context(self, channel: Channel, priority: Priority) -> WorkerContext:
        ports, config, store, runtime = self.ports, self.config, self.store, self.runtime
        return WorkerContext(
            channel=channel,
            priority=priority,
            config=config,
            runtime=runtime,
            telemetry=self.telemetry,
            queues=ports.queues,
            deliveries=self.deliveries,
            templates=self.templates,
            users=self.users,
            tenants=self.tenants,
            suppressions=self.suppressions,
            receipts=self.receipts,
            unsubscribe_links=self.unsubscribe_links,
            attachments=ports.attachments,
            dedupe=Dedupe(store, runtime),
            caps=CapCounters(store, runtime),
            endpoints=self.endpoints,
            endpoint_monitor=self.endpoint_monitor,
            missed_deliveries=self.missed_deliveries,
            digests=Digests(store, runtime, self.deliveries, ports.queues, config),
            digest_collector=DigestCollector(store, runtime, self.deliveries, config),
            store=store,
            stops=self.stops,
            cancel_keys=self.cancel_keys,
            controls=self.controls,
            planner=SendPlanner(config, channel, priority),
            limiter=RateLimiter(
                config.providers_of(channel), priority, ports.limiter_store, runtime, self.telemetry
            ),
            provider=ports.provider,
            send_once=ports.send_once,
        )

    def flush(self) -> None:
        """Writes the buffered counters and telemetry. A failed counter write does not fail the invocation."""
        try:
            self.campaign_counters.flush()
        except StoreError:
            self.telemetry.log("campaign counts lost")
        self.telemetry.flush()
