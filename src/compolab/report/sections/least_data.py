"""The sentence on which learner of a search needs the least data."""

from collections.abc import Iterator, Sequence

from compolab.analysis.threshold import FEWEST_MACHINES
from compolab.core.spelling import plural
from compolab.report.blocks import Finding
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import group
from compolab.report.claims.least_data import LeastData
from compolab.report.layout import named, named_list
from compolab.report.links import Link, Phrase
from compolab.report.sections.differences import among


def _where(claims: Sequence[LeastData], tasks: int) -> str:
    if len(claims) == tasks > 1:
        return f" on all {tasks} tasks"
    return f" on {named_list([claim.task for claim in claims], 'task')}" * bool(claims[0].task)


def _what_would_decide(claim: LeastData) -> str:
    unit, learner, rival = claim.threshold.unit, named(claim.learner), named(claim.rival)
    match claim.obstacle:
        case "not-bracketed":
            return f"none solves half of the {unit}s, which takes more data"
        case "too-few-seeds":
            return f"it takes {plural(FEWEST_MACHINES, unit)}, and this study has {claim.machines}"
        case "within-noise":
            return (
                f"it takes more than {plural(claim.machines, unit)} to tell {learner} from {rival}"
            )
    return f"that takes more training of {rival}, whose threshold is only a bound"


def _sentence(claims: Sequence[LeastData]) -> str:
    """Who surely needs the least on which tasks, and what would decide the first of the others."""
    rivals, parts = among(sees_outputs=claims[0].sees_outputs), list[str]()
    decided = (claim for claim in claims if claim.decided)
    for learner, won in group(decided, lambda claim: claim.learner).items():
        cells = [cell for claim in won for cell in claim.threshold.cells]
        ending = f" needs the least data{rivals}{_where(won, len(claims))}, with 95% confidence."
        parts += [" ", Link.to(cells, named(learner)), ending]
    if undecided := [claim for claim in claims if not claim.decided]:
        first, where = undecided[0], _where(undecided, len(claims)) * bool(parts)
        example = f" on {named(first.task)}," * (len(undecided) > 1)
        opening = f"No learner{rivals} surely needs the least data{where}"
        parts += [" ", f"{opening}:{example} {_what_would_decide(first)}."]
    return Phrase.of(*parts[1:])


def least_data(results: Analysis) -> Iterator[Finding]:
    """A sentence for the learners that may be set against each other."""
    for claims in group(results.least_data, lambda claim: claim.sees_outputs).values():
        yield Finding(_sentence(claims), is_headline=True)
