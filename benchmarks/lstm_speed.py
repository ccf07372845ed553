"""An epoch of `lstm` on `dense` 20 states, against a bare matrix product and a plain baseline.

Each comparison takes turns with the epoch, a few batches at a time, so that a machine whose speed
drifts slows both sides alike.
"""

from itertools import islice

import numpy as np
import torch
from measuring import fit_taking_turns, peak_megabytes, print_processor, show
from plain_lstm import PlainLstm

import compolab
from compolab.core.seeds import stream
from compolab.learners.neural.curriculum import random_batches
from compolab.learners.neural.vocabulary import Vocabulary

TURN = 10
MATRIX_SIZE = 1024
PRODUCTS_PER_TURN = 40


def main():
    print_processor()
    data = compolab.generate("sfst", sampler="dense", states=20)
    steps = len(data.train) // 64
    memory = peak_megabytes(data, f"--learner lstm --device cpu --set steps={steps}")

    learner = compolab.make_learner("lstm", {"steps": steps}, device="cpu")
    learner.prepare()
    vocabularies = Vocabulary(data.train.sources), Vocabulary(data.train.targets)
    sources = list(map(vocabularies[0].encode, data.train.sources))
    targets = list(map(vocabularies[1].encode, data.train.targets))
    plain = PlainLstm.like(learner.build_network(*map(len, vocabularies)))
    optimizer = torch.optim.Adam(plain.parameters())
    batches = random_batches(np.arange(len(sources)), 64, stream(learner.seed, "batches"))
    left, right, product = torch.randn(3, MATRIX_SIZE, MATRIX_SIZE)

    def multiply():
        for _ in range(PRODUCTS_PER_TURN):
            torch.mm(left, right, out=product)

    def train_plainly():
        for rows in islice(batches, TURN):
            optimizer.zero_grad()
            plain.loss([sources[row] for row in rows], [targets[row] for row in rows]).backward()
            torch.nn.utils.clip_grad_norm_(plain.parameters(), 5)
            optimizer.step()

    ours, products = fit_taking_turns(learner, data.train, TURN, multiply)
    # Without empty outputs, a row's source and target are equally long.
    rate = 6 * learner.record.weights * sum(map(len, sources)) / ours
    peak_rate = 2 * MATRIX_SIZE**3 * PRODUCTS_PER_TURN * (steps // TURN) / products
    show("lstm, at 6 operations per weight and token", f"{rate / 1e9:.0f} GFLOP/s")
    show(f"torch.mm on {MATRIX_SIZE} × {MATRIX_SIZE}", f"{peak_rate / 1e9:.0f} GFLOP/s")
    show("share of the matrix-product rate", f"{rate / peak_rate:.1%}")

    ours, baseline = fit_taking_turns(learner, data.train, TURN, train_plainly)
    show(f"lstm, one epoch of {steps} steps", f"{ours:.1f} s")
    show("plain baseline, the same batches", f"{baseline:.1f} s")
    show("speed-up", f"{baseline / ours:.1f} times")
    show("peak memory of `train`", f"{memory:,.0f} MB")


if __name__ == "__main__":
    main()
