"""The diagnostics: what a reference machine, or a learner's abilities, say beyond the measures."""

from typing import Any

from compolab.analysis.coverage import Coverage
from compolab.analysis.error_trace import ErrorSummary, describe_errors
from compolab.core.symbols import format_tokens
from compolab.data.answers import SEQUENCES, masked
from compolab.evaluation.fit import Fitted
from compolab.evaluation.model import Model
from compolab.evaluation.predictions import Predictions
from compolab.fst import Transducer
from compolab.fst.comparison import domain_counterexample


def traced_errors(table: Predictions, coverage: Coverage) -> ErrorSummary:
    """The wrong predictions, traced to rules. One answer at the end blames none."""
    rows = zip(table.targets, table.outputs, table.correct, strict=True)
    outputs = [
        (target if is_right else given and masked(table.answer, target, given))
        if table.answer in SEQUENCES
        else None
        for target, given, is_right in rows
    ]
    pairs = list(zip(table.sources, table.targets, strict=True))
    return describe_errors(coverage, pairs, outputs)


def recovery(model: Model, truth: Transducer) -> dict[str, Any]:
    """Whether a learned machine is right on all of the true one's domain, and if not, where."""
    learned = model.as_transducer()
    if learned is None:
        return {}
    source = domain_counterexample(truth, learned)
    return {
        "recovered": source is None,
        "counterexample": None if source is None else format_tokens(source),
    }


def rare_lines(fitted: Fitted) -> list[dict[str, Any]]:
    """The training lines that deserve a second look, the most doubtful first."""
    train = fitted.train
    return [
        {
            "line": train.line(row),
            "source": format_tokens(train[row][0]),
            "target": format_tokens(train[row][1]),
            "rare_arcs": arcs,
        }
        for row, arcs in fitted.model.rare_rows(train).items()
    ]
