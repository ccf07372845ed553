"""Choosing a device, and every network on a stand-in for a GPU."""

import gpu_check
import pytest
import torch
from gpu_check import NETWORKS, PAIRS, SOURCES
from stand_in import DEVICE, as_cuda
from torch import nn

import compolab
from compolab.learners.neural import runtime
from compolab.learners.neural.runtime import choose_device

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
