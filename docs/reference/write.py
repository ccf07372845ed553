"""Writes the reference of commands, functions and settings from the code's help and docstrings."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from cyclopts import App

import compolab
from compolab.cli.main import application
from compolab.core.spelling import spell
from compolab.evaluation.model import Model
from compolab.learners import learner_class
from compolab.learners.neural.settings import TrainingSettings
from compolab.studies.definition import SearchSettings, Study
from compolab.tasks import TASKS
from compolab.tasks.task_data import TaskData

NOTICE = "`make docs` generates this page from the code."
Row = tuple[str, ...]


def text(words: str | None) -> str:
    """Help as one line of Markdown, in which only code is markup."""
    parts = re.split(r"(`[^`]*`)", " ".join((words or "").split()))
    parts[::2] = (re.sub(r"([*<\[\\])", r"\\\1", part) for part in parts[::2])
    return "".join(parts).replace("|", "\\|")


def table(headings: Row, rows: Iterable[Row]) -> str:
    """A Markdown table, or nothing where there are no rows."""
    lines = [headings, ("---",) * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if lines[2:] else ""


def choices_of(annotation: Any) -> list[str]:
    """The words that a setting of this type may be."""
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for part in get_args(annotation) for choice in choices_of(part)]


def described(help_text: str | None, annotation: Any) -> str:
    """Help, followed by any choices."""
    choices = ", ".join(f"`{choice}`" for choice in choices_of(annotation))
    return f"{text(help_text)} {f'One of {choices}.' if choices else ''}".strip()


def default_of(value: Any) -> str:
    """A default as it would be typed, if it says anything."""
    if value is inspect.Parameter.empty or value is None or value in ((), [], {}, ""):
        return ""
    return text(f"`{spell(value)}`".replace("\n", "\\n"))


def commands(app: App, path: Row = ()) -> Iterator[tuple[Row, App]]:
    """Every command with its words. Those of `generate` are the tasks, which have their own page."""
    for name in (name for name in app if not name.startswith("-")):
        command = app[name]
        if name == "generate":
            yield (*path, name, "TASK"), command[next(iter(TASKS))]
        elif command.default_command:
            yield (*path, name), command
        else:
            yield from commands(command, (*path, name))


def commands_page() -> Iterator[str]:
    """Each command with its own flags, and then the groups of flags that several share."""
    yield f"# Commands\n\n{NOTICE} [Scores and output](scores.md#in-scripts) has what they print."
    app, shared, headings = application(), dict[str, dict[Row, None]](), ("flag", "default", "does")
    for words, command in commands(app):
        is_generate, rows, groups = words[0] == "generate", [], {}
        for argument in command.assemble_argument_collection(parse_docstring=True):
            name, info = argument.names[0] if argument.names else "", argument.field_info
            task_flag = name[2:].replace("-", "_") in TASKS[next(iter(TASKS))].model_fields
            if not argument.show or argument.children or (is_generate and task_flag):
                continue
            default = "required" if argument.required else default_of(info.default)
            row = f"`{name}`", default, described(argument.parameter.help, argument.hint)
            group = next((group.name for group in argument.parameter.group), "")
            if group in ("", "Arguments", "Parameters", "Settings") or words[0] == "split":
                rows.append(row)
            else:
                shared.setdefault(group, {})[row] = groups[group] = None
        links = [f"[{name}](#{name.lower().replace('&', '').replace(' ', '-')})" for name in groups]
        yield f"## `{' '.join(words)}`"
        yield text((app["generate"] if is_generate else command).help.partition("\n\n")[0])
        yield table(headings, rows)
        yield f"It also takes the flags under {' and '.join(links)}." if links else ""
        yield (
            "It also takes a flag for each of [the task's settings](settings.md#tasks)."
            * is_generate
        )
    for name, rows in shared.items():
        yield from (f"## {name}", table(headings, rows))


def documented(name: str, member: Any) -> Iterator[str]:
    """A function or a class, from its docstring in NumPy's format."""
    yield f"### `{name}`"
    if not (inspect.isclass(member) and issubclass(member, Exception)):
        parameters = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(member).parameters.values()
            if parameter.name != "self"
        ]
        signature = re.sub(r"=(<[^>]*>|\w+\([^)]*\))", "=...", str(inspect.Signature(parameters)))
        yield f"`{name}{signature}`"
    summary, *sections = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(member), flags=re.MULTILINE)
    yield from map(text, summary.split("\n\n"))
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
        else:
            entries = re.findall(r"^(\S.*)\n?((?:^ .*\n?)*)", body, re.MULTILINE)
            yield table(
                (heading.lower(), ""), ((text(f"`{key}`"), text(words)) for key, words in entries)
            )


