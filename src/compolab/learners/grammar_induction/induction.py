"""From pairs to rules and their places: which rows the search sees, and which of its attempts is kept."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from compolab.core.progress import Progress
from compolab.learners.grammar_induction.alphabet import TextPair
from compolab.learners.grammar_induction.candidates import Strategy
from compolab.learners.grammar_induction.decoder import Decoder
from compolab.learners.grammar_induction.forest import BudgetSpentError, Cuts
from compolab.learners.grammar_induction.inner_spans import rules_of_inner_spans
from compolab.learners.grammar_induction.occurrences import Occurrences
from compolab.learners.grammar_induction.partners import Partners
from compolab.learners.grammar_induction.places import Places, learn_places
from compolab.learners.grammar_induction.search import RuleSearch, by_length
from compolab.learners.grammar_induction.templates import Template

STRATEGIES = (
    Strategy(starts_from_inner_spans=True),
    Strategy(allows_dropping=True),
    Strategy(allows_neighbours=True, most_common_word=0.05),
    Strategy(allows_neighbours=True),
)
"""In the order in which they are tried. A later one finds more kinds of rule, and more wrong ones."""
LONGEST_SOURCE, LONGEST_TARGET = 30, 100
"""Longer rows are not learned from, since the ways to cut one grow steeply."""

_SHORTEST, _OTHERS, _SEARCHED_LENGTH = 500, 700, 16
_MOST_HELD_OUT, _MOST_COUNTED, _ROWS_OF_A_WORD, _NEARLY_ALL = 200, 3000, 4, 0.97
_FEWEST_HELD_OUT, _CHECKS = 10, 3
_ROWS_FOR_ALL_STEPS, _LEAST_SHARE = 100, 0.1
# Four attempts and the completion of one have nine long stages and eighteen short ones.
_LONG_STAGE, _SHORT_STAGE = 1 / 12, 1 / 72

_Stage = Callable[[float], Cuts]
"""Gives a stage its share of the budget."""


class Induced(NamedTuple):
    """The result of one attempt."""

    rules: list[Template]
    places: Places
    held_out_exact_match: float | None
    """On training rows that the search did not see, if there are enough of them to tell."""
    budget_spent: bool


def is_usable(pair: tuple[Sized, Sized]) -> bool:
    """Whether a row can be learned from."""
    return 0 < len(pair[0]) <= LONGEST_SOURCE and len(pair[1]) <= LONGEST_TARGET


def _exact_match(decoder: Decoder, pairs: Sequence[TextPair]) -> float | None:
    """Rows that the budget does not reach count as wrong, so rules that are slow to use lose."""
    right = 0
    with suppress(BudgetSpentError):
        for source, target in pairs:
            right += any(reading.target == target for reading in decoder.readings(source))
    return right / len(pairs) if pairs else None


def _attempt(
    searched: Sequence[TextPair],
    held_out: Sequence[TextPair],
    occurrences: Occurrences,
    strategy: Strategy,
    stage: _Stage,
) -> Induced:
    start = (
        rules_of_inner_spans(searched, occurrences, stage(_LONG_STAGE))
        if strategy.starts_from_inner_spans
        else []
    )
    search = RuleSearch(start, searched, occurrences, strategy, stage(_LONG_STAGE))
    is_finished = search.run(undoes=True)
    rules = search.with_unread_words()
    places = learn_places(rules, searched, stage(_SHORT_STAGE), [stage(_SHORT_STAGE)])
    decoder = Decoder(rules, places.scores, 1, stage(_SHORT_STAGE).spend)
    return Induced(rules, places, _exact_match(decoder, held_out), not is_finished)


def _of_every_word(pairs: Sequence[TextPair]) -> list[TextPair]:
    """The shortest few rows that have each word, the rarest words' first."""
    rows = defaultdict(list)
    for pair in sorted(pairs, key=by_length):
        for word in dict.fromkeys(pair[0]):
            rows[word].append(pair)
    return [pair for own in sorted(rows.values(), key=len) for pair in own[:_ROWS_OF_A_WORD]]


