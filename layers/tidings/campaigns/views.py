"""A campaign's progress, as routes and commands return it. Its names are part of the public contract."""

import math
from collections import Counter
from enum import StrEnum
from typing import Any

from tidings.campaigns.counts import SENT, SKIPPED, Counts
from tidings.campaigns.model import SURVEY, CampaignSnapshot, Task
from tidings.campaigns.state import CampaignState
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.status import Status
from tidings.core.time import iso
from tidings.core.views import View


class CampaignStatus(StrEnum):
    SCHEDULED = "SCHEDULED"
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    EXPIRED = "EXPIRED"
    FAILED = "FAILED"


class CampaignView(View):
    """`fed` is the sum of `waiting`, `sent`, `skipped`, `failed`, `unknown`, `cancelled`, `expired` and
    `repeats`. `delivered`, `undelivered`, `bounced` and `complained` are among those sent."""

    campaign_id: str
    status: CampaignStatus
    reason: str | None
    template: str
    audience: dict[str, Any]
    channels: tuple[Channel, ...]
    created_at: str
    send_at: str | None
    expires_at: str | None
    ended_at: str | None
    rows: int | None  # None until the audience has been counted.
    rows_read: int
    bad_rows: int
    errors: tuple[str, ...]
    fed: int
    waiting: int
    sent: int
    skipped: int
    failed: int
    unknown: int
    cancelled: int
    expired: int
    repeats: int
    delivered: int
    undelivered: int
    bounced: int
    complained: int
    percent: float
    seconds_left: int | None


class CampaignPage(View):
    items: list[CampaignView]
    next: str | None


def status_of(snapshot: CampaignSnapshot, now: float) -> CampaignStatus:
    control = snapshot.control
    if control.setting is CampaignState.CANCELLED:
        # Only an automatic cancellation by the feeder sets a reason.
        return CampaignStatus.FAILED if control.why else CampaignStatus.CANCELLED
    if snapshot.ended_at:
        return CampaignStatus.COMPLETED if snapshot.all_fed else CampaignStatus.EXPIRED
    if control.setting is CampaignState.PAUSED:
        return CampaignStatus.PAUSED
    return CampaignStatus.SCHEDULED if now < snapshot.campaign.due_at else CampaignStatus.RUNNING


def campaign_view(snapshot: CampaignSnapshot, counts: Counts, config: Config, now: float) -> CampaignView:
    campaign, definition = snapshot.campaign, snapshot.campaign.definition
    status, survey = status_of(snapshot, now), snapshot.tasks.get(SURVEY, Task())
    read, fed = sum(part.rows for part in snapshot.parts), snapshot.fed
    rows = read if snapshot.all_fed else max(survey.rows, read) if survey.done_at else None
    declined = sum((Counter(part.declined) for part in snapshot.parts), Counter[Channel]()).total()
    # Workers can be ahead of a feeder's checkpoint.
    open_ = max(fed.total() - counts.ended(), 0)
    # A duplicate has no delivery row to count, so it shows only as a shortfall at the end.
    waiting = min(counts.unfinished(), open_) if snapshot.ended_at else open_
    left = {
        channel: max((fed[channel] * rows / read if read else rows) - counts.ended(channel), 0)
        for channel in campaign.channels
        if rows is not None
    }
    share = counts.ended() / max(counts.ended() + sum(left.values()), 1) if left else 0
    seconds = [left[channel] / rate for channel, rate in campaign.rates(config).items() if left]
    going = status in (CampaignStatus.SCHEDULED, CampaignStatus.RUNNING, CampaignStatus.PAUSED)
    return CampaignView(
        campaign_id=campaign.id,
        status=status,
        reason=snapshot.control.why or None,
        template=definition.template,
        audience=definition.audience.dump(),
        channels=campaign.channels,
        created_at=iso(campaign.created_at),
        send_at=iso(campaign.due_at) if definition.send_at else None,
        expires_at=iso(definition.expires_at.timestamp()) if definition.expires_at else None,
        ended_at=iso(snapshot.ended_at) if snapshot.ended_at else None,
        rows=rows,
        rows_read=read,
        bad_rows=survey.bad_rows,
        errors=survey.flaws,
        fed=counts.ended() + open_ + declined,
        waiting=waiting,
        sent=counts.of(*SENT),
        skipped=counts.of(*SKIPPED) + declined,
        failed=counts.of(Status.FAILED),
        unknown=counts.of(Status.UNKNOWN),
        cancelled=counts.of(Status.CANCELLED),
        expired=counts.of(Status.EXPIRED),
        repeats=open_ - waiting,
        delivered=counts.of(Status.DELIVERED),
        undelivered=counts.of(Status.UNDELIVERED),
        bounced=counts.of("bounced"),
        complained=counts.of("complained"),
        percent=100 if status is CampaignStatus.COMPLETED else math.floor(share * 1000) / 10,
        seconds_left=math.ceil(max(seconds)) if going and seconds else None,
    )
