"""The base class of the learners whose network is built from mixers."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar

from compolab.core.progress import Progress
from compolab.core.symbols import Tokens
from compolab.core.user_code.calling import seeded, users_code
from compolab.data.dataset import Dataset
from compolab.learners.base import FitRecord
from compolab.learners.neural.learner import NeuralLearner
from compolab.learners.neural.mixer_settings import MixerSettings, own_parameters
from compolab.learners.neural.mixers import MIXERS

SettingsType = TypeVar("SettingsType", bound=MixerSettings)


class MixerLearner(NeuralLearner[SettingsType]):
    """Checks its mixers before and after training, and says where in a user's an error arose."""

    code_settings = MappingProxyType({"mixer": MIXERS})
    network: Any

    @classmethod
    def setting_names(cls, given: Mapping[str, Any]) -> list[str]:
        """Also the parameters of a user's mixers."""
        return [*super().setting_names(given), *own_parameters(given)]

    def _set_up(self, facts: dict[str, Any]) -> None:
        with users_code(self.kind):
            super()._set_up(facts)
            self.network.check_causality()

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        with users_code(self.kind), seeded(self.seed):
            record = super()._fit(train, dev, progress)
            self.network.check_causality()  # weights that start at zero hide a leak
        return record

    def predict(self, sources: Sequence[Tokens]) -> list[Tokens | None]:
        """The output for each source."""
        with users_code(self.kind):
            return super().predict(sources)