def _winners(decoder: Decoder, pairs: Sequence[TextPair]) -> set[int]:
    """The rules of the likeliest readings that are right. Any other only derives mistakes in the data."""
    best = ((reading, target) for source, target in pairs for reading in decoder.readings(source))
    return {
        rule for each, target in best if each.target == target for _, rule in decoder.cells(each)
    }


def _completed(
    found: Induced,
    pairs: Sequence[TextPair],
    occurrences: Occurrences,
    strategy: Strategy,
    stage: _Stage,
) -> Induced:
    """With the rules that further rows need, as for rare words, and without any that never wins."""
    search = RuleSearch(found.rules, pairs, occurrences, strategy, stage(_LONG_STAGE))
    is_finished = search.run(undoes=False)

    def places_of(rules: list[Template]) -> Places:
        checks = [stage(_SHORT_STAGE) for _ in range(_CHECKS)]
        return learn_places(rules, pairs, stage(_LONG_STAGE), checks)

    rules, places = search.rules, places_of(search.rules)
    with suppress(BudgetSpentError):
        winners = _winners(Decoder(rules, places.scores, 1, stage(_LONG_STAGE).spend), pairs)
        if len(winners) < len(rules):
            rules = [rules[rule] for rule in sorted(winners)]
            places = places_of(rules)
    return Induced(rules, places, found.held_out_exact_match, found.budget_spent or not is_finished)


def induce(
    pairs: Sequence[TextPair], budget: int, random: np.random.Generator, progress: Progress
) -> Induced:
    """Search short rows by each strategy, until one gets nearly all held-out rows, and complete it."""
    counts, most = Counter(pairs), Counter[str]()
    for (source, _), count in counts.items():
        most[source] = max(most[source], count)
    # Each row is searched once, so a target that its source's other rows outvote must go now.
    distinct = sorted(pair for pair, count in counts.items() if count == most[pair[0]])
    usable = list(filter(is_usable, (distinct[row] for row in random.permutation(len(distinct)))))
    # The shortest rows are the ones that teach, so the held-out rows are of the longer half.
    middle = float(np.median([len(source) for source, _ in usable] or [0]))
    longer = [pair for pair in usable if len(pair[0]) >= middle]
    held_out = longer[: min(_MOST_HELD_OUT, len(usable) // 10)]
    rest = list(filterfalse(set(held_out).__contains__, usable))
    others = [pair for pair in rest if len(pair[0]) <= _SEARCHED_LENGTH][:_OTHERS]
    searched = list(dict.fromkeys([*others, *sorted(rest, key=by_length)[:_SHORTEST]]))
    # A few rows hold too little to repay a long search.
    budget = int(budget * np.clip(len(usable) / _ROWS_FOR_ALL_STEPS, _LEAST_SHARE, 1))
    occurrences, attempts = Occurrences(rest), []
    for number, strategy in enumerate(STRATEGIES):
        progress(number, len(STRATEGIES) + 1, "finding rules")
        # A word in a child that is not written lacks its partner.
        partners = Partners(() if strategy.allows_dropping else occurrences.inseparable())
        found = _attempt(searched, held_out, occurrences, strategy, Cuts(partners, budget).share)
        attempts.append((found, strategy, partners))
        if not held_out or (found.held_out_exact_match or 0) >= _NEARLY_ALL:
            break
    progress(len(STRATEGIES), len(STRATEGIES) + 1, "ranking parses")
    found, strategy, partners = max(
        attempts, key=lambda attempt: attempt[0].held_out_exact_match or 0
    )
    counted = dict.fromkeys([*_of_every_word(usable), *searched, *usable[:_MOST_COUNTED]])
    if len(held_out) < _FEWEST_HELD_OUT:
        found = found._replace(held_out_exact_match=None)
    return _completed(found, list(counted), occurrences, strategy, Cuts(partners, budget).share)
