"""The section that puts the learners in order, and says how much of that order the runs decide."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compolab.core.spelling import MISSING, interval, listed, percent_interval, plural
from compolab.report.blocks import Finding, TableBlock
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import score_name
from compolab.report.claims.rankings import FEWEST_SEEDS, Lead, Ranking, Standing
from compolab.report.layout import named, named_list, tabulate
from compolab.report.links import Link, Phrase
from compolab.report.sections.differences import (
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


def _winner(ranking: Ranking) -> str:
    """A link to the runs of the sure winner, with all its settings if none of those is surely best."""
    own = (each for each in ranking.standings if ranking.winner in (each.name, each.label))
    return Link.to(
        [cell for standing in own for cell in standing.cells], named(str(ranking.winner))
    )


def _measure(ranking: Ranking) -> str:
    """The name of the score that ranks."""
    cells = [cell for standing in ranking.standings for cell in standing.cells if cell.runs]
    is_mixed = len(ranking.standings[0].cells) > 1 and any(cell.criterion.part for cell in cells)
    return "score" if is_mixed else score_name(cells)


def _has_both_scales(results: Analysis) -> bool:
    return len({cell.criterion.is_share for cell in results.fair_cells}) > 1


def _scope(results: Analysis, ranking: Ranking) -> tuple[str, str]:
    """The words that limit a ranking to some tasks, and those on what its means are over."""
    cells, tasks = ranking.standings[0].cells, len({cell.task_name for cell in results.cells})
    if len(cells) == tasks:
        over = f"{tasks} tasks" if results.has_named_tasks else "sweep"
        return "", f" over the {over}" * (tasks > 1)
    if len(cells) == 1:
        return f" on {named(cells[0].task_name)}", ""
    limit = f" by {_measure(ranking)}" if _has_both_scales(results) else " on the shared tasks"
    return limit, f" over {len(cells)} of the {tasks} tasks"


def _seeds_counted(ranking: Ranking) -> str:
    first, cells = ranking.standings[0], [cell for each in ranking.standings for cell in each.cells]
    has_failures = any(len(cell.runs) < len(cell.attempts) for cell in cells)
    shared = f" for the {plural(len(first.seeds), 'seed')} that all have" if first.seeds else ""
    return shared + ", with failed runs as 0" * (has_failures and cells[0].criterion.is_share)


def _why_undecided(ranking: Ranking) -> str:
    """What it would take for the first learner to beat all its rivals."""
    leads = [lead for lead in map(ranking.lead_over, ranking.rivals) if lead and not lead.decided]
    obstacles = {lead.lasting_obstacle for lead in leads}
    if not leads:
        return " It takes runs with the same seeds to decide."
    if "failed-runs" in obstacles:
        return " It takes a leader without failed runs to decide."
    seeds = min(lead.seeds for lead in leads)
    if "too-slight" in obstacles and seeds < FEWEST_SEEDS:
        return f" It takes at least {FEWEST_SEEDS} seeds to decide, and this study has {seeds}."
    if "too-slight" in obstacles:
        cells, advice = ranking.standings[0].cells, ""
        if len(cells) > 1:
            advice = ", so compare them task by task"
        elif cells[0].is_mostly_solved:
            advice = ", so it takes a harder task to decide"
        return f" The lead is too slight to count{advice}."
    return what_would_decide(leads, FEWEST_SEEDS)


def _nearest_rival(ranking: Ranking) -> Standing:
    """The best rival that the leader does not surely beat, or else the runner-up."""
    unbeaten = (rival for rival in ranking.rivals if not ranking.beats([rival]))
    return next(unbeaten, ranking.rivals[0])


def _sentence(results: Analysis, ranking: Ranking) -> str:
    """Who is the best and how surely, or else who leads and what would decide."""
    first, second, name = ranking.standings[0], _nearest_rival(ranking), f"mean {_measure(ranking)}"
    rivals, (where, tasks) = among(sees_outputs=ranking.sees_outputs), _scope(results, ranking)
    basis = tasks + _seeds_counted(ranking)
    if first.is_at_chance:
        return f"No learner{rivals} wins{where}, since no {name} is better than chance."
    scores = Phrase.of(
        f" has a {name} of {_score(first)}{basis}, against {_score(second)} for ", _name(second)
    )
    if not (ranking.winner and (lead := ranking.lead_over(second))):
        opening = f"No learner{rivals} is surely the best{where}: "
        on_tasks = [
            replace(each, sees_outputs=None)  # the opening says which learners are meant
            for each in results.rankings_by_task
            if each.sees_outputs == ranking.sees_outputs
        ]
        ending = _why_undecided(ranking), _task_winners(on_tasks)
        which = ", the best that it does not surely beat" * (second is not ranking.rivals[0])
        return Phrase.of(opening, _name(first), scores, which, ".", *ending)
    return Phrase.of(
        "The baseline " * first.is_baseline,
        _winner(ranking),
        f" is the best{rivals}{where}, with 95% confidence: ",
        "it" if ranking.best else _name(first),
        scores,
        f". The difference is {with_interval(lead, is_share=lead.is_share)}",
        f" over {plural(lead.seeds, 'seed')}",
        " of this one language" * lead.is_of_one_language,
        ".",
    )


def _rows(
    ranking: Ranking, name: str, *, has_panels: bool
) -> Iterator[tuple[list[str], dict[str, str]]]:
    rivals = among(sees_outputs=ranking.sees_outputs)
    panel = [f"{_measure(ranking)}{rivals}"] * has_panels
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
    has_panels = len(rankings) > 1
    rows = (row for each in rankings for row in _rows(each, f"mean {name}", has_panels=has_panels))
    note = (
        f"Only the tasks that all learners share count. It takes at least {FEWEST_SEEDS} seeds, and a "
        "lead of over a point, to be surely ahead, and bold marks a learner that is so of all others. "
        "A learner at chance does no better than a constant."
    )
    if rankings[0].sees_outputs is not None:
        note += " Earlier outputs can give away the state, so the two kinds are ranked apart."
    content = tabulate([*["ranking"] * has_panels, "learner"], rows)
    return TableBlock("ranking", "Learners in order", content, note, has_panels=has_panels)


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


def _task_winners(rankings: Sequence[Ranking]) -> str:
    """The sentence on the sure winner of each task that has one, or nothing."""
    won = [ranking for ranking in rankings if ranking.rivals and ranking.winner]
    winners = [
        Phrase.of(_winner(each), f"{among(sees_outputs=each.sees_outputs)} on {named(each.task)}")
        for each in won[:_MOST_NAMED]
    ]
    more = f" The table has {len(won) - len(winners):,} more." * (len(won) > len(winners))
    opening = " With 95% confidence, the best is "
    return Phrase.of(opening, Phrase.listing(winners), ".", more) if won else ""


def _task_by_task(rankings: Sequence[Ranking]) -> str:
    """The sure winner of each task, and what it would take to find one on the first of the others."""
    contested = [ranking for ranking in rankings if ranking.rivals]
    parts = ["No task has all the learners", ", so each is ranked apart" * bool(contested), "."]
    parts.append(_task_winners(contested))
    if undecided := [ranking for ranking in contested if not ranking.winner]:
        first, others = undecided[0], len(undecided) - 1
        parts += [f" No learner is surely the best on {named(first.task)}.", _why_undecided(first)]
        parts.append(
            f" There is no winner on {plural(others, 'other task')} either." * bool(others)
        )
    return Phrase.of(*parts)


def ranking(results: Analysis) -> Iterator[Finding | TableBlock]:
    """The learners in order of their mean score on the tasks that they share."""
    if results.fair_cells and not results.rankings:
        yield Finding(_task_by_task(results.rankings_by_task), is_headline=True)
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
    overall = "all with {}" if _has_both_scales(results) else "all together"
    rows = [
        (
            [_pair(lead), lead.task or overall.format(lead.measure)][: len(keys)],
            entries(lead, f"{lead.learner} is better"),
        )
        for lead in leads
    ]
    decided = (row for row, lead in zip(rows, leads, strict=True) if lead.decided)
    note = f"Both learners had the same data, and a failed run scores 0. {NOTE}"
    yield TableBlock("comparisons", "", tabulate(keys, rows), note, is_shown=False)
    title = "The pairs that are decided"
    yield TableBlock("decided-pairs", title, tabulate(keys, decided), note, is_exported=False)
