"""The caveats on weights that could not be matched, and on tuning that ended at its grid's edge."""

from collections.abc import Iterator

from compolab.core.spelling import listed, plural
from compolab.report.blocks import Caveat, Finding
from compolab.report.claims.cells import GroupedResults
from compolab.report.claims.fairness import grid_edges, weight_gaps
from compolab.report.layout import named, named_list


def fairness(results: GroupedResults) -> Iterator[Caveat | Finding]:
    """An edge changes the answer only where a run is unsolved."""
    if gaps := list(weight_gaps(results.cells)):
        sizes = (f"{named(gap.learner)} has {gap.weights:,} for {gap.wanted:,}" for gap in gaps)
        yield Caveat(f"The weights could not be matched: {listed(sizes)}.")
    for edge in grid_edges(results.cells):
        text = (
            f"The tuned {edge.setting} is at the edge of its grid in {edge.runs:,} of "
            f"{plural(edge.tuned, 'run')}, of {named_list(edge.learners, 'learner')}."
        )
        if edge.unsolved:
            yield Caveat(f"{text} A wider grid might help the {edge.unsolved:,} unsolved.")
        else:
            yield Finding(f"{text} All of those are solved.")
