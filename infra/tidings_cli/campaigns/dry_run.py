"""A campaign's dry run: checks the audience without sending, in constant memory."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

from tidings.adapters.campaign_files import member_of
from tidings.adapters.people_file import read_people
from tidings.campaigns.audiences import Audiences
from tidings.campaigns.model import Campaign, Member
from tidings.campaigns.trial_render import TrialRender, misnamed_columns
from tidings.channels.address_kind import AddressKind
from tidings.channels.registry import spec_of
from tidings.channels.sms import SmsContent
from tidings.channels.sms_segments import sms_size
from tidings.config.model import Config
from tidings.core.addresses import email_address, phone_number
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.core.views import View
from tidings.templates.model import Template
from tidings.templates.preview import content_fields

# Rendering is what takes the time. Past this many rows, only one in every few is rendered, and any that
# has a set of filled cells or a locale that has not rendered yet.
RENDERED_IN_FULL = 10_000
_ONE_IN = 47
_MOST_SHAPES = 10_000
_ERRORS_KEPT = 20
_PAGE = 1000
_PLAIN_EMAIL = re.compile(r"(?=.{1,64}@)[\w+-]+(?:\.[\w+-]+)*@([\w.-]{1,180})", re.ASCII)

# A row's location, such as "line 3", and its member or its error.
Entry = tuple[str, Member | Invalid]


class DryRun(View):
    """`deliveries` is an upper bound: stored opt-outs, suppressions and caps are applied at send time."""

    campaign_id: str
    rows: int
    bad_rows: int
    errors: list[str]
    warnings: list[str]
    repeats: int
    unreachable: int  # Rows with no address on any of the channels, or that turn them all off.
    deliveries: dict[Channel, int]
    rates: dict[Channel, float]
    seconds: int
    sms_segments: int
    estimated: bool  # Not every row was rendered.
    sample: dict[str, dict[str, Any]]


def file_entries(path: Path, advance: Callable[[int], None]) -> Iterator[Entry]:
    """`advance` is called with the number of bytes read since its last call."""
    reported = 0
    with path.open("rb") as stream:
        for row in read_people(stream):
            try:
                yield f"line {row.line}", member_of(row)
            except Invalid as error:
                yield f"line {row.line}", error
            if row.end - reported > 65_536:
                advance(row.end - reported)
                reported = row.end


def stored_entries(
    audiences: Audiences, campaign: Campaign, advance: Callable[[int], None]
) -> Iterator[Entry]:
    for page in audiences.pages(campaign, _PAGE):
        yield from ((f"user {each.user_id}", each) for each in audiences.with_profiles(page.members))
        advance(len(page.members))


@lru_cache(maxsize=10_000)
def _check_domain(domain: str) -> None:
    email_address(f"a@{domain}")


def _check_address(member: Member, channel: Channel, region: str) -> None:
    kind = spec_of(channel).address
    if kind is AddressKind.EMAIL and member.email:
        # The full check takes ten times as long as all else that is done to a row.
        if plain := _PLAIN_EMAIL.fullmatch(member.email):
            _check_domain(plain[1])
        else:
            email_address(member.email)
    elif kind is AddressKind.PHONE and member.phone:
        phone_number(member.phone, region)


class _Totals:
    def __init__(self, trial: TrialRender, region: str, seen: sqlite3.Connection) -> None:
        self._trial = trial
        self._region = region
        self._seen = seen
        self._shapes: set[tuple[object, ...]] = set()
        self._last_segments = 0
        self.rows = self.bad_rows = self.repeats = self.unreachable = self.segments = 0
        self.errors: list[str] = []
        self.columns: set[str] = set()
        self.deliveries = Counter[Channel]()
        self.sample: dict[str, dict[str, Any]] = {}

    def add(self, place: str, member: Member | Invalid) -> None:
        self.rows += 1
        if error := member if isinstance(member, Invalid) else self._add_member(member):
            self.bad_rows += 1
            if len(self.errors) < _ERRORS_KEPT:
                self.errors.append(f"{place}: {str(error)[:300]}")

    def _add_member(self, member: Member) -> Invalid | None:
        if self.rows <= RENDERED_IN_FULL and len(self.columns) < _MOST_SHAPES:
            self.columns.update(member.parameters or ())
        channels, failure, new = self._trial.channels_of(member), None, False
        for channel in channels:
            try:
                _check_address(member, channel, self._region)
                self._render(member, channel)
            except Invalid as error:
                failure = failure or error
                continue
            key = hash((self._trial.addressing.notification_id(member, channel), channel))
            if self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount:
                new = True
                self.deliveries[channel] += 1
                self.segments += self._last_segments if channel is Channel.SMS else 0
        self.unreachable += not channels
        self.repeats += bool(channels) and not new and not failure
        return failure

    def _render(self, member: Member, channel: Channel) -> None:
        shape = (channel, member.locale, not member.user_id, *(member.parameters or ()))
        if self.rows > RENDERED_IN_FULL and self.rows % _ONE_IN and shape in self._shapes:
            return
        content = self._trial.render(member, channel)
        if len(self._shapes) < _MOST_SHAPES:
            self._shapes.add(shape)
        if channel.lower() not in self.sample:
            self.sample[channel.lower()] = content_fields(channel, content)
        if isinstance(content, SmsContent):
            self._last_segments = sms_size(content.text).segments


def dry_run_entries(
    campaign: Campaign, template: Template, config: Config, entries: Iterable[Entry]
) -> DryRun:
    # A database with no name is a temporary file. A set of ten million would take most of a gigabyte.
    with closing(sqlite3.connect("")) as seen:
        seen.executescript("PRAGMA cache_size = -64000; CREATE TABLE seen (key INTEGER PRIMARY KEY)")
        totals = _Totals(TrialRender(campaign, template, config), config.default_region, seen)
        for place, member in entries:
            totals.add(place, member)
    rates = campaign.rates(config)
    return DryRun(
        campaign_id=campaign.id,
        rows=totals.rows,
        bad_rows=totals.bad_rows,
        errors=totals.errors,
        warnings=misnamed_columns(sorted(totals.columns), template),
        repeats=totals.repeats,
        unreachable=totals.unreachable,
        deliveries={channel: totals.deliveries[channel] for channel in rates},
        rates=rates,
        seconds=math.ceil(max(totals.deliveries[channel] / rate for channel, rate in rates.items())),
        sms_segments=totals.segments,
        estimated=totals.rows > RENDERED_IN_FULL,
        sample=totals.sample,
    )
