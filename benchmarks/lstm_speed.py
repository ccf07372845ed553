"""One epoch of `lstm` on `dense` 20 states, against a plain baseline and a bare matrix product.

The three take turns, ten batches at a time, so that a machine whose speed drifts slows all alike.
"""

from itertools import islice

import torch
from measuring import Stopwatch, peak_megabytes, print_processor, show
from plain_lstm import PlainLstm

import compolab
from compolab.core.seeds import stream
from compolab.learners.neural.training import random_batches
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
    batches = random_batches(len(sources), 64, stream(learner.seed, "batches"))
    left, right, product = torch.randn(3, MATRIX_SIZE, MATRIX_SIZE)
    whole, baseline, products = Stopwatch(), Stopwatch(), Stopwatch()

    def take_turn(step, _total, _remark):
        if step % TURN:
            return
        with products.running():
            for _ in range(PRODUCTS_PER_TURN):
                torch.mm(left, right, out=product)
        with baseline.running():
            for rows in islice(batches, TURN):
                optimizer.zero_grad()
                plain.loss(
                    [sources[row] for row in rows], [targets[row] for row in rows]
                ).backward()
                torch.nn.utils.clip_grad_norm_(plain.parameters(), 5)
                optimizer.step()

    with whole.running():
        learner.fit(data.train, progress=take_turn)
    ours = whole.seconds - baseline.seconds - products.seconds

    # Without empty outputs, a row's source and target are equally long.
    operations = 6 * learner.record.weights * sum(map(len, sources))
    peak_rate = 2 * MATRIX_SIZE**3 * PRODUCTS_PER_TURN * (steps // TURN) / products.seconds
    show(f"lstm, one epoch of {steps} steps", f"{ours:.1f} s")
    show("plain baseline, the same batches", f"{baseline.seconds:.1f} s")
    show("speed-up", f"{baseline.seconds / ours:.1f} times")
    show("lstm, at 6 operations per weight and token", f"{operations / ours / 1e9:.0f} GFLOP/s")
    show(f"torch.mm on {MATRIX_SIZE} × {MATRIX_SIZE}", f"{peak_rate / 1e9:.0f} GFLOP/s")
    show("share of the matrix-product rate", f"{operations / ours / peak_rate:.1%}")
    show("peak memory of `train`", f"{memory:,.0f} MB")


if __name__ == "__main__":
    main()
