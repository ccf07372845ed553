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
_HOPELESS = 0.95
"""The share of rejected answers at which, twice in a row, asking on is given up."""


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
    for _ in range(_ROUNDS):
        before, known = (machine, rejected / len(oracle.answers)), len(oracle.answers)
        # Doubling the answers each time lets later questions profit from a better machine.
        most = min(allowance - known, max(known, _FEWEST_QUESTIONS))
        more = most if rejected else _FEWEST_QUESTIONS - known
        made_up = questioner.questions(machine, oracle.answers, more)
        allowed = (source for source in islice(made_up, 4 * most) if source not in barred)
        if not (most and oracle.ask_made_up(allowed, most)):
            break
        machine, rejected = _machine(oracle.answers, most_states)
        is_hopeless = min(before[1], rejected / len(oracle.answers)) > _HOPELESS
        if known >= _FEWEST_QUESTIONS // 2 and (is_hopeless or machine == before[0]):
            break

    oracle.ask(held_out)
    agreed = sum(machine.apply(source) == oracle.answers[source] for source in held_out)
    chance = Counter(map(oracle.answers.get, held_out)).most_common(1)[0][1] / count
    return Learned(machine, held_out, share(agreed, count), chance)
