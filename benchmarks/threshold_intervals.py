"""How often a threshold's 95% interval holds the truth, on made-up all-or-nothing outcomes."""

import numpy as np
from measuring import show

from compolab.analysis.threshold import fit_threshold
from compolab.studies.frontier import next_rung

TRUTH = 400


def swept(random):
    """Every run on a machine of its own, as when states are swept."""
    coverages = np.repeat([60, 130, 280, 600, 1300, 2800], 5) * random.lognormal(0, 0.15, 30)
    return coverages, coverages > TRUTH * random.lognormal(0, 0.5, 30), range(30)


def shared(random, machines=8):
    """Many sizes on each machine, whose runs all go by that machine's own threshold."""
    coverages = np.tile(np.geomspace(50, 3200, 13), machines) * random.lognormal(0, 0.3)
    own = np.repeat(TRUTH * random.lognormal(0, 0.5, machines), 13)
    return coverages, coverages > own, np.repeat(range(machines), 13)


def searched(random):
    """Five machines, with the sizes that `frontier` would choose."""
    runs, top = [], 3000 * random.lognormal(0, 0.3)
    for machine in range(5):
        own, scale, solved = TRUTH * random.lognormal(0, 0.35), top * random.lognormal(0, 0.05), {}
        while (rung := next_rung(solved, 20)) is not None:
            solved[rung] = scale / 2 ** (rung / 2) > own
            runs.append((scale / 2 ** (rung / 2), solved[rung], machine))
    return zip(*runs, strict=True)


def simulate(design, trials):
    """The share of intervals that hold the truth, the median estimate, and the median width."""
    random = np.random.default_rng(0)
    found = [fit_threshold(*design(random)) for _ in range(trials)]
    ends = np.array([(each.low or 1, each.high or np.inf) for each in found])
    covered = ((ends[:, 0] <= TRUTH) & (ends[:, 1] >= TRUTH)).mean()
    return (
        covered,
        np.median([each.value or np.inf for each in found]),
        np.median(ends[:, 1] / ends[:, 0]),
    )


if __name__ == "__main__":
    for design in (swept, shared, searched):
        covered, middle, width = simulate(design, 1000)
        show(
            f"{design.__name__}: covered, median for {TRUTH}, high over low",
            f"{covered:.1%}, {middle:.0f}, {width:.1f}",
        )
