"""How the benchmarks count, carry on and write. No test here times anything."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.benchmarks import quota, report, saved
from tests.benchmarks.__main__ import _BACKGROUND, _MEANWHILE, ROWS, measure
from tests.benchmarks.backlog import most_in_a_second
from tests.benchmarks.result import Check, Row
from tests.benchmarks.rounds import Ratio, interleaved, least_ratio
from tests.simulation.scale import core


def test_a_ratio_is_of_the_totals_with_the_quartiles_of_its_rounds():
    assert Ratio.of([1, 2, 3, 4, 20], [1, 1, 1, 1, 2]) == (5, 2, 4)


def test_a_gain_counts_only_if_noise_does_not_explain_it():
    noisy = [0.8, 1.4]

    assert least_ratio([1.1] * 4, [1] * 4) == pytest.approx(1.1)
    assert Ratio.of(noisy * 2, [1] * 4).value > 1 > least_ratio(noisy * 2, [1] * 4)
    assert least_ratio(noisy * 100, [1] * 200) > 1


def test_rounds_leave_out_the_warm_up_and_change_who_goes_first():
    turn = count().__next__

    assert interleaved(3, turn, turn, warm_ups=1) == [[2, 5, 6], [3, 4, 7]]


def test_the_busiest_second_may_start_at_any_time():
    assert most_in_a_second([0, 0.8, 0.9, 1.1, 1.7, 1.8, 5]) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="it reads another process's CPU clock")
def test_a_held_process_is_stopped_once_it_has_used_its_share_and_runs_on_afterwards():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as child:

        def stopped():
            return Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"

        try:
            with quota.held(child.pid, 0.001):
                while not stopped():
                    pass
            assert not stopped()
        finally:
            child.kill()


def test_a_row_that_crashes_stops_no_other_and_the_next_gets_new_servers(capsys):
    rigs, ran = count(), {}

    @contextmanager
    def start():
        yield next(rigs)

    def run(name, rig):
        ran[name] = rig
        assert name not in ("cpu", _BACKGROUND), "it broke"

    crashed = measure(["feed", "bulk", "cpu", _BACKGROUND, "cold"], run, start)

    assert crashed == ["cpu", _BACKGROUND]
    assert ran == {"bulk": 0, "cpu": 0, "cold": 1, _BACKGROUND: None, "feed": 2}
    assert "it broke" in capsys.readouterr().err
    assert {_BACKGROUND, *_MEANWHILE} <= ROWS.keys()


def test_the_pages_have_one_place_for_each_thing_that_a_run_writes():
    markers = re.findall(r"<!-- bench:(\w+) -->", "".join(each.read_text("utf-8") for each in report.PAGES))

    assert len(markers) == len(set(markers))
    assert {"tuning", "bulk", "gb_second", "rate", *report.blocks(saved.load(), ROWS)} <= set(markers)
    assert report.HEADLINES.keys() <= ROWS.keys()
    assert core.measured().message > core.measured().call > 0


def test_a_saved_row_reaches_the_readme_and_the_page_and_the_others_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PAGES", [Path(shutil.copy(each, tmp_path)) for each in report.PAGES])
    monkeypatch.setattr(report, "plot", lambda *_: None)
    monkeypatch.setattr(saved, "FILE", tmp_path / "results.json")
    saved.FILE.write_text(json.dumps({}))
    for name, value, when in (("cpu", 1, "in May"), ("cold", 1, "in May"), ("bulk", 2, "in June")):
        checks = [Check("Pace", value, "at most", 1)]
        row = Row(name, f"**{value}×**", "[it](cost.md)", "1×", checks, f"Notes on {name}.")
        report.keep(name, row, when)
    report.keep("fake", Row("fake", "", "", "", [], "Notes with no place."), "in May")

    assert report.write(["bulk", "cpu", "cold", "fake", "rate"]) == ["fake"]
    readme, page, _ = (each.read_text("utf-8") for each in report.PAGES)
    assert "| bulk | 2× | [it](docs/cost.md) | [" in readme
    assert (
        "| bulk | **2×** | [it](cost.md) | 1× | **No** |\n| cpu | **1×** | [it](cost.md) | 1× | Yes |" in page
    )
    assert "Measured in May.\nFrom another run: `bulk`, measured in June.\nNot measured yet: `rate`." in page
    assert "<!-- bench:cold -->\nNotes on cold.\n<!-- /bench -->" in page
