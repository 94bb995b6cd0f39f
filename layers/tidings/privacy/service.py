"""Erases or exports a person, by asking each feature for its own part.

An erasure stores its work, writes the tombstones that stop new work, waits until every worker knows of them,
and then erases. The sweeper erases once more later, for what an index did not show yet, or a worker wrote
just before it crashed.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from tidings.core import timers
from tidings.core.personal_data import Person, PersonalData
from tidings.core.ports import Runtime
from tidings.core.repository import Repository
from tidings.core.store import Index, IndexKey, Item, Key, Store, Table
from tidings.core.time import MINUTE
from tidings.core.values import hashed
from tidings.notifications.personal_data import history_of
from tidings.notifications.repository import DeliveryRepository, is_delivery
from tidings.notifications.stops import Stops
from tidings.privacy.erasure import Erasure
from tidings.users.profile import Profile
from tidings.users.repository import Users, hashed_profile_key, profile_key
from tidings.users.suppression_list import Suppressions, address_hash_of

ERASURE_TIMER = "erasure"
_CHECK_AFTER = 30 * MINUTE
# Events are timed to the second, so one that was put just before an erasure can seem this much later.
_ROUNDING = 1.0


def _key(erasure: Erasure) -> Key:
    return Key(Table.DELIVERIES, f"erasure#{erasure.user or erasure.address_keys[0].pk}")


def _timer(erasure: Erasure) -> dict[Index, IndexKey]:
    return (
        {Index.DUE: timers.timer(ERASURE_TIMER, _key(erasure).pk, erasure.check_at)}
        if erasure.check_at
        else {}
    )


def _reaching(until: float, erasure: Erasure | None) -> Erasure | None:
    return replace(erasure, until=max(erasure.until, until)) if erasure and erasure.check_at else None


class Privacy:
    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        deliveries: DeliveryRepository,
        users: Users,
        suppressions: Suppressions,
        stops: Stops,
        parts: Sequence[PersonalData],
    ) -> None:
        """`parts` erase in order. Put the deliveries last, since other features find their items by them."""
        self._store = store
        self._runtime = runtime
        self._deliveries = deliveries
        self._users = users
        self._suppressions = suppressions
        self._stops = stops
        self.parts = parts
        self._erasures = Repository(
            store,
            runtime,
            Erasure,
            expires=lambda each: None if each.check_at else each.at,
            index_keys=_timer,
        )

    def erase_user(self, user_id: str, *, asked_at: float | None = None) -> None:
        """For an event, pass `asked_at`: what was asked for after it is kept, even if it came first."""
        if asked_at is None:
            self._finish([self._stop_user(hashed(user_id), self._runtime.now() + _ROUNDING, everything=True)])
        else:
            self._finish([self._stop_user(hashed(user_id), asked_at, everything=False)])

    def erase_address(self, address: str) -> list[str]:
        """Erases the address's users and everything sent to it, and returns those users' ids."""
        users = [profile.user_id for profile in self._users.with_address(address) if profile.user_id]
        erasure = Erasure.of_addresses(self._runtime.now() + _ROUNDING, address)
        erasure = self._record(replace(erasure, holders=tuple(map(hashed, users))))
        self._finish(self._stop_address(erasure, everything=True))
        return users

    def export_user(self, user_id: str) -> dict[str, Any]:
        profile = self._users.profiles.read_to_replace(profile_key(user_id)).value or Profile(None)
        return self._export(Erasure.of_user(hashed(user_id), profile, math.inf))

    def export_address(self, address: str) -> tuple[dict[str, Any], list[str]]:
        """What `erase_address` would delete for the address itself, and the users whom it would erase."""
        users = [profile.user_id for profile in self._users.with_address(address) if profile.user_id]
        return self._export(Erasure.of_addresses(math.inf, address)), users

    def _export(self, erasure: Erasure) -> dict[str, Any]:
        person = self._person(erasure, math.inf)
        return {key: value for part in self.parts for key, value in part.export(person).items()}

    def wake(self, keys: Sequence[Key], now: float) -> None:
        """Finishes the erasures that were interrupted, and goes over the others again."""
        erasures = self._erasures.readable(self._store.get_many(keys).values()).values()
        self._runtime.each(self._check, [each for each in erasures if each.check_at and each.check_at <= now])

    def _check(self, erasure: Erasure) -> None:
        if erasure.swept:
            self._sweep(erasure, then=Erasure(erasure.at))
        elif erasure.user:
            self._finish([self._stop_user(erasure.user, erasure.at, everything=False)])
        else:
            self._finish(self._stop_address(erasure, everything=False))

    def _record(self, erasure: Erasure) -> Erasure:
        check_at = round(self._runtime.now() + _CHECK_AFTER, 3)
        return (
            self._erasures.change(_key(erasure), lambda kept: erasure.added_to(kept, check_at)).value
            or erasure
        )

    def _stop_user(self, user: str, at: float, *, everything: bool) -> Erasure:
        recorded = []

        def record(profile: Profile) -> None:
            # A late copy of an event adds nothing from a profile that was made since.
            already = not everything and at <= (profile.erased_at or 0)
            recorded.append(self._record(Erasure.of_user(user, Profile(None) if already else profile, at)))

        self._users.erase(user, at, whatever_came_since=everything, first=record)
        return self._stop_sending_to(recorded[-1])

    def _stop_address(self, erasure: Erasure, *, everything: bool) -> list[Erasure]:
        stop_user = partial(self._stop_user, at=erasure.at, everything=everything)
        return [*self._runtime.each(stop_user, erasure.holders), self._stop_sending_to(erasure)]

    def _stop_sending_to(self, erasure: Erasure) -> Erasure:
        for key in erasure.address_keys:
            self._suppressions.erase(key, erasure.at, for_every_user=erasure.user is None)
        return erasure

    def _finish(self, erasures: Sequence[Erasure]) -> None:
        self._stops.announce()
        for erasure in erasures:
            check_at = round(self._runtime.now() + _CHECK_AFTER, 3)
            self._sweep(erasure, then=replace(erasure, holders=(), swept=True, check_at=check_at))

    def _sweep(self, erasure: Erasure, *, then: Erasure) -> None:
        now = self._runtime.now()
        profile = self._users.profiles.get(hashed_profile_key(erasure.user)) if erasure.user else None
        until = max(erasure.at, erasure.until, now if profile and profile.erased else 0)
        person = self._person(erasure, until)

        def history() -> Sequence[Item]:
            nonlocal erasure, then
            items = person.history()
            if self._has_later_digest(erasure, items):
                self._erasures.change(_key(erasure), partial(_reaching, until))
                erasure, then = replace(erasure, until=until), _reaching(until, then) or then
            return items

        self._runtime.each(self._suppressions.drop_address, erasure.other_keys)
        to_erase = replace(person, history=cache(history))
        for part in self.parts:
            part.erase(to_erase)
        self._erasures.change(_key(erasure), lambda kept: then if kept == erasure else None)

    def _has_later_digest(self, erasure: Erasure, history: Sequence[Item]) -> bool:
        """Whether there is an unsent digest that a repeat would not find if the person signed up meanwhile.

        A digest is several items, so a sweep that is interrupted can leave it with no events to send.
        """
        rows = self._deliveries.rows.readable(item for item in history if is_delivery(item.key)).values()
        covered = max(erasure.at, erasure.until)
        return any(row.is_digest and not row.finished and row.created_at > covered for row in rows)

    def _person(self, erasure: Erasure, until: float) -> Person:
        history = partial(
            history_of,
            self._store,
            self._deliveries,
            erasure.user,
            list(dict.fromkeys(map(address_hash_of, erasure.address_keys))),
            user_until=until,
            addresses_until=erasure.at,
        )
        return Person(
            erasure.user,
            erasure.address_keys,
            erasure.tokens,
            erasure.at,
            until,
            cache(history),
            erasure.other_keys,
        )
