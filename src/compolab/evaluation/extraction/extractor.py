"""One extraction, from a model and its inputs to a machine and its record."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from pydantic import Field

from compolab.analysis.correspondence import rules_of
from compolab.analysis.intervals import SOLVED, Estimate
from compolab.core.errors import CompolabError, notes
from compolab.core.progress import Progress
from compolab.core.settings import Settings
from compolab.core.symbols import UNSCORED, Tokens, format_tokens
from compolab.data.answers import masked
from compolab.data.options import ReadOptions
from compolab.evaluation.extraction.faults import check
from compolab.evaluation.extraction.machine_search import learn_machine
from compolab.evaluation.extraction.questions import Oracle
from compolab.evaluation.extraction.record import Extraction, Verdict
from compolab.fst import Transducer, minimize
from compolab.fst.onward import push_outputs
from compolab.fst.open_alphabet import closed

_PARTLY = 0.5
_STATES_DRAWN, _SYMBOLS_DRAWN = 40, 10


class ExtractionSettings(Settings):
    """The limits of an extraction."""

    questions: int = Field(20_000, ge=100, le=10_000_000)
    """The most inputs that the model is asked, for learning and for checking together."""
    most_states: int = Field(500, ge=1, le=100_000)
    """The most states that the machine may have."""


def as_reference(machine: Transducer, inputs: Sequence[Tokens]) -> Transducer:
    """The minimal machine for these inputs' symbols. One that is minimal keeps its states' numbers."""
    symbols = set(chain.from_iterable(inputs))
    whole = closed(machine, symbols)
    # No question has another symbol, so nothing can be said of its arcs.
    arcs = [arc for arc in whole.transitions if arc.symbol in symbols]
    machine = Transducer(arcs, whole.finals, whole.initial_output)
    if all(machine.apply(source) is None for source in inputs):
        raise CompolabError(
            "the reference machine has no output for any of the inputs. Check that it reads the "
            "same tokens as the model."
        )
    if left_out := len(whole.transitions) - len(arcs):
        notes.warning(
            "%d of the reference's arcs read a symbol that no input has, and are left out.",
            left_out,
        )
    minimal = minimize(machine)
    is_minimal = minimal.states == machine.states and push_outputs(machine) == machine
    return machine if is_minimal else minimal


def _verdict(fidelity: Estimate, chance: float) -> Verdict:
    """A coin agrees with a model of two labels half the time, so only the gain over chance counts."""
    if chance == 1:
        return "undecided"
    gain, low, high = (
        (share - chance) / (1 - chance) for share in (fidelity.value, fidelity.low, fidelity.high)
    )
    if gain >= SOLVED:
        return "yes" if low >= _PARTLY else "undecided"
    if gain >= _PARTLY:
        return "partly" if low > 0 else "undecided"
    return "no" if high < SOLVED else "undecided"


def _masked_answers(
    predict: Callable[[list[Tokens]], Sequence[Tokens | None]],
    reference: Transducer,
    sources: list[Tokens],
) -> list[Tokens | None]:
    """The answers without what a model happens to give at unscored positions, which is arbitrary."""
    return [
        answer and masked("aligned", _written(reference, source), answer)
        for source, answer in zip(sources, predict(sources), strict=True)
    ]


def _written(machine: Transducer, source: Tokens) -> Tokens:
    """What the machine writes while it reads a source, whether or not it accepts that."""
    arcs = (machine.transitions[arc] for arc in machine.path(source))
    return (*machine.initial_output, *(token for arc in arcs for token in arc.output))


def extract(
    predict: Callable[[list[Tokens]], Sequence[Tokens | None]],
    inputs: Sequence[Tokens],
    settings: ExtractionSettings,
    *,
    reference: Transducer | None,
    reading: ReadOptions,
    seed: int,
    progress: Progress,
) -> tuple[Transducer, Extraction]:
    """The machine is found without the `reference`, from `as_reference`, apart from what that scores."""
    if reference and UNSCORED in reference.output_symbols:
        predict = partial(_masked_answers, predict, reference)
    oracle = Oracle(predict, settings.questions, progress)
    machine, held_out, fidelity, chance = learn_machine(oracle, inputs, settings.most_states, seed)
    comparison = check(oracle, machine, reference, held_out, reading) if reference else None
    return machine, Extraction(
        states=machine.states,
        transitions=len(machine.transitions),
        fidelity=fidelity.value,
        fidelity_interval=(fidelity.low, fidelity.high),
        fidelity_inputs=len(held_out),
        chance_fidelity=chance,
        no_answer=sum(oracle.answers[source] is None for source in held_out),
        explained=_verdict(fidelity, chance),
        questions=len(oracle.answers),
        most_states=settings.most_states,
        reference=comparison,
    )


def with_excerpt(extraction: Extraction, reference: Transducer) -> Extraction:
    """The record with the rules of a few states and symbols, those that differ first."""
    rules = rules_of(reference).values()
    wrong = extraction.reference.wrong_rules if extraction.reference else []
    states = list(dict.fromkeys([*(rule.state for rule in wrong), *range(reference.states)]))
    states = states[:_STATES_DRAWN]
    # Endings that write nothing are worth a column only if one differs.
    in_use = (
        rule.symbol for rule in rules if rule.state in states and (rule.symbol or rule.output)
    )
    symbols = list(dict.fromkeys([*(rule.symbol for rule in wrong), *in_use]))[:_SYMBOLS_DRAWN]
    excerpt = [
        (state, symbol, format_tokens(output), next_state)
        for state, symbol, output, next_state in rules
        if state in states and symbol in symbols
    ]
    return Extraction(**extraction.as_json(), excerpt=excerpt)
