"""The codec between a user's text and the tokens that a model was trained on."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Any

from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.tokens import is_piece_of_a_layer, layers_in_pieces


@dataclass(frozen=True)
class Codec:
    """The tokens and columns of a training file, which other files and text follow."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    layout: Layout = field(default_factory=Layout)
    source_symbols: Tokens | None = None
    has_unscored: bool = False
    """Whether training left some positions unscored, at which the outputs then mean nothing."""

    @classmethod
    def of(cls, train: Dataset) -> "Codec":
        """The codec that these rows were read with."""
        symbols = tuple(sorted(set(chain.from_iterable(train.sources))))
        # A mark that also occurs in sources does not show that a line has columns.
        is_text = (train.layout.separator or "\t").strip() in "".join(symbols)
        layout = replace(train.layout, separator=None) if is_text else train.layout
        return cls(train.reading.for_other_files(), layout, symbols, train.has_unscored)

    def as_trained(self, sources: Iterable[Tokens]) -> list[Tokens]:
        """The sources, with their layers of tags in pieces if training read them so, as 0.4.0 did."""
        if self.reading.feature_column and any(map(is_piece_of_a_layer, self.source_symbols or ())):
            return list(map(layers_in_pieces, sources))
        return list(sources)

    def as_json(self) -> dict[str, Any]:
        """Its part of a model's description."""
        return {
            "reading": self.reading.as_dict(),
            "layout": asdict(self.layout),
            "source_symbols": self.source_symbols,
            "has_unscored": self.has_unscored,
        }

    @classmethod
    def from_json(cls, document: dict[str, Any], owner: str) -> "Codec":
        """The codec in a model's description. The earliest models have none."""
        return cls(
            ReadOptions.parse(document.get("reading", {}), owner),
            Layout(**document.get("layout", {})),
            document.get("source_symbols"),
            document.get("has_unscored", False),
        )
