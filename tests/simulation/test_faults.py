import os
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from tests.simulation.clock import Clock
from tests.simulation.episode import Episode, play
from tests.simulation.faults import FaultRates

FAULTS = [
    "duplicate",
    "reorder",
    "old read",
    "crash before a write",
    "crash after a write",
    "crash before a send",
    "crash after a send",
    "lost reply",
    "throttle",
    "stale worker woke",
    "provider trouble",
    "two-hour outages",
]
ENDINGS = [
    "DELIVERED",
    "UNDELIVERED rejected",
    "UNKNOWN",
    "FAILED rejected",
    "DIGESTED",
    "CANCELLED",
    "EXPIRED",
    "SKIPPED capped",
    "SKIPPED duplicate",
    "SKIPPED not_needed",
    "SKIPPED opted_out",
    "SKIPPED suppressed",
    "dead letters",
]


@pytest.fixture(scope="module")
def totals():
    return sum(map(play, range(12)), Counter())


def test_the_promises_hold_for_thousands_of_deliveries_under_faults(totals):
    assert totals["deliveries"] > 2_500


def test_every_kind_of_fault_really_occurred(totals):
    assert [kind for kind in FAULTS if not totals[kind]] == []


def test_digests_caps_timers_and_every_other_ending_really_occurred(totals):
    assert [kind for kind in ENDINGS if not totals[kind]] == []


@pytest.mark.parametrize("kind", ["plain", "otp", "held", "push", "digest", "dedupe", "fallback", "later"])
def test_the_promises_hold_through_a_crash_on_either_side_of_each_write_and_send(kind):
    crashes = Counter()
    for edge in count(1):
        with Clock(seed=4) as clock:
            episode = Episode(clock, FaultRates(crash_at=edge), people=1)
            for _ in range(2):
                episode.after(0, episode.request, kind)
            counts = episode.finish()
        if episode.system.faults.edges < edge:
            break
        assert not counts["dead letters"]
        crashes += counts

    assert all(crashes[name] for name in FAULTS if name.startswith("crash"))


def test_a_backlog_of_real_workers_uses_the_rate_and_holds_up_no_otp():
    with Clock(seed=0) as clock:
        episode = Episode(clock, FaultRates(), people=400, rate=20)
        for _ in range(900):
            episode.after(0, episode.request, "bulk")
        for second in range(10):
            episode.after(second, episode.request, "otp")
        episode.finish(good_day=True)

    times = episode.system.providers["ses"].times
    assert sum(times[0] <= at < times[0] + 20 for at in times) >= 0.95 * 20 * 20
    assert len(episode.audit.otp_waits) >= 8


def simulate(*arguments, hash_seed):
    """What the command prints, without its last line, which holds the time taken."""
    return subprocess.run(
        [sys.executable, "-m", "tests.simulation", *arguments],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()[:-1]


def test_a_seed_replays_exactly_in_another_process():
    in_a_run = simulate("--first-seed", "3", "--deliveries", "1", "--jobs", "1", hash_seed="1")

    assert simulate("--seed", "3", hash_seed="2") == in_a_run
    assert any(line.startswith("lost reply") for line in in_a_run)
