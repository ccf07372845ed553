"""What a network is trained to give. A new head is a file here and a line in `HEADS`.

A head subclasses `Head` in `base`, whose members say what it must give, as `regression` does in 50
lines. With its line in `HEADS`, tests/test_network_pairs.py trains it on every architecture that
fits, and a preset can name it.
"""

from typing import Any

from compolab.core.registry import Registry

HEADS: Registry[Any] = Registry(
    "head",
    {
        "seq2seq": f"{__name__}.seq2seq:Seq2SeqHead",
        "tagging": f"{__name__}.tagging:TaggingHead",
        "second-reading": f"{__name__}.second_reading:SecondReadingHead",
        "classification": f"{__name__}.classification:ClassificationHead",
        "regression": f"{__name__}.regression:RegressionHead",
    },
)
