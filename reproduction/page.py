"""Writes docs/reproduction.md and its figures, from page.md and the files in results/."""

import tomllib

import bezema
import tables
import valvoda
from figures import figures
from runs import ROOT, is_run, load

from compolab.core.spelling import count
from compolab.report.style import encode, paper_style
from compolab.studies.study_files import bundled_text

CLAIMS = [*valvoda.CLAIMS, *bezema.CLAIMS]
_JUDGED = (name.removesuffix(".json") for claim in CLAIMS for name in claim.studies)
STUDIES = list(dict.fromkeys([*_JUDGED, valvoda.WIDER, *valvoda.LARGE.values()]))
VARIANTS = {
    "branching-mixed": "branching-reduced --set branching=mixed",
    "branching-longer": "branching-reduced --only cnn --only most-frequent --set branching=mixed "
    "--set epochs=300",
    "limits-both": "limits --set train_rows=320000 --set steps=40000 --set hidden=64",
    "branching-right": "branching-reduced --set branching=right",
    "valvoda-lstm-200": "valvoda-lstm-reduced --learner lstm --only lstm "
    "--set steps=10000 --set clip_norm=0",
    "paperno-srn": "paperno-reduced --learner srn --only srn --set branching=left --set curriculum=true "
    "--set hidden=256 --set embedding=256 --set batch_size=32 --set weight_decay=0.01",
}
"""The results that come from a part of a bundled study, or from one of another name."""

NOT_REPRODUCED = [
    ("The limits of the paper's network", "valvoda-limits", "2,300 hours"),
    ("The cliff in full", "valvoda-cliff", "17,000 hours"),
]
"""What each would show, its study, and an estimate of its cost. A row goes when its results are there."""


def command(study: str) -> str:
    """What gives a file of results, with as many seeds as that has."""
    words = VARIANTS.get(study, study)
    usual = tomllib.loads(bundled_text(words.split()[0]))["seeds"]
    seeds = load(study)["seed"].n_unique() if is_run(study) else usual
    return f"`compolab run {words}{f' --set seeds={seeds}' * (seeds != usual)}`"


def scale_table() -> str:
    """What was run, and on what."""
    rows = []
    for study in filter(is_run, STUDIES):
        runs = load(study)
        hardware = runs.select("device", "processor").unique(maintain_order=True).rows()
        rows.append(
            [
                f"[{study}](../results/{study}.csv)",
                command(study),
                len(runs),
                (runs["status"] != "ok").sum(),
                count(round(runs["fit_seconds"].sum() / 60)),
                "; ".join(map(", ".join, hardware)),
            ]
        )
    return tables.table(["results", "command", "runs", "failed", "minutes", "hardware"], rows)


def text() -> str:
    """The page."""
    parts = ["thresholds", "wider", "starved", "cliff", "limits", "ostia", "lengths", "scan_drop"]
    parts += ["rivals", "composition"]
    not_run = (
        [what, command(study), cost] for what, study, cost in NOT_REPRODUCED if not is_run(study)
    )
    return (
        (ROOT / "reproduction/page.md")
        .read_text(encoding="utf-8")
        .format(
            valvoda=tables.verdicts(valvoda.CLAIMS),
            bezema=tables.verdicts(bezema.CLAIMS),
            rules=tables.rules(CLAIMS),
            scale=scale_table(),
            not_run=tables.table(["result", "command", "cost"], not_run),
            **{name: getattr(tables, name)() for name in parts},
        )
    )


if __name__ == "__main__":
    (ROOT / "docs/reproduction.md").write_text(text(), encoding="utf-8")
    with paper_style():
        for name, figure in figures():
            (ROOT / f"docs/{name}.svg").write_bytes(encode(figure, with_pdf=False)["svg"])
