"""The time of day during which a person is not sent notifications."""

from datetime import datetime, time, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from tidings.core.parsing import Settings, Shape

ClockTime = Annotated[
    str, Shape(r"^([01][0-9]|2[0-3]):[0-5][0-9]$", 'a 24-hour time in quotes, such as "07:00" or "22:30"')
]


class QuietHours(Settings):
    start: ClockTime
    end: ClockTime

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end must differ")
        return self

    def until(self, now: float, time_zone: str) -> float | None:
        """The end of the quiet hours that include `now`, or None if `now` is outside them."""
        local = datetime.fromtimestamp(now, ZoneInfo(time_zone))
        clock = local.strftime("%H:%M")
        if self.start < self.end:
            quiet = self.start <= clock < self.end
        else:
            quiet = clock >= self.start or clock < self.end
        if not quiet:
            return None
        day = local.date() + timedelta(days=clock >= self.end)
        end = datetime.combine(day, time.fromisoformat(self.end), local.tzinfo)
        # When the clocks go back the end time occurs twice, and the first may have passed.
        return end.timestamp() if end.timestamp() > now else end.replace(fold=1).timestamp()
