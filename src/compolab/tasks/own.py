"""A user's own task: a function from a generator and a length to one pair."""

from collections.abc import Callable
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from compolab.core.errors import CompolabError
from compolab.core.reference import Reference
from compolab.core.seeds import derive_seed
from compolab.core.symbols import UNSCORED, Pair, Tokens, format_tokens, is_ordered, parse_tokens
from compolab.core.user_code.calls import (
    arguments_of,
    parameters_of,
    seeded,
    settings_of,
    takes,
    users_code,
)
from compolab.data.answers import Answer, masked
from compolab.fst import Transducer, minimize
from compolab.tasks.lengths import LengthTask, PairSampler
from compolab.tasks.task_data import TaskData


def _as_tokens(side: Any) -> Tokens | None:
    """The tokens of text, of a whole number or of a sequence of these, and None for anything else."""
    if isinstance(side, str):
        return parse_tokens(side)
    tokens = []
    for token in side if is_ordered(side) else [side]:
        if not (isinstance(token, Integral | np.bool_) or (isinstance(token, str) and token)):
            return None
        tokens.append(str(token if isinstance(token, str) else int(token)))
    return tuple(tokens)


class OwnTask(LengthTask):
    """Calls the function for each row, and checks what it returns."""

    function: ClassVar[Any]

    answer: Answer | None = None
    """What a target is. Unset, the narrowest of label, aligned and sequence that fits."""

    @property
    def _name(self) -> str:
        return self.kind.rpartition(":")[2]

    def answer_kind(self) -> Answer | None:
        """The kind of answer that the setting `answer` declares, if it does."""
        return self.answer

    def _arguments(self, seed: int) -> dict[str, Any]:
        return arguments_of(type(self).function, self, type(self).__bases__[0], {"seed": seed})

    def make_reference(self, seed: int) -> Transducer | None:
        """The function's attribute `machine`: a transducer, or a function of its settings."""
        machine = getattr(type(self).function, "machine", None)
        if callable(machine):
            offered = self._arguments(seed) | {"seed": seed}
            with users_code(self.kind):
                machine = machine(
                    **{key: value for key, value in offered.items() if takes(machine, key)}
                )
        if not isinstance(machine, Transducer | None):
            raise CompolabError(f"{self._name}.machine gave {machine!r:.60}, and not a Transducer")
        return machine and minimize(machine)

    def _as_pair(self, returned: Any, length: int, reference: Reference | None) -> Pair:
        sides = list(returned) if isinstance(returned, tuple | list) else []
        read, given = sides if len(sides) == 2 else (None, None)
        if is_ordered(given) and not isinstance(given, str):
            given = list(given)
        listed = given if isinstance(given, list) else []
        has_gaps = any(token is None for token in listed)
        marked = [UNSCORED if token is None else token for token in listed] if has_gaps else given
        if (source := _as_tokens(read)) is None or (target := _as_tokens(marked)) is None:
            raise CompolabError(
                f"{self._name} gave {returned!r:.60}. It must return (source, target), each a sequence "
                "of strings or whole numbers."
            )
        if has_gaps and (len(target) != len(source) or self.answer not in (None, "aligned")):
            raise CompolabError(
                f"{self._name} gave {returned!r:.60}. None marks an unscored position, which takes "
                "an aligned answer: one token for each of the source's."
            )
        if len(source) != length:
            raise CompolabError(
                f"{self._name} was asked for a source of length {length}, and gave one of "
                f"{len(source)}. A string is split at its spaces. For a length that it cannot make, "
                "return None."
            )
        output = reference.apply(source) if reference else target
        if (output and masked("aligned", target, output)) != target:
            raise CompolabError(
                f"for {format_tokens(source)!r:.60}, {self._name} gave {format_tokens(target)!r:.60} "
                f"and its machine {format_tokens(output)!r:.60}"
            )
        return source, target

    def pair_sampler(self, reference: Reference | None, seed: int) -> PairSampler:
        """A function that draws one checked pair from the user's, with its settings."""
        arguments = self._arguments(seed)

        def draw(random: np.random.Generator, length: int) -> Pair | None:
            with users_code(self.kind):
                returned = type(self).function(random, length, **arguments)
                return None if returned is None else self._as_pair(returned, length, reference)

        return draw

    def _generate(self, seed: int) -> TaskData:
        with seeded(derive_seed(seed, "global generators")):
            data = super()._generate(seed).with_answer_of_rows(self.answer)
        # A function's numbers are mostly states or classes, so a near miss counts only if it says so.
        is_guessed = data.train.answer == "integer" and not self.answer
        return data.with_answer("label") if is_guessed else data


class _TaskWithItsOwnNoise(OwnTask):
    """For a function that takes `noise` itself. That setting is then the function's, and not ours."""

    noise: ClassVar[Any]  # type: ignore[misc]

    def _spoiled(self, data: TaskData, seed: int) -> TaskData:
        return data


@lru_cache(maxsize=64)
def own_task(function: Callable[..., Any], kind: str) -> type[OwnTask]:
    """The task called `kind` that stands for a user's function."""
    supplied = [parameter.name for parameter in parameters_of(function)[:2]]
    if len(supplied) < 2 or isinstance(function, type):
        raise CompolabError(f"{kind} is no task: it must be a function(random, length, **settings)")
    takes_noise = any(
        parameter.name == "noise" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in parameters_of(function)
    )
    base = _TaskWithItsOwnNoise if takes_noise else OwnTask
    task = settings_of(function, base, (*supplied, "seed"))
    task.function, task.kind = function, kind
    return task
