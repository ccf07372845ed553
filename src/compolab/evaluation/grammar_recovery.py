"""How much of a true grammar was recovered, by behaviour on fresh rows that are deeper than training's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.reference import Reference
from compolab.core.seeds import stream
from compolab.core.symbols import Pair, format_tokens
from compolab.evaluation.fit import Fitted
from compolab.grammar.grammar import Grammar
from compolab.grammar.sampler import GrammarSampler
from compolab.learners.abilities import HasGrammar

_ROWS, _LONGEST_SOURCE, _FURTHER_DEPTHS = 100, 50, 2


def _rows_of_depth(truth: Grammar, depth: int) -> Iterator[Pair]:
    """Those of a hundred draws. There are none if the grammar has no source of that depth."""
    random = stream(depth, "deeper rows")
    with suppress(CompolabError):
        sampler = GrammarSampler(truth, _LONGEST_SOURCE, depth)
        weights = sampler.length_weights
        lengths = (
            random.choice(len(weights), _ROWS, p=weights / weights.sum()) if weights.any() else ()
        )
        for source in filter(None, (sampler.draw(random, int(length)) for length in lengths)):
            with suppress(CompolabError):  # its target may be past the limit
                yield source, truth.apply(source) or ()


def grammar_recovery(fitted: Fitted, truth: Reference | None) -> dict[str, Any]:
    """For a learner of grammars, its score on such rows, and the true rules that it used rightly there."""
    if not (isinstance(truth, Grammar) and isinstance(fitted.model.learner, HasGrammar)):
        return {}
    trained = max(truth.derivation(source).depth for source in fitted.train.sources)
    depths = range(trained + 1, trained + 1 + _FURTHER_DEPTHS)
    # With equal weights, a rule that training seldom has is tested as well as any.
    even = Grammar(rule._replace(weight=1) for rule in truth.rules)
    if not (rows := dict(row for depth in depths for row in _rows_of_depth(even, depth))):
        return {}
    outputs = dict(zip(rows, fitted.model.predict(list(rows)), strict=True))
    wrong = {source for source, target in rows.items() if outputs[source] != target}
    right = {rule for source in rows.keys() - wrong for rule in truth.derivation(source).atoms}
    shortest = min(wrong, key=lambda source: (len(source), source), default=None)
    return {
        "deeper_exact_match": 1 - len(wrong) / len(rows),
        "deeper_rows": len(rows),
        "rules_recovered": len(right),
        "recovered": False if wrong else len(right) == len(truth.rules) or None,
        "counterexample": shortest and format_tokens(shortest),
    }
