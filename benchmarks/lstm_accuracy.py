"""Whether the fast path costs accuracy at equal steps, against the plain padded network.

Both start from the same weights and see the same batches. Only their dropout masks and rounding differ.
`python lstm_accuracy.py sorted` compares with batches that are sorted by length instead, and
`python lstm_accuracy.py bfloat16` with that precision. After either, you may name another network.
"""

import sys
from statistics import fmean

import numpy as np
import torch
from measuring import show
from plain_lstm import PADDING, PlainLstm, pad
from racing import new_network

import compolab
from compolab.core.progress import silent
from compolab.core.seeds import derive_seed, stream
from compolab.learners.neural.heads.seq2seq import Seq2SeqHead
from compolab.learners.neural.runtime import computing
from compolab.learners.neural.training.curriculum import Stage
from compolab.learners.neural.training.loop import train_network
from compolab.learners.neural.vocabulary import END, START

SEEDS, STEPS = 5, 1000


class PaddedObjective:
    def __init__(self, network, head, data):
        self.network = network
        self.sources = [[START, *head.source_vocabulary.number(row), END] for row in data.sources]
        self.targets = [[START, *head.target_vocabulary.number(row), END] for row in data.targets]
        self.lengths = np.array(list(map(len, self.sources)))

    def __len__(self):
        return len(self.sources)

    def __call__(self, rows):
        sources, targets = ([side[row] for row in rows] for side in (self.sources, self.targets))
        logits, wanted = self.network(sources, targets), pad(targets, PADDING)[:, 1:]
        right = ((logits.argmax(2) == wanted) | (wanted == PADDING)).all(1).sum()
        return torch.nn.functional.cross_entropy(
            logits.transpose(1, 2), wanted, ignore_index=PADDING
        ), right


def plain_accuracy(learner, data):
    with computing(torch.device("cpu"), 1, derive_seed(learner.seed, "weights")):
        network = new_network(learner, data.train)
        plain, head = PlainLstm.like(network), Seq2SeqHead(network)
        train, test = (PaddedObjective(plain, head, rows) for rows in (data.train, data.test))
        random = stream(learner.seed, "batches")
        train_network(
            plain,
            train,
            None,
            stages=[Stage(np.arange(len(train)), STEPS, 64)],
            settings=learner.settings,
            random=random,
            progress=silent,
        )
        with torch.no_grad():
            # Teacher forcing gives the same exact match as greedy decoding.
            return sum(int(test(rows)[1]) for rows in np.array_split(range(len(test)), 20)) / len(
                test
            )


def accuracy(learner, data):
    outputs = learner.fit(data.train).predict(data.test.sources)
    return compolab.score(data.test, outputs)["exact_match"]


def main(rival="plain", kind="lstm-small"):
    measure = {
        "plain": plain_accuracy,
        "sorted": lambda learner, data: accuracy(learner.fresh(sorted_batches=16), data),
        "bfloat16": lambda learner, data: accuracy(learner.fresh(precision="bfloat16"), data),
    }[rival]
    results = []
    for seed in range(SEEDS):
        data = compolab.generate("sfst", sampler="dense", states=20, seed=seed)
        learner = compolab.make_learner(kind, {"steps": STEPS}, seed=seed, device="cpu")
        results.append((accuracy(learner, data), measure(learner, data)))
        show(f"seed {seed}: fast path, {rival}", "{:.1%}, {:.1%}".format(*results[-1]))
    show("mean", "{:.1%}, {:.1%}".format(*map(fmean, zip(*results, strict=True))))


if __name__ == "__main__":
    main(*sys.argv[1:])
