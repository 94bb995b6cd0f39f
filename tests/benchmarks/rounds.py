"""Interleaved rounds, so that a slow spell falls on both sides, and the ratios that they give."""

from functools import reduce
from math import exp, log, sqrt
from operator import add
from statistics import mean, quantiles, stdev
from typing import NamedTuple

WARM_UPS = 3


class Ratio(NamedTuple):
    """One side's total over the other's. `low` and `high` are the quartiles of the rounds' own ratios."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, ours, theirs):
        """From each side's figure in each round."""
        each = [mine / other for mine, other in zip(ours, theirs, strict=True)]
        low, _, high = quantiles(each, method="inclusive")
        return cls(sum(ours) / sum(theirs), low, high)

    def __str__(self):
        return f"**{self.value:.2f}×** ({self.low:.2f} to {self.high:.2f})"


def least_ratio(ours, theirs):
    """The geometric mean of the rounds' ratios, less two standard errors. Noise seldom puts it above 1."""
    logs = [log(mine / other) for mine, other in zip(ours, theirs, strict=True)]
    return exp(mean(logs) - 2 * stdev(logs) / sqrt(len(logs)))


def interleaved(rounds, *runs, warm_ups=WARM_UPS):
    """Each run's results, a round at a time. Every other round goes backwards, so no run is always first."""
    for run in runs:
        for _ in range(warm_ups):
            run()
    results = [[] for _ in runs]
    for number in range(rounds):
        for run, own in list(zip(runs, results, strict=True))[:: -1 if number % 2 else 1]:
            own.append(run())
    return results


def total(works):
    return reduce(add, works)


def repeated(times, run):
    return total(run() for _ in range(times))


def _seconds(works):
    return [1 / work.per_second for work in works]


def _cpu(works):
    return [work.cpu_each for work in works]


def speed_ratio(ours, theirs):
    return Ratio.of(_seconds(theirs), _seconds(ours))


def cpu_ratio(ours, theirs):
    return Ratio.of(_cpu(ours), _cpu(theirs))


def fastest(sides):
    return max(sides, key=lambda works: total(works).per_second)


def cheapest(sides):
    return min(sides, key=lambda works: total(works).cpu_each)
