"""Searching for the number of training rows at which a learner starts to solve each machine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.core.errors import CompolabError, without_notes
from compolab.studies.definition import Study, keys_of
from compolab.studies.engine import Observer, Where, pending_runs, session
from compolab.studies.loading import load_study
from compolab.studies.plan import plan
from compolab.studies.run import Run
from compolab.studies.store import Store
from compolab.tasks import task_of

_KEY = "task.train_rows"
# Sizes lie on a ladder with two rungs to a doubling, counted down from all the rows that there are.
_RUNGS_PER_DOUBLING, _FIRST_RUNG, _STRIDE, _FEWEST_ROWS = 2, 4, 4, 4
_SPARE_SHARE, _MOST_SPARE_ROWS = 0.1, 500
_UNTIL_LEVEL = {
    "steps": 50_000,
    "schedule": "plateau",
    "warmup_share": 0.004,
    "check_every": 200,
    "patience": 5,
}


def frontier_study(
    learners: Sequence[str],
    task: str,
    split: str | None,
    machines: int,
    overrides: Mapping[str, Any],
) -> Study:
    """The study whose training rows the search varies. Networks train until their dev score is level."""
    tables = [
        {
            "kind": kind,
            **(_UNTIL_LEVEL if set(_UNTIL_LEVEL) <= set(keys_of({"kind": kind})) else {}),
        }
        for kind in learners
    ]
    document = {
        "name": "frontier",
        "description": f"The coverage at which each learner reaches {SOLVED:.0%} exact match.",
        "seeds": machines,
        "task": {"kind": task} | ({} if split is None else {"split": split}),
        "learners": tables,
    }
    study = load_study(document, overrides)
    if study.sweep or len(study.task) > 1 or "train_rows" in study.task[0]:
        raise CompolabError(
            "frontier varies train_rows on one task, so it takes no sweep and no train_rows"
        )
    return study


def next_rung(solved: Mapping[int, bool], last: int) -> int | None:
    """Stride until one size is solved and a smaller one is not, then bisect. None when that is done."""
    easy = max((rung for rung, is_solved in solved.items() if is_solved), default=None)
    hard = min((rung for rung, is_solved in solved.items() if not is_solved), default=None)
    if easy is not None and hard is not None:
        return (easy + hard) // 2 if hard - easy > 1 else None
    if easy is not None:
        return min(last, easy + _STRIDE) if easy < last else None
    if hard is not None:
        return max(0, hard - _STRIDE) if hard else None
    return min(last, _FIRST_RUNG)


def _ladder(first: Run) -> list[int]:
    with without_notes():
        data = task_of(first.task).generate(first.task_seed)
    if data.machine is None:
        raise CompolabError(
            f"coverage needs a reference machine, and this {data.task.kind} task has none"
        )
    most = len(data.train) - min(_MOST_SPARE_ROWS, int(_SPARE_SHARE * len(data.train)))
    rungs = range(1 + max(0, int(_RUNGS_PER_DOUBLING * math.log2(most / _FEWEST_ROWS))))
    return [round(most / 2 ** (rung / _RUNGS_PER_DOUBLING)) for rung in rungs]


def search(
    study: Study, store: Store, where: Where, observer: Observer, *, retry_failed: bool
) -> None:
    """Take every learner and machine one step further at a time. Stored runs steer it as they did."""
    store.require_room_for(study)
    starts = plan(study)
    sizes = _ladder(starts[0])
    solved: list[dict[int, bool]] = [{} for _ in starts]
    tried: dict[tuple[int, int], Run] = {}
    with session(study, store, where, observer) as current:
        while True:
            rungs = (next_rung(outcomes, len(sizes) - 1) for outcomes in solved)
            step = {
                (number, rung): replace(
                    start, task=start.task | {"train_rows": sizes[rung]}, cell={_KEY: sizes[rung]}
                )
                for number, (start, rung) in enumerate(zip(starts, rungs, strict=True))
                if rung is not None
            }
            if not step:
                return
            tried |= step
            runs = [tried[key] for key in sorted(tried, key=lambda key: (-key[1], key[0]))]
            swept = study.model_copy(
                update={"sweep": {_KEY: sorted({run.cell[_KEY] for run in runs})}}
            )
            store.begin(swept, runs, is_search=True)
            if pending := pending_runs(list(step.values()), store, retry_failed=retry_failed):
                current.do(study, runs, pending)
            for (number, rung), run in step.items():
                scores = (store.result(run.run_id) or {}).get("scores")
                solved[number][rung] = scores is not None and scores["exact_match"] >= SOLVED
