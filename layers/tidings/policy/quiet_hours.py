"""Holds a delivery until the person's quiet hours end."""

from tidings.config.lanes import Lane
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.status import Reason
from tidings.core.time import MINUTE
from tidings.core.values import Priority, shard
from tidings.notifications.decisions import Hold
from tidings.notifications.recipient import Recipient

# A night's messages are let go over this long, so that morning is no spike.
_MORNING_SPREAD = {Priority.TRANSACTIONAL: MINUTE, Priority.BULK: 30 * MINUTE}


def quiet_hold(recipient: Recipient, lane: Lane, config: Config, now: float) -> Hold | None:
    if lane.priority is Priority.CRITICAL or lane.channel is Channel.IN_APP:
        return None
    preferences = recipient.profile and recipient.profile.preferences
    hours = (
        preferences.quiet_hours if preferences and preferences.quiet_hours is not None else config.quiet_hours
    )
    until = hours.until(now, recipient.time_zone) if hours else None
    if until is None:
        return None
    return Hold(
        Reason.QUIET_HOURS, until, until + shard(recipient.person, of=int(_MORNING_SPREAD[lane.priority]))
    )
