"""Choosing a device, and every network on a stand-in for a GPU."""

import weakref
from contextlib import contextmanager
from pathlib import Path

import gpu_check
import pytest
import torch
from gpu_check import NETWORKS, PAIRS, SOURCES
from stand_in import DEVICE, as_cuda
from torch import nn

import compolab
from compolab.learners.neural import runtime
from compolab.learners.neural.runtime import choose_device
from compolab.studies.store import Store

pytestmark = pytest.mark.filterwarnings("ignore:for .*meta parameter")
TINY = {"hidden": 8, "embedding": 4, "heads": 2, "max_output_length": 2}


@pytest.fixture
def device():
    with as_cuda() as stand_in:
        yield stand_in


def test_the_stand_in_catches_mixed_devices_and_counts_waits(device):
    there = torch.ones(2).to(DEVICE)
    with pytest.raises(AssertionError, match="two devices"):
        there + torch.ones(2)
    assert ((2 * there).sum().item(), len(device.waits)) == (4, 2)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_computes_what_it_does_on_the_cpu_and_a_step_never_waits(device, name):
    waits = []
    gpu_check.check_against_the_cpu(
        name, "cuda", lambda *_: waits.append(len(device.waits)), **TINY
    )
    assert device.waits[waits[0] : waits[1]] == []


def test_a_checkpoint_holds_the_devices_random_state(device):
    gpu_check.check_resuming("cuda")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("lstm-small", {}), ("transformer", {}), ("decoder", {"mixer": "attention"})],
)
def test_the_inside_of_a_network_is_shown_from_the_device(device, kind, settings):
    model = compolab.make_learner(kind, settings | {"steps": 1, "layers": 1}, device="cuda")
    assert model.fit(PAIRS).log_probabilities(SOURCES[:1], ["a"])[0].total < 0
    assert len(model.hidden_states(["a b"])[0].layers["embedding"]) == 2
    for each in model.attention(["a b"], ["a"])[0].values():
        assert each.weights.sum(2) == pytest.approx(1)


class Placed(nn.Module):
    """It makes tensors on the device that it was told of."""

    def __init__(self, size, device):
        super().__init__()
        self.embedding, self.device = nn.Embedding(size, size), device

    def forward(self, tokens):
        assert torch.are_deterministic_algorithms_enabled()
        return self.embedding(tokens) + torch.zeros(1, device=self.device)


def test_check_runs_a_module_on_its_device_with_deterministic_algorithms(device):
    problems = compolab.check_learner(Placed, {"steps": 1, "max_output_length": 1}, device="cuda")
    assert [problem for name, problem in problems.items() if "afresh" in name] == [None]
    assert not torch.are_deterministic_algorithms_enabled()


def test_auto_leaves_mps_and_a_gpu_that_does_not_work(monkeypatch, caplog):
    """The GPU that is counted here has no driver."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("auto").type == "cpu"
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    runtime._works_or_note.cache_clear()
    assert choose_device("auto").type == choose_device("auto").type == "cpu"
    assert caplog.text.count("The CPU is used, since PyTorch cannot compute on cuda") == 1
    for name, phrase in {"cuda": "cannot compute on cuda", "cuda:1": "no device 'cuda:1'"}.items():
        with pytest.raises(compolab.CompolabError, match=phrase):
            choose_device(name)


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(runtime, "_fault_of", lambda _name: None)
    monkeypatch.setattr(runtime, "_works_or_note", lambda _name: True)
    devices = []
    for worker, name in enumerate(("auto", "cuda", "auto", "cuda:0", "cpu")):
        monkeypatch.setenv("COMPOLAB_WORKER", str(worker))
        devices.append(str(choose_device(name)))
    assert devices == ["cuda:0", "cuda:1", "cuda:0", "cuda:0", "cpu"]


@pytest.fixture
def cuda_calls(monkeypatch):
    """What is asked of CUDA, each with the GPU that is selected then."""
    calls, selected = [], [torch.device("cuda:0")]

    @contextmanager
    def select(device):
        selected.append(device)
        yield
        selected.pop()

    monkeypatch.setattr(runtime, "_used_gpus", set())
    monkeypatch.setattr(torch.cuda, "device", select)
    for name in ("get_rng_state", "set_rng_state", "manual_seed", "synchronize", "empty_cache"):
        monkeypatch.setattr(
            torch.cuda, name, lambda *_, name=name: calls.append((name, selected[-1].index))
        )
    return calls


def test_a_run_selects_its_own_gpu_and_touches_no_other(cuda_calls):
    with runtime.computing(torch.device("cuda:1"), threads=1):
        torch.cuda.synchronize()  # as a user's code would
    assert runtime.release_gpus()
    assert {gpu for _, gpu in cuda_calls} == {1}
    assert {"manual_seed", "synchronize", "empty_cache"} < {name for name, _ in cuda_calls}


def test_a_network_in_a_cycle_is_freed_before_the_cache_is_emptied(cuda_calls):
    with runtime.computing(torch.device("cuda:0"), threads=1):
        network = nn.Linear(1, 1)
    vars(network)["learner"] = network
    weakref.finalize(network, cuda_calls.append, ("freed", 0))
    del network
    runtime.release_gpus()
    assert cuda_calls.index(("freed", 0)) < cuda_calls.index(("empty_cache", 0))


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"),
        RuntimeError("std::bad_alloc"),
    ],
)
def test_each_librarys_lack_of_memory_is_one_message(cuda_calls, monkeypatch, error):
    def fail(*_):
        raise error

    gpu, told = torch.device("cuda:0"), "ran out of memory on the device cuda:0"
    with pytest.raises(compolab.CompolabError, match=told), runtime.computing(gpu, threads=1):
        fail()
    monkeypatch.setattr(torch.cuda, "get_rng_state", fail)  # the first call that starts CUDA
    with pytest.raises(compolab.CompolabError, match=told), runtime.computing(gpu, threads=1):
        pass


FAULTY = """
import os, torch

