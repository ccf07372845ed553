"""Maps from tokens to named states. A new architecture is a file here and a line in `ARCHITECTURES`.

An architecture subclasses one of three classes in `base`, which decides the heads that it fits.

- A `CausalNetwork` has `states(source)`, in which no token sees a later one, and the layer
  `read_out`. It fits every head.
- An `EncoderDecoder` has `states(source)`, `decoder_states(source, target)` and the layer
  `to_logits`. It fits `seq2seq`.
- A `Summariser` has `summary(source)`, with one vector for each row. It fits `classification` and
  `regression`.

States are packed, as (tokens, width), and the last of them goes to the output layer. Probes and
decoding then work without more code, and every call of `attention.attend` shows its weights.
Decoding reads the whole prefix at each step, unless the architecture sets `resumes`. It then needs
`resume` if it is causal, and otherwise `start` and `step`. examples/architecture.py is a whole one,
with its settings and its preset.

With its line in `ARCHITECTURES`, `tests/test_network_pairs.py` trains it with every head that fits,
and takes its settings from the constructor's annotation. To offer it to users, move its settings to
`presets.py`, add a preset there, and name that in `LEARNERS`. `architecture` is then the name in
`ARCHITECTURES`, so that listing the learners does not import PyTorch. For the head `seq2seq`, the
settings subclass `Seq2SeqSettings`. A preset without a `head` needs `AnswerSettings`, and then
classifies or regresses as its rows suggest.

A stored model names its weights by their attributes, and a seed draws them in the order in which
they are made. Keep both when you change an architecture.
"""

from typing import Any

from compolab.core.registry import Registry

ARCHITECTURES: Registry[Any] = Registry(
    "architecture",
    {
        "attention-lstm": f"{__name__}.attention_lstm:AttentionLstm",
        "transformer": f"{__name__}.transformer:Transformer",
        "backbone": f"{__name__}.backbone:Backbone",
        "cnn": f"{__name__}.cnn:Cnn",
        "srn": f"{__name__}.recurrent:RecurrentNetwork",
        "gru": f"{__name__}.recurrent:GruNetwork",
        "lstm": f"{__name__}.recurrent:LstmNetwork",
        "tree-rnn": f"{__name__}.tree_rnn:TreeRnn",
        "bag-of-words": f"{__name__}.bag_of_words:BagOfWords",
    },
)