def python_page() -> Iterator[str]:
    """All that is exported, and the methods of what it returns."""
    yield f"# Python\n\n{NOTICE} The names here are the public interface, and the rest may change."
    for module in (compolab, compolab.fst, compolab.grammar):
        yield f"## `{module.__name__}`"
        for name in module.__all__:
            if callable(member := getattr(module, name)):
                yield from documented(name, member)
    owners = (
        ("Models", "model", Model),
        ("Data sets", "data", TaskData),
        ("Machines", "machine", compolab.fst.Transducer),
        ("Grammars", "grammar", compolab.grammar.Grammar),
    )
    for heading, variable, owner in owners:
        yield f"## {heading}"
        for name, member in vars(owner).items():
            if inspect.isfunction(member) and name[0] != "_" and ">>>" in (member.__doc__ or ""):
                yield from documented(f"{variable}.{name}", member)


def setting_rows(model: Any) -> list[Row]:
    """Each setting with its default, its help and its limit."""
    rows = []
    for key, field in model.model_fields.items():
        most = next((bound.le for bound in field.metadata if hasattr(bound, "le")), 0)
        limit = f" At most {most:,}." if isinstance(most, int) and most > 1 else ""
        default = (
            "required"
            if field.is_required()
            else default_of(field.get_default(call_default_factory=True))
        )
        rows.append((f"`{key}`", default, described(field.description, field.annotation) + limit))
    return rows


def settings_table(rows: Sequence[Row]) -> str:
    """A table of `setting_rows`."""
    return table(("setting", "default", "meaning"), rows)


def with_shared(models: dict[str, tuple[str, Any]], shared: list[Row], link: str) -> Iterator[str]:
    """A section for each entry, in which a shared setting stands only with a default of its own."""
    meanings = {(key, meaning): default for key, default, meaning in shared}
    for name, (summary, model) in models.items():
        rows = setting_rows(model)
        common = [row for row in rows if row[::2] in meanings]
        changed = [
            f"{row[0]} {row[1] or 'unset'}" for row in common if row[1] != meanings[row[::2]]
        ]
        yield from (
            f"### `{name}`",
            summary,
            settings_table([row for row in rows if row not in common]),
        )
        lacked = [key for key, _, _ in shared if key not in {row[0] for row in rows}]
        if common:
            without = f", without {', '.join(lacked)}" if lacked else ""
            defaults = f" Its own defaults are {', '.join(changed)}." if changed else ""
            yield f"It has {link}{without}.{defaults}"


def settings_page() -> Iterator[str]:
    """What `compolab list` gives, and the keys of a study file."""
    yield f"# Tasks, learners and studies\n\n{NOTICE} `compolab list` prints the same."
    available = compolab.available()
    tasks = {
        name: ("\n\n".join(map(text, inspect.getdoc(TASKS[name]).split("\n\n"))), TASKS[name])
        for name in TASKS
    }
    counts = Counter(row for name in TASKS for row in setting_rows(TASKS[name]))
    shared = [row for row, count in counts.items() if 2 * count > len(tasks)]
    yield "## Tasks"
    yield from with_shared(tasks, shared, "[the settings that tasks share](#shared-by-tasks)")
    yield from ("### Shared by tasks", settings_table(shared), "## Learners")
    learners = {
        name: (text(summary), learner_class(name).settings_model)
        for name, summary in available["learners"].items()
    }
    training = setting_rows(TrainingSettings)
    yield from with_shared(learners, training, "[the settings of training](#training)")
    yield from ("### Training", settings_table(training))
    yield from ("## Study files", settings_table(setting_rows(Study)))
    yield from (
        "As a table, `search` has these keys.",
        settings_table(setting_rows(SearchSettings)),
    )
    for heading, key in (
        ("Mixers", "mixers"),
        ("Splits", "splits"),
        ("Bundled studies", "studies"),
    ):
        rows = ((f"`{name}`", text(summary)) for name, summary in available[key].items())
        yield from (f"## {heading}", table(("name", "is"), rows))


def pages() -> dict[Path, str]:
    """The text of each page."""
    parts = {"commands": commands_page(), "python": python_page(), "settings": settings_page()}
    return {
        Path(__file__).with_name(f"{name}.md"): "\n\n".join(filter(None, blocks)) + "\n"
        for name, blocks in parts.items()
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
