"""The section that puts the learners in order, and says how much of that order the runs decide."""

import math
from collections.abc import Iterator

from compolab.core.spelling import MISSING, interval, listed, percent_interval, plural
from compolab.report.blocks import Finding, TableBlock
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import score_name
from compolab.report.claims.rankings import FEWEST_SEEDS, Lead, Ranking, Standing
from compolab.report.layout import named, named_list, tabulate
from compolab.report.links import Link, Phrase
from compolab.report.sections.differences import (
    KINDS,
    NOTE,
    among,
    entries,
    what_would_decide,
    with_interval,
)

_MOST_NAMED = 5


def _score(standing: Standing) -> str:
    has_score = any(cell.runs for cell in standing.cells) and math.isfinite(standing.score)
    return standing.cells[0].criterion.measure.spell(standing.score) if has_score else "failed"


def _solved(standing: Standing) -> str:
    runs = sum(len(cell.attempts) for cell in standing.cells)
    return f"{sum(cell.solved for cell in standing.cells):,} of {runs:,}"


def _name(standing: Standing) -> str:
    link = Link.to(standing.cells, named(standing.name))
    return Phrase.of("the baseline " * standing.is_baseline, link)


def _tasks_ranked(results: Analysis, standing: Standing) -> str:
    """The tasks that a ranking is about, where those are not all."""
    shared = [cell.task_name for cell in standing.cells]
    tasks = len({cell.task_name for cell in results.cells})
    if len(shared) == tasks:
        return ""
    return f" on {named(shared[0])}" if len(shared) == 1 else f" on {len(shared)} of {tasks} tasks"


def _mean(results: Analysis, ranking: Ranking) -> tuple[str, str]:
    """The name of the score that ranks, and the words on what it is the mean of."""
    first = ranking.standings[0]
    cells = [cell for standing in ranking.standings for cell in standing.cells]
    name, tasks = score_name(cell for cell in cells if cell.runs), ""
    if len(first.cells) > 1:
        name = "score" if cells[0].criterion.part else name
        tasks = f" over the {f'{len(first.cells)} tasks' if results.has_named_tasks else 'sweep'}"
    has_failures = cells[0].criterion.is_share and any(len(c.runs) < len(c.attempts) for c in cells)
    shared = f" for the {plural(len(first.seeds), 'seed')} that all have" if first.seeds else ""
    return f"mean {name}", f"{tasks}{shared}{', with failed runs as 0' * has_failures}"


def _why_undecided(ranking: Ranking) -> str:
    """What it would take for the first learner to beat all its rivals."""
    leads = [lead for lead in map(ranking.lead_over, ranking.rivals) if lead and not lead.decided]
    obstacles = {lead.lasting_obstacle for lead in leads}
    if not leads:
        return " It takes runs with the same seeds to decide."
    if "failed-runs" in obstacles:
        return " It takes a leader without failed runs to decide."
    if "too-slight" in obstacles:
        return " That is a tie, so it takes a harder task to decide."
    return what_would_decide(leads, FEWEST_SEEDS)


def _sentence(results: Analysis, ranking: Ranking) -> str:
    """Who is the best and how surely, or else who leads and what would decide."""
    first, second, (name, basis) = ranking.standings[0], ranking.rivals[0], _mean(results, ranking)
    rivals, where = among(sees_outputs=ranking.sees_outputs), _tasks_ranked(results, first)
    if first.is_at_chance:
        return f"No learner{rivals} wins{where}, since no {name} is better than chance."
    scores = Phrase.of(
        f" has a {name} of {_score(first)}{basis}, against {_score(second)} for ", _name(second)
    )
    if not (ranking.winner and (lead := ranking.lead_over(second))):
        opening = f"No learner{rivals} is surely the best{where}: "
        return Phrase.of(opening, _name(first), scores, ".", _why_undecided(ranking))
    cells = [cell for cell in results.cells if ranking.winner in (cell.learner, cell.learner_name)]
    return Phrase.of(
        "The baseline " * first.is_baseline,
        Link.to(cells, named(ranking.winner)),
        f" is the best{rivals}{where}, with 95% confidence: ",
        "it" if ranking.best else _name(first),
        scores,
        f". The difference is {with_interval(lead, is_share=lead.is_share)}",
        f" over {plural(lead.seeds, 'seed')}",
        " of this one language" * lead.is_of_one_language,
        ".",
    )


