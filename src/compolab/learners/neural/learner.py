"""The learner of every network. PyTorch is imported only when a network is built."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partialmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from compolab.core.errors import CompolabError, without_notes
from compolab.core.progress import Progress
from compolab.core.seeds import derive_seed, stream
from compolab.core.symbols import Tokens
from compolab.core.user_code.calls import seeded, users_code
from compolab.data.dataset import Dataset
from compolab.data.splits.plain import split_at_random
from compolab.learners.base import FitRecord, Learner
from compolab.learners.neural.architectures import ARCHITECTURES
from compolab.learners.neural.heads import HEADS
from compolab.learners.neural.presets import Preset
from compolab.learners.neural.settings import LONG_ROW
from compolab.learners.neural.training.curriculum import Stage, levels_of, plan_stages
from compolab.learners.neural.training.parameter_budget import matching_sizes
from compolab.learners.neural.vocabulary import MARKERS

if TYPE_CHECKING:
    from compolab.learners.neural.architectures.base import Architecture
    from compolab.learners.neural.heads.base import Head


class NeuralLearner(Preset, Learner[Any]):
    """Builds its preset's architecture and head for some rows, trains them, and stores them."""

    uses_device = True

    def prepare(self) -> None:
        """Take one step with a throwaway copy, which imports PyTorch and compiles the kernels."""
        changes = {
            "patience": None,
            "schedule": "constant",
            "curriculum": False,
            "match_weights": None,
        }
        # The usual width may break heads that the matched one suits. The fit reports any other fault.
        with suppress(CompolabError) if self.settings.match_weights else nullcontext():
            self.fresh(steps=1, **changes).fit(Dataset.of([("1", "1"), ("2", "2")]))

    def device_name(self) -> str:
        """The device that its network is on."""
        from compolab.learners.neural.runtime import describe_device

        return describe_device(self.device)

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Refuse rows that do not suit the network, too slow a curriculum, and what memory cannot hold."""
        datasets = [train, *filter(None, others)]
        HEADS[self._head_name(train)].check(self.kind, datasets)
        self._architecture_class().check(self.settings, datasets)
        self._stages(train)
        if not self._runs_users_code():
            with without_notes():
                self._check_memory(self._outline(self._survey(train)), train, *others)

    def hold_out(self, train: Dataset, dev: Dataset | None) -> tuple[Dataset, Dataset | None]:
        """Carve dev rows from `train` if early stopping needs them."""
        train, dev = super().hold_out(train, dev)
        if dev is None and self.settings.patience:
            return split_at_random(train, self.settings.dev_share, stream(self.seed, "dev"))
        return train, dev

    def untrained(self) -> Self:
        """The same network and vocabulary, with the weights that its seed gives before training."""
        control = self.fresh()
        control._record = FitRecord(steps=0, weights=self.record.weights)
        with self._computing():
            control._set_up(self._head.facts)
        return control

    def _architecture_class(self) -> "type[Architecture]":
        named = self.architecture
        return ARCHITECTURES[named] if isinstance(named, str) else named

    def _head_name(self, train: Dataset) -> str:
        by_answer = "regression" if train.answer == "integer" else "classification"
        name: str = self.head or self.settings.head or by_answer
        return "second-reading" if name == "seq2seq" and train.has_unscored else name

    def _runs_users_code(self) -> bool:
        return any(
            registry.own_name(name)
            for setting, registry in self.code_settings.items()
            for name in getattr(self.settings, setting)
        )

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """On its device and with its seed. An error in a user's code is told by its file and line."""
        from compolab.learners.neural.runtime import choose_device, computing

        device, seed = choose_device(self.device), derive_seed(self.seed, "weights")
        guards = (users_code(self.kind), seeded(self.seed)) if self._runs_users_code() else ()
        with ExitStack() as stack:
            for context in (*guards, computing(device, self.threads, seed)):
                stack.enter_context(context)
            yield

    def _stages(self, train: Dataset) -> list[Stage]:
        architecture = self._architecture_class()
        levels = np.tile(levels_of(train), architecture.copies)
        batch_size = self.settings.batch_size or architecture.default_batch_size(len(levels))
        return plan_stages(levels, batch_size, self.settings)

    def _check_memory(
        self, network: "Architecture", train: Dataset, *others: Dataset | None
    ) -> None:
        """The first of the `others` is the dev rows, which have a loss as the training rows do."""
        from compolab.learners.neural.training.memory import MemoryEstimate

        estimate, is_here = MemoryEstimate(self.kind, network), self.device_name() == "cpu"
        estimate.check_weights(dict(self.settings), trains_here=is_here)
        sees_outputs = HEADS[self._head_name(train)].sees_outputs
        for number, data in enumerate((train, *others)):
            if data and is_here:
                targets = data.targets * sees_outputs if number < 2 else None
                batch_size = 1 if number else self._stages(train)[0].batch_size
                estimate.check_rows(data.place, data.sources, targets, batch_size)

    def _survey(self, train: Dataset) -> dict[str, Any]:
        """All that the network is built from, besides its settings."""
        name, architecture = self._head_name(train), self._architecture_class()
        sources, targets = set().union(*train.sources), train.target_symbols
        head = HEADS[name]
        if head.shares_vocabulary or (head.sees_outputs and architecture.shares_vocabulary):
            sources = targets = sources | targets
        longest = max(train, key=lambda pair: len(pair[0]) + len(pair[1]))
        facts = {
            "head": name,
            "source_symbols": sorted(sources),
            "target_symbols": sorted(targets),
            "longest_pair": list(map(len, longest)),
            **head.survey(train),
            **architecture.survey(self.settings, train),
        }

        def count_weights(sizes: dict[str, int]) -> int:
            if not self._runs_users_code():
                return self._outline(facts | {"sizes": sizes}).count_weights()
            with users_code(self.kind):  # a width that breaks its heads may fail only when it runs
                network = self._build(facts | {"sizes": sizes})
                network.verify(1, 1 if head.sees_outputs else None)
            return network.count_weights()

        if self.settings.match_weights:
            with self._computing():
                facts["sizes"] = matching_sizes(self.kind, self.settings, count_weights)
        return facts

    def _build(self, facts: dict[str, Any]) -> "Architecture":
        from compolab.learners.neural.architectures.base import Blueprint
        from compolab.learners.neural.runtime import choose_device

        settings = self.settings
        if sizes := facts.get("sizes"):
            settings = settings.parse(dict(settings) | sizes, self.kind)
        symbols = MARKERS + len(facts["source_symbols"])
        outputs = HEADS[facts.get("head") or str(self.head)].count_outputs(
            len(facts["target_symbols"])
        )
        blueprint = Blueprint(symbols, outputs, facts, self.seed, str(choose_device(self.device)))
        return self._architecture_class()(settings, blueprint)

    def _outline(self, facts: dict[str, Any]) -> "Architecture":
        """A network whose weights have shapes but take no memory. A user's code may need their values."""
        import torch

        with nullcontext() if self._runs_users_code() else torch.device("meta"):
            return self._build(facts)

    def _set_up(self, facts: dict[str, Any]) -> None:
        """Make a new network, from what `_survey` found or `_save` stored."""
        from torch.nn import ModuleDict

        network, prefix = self._build(facts), self.stored_under
        self.network = network.to(network.blueprint.device).eval()
        self._head: Head = HEADS[facts.get("head") or str(self.head)](network)
        self._weights = ModuleDict({prefix: network}) if prefix else network
        self._verify()

    def _verify(self) -> None:
        if self._runs_users_code():
            source_length, target_length = self._head.facts.get("longest_pair", (0, 0))
            self.network.verify(source_length, target_length if self._head.sees_outputs else None)

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        from compolab.learners.neural.training.loop import train_network
        from compolab.learners.neural.training.objective import Objective

        facts = self._survey(train)
        with self._computing():
            self._set_up(facts)
            if self._runs_users_code():
                self._check_memory(self.network, train, dev)
            record = train_network(
                self._weights,
                Objective(self._head, train, training=True),
                None if dev is None else Objective(self._head, dev),
                stages=self._stages(train),
                settings=self.settings,
                random=stream(self.seed, "batches"),
                progress=progress,
                checkpoint=self.checkpoint,
            )
            self._verify()  # weights that start at zero hide a leak
            record.details.update(self._sizes())
        if self._head.sees_outputs:
            record.details["sees_outputs"] = True
        return record

    def _sizes(self) -> dict[str, Any]:
        """The network's own figures of size, and those that `match_weights` chose."""
        facts, sees_outputs = self._head.facts, self._head.sees_outputs
        source_length, target_length = facts["longest_pair"]
        sizes = self.network.sizes(1 + source_length + (1 + target_length) * sees_outputs)
        if wanted := self.settings.match_weights:
            chosen = dict(facts["sizes"])
            sizes |= {"weights_wanted": wanted, "width": chosen.pop("hidden", None), **chosen}
        return sizes

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        from compolab.learners.neural.training.memory import MemoryEstimate

        if max(map(len, sources), default=0) > LONG_ROW and self.device_name() == "cpu":
            MemoryEstimate(self.kind, self.network).check_rows(
                lambda row: f"the input that begins {' '.join(sources[row][:8])!r}", sources
            )
        with self._computing():
            return list(self._head.predict(sources))

    def _ask_head(self, method: str, *arguments: Any) -> Any:
        self._require_fitted()
        # The limit is asked for each row, and does not run the network.
        with nullcontext() if method == "output_limit" else self._computing():
            return getattr(self._head, method)(*arguments)

    def _save(self, folder: Path) -> dict[str, Any]:
        from compolab.learners.neural.storage import save_weights

        save_weights(self._weights, folder)
        return {"data": self._head.facts}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        from compolab.learners.neural.storage import load_weights

        with self._computing():
            self._set_up(document["data"])
        load_weights(self._weights, folder)


@cache
def learner_of(preset: type[Preset]) -> type[NeuralLearner]:
    """The one learner, with this preset's attributes and a method for each of its abilities."""
    methods = {name: partialmethod(NeuralLearner._ask_head, name) for name in preset.abilities}
    return type(preset.__name__, (preset, NeuralLearner), methods)
