"""The profile has what a paper reports, and every table compiles within a paper's width."""

import csv
import subprocess
from statistics import mean, stdev

from made_up import fill, outcome

import compolab

FAR_SCORES = 1, 0.95, 0.3
LATIN = ["[my_net] 50% & {more}^#~\\$ <é|ß>", "delta, 2 reflections, negative eigenvalues", "*"]
OTHERS = ["свёртка", "δέλτα aːʃŋ", "ქართული"]


def report(folder, labels, tasks=6):
    """A study of lengths with tuned learners, whose seeds have `FAR_SCORES` beyond length 5."""
    document = {
        "name": "paper",
        "seeds": 3,
        "task": [
            {"kind": "parity", "label": f"{labels[-1]} task {n}", "size": n + 2}
            for n in range(tasks)
        ],
        "learners": [
            {"kind": "tagger", "label": label, "steps": n + 1} for n, label in enumerate(labels)
        ],
    }

    def outcome_of(run):
        scores = {n: FAR_SCORES[run.seed] if n > 5 else 0.99 for n in range(1, 21)}
        return outcome(
            0,
            {"longest_trained_source": 5},
            answer="aligned",
            weights=12_345,
            by_source_length=[{"length": 20, "rows": 50, "exact_match": 0, "token_accuracy": 0}],
            by_position=[{"position": n, "rows": 50, "token_accuracy": scores[n]} for n in scores],
            **{"chosen.learning_rate": 0.002 if run.seed else 0.02},
        )

    compolab.write_report(fill(folder, document, outcome_of).folder)
    return folder


def problems(folder, command, preamble=""):
    """What LaTeX complains of, in a document with every table, on A4 with margins of 2.5 cm."""
    tables = "".join(
        rf"\noindent\input{{tables/{each.name}}}\par" for each in folder.glob("tables/*.tex")
    )
    (folder / "paper.tex").write_text(
        rf"\documentclass[11pt]{{article}}\usepackage{{booktabs}}{preamble}\textwidth=6.3in"
        rf"\begin{{document}}{tables}\end{{document}}"
    )
    subprocess.run([*command, "-interaction=batchmode", "paper"], cwd=folder, check=False)
    log = (folder / "paper.log").read_text(errors="replace")
    assert all(text in log for text in ("tables/profile.tex", "Output written"))
    starts = "!", r"Overfull \hbox", "Missing character"
    return [line for line in log.splitlines() if line.startswith(starts)]


def test_the_profile_has_weights_spread_seeds_settings_and_the_trained_lengths(tmp_path):
    rows = csv.reader((report(tmp_path, ["a"], 2) / "tables/profile.csv").read_text().splitlines())
    far = f"{100 * mean(FAR_SCORES):.1f} ± {100 * stdev(FAR_SCORES):.1f}"
    assert list(rows) == [
        ["quantity", "learner", "a task 0", "a task 1"],
        ["token accuracy near position 20 (%)", "a", far, far],
        ["at the trained lengths (%)", "a", "99.0 ± 0.0", "99.0 ± 0.0"],
        ["seeds solved", "a", "2/3", "2/3"],
        ["weights", "a", "12,345", "12,345"],
        ["chosen learning_rate", "a", "0.002 ×2, 0.02", "0.002 ×2, 0.02"],
    ]


def test_latin_tables_compile_with_pdflatex_and_fit(tmp_path, program):
    assert problems(report(tmp_path, LATIN, 9), [program("pdflatex"), "-output-format=dvi"]) == []
    assert "XeLaTeX" not in (tmp_path / "tables/profile.tex").read_text()


def test_other_alphabets_compile_with_xelatex(tmp_path, program):
    xetex, folder = program("xetex"), report(tmp_path, OTHERS, 2)
    # The package that has the command xelatex is several times as large as all that it needs.
    subprocess.run([xetex, "-ini", "-etex", "xelatex.ini"], cwd=folder, check=True, input=b"")
    command, fonts = [xetex, "-fmt=./xelatex", "-no-pdf"], r"\usepackage{fontspec}"
    assert problems(folder, command, fonts + r"\setmainfont{DejaVu Sans}[Scale=0.8]") == []
    assert "Missing character" in problems(folder, command, fonts)[0]
    assert "XeLaTeX" in (folder / "tables/profile.tex").read_text()
