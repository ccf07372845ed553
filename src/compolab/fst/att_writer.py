"""Writing AT&T text, with the symbol tables that OpenFst needs to read it.

An arc holds one output symbol, so a longer output continues along arcs that read nothing, through
extra states numbered after the machine's own. Initial and final outputs are such chains too.
"""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from compolab.core.files import PathLike, write_new_files
from compolab.core.symbols import EPSILONS, Tokens, escape
from compolab.fst.att_labels import SPACES
from compolab.fst.transducer import Transducer

_EPSILON = EPSILONS[0]


def _label(symbol: str) -> str:
    return f"@U+003C@{symbol[1:]}" if symbol in SPACES else escape(symbol)


def format_att(machine: Transducer) -> str:
    """The machine as tab-separated AT&T text, with its start state, 0, first."""
    shift = 1 if machine.initial_output else 0
    extra_states = count(machine.states + shift)
    lines: list[str] = []
    chains: list[str] = []

    def add_arc(state: int, symbol: str, labels: list[str], end: int | None) -> None:
        """Spell one arc as a chain. With no `end`, the chain ends in a new final state."""
        for position, label in enumerate(labels or [_EPSILON], 1):
            last = position >= len(labels)
            following = end if last and end is not None else next(extra_states)
            (lines if position == 1 else chains).append(f"{state}\t{following}\t{symbol}\t{label}")
            state, symbol = following, _EPSILON
        if end is None:
            chains.append(str(state))

    def spell(output: Tokens) -> list[str]:
        return list(map(_label, output))

    if machine.initial_output:
        # One arc from 0 to a state with no transitions would read back as a final output.
        padding = [] if machine.leaving(0) else [_EPSILON]
        add_arc(0, _EPSILON, spell(machine.initial_output) + padding, 1)
    for state in range(machine.states):
        leaving, ending = machine.leaving(state), machine.finals.get(state)
        for arc in leaving.values():
            add_arc(state + shift, _label(arc.symbol), spell(arc.output), arc.next_state + shift)
        if ending:
            add_arc(state + shift, _EPSILON, spell(ending), None)
        elif ending is not None:
            lines.append(str(state + shift))
        elif not leaving:
            lines.append(f"{state + shift}\tInfinity")  # OpenFst's way to name a dead end
    return "".join(f"{line}\n" for line in lines + chains)


def _format_symbols(symbols: Iterable[str]) -> str:
    labels = [_EPSILON, *map(_label, symbols)]
    return "".join(f"{label}\t{number}\n" for number, label in enumerate(labels))


def att_files(machine: Transducer, path: Path) -> dict[Path, str]:
    """The text of `path`, and of the `.isyms` and `.osyms` tables that go beside it."""
    stem = path.name.removesuffix(".att")
    return {
        path: format_att(machine),
        path.parent / f"{stem}.isyms": _format_symbols(machine.input_symbols),
        path.parent / f"{stem}.osyms": _format_symbols(machine.output_symbols),
    }


def write_att(machine: Transducer, path: PathLike, *, overwrite: bool = False) -> None:
    """Write the machine and its symbol tables. `read_att` gives the same machine back."""
    write_new_files(att_files(machine, Path(path)), overwrite=overwrite)
