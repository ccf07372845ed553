"""The learner around any sequence-to-sequence network. PyTorch is imported only when it is used."""

import math
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from compolab.core.errors import CompolabError
from compolab.core.files import explain_os_errors, write_file
from compolab.core.progress import Progress
from compolab.core.seeds import derive_seed, stream
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.data.splits import split_at_random
from compolab.learners.base import FitRecord, Learner
from compolab.learners.neural.settings import Seq2SeqSettings
from compolab.learners.neural.vocabulary import Vocabulary

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from compolab.learners.neural.seq2seq import Seq2SeqNetwork, TeacherForcing

_WEIGHTS_FILE = "weights.safetensors"

SettingsType = TypeVar("SettingsType", bound=Seq2SeqSettings)


class Seq2SeqLearner(Learner[SettingsType]):
    """Vocabularies, training, decoding and storage. A subclass supplies the network."""

    network: "Seq2SeqNetwork"

    @abstractmethod
    def build_network(self, source_symbols: int, target_symbols: int) -> "Seq2SeqNetwork":
        """A new network for vocabularies of these sizes."""

    def prepare(self) -> None:
        """Take one step with a throwaway copy, which imports PyTorch and compiles the kernels."""
        self.fresh(steps=1, patience=None).fit([("a", "a"), ("a a", "a")])

    def hold_out(self, train: Dataset, dev: Dataset | None) -> tuple[Dataset, Dataset | None]:
        """Carve dev rows from `train` if early stopping needs them."""
        if dev is None and self.settings.patience:
            return split_at_random(train, self.settings.dev_share, stream(self.seed, "dev"))
        return train, dev

    def output_limit(self, source: Tokens) -> int:
        """Well above anything that the training rows suggest for a source of this length."""
        expected = max(self._longest_target, math.ceil(self._greatest_growth * len(source)))
        return self.settings.max_output_length or 3 * expected + 10

    def _computing(self) -> "AbstractContextManager[None]":
        from compolab.learners.neural.runtime import choose_device, computing

        return computing(
            choose_device(self.device), self.threads, derive_seed(self.seed, "weights")
        )

    def _new_network(self) -> "Seq2SeqNetwork":
        from compolab.learners.neural.runtime import choose_device

        network = self.build_network(len(self._source_vocabulary), len(self._target_vocabulary))
        return network.to(choose_device(self.device))

    def _objective(self, data: Dataset) -> "TeacherForcing":
        from compolab.learners.neural.seq2seq import TeacherForcing

        sources = list(map(self._source_vocabulary.encode, data.sources))
        return TeacherForcing(
            self.network, sources, list(map(self._target_vocabulary.encode, data.targets))
        )

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        from compolab.learners.neural.training import train_network

        self._source_vocabulary = Vocabulary(train.sources)
        self._target_vocabulary = Vocabulary(train.targets)
        self._longest_target = max(map(len, train.targets))
        self._greatest_growth = max(len(target) / max(1, len(source)) for source, target in train)
        with self._computing():
            self.network = self._new_network()
            return train_network(
                self.network,
                self._objective(train),
                None if dev is None else self._objective(dev),
                settings=self.settings,
                random=stream(self.seed, "batches"),
                progress=progress,
            )

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        from compolab.learners.neural.decoding import decode

        encoded = list(map(self._source_vocabulary.encode, sources))
        limits = list(map(self.output_limit, sources))
        with self._computing():
            outputs = decode(self.network, encoded, limits, self.settings.beam_size)
        return list(map(self._target_vocabulary.decode, outputs))

    def _save(self, folder: Path) -> dict[str, Any]:
        import safetensors.torch

        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        write_file(folder / _WEIGHTS_FILE, safetensors.torch.save(weights))
        return {
            "source_symbols": self._source_vocabulary.symbols,
            "target_symbols": self._target_vocabulary.symbols,
            "longest_target": self._longest_target,
            "greatest_growth": self._greatest_growth,
        }

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        import safetensors.torch

        self._source_vocabulary = Vocabulary([document["source_symbols"]])
        self._target_vocabulary = Vocabulary([document["target_symbols"]])
        self._longest_target = document["longest_target"]
        self._greatest_growth = document["greatest_growth"]
        path = folder / _WEIGHTS_FILE
        with explain_os_errors("read", path):
            content = path.read_bytes()
        with self._computing():
            self.network = self._new_network().eval()
        try:
            self.network.load_state_dict(safetensors.torch.load(content))
        except (safetensors.SafetensorError, RuntimeError) as error:
            raise CompolabError(f"{path} is damaged, or belongs to another model") from error