has_faulted = False

def synchronize():
    with open("calls", "a") as calls:
        print(os.getpid(), os.environ.get("MALLOC_TRIM_THRESHOLD_"), file=calls)
    if has_faulted:
        raise RuntimeError("CUDA error: device-side assert triggered")

class Faulty:
    def __init__(self, seed):
        self.seed = seed
        assert not has_faulted

    def fit(self, train):
        global has_faulted
        torch.cuda.is_initialized, torch.cuda.synchronize = lambda: True, synchronize
        torch.cuda.device, torch.cuda.empty_cache = lambda _: torch.no_grad(), lambda: None
        has_faulted = not os.path.exists("calls")
        assert not has_faulted

    def predict(self, sources):
        return sources
"""


def test_a_fault_costs_one_run_and_its_worker_and_dasks_trimming_reaches_none(cli, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    Path("faulty.py").write_text(FAULTY)
    task, learner = {"kind": "sfst", "states": 2, "size": 20}, {"kind": "faulty.py:Faulty"}
    study = {"name": "faults", "seeds": 3, "task": task, "learners": [learner]}
    compolab.run_study(study, "out", workers=1, device="cpu")
    assert sorted(run.is_ok for run in Store(Path("out")).read().results) == [False, True, True]
    faulted, second, third = map(str.split, Path("calls").read_text().splitlines())
    assert faulted != second == third
    assert third[1] == "None"


def test_a_fault_in_the_callers_own_process_stops_the_study(cli, monkeypatch):
    class Echo:
        def fit(self, train):
            monkeypatch.setattr(runtime, "release_gpus", lambda: False)

        def predict(self, sources):
            return sources

    task = {"kind": "sfst", "states": 2, "size": 20}
    study = {"name": "faults", "seeds": 2, "task": task, "learners": [{"kind": Echo}]}
    with pytest.raises(compolab.CompolabError, match="GPU unusable"):
        compolab.run_study(study, "out", device="cpu")
    assert len(Store(Path("out")).read().results) == 1


class Rounding(nn.Module):
    """Correct, but a whole row takes cuDNN's way, which rounds where TF32 is allowed."""

    def __init__(self, size):
        super().__init__()
        self.embedding = nn.Embedding(size, size)

    def forward(self, tokens):
        switches = torch.backends.cudnn.rnn, torch.backends.cudnn.conv, torch.backends.cuda.matmul
        rounds = any(switch.fp32_precision == "tf32" for switch in switches)
        return self.embedding(tokens) * (1 + 0.01 * rounds)

    def resume(self, tokens, state):
        return self.embedding(tokens), (tokens,)


def test_tf32_does_not_refuse_a_correct_module_and_stays_on(device):
    model = compolab.make_learner(Rounding, {"steps": 1}, device="cuda").fit(PAIRS)
    assert model.record.steps == 1
    assert torch.backends.cudnn.allow_tf32
