"""The row for the worker's settings that only save time: each is measured with and without."""

from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from tests.benchmarks.result import Check, Row, table
from tests.benchmarks.rig import SENDER
from tests.benchmarks.rounds import Ratio, interleaved, least_ratio
from tests.benchmarks.speed import first_send
from tests.benchmarks.throughput import textbook

# The flags of `host.py` that leave the worker without each setting, and those that do so for the textbook.
_WITHOUT = {
    "The CPU pin": (["--no-pin"], ["--gc"]),
    "The collector's settings": (["--no-gc"], ["--pin"]),
    "The SDK's settings": (["--no-sdk"], ["--pin", "--gc", "--no-sdk"]),
}


class _Gain(NamedTuple):
    ratio: Ratio
    least: float

    @classmethod
    def of(cls, without, tuned):
        return cls(Ratio.of(without, tuned), least_ratio(without, tuned))

    def __str__(self):
        return f"{self.ratio}; at least {self.least:.2f}"


def _warm(rig, rounds):
    """The CPU per email without each setting, over that with all: the worker's, then the textbook's."""
    project, users = rig.project("ses", sender=SENDER), rig.users(10)
    task, sides = rig.deploy(project), [([], ["--pin", "--gc"]), *_WITHOUT.values()]
    with ExitStack() as stack:
        functions = [
            stack.enter_context(each)
            for ours, theirs in sides
            for each in (
                rig.function(project, "email-transactional", task=task, flags=ours),
                textbook(rig, project, theirs),
            )
        ]
        works = interleaved(rounds, *(partial(each.email, users) for each in functions), warm_ups=2)
    cpu = [[work.cpu_each for work in each] for each in works]
    return [[_Gain.of(each, tuned) for each in others] for tuned, *others in (cpu[::2], cpu[1::2])]


def _cold(rig, rounds):
    """The cold start without the pin and without the collector's settings, over that with both."""
    project = rig.project("sns")
    start = partial(first_send, rig, project, rig.deploy(project))
    start()
    runs = (partial(start, flags=flags) for flags in ([], ["--no-pin"], ["--no-gc"]))
    tuned, *others = interleaved(rounds, *runs, warm_ups=0)
    return [_Gain.of(each, tuned) for each in others]


def tuning(rig, quick):
    (ours, theirs), cold = _warm(rig, 3 if quick else 80), _cold(rig, 2 if quick else 25)
    (pin, _, sdk), (_, collector) = ours, cold
    return Row(
        "The worker without each of its settings",
        f"CPU per email {pin.ratio} without the pin and {sdk.ratio} without the SDK's; cold start"
        f" {collector.ratio} without the collector's",
        "The worker as it is",
        "Each shows a gain that noise does not explain",
        [
            Check("Gain from the CPU pin", pin.least, "above", 1),
            Check("Gain from the collector's settings", collector.least, "above", 1),
            Check("Gain from the SDK's settings", sdk.least, "above", 1),
        ],
        table(
            ("Without", "The worker's CPU per email", "The textbook handler's", "The worker's cold start"),
            *zip(_WITHOUT, ours, theirs, [*cold, ""], strict=True),
        ),
    )
