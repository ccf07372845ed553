"""OpenFst reads our files and must see the same functions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import disguises, machines, strings

from compolab import generate
from compolab.fst import compare, minimize, read_att, write_att

pynini = pytest.importorskip("pynini", reason="pynini does not install on this platform")
pywrapfst = pytest.importorskip("pywrapfst")


class OpenFstMachine:
    def __init__(self, machine, folder):
        write_att(machine, folder / "machine.att", overwrite=True)
        self.inputs, self.outputs = (
            pywrapfst.SymbolTable.read_text(str(folder / f"machine.{kind}"))
            for kind in ("isyms", "osyms")
        )
        compiler = pywrapfst.Compiler(isymbols=self.inputs, osymbols=self.outputs)
        compiler.write((folder / "machine.att").read_text())
        self.fst = pynini.Fst.from_pywrapfst(compiler.compile()).arcsort()

    def apply(self, source):
        if not all(map(self.inputs.member, source)):
            return None
        lattice = pynini.accep(" ".join(source), token_type=self.inputs) @ self.fst
        if lattice.start() == pynini.NO_STATE_ID:
            return None
        (output,) = lattice.paths(output_token_type=self.outputs).ostrings()
        return tuple(output.split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("openfst")


@given(st.data(), machines(most_states=3))
def test_openfst_gives_a_machine_and_its_minimal_form_one_function(folder, data, machine):
    original = OpenFstMachine(machine, folder)
    minimal = OpenFstMachine(minimize(data.draw(disguises(machine))), folder)
    for source in strings("ab", 4):
        assert original.apply(source) == minimal.apply(source) == machine.apply(source)


@given(machines())
def test_what_openfst_prints_reads_back_as_the_same_function(folder, machine):
    theirs = OpenFstMachine(machine, folder)
    (folder / "theirs.att").write_text(theirs.fst.print(theirs.inputs, theirs.outputs))
    assert compare(machine, read_att(folder / "theirs.att")).equal


@pytest.mark.parametrize("seed", range(10))
def test_openfst_finds_nothing_more_to_merge(folder, seed):
    machine = generate(
        "sfst", seed=seed, states=12, input_symbols=3, output_symbols=2, size=10
    ).machine
    fst = OpenFstMachine(machine, folder).fst
    fst.encode(pynini.EncodeMapper(fst.arc_type(), encode_labels=True))
    assert fst.minimize().num_states() == machine.states
