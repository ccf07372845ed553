"""Writing a data set for an evaluation harness or for fine-tuning."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from compolab.api.audits import read_reference
from compolab.api.data import as_dataset, as_options
from compolab.core.errors import CompolabError, notes, unknown_name
from compolab.core.files import PathLike
from compolab.core.folders import finish_writing, write_folder
from compolab.core.symbols import UNSCORED, format_tokens
from compolab.data.dataset import Dataset
from compolab.data.exports import format_json_lines, harness_files
from compolab.data.options import ReadOptions
from compolab.data.writer import format_pairs
from compolab.learners.prompting.prompt import Prompt, estimate_tokens
from compolab.learners.prompting.settings import PromptSettings
from compolab.learners.prompting.shots import choose_shots

__all__ = ["Format", "export", "reference_file"]

Format = Literal["lm-eval", "jsonl"]

_RECORD, _GOLD = "export.json", Path("gold.tsv")
_USUAL_SHOTS, _SPARE_TOKENS = 32, 8


def reference_file(folder: Path) -> dict[str, Path]:
    """A data set's machine or else its grammar, if it has one, under the name of its flag."""
    files = ("machine", folder / "machine.att"), ("grammar", folder / "grammar.txt")
    return dict([(flag, path) for flag, path in files if path.exists()][:1])


def _records(rows: Dataset, prompt: Prompt, before: str = "") -> list[dict[str, str]]:
    return [
        {
            "source": format_tokens(source),
            "target": format_tokens(target),
            "prompt": before + prompt.question(source),
            "completion": prompt.completion(target),
        }
        for source, target in rows
    ]


def _harness_task(
    name: str, shots: Dataset, test: Dataset, settings: PromptSettings
) -> tuple[dict[Path, str], dict[str, Any]]:
    prompt = Prompt(settings, shots)
    rows = _records(test, prompt)
    # No tokeniser needs more tokens than there are bytes, so no right answer is cut off.
    longest = max(len(row["completion"].encode()) for row in rows)
    files = harness_files(name, prompt.shared, rows, longest + _SPARE_TOKENS)
    question = max(estimate_tokens(row["prompt"]) for row in rows)
    facts = {"task": name, "longest_prompt_tokens": estimate_tokens(prompt.shared) + question}
    return files | {Path("shots.tsv"): format_pairs(shots)}, facts


def export(
    folder: PathLike,
    to: Format,
    out: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a data set as a task of lm-evaluation-harness, or as rows for fine-tuning.

    Parameters
    ----------
    folder
        The folder that `generate` wrote, or any with `train.tsv` and `test.tsv`.
    to
        "lm-eval" for a task with the prompt of `prompted`. "jsonl" for a file of each set of rows,
        with their `source`, `target`, `prompt` and `completion`.
    out
        The folder to write in.
    settings
        The `shots`, `shot_choice`, `hint` and `template`, as `prompted` takes them. A task has 32
        shots unless they say otherwise. Rows for fine-tuning have a hint only if one is given.
    reading
        The options of `read_pairs`. The other files follow the training file's tokens.
    seed
        The seed by which the shots are drawn.
    overwrite
        Whether to replace files that hold something else.

    Returns
    -------
    dict
        The `files`, the `settings`, and the numbers of `train_rows` and `test_rows`. For the harness,
        also the name of its `task`, an estimate of the `longest_prompt_tokens`, and the `gold` file
        to score its log against.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from compolab import generate
    >>> with TemporaryDirectory() as folder:
    ...     generate("sfst", size=50).save(data := Path(folder, "data"))
    ...     written = export(data, "lm-eval", Path(folder, "task"), settings={"shots": 8})
    >>> written["task"], written["train_rows"], written["test_rows"]
    ('compolab_data', 8, 10)
    """
    if to not in get_args(Format):
        raise CompolabError(unknown_name("format", str(to), get_args(Format)))
    defaults = {"shots": _USUAL_SHOTS} if to == "lm-eval" else {"hint": ""}
    given = {key: value for key, value in (settings or {}).items() if value is not None}
    chosen = PromptSettings.parse(defaults | given, "export")
    finish_writing(folder := Path(folder))
    train = as_dataset(folder / "train.tsv", "training", options := as_options(reading))
    test = as_dataset(folder / "test.tsv", "test", train)
    if train.has_unscored:
        notes.warning(
            "The targets have %s at unscored positions, which other tools learn and score as text. "
            "Score their predictions with `compolab score`.",
            UNSCORED,
        )
    rules = reference_file(folder) if chosen.shot_choice == "cover" else {}
    reference = read_reference(rules.get("machine"), rules.get("grammar"))
    shots = choose_shots(train, chosen, seed, reference)
    if to == "lm-eval":
        name = re.sub(r"\W+", "_", f"compolab {folder.resolve().name}", flags=re.ASCII)
        files, facts = _harness_task(name, shots, test, chosen)
        paths = {"gold": str(folder / "test.tsv")}
        # The log has spaces between symbols, and so must the rows that it is compared with.
        if options != ReadOptions() or set(train.reading.units().values()) != {"words"}:
            files[_GOLD], paths["gold"] = format_pairs(test), str(out / _GOLD)
    else:
        others = sorted([*folder.glob("dev.tsv"), *folder.glob("test.*.tsv")])
        sets = {"train": shots, "test": test}
        sets |= {path.stem: as_dataset(path, "test", train) for path in others}
        prompt, facts, paths = Prompt(chosen, ()), {}, {}
        files = {
            Path(f"{name}.jsonl"): format_json_lines(_records(rows, prompt, prompt.shared))
            for name, rows in sets.items()
        }
    record = {"to": to, "settings": chosen.as_dict(), "seed": seed, **facts}
    record |= {"train_rows": len(shots), "test_rows": len(test)}
    write_folder(out, files, _RECORD, record, "replace" if overwrite else "refuse")
    return record | paths | {"files": sorted(map(str, files))}
