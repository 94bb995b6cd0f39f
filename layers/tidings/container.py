"""The services, put together over one set of ports: AWS's in the functions, in-memory ones in tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tidings.campaigns.control import Tally
from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.config.providers import ProviderSettings
from tidings.core.ports import Bus, Queues, Runtime, Telemetry
from tidings.core.store import Store, StoreError
from tidings.core.tokens import Tokens
from tidings.delivery.attempt import Dispatch
from tidings.delivery.executor import Desk
from tidings.delivery.planner import Screening
from tidings.delivery.ports import Attachments, Provider, SendOnce
from tidings.delivery.worker import Worker
from tidings.ingest.channel_selection import Routing
from tidings.notifications.receipts import Receipts
from tidings.notifications.rejected import Problems
from tidings.notifications.repository import Ledger
from tidings.policy.caps import Limits
from tidings.policy.digests import Digests
from tidings.ratelimit.limiter import Gate
from tidings.ratelimit.ports import GateItems
from tidings.templates.model import Versioned
from tidings.templates.store import Catalog
from tidings.users.repository import People
from tidings.users.suppression_list import Suppressions
from tidings.users.unsubscribe import UnsubscribeLinks

if TYPE_CHECKING:
    from tidings.campaigns.audiences import AudienceFiles
    from tidings.campaigns.feeder import Feeder
    from tidings.campaigns.service import Campaigns
    from tidings.inbox.access import InboxTokens
    from tidings.ingest.router import Router
    from tidings.ingest.submit import Intake
    from tidings.notifications.history import History
    from tidings.privacy.erasure import Erasure
    from tidings.scheduler.sweeper import Sweeper
    from tidings.users.topics import Topics


@dataclass(frozen=True)
class Ports:
    runtime: Runtime
    store: Store
    gate_items: GateItems
    queues: Queues
    bus: Bus
    attachments: Attachments
    telemetry: Telemetry
    provider: Callable[[ProviderSettings], Provider]
    send_once: SendOnce
    signing_key: Callable[[], str]


class Services:
    def __init__(
        self,
        ports: Ports,
        config: Config,
        templates: Mapping[str, Versioned],
        layouts: Mapping[str, str],
        *,
        api_url: str,
    ) -> None:
        self.ports = ports
        self.config = config
        self.store = store = ports.store
        self.runtime = runtime = ports.runtime
        self.telemetry = telemetry = ports.telemetry
        self.catalog = Catalog(store, runtime, config, templates, layouts)
        self.tally = Tally(store, runtime)
        self.ledger = ledger = Ledger(store, runtime, telemetry, config, [self.tally.observe])
        self.people = People(store, runtime, config)
        self.suppressions = Suppressions(store, runtime)
        self.tokens = Tokens(ports.signing_key, runtime)
        self.unsubscribe_links = UnsubscribeLinks(
            config, self.people, self.suppressions, self.tokens, api_url
        )
        self._routing = Routing(store, runtime, config)
        self.problems = Problems(store, runtime, telemetry, config)
        self.receipts = Receipts(store, runtime, telemetry, ledger, self.suppressions)

    # What follows is imported on first use, to keep it out of a worker's cold start.

    @cached_property
    def topics(self) -> "Topics":
        from tidings.users.topics import Topics

        return Topics(self.store, self.runtime, self.people)

    @cached_property
    def inbox_tokens(self) -> "InboxTokens":
        from tidings.inbox.access import InboxTokens

        return InboxTokens(self.store, self.runtime, self.tokens, self.receipts)

    def campaigns(self, files: "AudienceFiles") -> "Campaigns":
        from tidings.campaigns.audiences import Audiences
        from tidings.campaigns.repository import CampaignRecords
        from tidings.campaigns.service import Campaigns

        records = CampaignRecords(self.store, self.runtime, self.ports.queues)
        audiences = Audiences(self.store, self.people, self.topics, files)
        return Campaigns(self.config, self.runtime, self.catalog, records, audiences, self.tally)

    def feeder(self, campaigns: "Campaigns") -> "Feeder":
        from tidings.campaigns.feeder import Feeder

        return Feeder(self.config, self.runtime, self.ports.queues, self.telemetry, campaigns)

    @cached_property
    def history(self) -> "History":
        from tidings.notifications.history import History

        return History(self.store, self.runtime, self.ledger, self.problems)

    @cached_property
    def erasure(self) -> "Erasure":
        from tidings.privacy.erasure import Erasure

        return Erasure(self.store, self.runtime, self.ledger, self.people, self.suppressions)

    @cached_property
    def sweeper(self) -> "Sweeper":
        from tidings.scheduler.sweeper import Sweeper

        return Sweeper(self.store, self.runtime, self.telemetry, self.ledger, self.ports.queues, self.config)

    @cached_property
    def intake(self) -> "Intake":
        from tidings.ingest.submit import Intake

        config, runtime = self.config, self.runtime
        return Intake(config, runtime, self.ports.bus, self.catalog, self.ledger, self.people, self._routing)

    @cached_property
    def router(self) -> "Router":
        from tidings.ingest.router import Router

        return Router(
            self.config,
            self.runtime,
            self.ports.queues,
            self.catalog,
            self.ledger,
            self.people,
            self._routing,
            self.problems,
            self.erasure.erase_user,
        )

    def worker(self, lane: Lane) -> Worker:
        """One for each process: it remembers what it has learnt of the gate."""
        ports, config, runtime = self.ports, self.config, self.runtime
        gate = Gate(
            config.providers_of(lane.channel), lane.priority, ports.gate_items, runtime, self.telemetry
        )
        dispatch = Dispatch(
            lane,
            config,
            runtime,
            self.telemetry,
            gate,
            ports.provider,
            ports.send_once,
            self.people,
            self.suppressions,
            self.receipts,
        )
        screening = Screening(
            lane,
            config=config,
            runtime=runtime,
            catalog=self.catalog,
            ledger=self.ledger,
            limits=Limits(self.store, runtime),
            links=self.unsubscribe_links,
            attachments=ports.attachments,
        )
        digests = Digests(self.store, runtime, self.ledger, ports.queues, config)
        return Worker(
            Desk(dispatch, screening, digests, ports.queues),
            self.store,
            self.ledger,
            self.problems,
            self.catalog,
        )

    def flush(self) -> None:
        """Writes what an invocation has gathered. Its work is done, and must not fail for a counter."""
        try:
            self.tally.flush()
        except StoreError:
            self.telemetry.log("campaign counts lost")
        self.telemetry.flush()
