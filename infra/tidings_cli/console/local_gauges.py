"""Replaces CloudWatch on a local stack, whose emulator reads no embedded metrics and measures no queues."""

import json
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self

from tidings.core.time import DAY
from tidings_cdk.series import Series, age, depth
from tidings_cli.console.gauges import Points
from tidings_cli.console.loopback import fetch
from tidings_cli.failures import Failure
from tidings_functions.wiring import System

_SAMPLE_SECONDS = 5
_MOST_VALUES = int(DAY / _SAMPLE_SECONDS)
# Calls that end together can reach the log out of order.
_LATE_MS = 10_000
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "Sum": sum,
    "Maximum": max,
    "SampleCount": len,
    "p99": lambda values: sorted(values)[math.ceil(0.99 * len(values)) - 1],
}

_Name = tuple[str, frozenset[tuple[str, str]]]


def _name(series: Series) -> _Name:
    return series.name, frozenset(series.dimensions.items())


class LocalGauges:
    """A context manager. It costs nothing until it is first read, and samples the queues from then on."""

    step = 10
    lag = 0

    def __init__(self, system: System, endpoint: str) -> None:
        self._system = system
        self._endpoint = endpoint
        self._lock = threading.Lock()
        self._values: dict[_Name, deque[tuple[float, list[float]]]] = defaultdict(
            lambda: deque(maxlen=_MOST_VALUES)
        )
        self._recent: dict[str, set[tuple[int, str, str]]] = {}
        self._fresh_until = 0.0
        self._stopped = threading.Event()
        self._sampler = threading.Thread(target=self._keep_sampling, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def read(self, series: Sequence[Series], start: int, end: int, period: int) -> list[Points]:
        with self._lock:
            if self._sampler.ident is None:
                self._sampler.start()
                self._sample()
            if time.monotonic() > self._fresh_until:
                self._read_logs()
                self._fresh_until = time.monotonic() + 1
            return [self._points(each, start, end, period) for each in series]

    def _points(self, series: Series, start: int, end: int, period: int) -> Points:
        periods: dict[int, list[float]] = defaultdict(list)
        for at, values in self._values[_name(series)]:
            if start <= at < end:
                periods[start + int((at - start) // period) * period] += values
        return {at: _STATISTICS[series.statistic](values) for at, values in periods.items()}

    def _keep_sampling(self) -> None:
        while not self._stopped.wait(_SAMPLE_SECONDS):
            with self._lock, suppress(Failure):
                self._sample()

    def _sample(self) -> None:
        # The emulator's own listing, which, unlike a receive, leaves the messages alone.
        accounts = fetch(f"{self._endpoint}/_ministack/sqs/messages")["messages"]
        regions = (queues for account in accounts.values() for queues in account.values())
        held = {url.rpartition("/")[2]: messages for queues in regions for url, messages in queues.items()}
        now, config = time.time(), self._system.config
        for queue in self._system.deployment.queues:
            messages = held.get(f"{config.name}-{queue}", [])
            oldest = min((message["SentTimestamp"] for message in messages), default=now)
            # Count in-flight messages too: a worker holds its batch while it waits for the rate limiter.
            self._values[_name(depth(config, queue))].append((now, [len(messages)]))
            self._values[_name(age(config, queue))].append((now, [now - oldest]))

    def _read_logs(self) -> None:
        logs = self._system.client("logs")
        pages = logs.get_paginator("describe_log_groups").paginate(logGroupNamePrefix="/aws/lambda/")
        for group in (group["logGroupName"] for page in pages for group in page["logGroups"]):
            seen = self._recent.get(group, set())
            since = max(seen)[0] - _LATE_MS if seen else 0
            reply = logs.filter_log_events(
                logGroupName=group, startTime=since, filterPattern="CloudWatchMetrics"
            )
            lines = {(each["timestamp"], each["logStreamName"], each["message"]) for each in reply["events"]}
            self._recent[group] = lines
            for _, _, text in sorted(lines - seen):
                # Another thread's output can break into a line.
                with suppress(ValueError, KeyError):
                    self._note(json.loads(text))

    def _note(self, line: dict[str, Any]) -> None:
        for group in line["_aws"]["CloudWatchMetrics"]:
            dimensions = frozenset((key, line[key]) for key in group["Dimensions"][0])
            for name in (metric["Name"] for metric in group["Metrics"]):
                values = line[name] if isinstance(line[name], list) else [line[name]]
                self._values[name, dimensions].append((line["_aws"]["Timestamp"] / 1000, values))