def _rows(ranking: Ranking, name: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    panel = [] if ranking.sees_outputs is None else [f"learners that {KINDS[ranking.sees_outputs]}"]
    for place, standing in enumerate(ranking.standings, 1):
        beaten = [
            lead.rival for lead in ranking.leads if lead.learner == standing.name and lead.decided
        ]
        yield (
            [*panel, Link.to(standing.cells, standing.name)],
            {
                name: Link.to(standing.cells, _score(standing), is_best=standing is ranking.best),
                "place": "at chance" if standing.is_at_chance else str(place),
                "runs solved": _solved(standing),
                "surely ahead of": named_list(beaten, "learner") if beaten else MISSING,
            },
        )


def _table(rankings: list[Ranking]) -> TableBlock:
    standings = (standing for ranking in rankings for standing in ranking.standings)
    name = score_name(cell for standing in standings for cell in standing.cells if cell.runs)
    rows = (row for ranking in rankings for row in _rows(ranking, f"mean {name}"))
    is_divided = rankings[0].sees_outputs is not None
    note = (
        f"Only the tasks that all learners share count. It takes at least {FEWEST_SEEDS} seeds, and a "
        "lead of over a point, to be surely ahead, and bold marks a learner that is so of all others. "
        "A learner at chance does no better than a constant."
    )
    if is_divided:
        note += " Earlier outputs can give away the state, so the two kinds are ranked apart."
    content = tabulate([*["kind"] * is_divided, "learner"], rows)
    return TableBlock("ranking", "Learners in order", content, note, has_panels=is_divided)


def _alone(ranking: Ranking) -> str:
    """With nobody to rank it against, a learner's own scores are the answer."""
    (only,) = ranking.standings
    cells = sorted((cell for cell in only.cells if cell.runs), key=lambda cell: cell.score)
    scores = [cell.criterion.measure.spell(cell.score) for cell in cells]
    if len(cells) > 1:
        phrases = [
            f"{score} on {named(cell.task_name)}" for score, cell in zip(scores, cells, strict=True)
        ]
        text = (
            listed(phrases)
            if len(phrases) <= _MOST_NAMED
            else f"between {phrases[0]} and {phrases[-1]}"
        )
    elif estimate := (criterion := cells[0].criterion).interval(cells[0].scores):
        spell = percent_interval if criterion.is_share else interval
        text = f"{scores[0]} (95% interval {spell(*estimate[1:])})"
    else:
        text = scores[0]
    rivals = among(sees_outputs=ranking.sees_outputs)
    apart = f", the only one{rivals}," if rivals else ""
    ending = f"{apart} is {text}. Runs solved: {_solved(only)}."
    return Phrase.of(f"The mean {score_name(cells)} of ", Link.to(only.cells, only.name), ending)


def ranking(results: Analysis) -> Iterator[Finding | TableBlock]:
    """The learners in order of their mean score on the tasks that they share."""
    if results.fair_cells and not results.rankings:
        text = "No learner is ranked, since it takes a task that all of them were run on."
        yield Finding(text, is_headline=True)
    # With one learner, a study of one change at a time is about the changes.
    learners = {cell.learner for cell in results.drawn_cells}
    is_headline = results.stored.study.vary != "one-at-a-time" or len(learners) > 1
    for each in results.rankings:
        if not any(cell.runs for standing in each.standings for cell in standing.cells):
            continue
        if each.rivals:
            yield Finding(_sentence(results, each), is_headline)
        elif results.main_key is None or len(results.fair_cells) == 1:  # a sweep has its own
            yield Finding(_alone(each), is_headline=True)
    if any(each.rivals for each in results.rankings):
        yield _table(results.rankings)


def _pair(lead: Lead) -> str:
    before, after = lead.contrast.before, lead.contrast.after
    return Phrase.of(Link.to(after, lead.learner), " against ", Link.to(before, lead.rival))


def comparisons(results: Analysis) -> Iterator[TableBlock]:
    """A row for each two learners, on all tasks and on each. The page has only the decided rows."""
    leads = results.leads
    keys = ["learners", "task"] if any(lead.task for lead in leads) else ["learners"]
    rows = [
        (
            [_pair(lead), lead.task or "all together"][: len(keys)],
            entries(lead, f"{lead.learner} is better"),
        )
        for lead in leads
    ]
    decided = (row for row, lead in zip(rows, leads, strict=True) if lead.decided)
    note = f"Both learners had the same data, and a failed run scores 0. {NOTE}"
    yield TableBlock("comparisons", "", tabulate(keys, rows), note, is_shown=False)
    title = "The pairs that are decided"
    yield TableBlock("decided-pairs", title, tabulate(keys, decided), note, is_exported=False)
