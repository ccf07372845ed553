"""Finding the machine behind a model's answers, and measuring how faithful it is."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from compolab.analysis.intervals import Estimate, share
from compolab.core.errors import CompolabError
from compolab.core.progress import silent
from compolab.core.seeds import stream
from compolab.core.symbols import Tokens
from compolab.evaluation.extraction.questions import Answers, Oracle, Questioner
from compolab.fst import Transducer

FEWEST_INPUTS = 10
_MOST_HELD_OUT, _HELD_OUT_SHARE = 2000, 5
_ROUNDS, _FEWEST_QUESTIONS = 8, 2000
_PATIENCE = 2
"""The rounds in a row without a better machine, after which asking on is given up."""


class Learned(NamedTuple):
    """A minimal machine, with its agreement with the model on inputs that it was not learned from."""

    machine: Transducer
    held_out: list[Tokens]
    fidelity: Estimate
    chance: float
    """The agreement of always giving the commonest answer."""


def _machine(answers: Answers, most_states: int) -> tuple[Transducer, int]:
    """The machine for these answers, and how many of them it rejects."""
    from compolab.learners.symbolic.tolerant_search import learn_tolerantly

    if not (
        pairs := [(source, answer) for source, answer in answers.items() if answer is not None]
    ):
        return Transducer((), {}), 0
    learned, rejected = learn_tolerantly(pairs, None, silent, most_states)
    return learned.machine, rejected


def _cost(machine: Transducer, given: Sequence[Tokens], answers: Answers) -> int:
    """The given inputs on which it departs from the model, and one more for each state.

    Made-up inputs are not counted. They seek out a network's errors, so that a machine
    which follows those grows, and is less faithful on ordinary inputs.
    """
    return machine.states + sum(machine.apply(source) != answers[source] for source in given)


def learn_machine(oracle: Oracle, inputs: Sequence[Tokens], most_states: int, seed: int) -> Learned:
    """Learn from the inputs and from further questions, and leave a tenth of the budget unspent."""
    distinct = list(dict.fromkeys(inputs))
    if len(distinct) < FEWEST_INPUTS:
        raise CompolabError(
            f"extraction needs at least {FEWEST_INPUTS} different inputs, and has {len(distinct)}"
        )
    random, tenth = stream(seed, "extraction"), oracle.budget // 10
    shuffled = [distinct[place] for place in random.permutation(len(distinct))]
    count = min(len(distinct) // _HELD_OUT_SHARE, _MOST_HELD_OUT, tenth)
    held_out, given = shuffled[:count], shuffled[count : count + oracle.budget // 2]
    # The empty input is seldom one that a model was trained on, and many cannot take it.
    barred, allowance = {(), *held_out}, oracle.budget - tenth - count

    oracle.ask(given)
    questioner = Questioner(given, random)
    machine, rejected = _machine(oracle.answers, most_states)
    best, least, rounds_without_gain = machine, _cost(machine, given, oracle.answers), 0
    for _ in range(_ROUNDS):
        before, known = machine, len(oracle.answers)
        # Doubling the answers each time lets later questions profit from a better machine.
        most = min(allowance - known, max(known, _FEWEST_QUESTIONS))
        more = most if rejected else _FEWEST_QUESTIONS - known
        made_up = questioner.questions(machine, oracle.answers, more)
        allowed = (source for source in islice(made_up, 4 * most) if source not in barred)
        if not most:
            break
        if is_new := oracle.ask_made_up(allowed, most):
            machine, rejected = _machine(oracle.answers, most_states)
        rounds_without_gain += 1
        # One that foretold every answer may rightly have states which no given input reaches.
        is_exact = machine == before and not rejected
        if (cost := _cost(machine, given, oracle.answers)) <= least or is_exact:
            best, least, rounds_without_gain = machine, cost, 0
        is_settled = not is_new or (known >= _FEWEST_QUESTIONS // 2 and machine == before)
        if is_settled or (rejected and rounds_without_gain >= _PATIENCE):
            break

    oracle.ask(held_out)
    agreed = sum(best.apply(source) == oracle.answers[source] for source in held_out)
    chance = Counter(map(oracle.answers.get, held_out)).most_common(1)[0][1] / count
    return Learned(best, held_out, share(agreed, count), chance)
