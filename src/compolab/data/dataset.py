"""The data set."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

from compolab.core.errors import CompolabError
from compolab.core.symbols import UNSCORED, Pair, Tokens, is_ordered
from compolab.data.answers import Answer, has_unscored, infer_answer, lost_mark, mismatch
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.tokens import splitter

Pairs = Iterable[tuple[str | Iterable[str], str | Iterable[str]]]
"""What callers may pass for a data set. A string is split at spaces."""


@dataclass(frozen=True, repr=False)
class Dataset(Sequence[Pair]):
    """An immutable sequence of (source, target) pairs, which may know where each was read."""

    pairs: tuple[Pair, ...]
    answer: Answer = field(default="sequence", kw_only=True)
    origin: str | None = None
    """The file that the pairs came from."""
    lines: tuple[int, ...] | None = None
    """Each pair's line in that file."""
    slices: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """Named facts of each pair that no model sees, such as its "complexity", "group" or "noisy"."""
    longest_source: int | None = None
    """The most tokens that a source of the same task can have, where that is known."""
    inverse: Callable[[Tokens], Tokens | None] | None = None
    """Where a source has several right targets, the source that any output stands for."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """Where the file had more than two columns, the cells of each."""
    reading: ReadOptions = field(default_factory=ReadOptions)
    """How the file was read, with the tokens that were chosen."""
    layout: Layout = field(default_factory=Layout, compare=False)

    @classmethod
    def of(cls, pairs: Pairs, reading: ReadOptions | None = None) -> "Dataset":
        """Make a data set from any pairs, checking that their tokens are strings."""
        if isinstance(pairs, Dataset):
            return pairs
        rows, reading = list[Pair](), reading or ReadOptions()
        splitters = splitter(reading.source_tokens), splitter(reading.target_tokens)
        for number, pair in enumerate(pairs, 1):
            sides: list[Any] = list(pair) if is_ordered(pair) and not isinstance(pair, str) else []
            try:
                source, target = (
                    split(side) if isinstance(side, str) else tuple(side)
                    for split, side in zip(
                        splitters, sides if all(map(is_ordered, sides)) else (), strict=True
                    )
                )
            except (TypeError, ValueError):
                raise CompolabError(
                    f"row {number} is not a source and a target: {pair!r}"
                ) from None
            if not all(isinstance(token, str) and token for token in source + target):
                raise CompolabError(f"row {number}: tokens must be non-empty strings, in {pair!r}")
            rows.append((source, target))
        return cls(tuple(rows), reading=reading).with_answer(reading.answer)

    def with_answer(self, answer: Answer | None) -> "Dataset":
        """These rows with a declared kind of answer, which all must fit, or else an inferred one."""
        for row, pair in enumerate(self.pairs if answer else ()):
            if answer and (reason := mismatch(answer, pair)):
                raise CompolabError(f"{self.place(row)}: the answer is {answer}, but {reason}")
        kind = answer or infer_answer(self.pairs)
        if answer != "sequence" and (lost := lost_mark(kind, self.pairs)):
            raise CompolabError(
                f"{self.place(lost[0])}: {UNSCORED} seems to mark positions that are not scored, but "
                f"{lost[1]}. If it is an ordinary token, pass --answer sequence."
            )
        return replace(self, answer=kind)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self):,} pairs>"

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Pair | Dataset":
        return (
            self.select(range(len(self))[index]) if isinstance(index, slice) else self.pairs[index]
        )

    @property
    def sources(self) -> list[Tokens]:
        """The first side of every pair."""
        return [source for source, _ in self.pairs]

    @property
    def targets(self) -> list[Tokens]:
        """The second side of every pair."""
        return [target for _, target in self.pairs]

    @cached_property
    def has_unscored(self) -> bool:
        """Whether some positions of its targets count in no loss and no score."""
        return has_unscored(self.answer, self.targets)

    @property
    def target_symbols(self) -> set[str]:
        """The symbols of its targets. The mark of an unscored position is none."""
        return set().union(*self.targets) - ({UNSCORED} if self.answer == "aligned" else set())

    def plus(self, other: "Dataset") -> "Dataset":
        """These rows and then others of the same kind, which have no place in one file."""
        shared = (name for name in self.slices if name in other.slices)
        return Dataset(
            self.pairs + other.pairs,
            answer=self.answer,
            inverse=self.inverse,
            slices={name: self.slices[name] + other.slices[name] for name in shared},
            reading=self.reading,
        )

    def with_slice(self, name: str, values: Iterable[Any]) -> "Dataset":
        """These rows with one more slice."""
        return replace(self, slices={**self.slices, name: tuple(values)})

    def divide(self, held_out: Iterable[bool]) -> "tuple[Dataset, Dataset]":
        """The rows that are kept, and those that are held out."""
        sides: tuple[list[int], list[int]] = [], []
        for row, held in enumerate(held_out):
            sides[bool(held)].append(row)
        return self.select(sides[0]), self.select(sides[1])

    def line(self, row: int) -> int:
        """A row's line in its file, or else its number counted from 1."""
        return row + 1 if self.lines is None else self.lines[row]

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.origin}, line {self.line(row)}" if self.lines else f"row {self.line(row)}"

    def select(self, rows: Sequence[int]) -> "Dataset":
        """These rows, in this order."""

        def pick(column: Sequence[Any] | None) -> Any:
            return None if column is None else tuple(map(column.__getitem__, rows))

        return replace(
            self,
            pairs=pick(self.pairs),
            lines=pick(self.lines),
            slices={name: pick(values) for name, values in self.slices.items()},
            columns={name: pick(cells) for name, cells in self.columns.items()},
        )
