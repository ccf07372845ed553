"""The learner `induced-grammar`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from compolab.analysis.intervals import SOLVED
from compolab.core.errors import CompolabError, notes
from compolab.core.files import write_file
from compolab.core.progress import Progress
from compolab.core.seeds import stream
from compolab.core.settings import Settings
from compolab.core.symbols import Pair, Tokens, format_symbol
from compolab.data.dataset import Dataset
from compolab.grammar.grammar import Grammar
from compolab.grammar.hiero import format_grammar
from compolab.learners.abilities import Alternatives, Step
from compolab.learners.base import FitRecord, Learner
from compolab.learners.grammar_induction.alphabet import CHILDREN, Alphabet
from compolab.learners.grammar_induction.decoder import Decoder, Reading
from compolab.learners.grammar_induction.forest import BudgetSpentError, Cuts, Forest
from compolab.learners.grammar_induction.induction import (
    LONGEST_SOURCE,
    LONGEST_TARGET,
    Induced,
    induce,
    is_usable,
)
from compolab.learners.grammar_induction.nonterminals import as_grammar
from compolab.learners.grammar_induction.partners import Partners
from compolab.learners.grammar_induction.places import Places
from compolab.learners.grammar_induction.templates import Template, first_places

GRAMMAR_FILE = "grammar.txt"

_GENERAL, _ROWS_CHECKED, _RIVALS = 0.1, 50, 10


def _gives(grammar: Grammar, source: Tokens, target: Tokens) -> bool:
    try:
        return grammar.apply(source) == target
    except CompolabError:  # it has two targets
        return False


class InductionSettings(Settings):
    """How a grammar is induced."""

    budget: int = Field(36_000_000, ge=1000, le=10**12)
    """The most steps of the search. Time and memory grow with it."""


class InducedGrammar(Learner[InductionSettings]):
    """Finds a short synchronous grammar that derives the pairs, and learns to choose between its parses."""

    kind = "induced-grammar"
    settings_model = InductionSettings

    def _become(self, alphabet: Alphabet, rules: list[Template], places: Places) -> None:
        self._alphabet, self._rules, self._places = alphabet, rules, places
        self._decoder = Decoder(rules, places.scores)
        vars(self).pop("_grammar", None)

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        alphabet = Alphabet(token for pair in train for side in pair for token in side)
        pairs = [(alphabet.encode(source), alphabet.encode(target)) for source, target in train]
        found = induce(pairs, self.settings.budget, stream(self.seed, "induction"), progress)
        self._become(alphabet, found.rules, found.places)
        self._note(found)
        self._note_what_is_left_out(train.pairs)
        return FitRecord(
            details={
                "rules": len(self._grammar.rules) if self._grammar else 0,
                "unsearched_exact_match": found.held_out_exact_match,
                "budget_spent": found.budget_spent,
            }
        )

    def _note(self, found: Induced) -> None:
        if (accuracy := found.held_out_exact_match) is None:
            notes.warning("There are too few distinct rows to tell whether the grammar is general.")
        elif accuracy < SOLVED:
            notes.warning(
                "%s found %s: its rules get %s of the training rows that were kept from its search.%s",
                self.kind,
                "nothing general" if accuracy < _GENERAL else "only part of a grammar",
                f"{accuracy:.0%}",
                " It spent its budget, and the setting `budget` allows more work."
                * found.budget_spent,
            )

    def _note_what_is_left_out(self, pairs: Sequence[Pair]) -> None:
        usable = list(filter(is_usable, pairs))
        if len(usable) < len(pairs):
            notes.warning(
                "%s were not learned from, since a source needs 1 to %d tokens and a target at most %d.",
                f"{len(pairs) - len(usable):,} of {len(pairs):,} rows",
                LONGEST_SOURCE,
                LONGEST_TARGET,
            )
        sample = usable[:: 1 + len(usable) // _ROWS_CHECKED]
        right = [pair for pair in sample if self._predict([pair[0]]) == [pair[1]]]
        if not self._grammar:
            notes.warning("No rule was found, so there is no %s.", GRAMMAR_FILE)
        elif (kept := sum(_gives(self._grammar, *pair) for pair in right)) < SOLVED * len(right):
            notes.warning(
                "The rules are ambiguous, so %s gives only %d of %d rows that the model gets right, and "
                "`generate` may refuse it.",
                GRAMMAR_FILE,
                kept,
                len(right),
            )

    def _best(self, source: Tokens) -> Reading | None:
        return next(iter(self._decoder.readings(self._alphabet.encode(source))), None)

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        return [best and self._alphabet.decode(best.target) for best in map(self._best, sources)]

    def alternatives(self, sources: Sequence[Tokens], count: int) -> list[Alternatives]:
        """The targets of the likeliest derivations, each with its share among the likeliest ten or more."""
        decoder, ranked = Decoder(self._rules, self._places.scores, max(count, _RIVALS)), []
        for readings in map(decoder.readings, map(self._alphabet.encode, sources)):
            total = np.logaddexp.reduce([each.score for each in readings])
            found: Alternatives = [
                (self._alphabet.decode(each.target), each.score - total) for each in readings
            ]
            ranked.append(found[:count])
        return ranked

    def _spell(self, side: str) -> str:
        return " ".join(
            f"[{ord(item) + 1}]" if item in CHILDREN else format_symbol(self._alphabet.token(item))
            for item in side
        )

    def _steps(self, reading: Reading) -> Iterator[Step]:
        reason = " → ".join(self._spell(side) or "∅" for side in self._rules[reading.rule])
        yield Step(
            self._alphabet.decode(reading.source), self._alphabet.decode(reading.target), reason
        )
        for child in reading.children:
            yield from self._steps(child)

    def explain(self, sources: Sequence[Tokens]) -> list[list[Step]]:
        """Each derivation from the top down: a rule with all that it spans, and then its children."""
        return [
            list(self._steps(best)) if best else [Step(source, None, "no derivation")]
            for source, best in zip(sources, map(self._best, sources), strict=True)
        ]

    def exception_rows(self, train: Sequence[Pair]) -> dict[int, Tokens | None]:
        """The rows whose source the rules read, and whose target they cannot derive, with their own.

        There are none where the grammar is not general, since most such rows are then right.
        """
        if (self.record.details["unsearched_exact_match"] or 0) < SOLVED:
            return {}
        rows = [row for row, pair in enumerate(train) if is_usable(pair)]
        outputs = zip(rows, self.predict([train[row][0] for row in rows]), strict=True)
        wrong = {row: output for row, output in outputs if output != train[row][1]}
        if len(wrong) > (1 - SOLVED) * len(rows):
            return {}
        forest = Forest(self._rules, Cuts(Partners(), self.settings.budget // 10))
        exceptions: dict[int, Tokens | None] = {}
        try:
            for row, output in wrong.items():
                source, target = map(self._alphabet.encode, train[row])
                if output is not None and not forest.derives((source, target)):
                    exceptions[row] = output
        except BudgetSpentError:
            notes.warning(
                "The budget ran out before all training rows were checked for exceptions."
            )
        return exceptions

    @cached_property
    def _grammar(self) -> Grammar | None:
        return as_grammar(self._rules, self._places, self._alphabet)

    def as_grammar(self) -> Grammar | None:
        """The rules with nonterminals, if they derive anything."""
        self._require_fitted()
        return self._grammar

    def _save(self, folder: Path) -> dict[str, Any]:
        if self._grammar:
            write_file(folder / GRAMMAR_FILE, format_grammar(self._grammar))
        counts = self._places.counts
        return {
            "alphabet": self._alphabet.tokens,
            "templates": [[list(map(ord, side)) for side in rule] for rule in self._rules],
            "uses": [[*cell, counts[tuple(cell)]] for cell in np.argwhere(counts).tolist()],
            "refuted": self._places.refuted,
        }

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        sides = (("".join(map(chr, side)) for side in rule) for rule in document["templates"])
        rules = [Template(*rule) for rule in sides]
        counts = np.zeros((first_places(rules)[-1], len(rules)))
        for place, rule, uses in document["uses"]:
            counts[place, rule] = uses
        refuted = [(place, rule) for place, rule in document["refuted"]]
        self._become(Alphabet(document["alphabet"]), rules, Places(counts, refuted))
