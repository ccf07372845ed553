"""Our networks on `dense` 20 states, as shares of the best rate that this core reaches meanwhile.

A step also runs beside the same network with the kernels off, which is PyTorch's own layers on packed
batches, and beside a plain padded network. All see the same batches. Name networks or parts to
time only those, as in `python network_speed.py transformer step`.
"""

import sys
import time
from functools import partial
from itertools import count, islice
from statistics import fmean, median

import numpy as np
import torch
from measuring import Stopwatch, peak_megabytes, print_processor, show
from plain_lstm import PlainLstm
from plain_transformer import PlainTransformer
from racing import batches_of, encoded, new_network, race, trainer

import compolab
from compolab.learners.neural.heads.seq2seq import Seq2SeqHead
from compolab.learners.neural.kernels.matmul import empty
from compolab.learners.neural.kernels.products import product
from compolab.learners.neural.kernels.vectors import HAS_BFLOAT16
from compolab.learners.neural.layers import using_kernels
from compolab.learners.neural.training.objective import Objective

STEPS = {"lstm": 40, "lstm-small": 100, "transformer": 80}
# The others have their default steps. Those of `lstm` would take hours.
WHOLE_FITS = {"lstm": {"steps": 300}}


class BestRate:
    """The highest rate of PyTorch's and of our own matrix product, each on the shapes that suit it."""

    def __init__(self):
        self.products = {}
        for rows, size, repeats in (768, 256, 8), (1024, 1024, 1):
            left, right, out = empty(rows, size), empty(size, size), empty(rows, size)
            left[:], right[:] = np.random.default_rng(0).random((2, 1, size))
            tensors = list(map(torch.from_numpy, (left, right, out)))
            for name, work in {
                "torch.mm": partial(torch.mm, *tensors[:2], out=tensors[2]),
                "our product": partial(product, left, right, None, out),
            }.items():
                self.products[f"{name}, {rows} × {size} × {size}"] = (
                    work,
                    repeats,
                    2 * rows * size**2,
                    [],
                )

    def sample(self):
        for work, repeats, operations, rates in self.products.values():
            if repeats > 1:
                work()  # fills the cache
            started = time.process_time()
            for _ in range(repeats):
                work()
            rates.append(repeats * operations / (time.process_time() - started))

    def show_share(self, rate):
        rates = {name: median(samples) for name, (*_, samples) in self.products.items()}
        best = max(rates, key=rates.get)
        show("  at 6 operations per weight and token", f"{rate / 1e9:.0f} GFLOP/s")
        show(f"  the best rate: {best}", f"{rates[best] / 1e9:.0f} GFLOP/s")
        show("  as a share of that", f"{rate / rates[best]:.1%}")


def operations_of(learner, rows):
    """The mean operations in a step of its fit. Here a row's source and target are equally long."""
    lengths, steps = np.array(list(map(len, encoded(rows)[0]))), learner.record.steps
    tokens = sum(lengths[batch].sum() for batch in islice(batches_of(learner, rows), steps))
    return 6 * learner.record.weights * tokens / steps


def plain_trainer(kind, network, rows):
    sources, targets = encoded(rows)
    if kind == "transformer":
        plain = PlainTransformer(network)
    else:
        plain = network = PlainLstm.like(network).to(network.to_keys.weight.device)

    def loss(batch):
        return plain.loss([sources[row] for row in batch], [targets[row] for row in batch])

    return trainer(network, loss)


def time_step(kind, rows):
    learner = compolab.make_learner(kind, {"steps": STEPS[kind]}, device="cpu")
    packed, best, calls = new_network(learner, rows), BestRate(), count()
    objective = Objective(Seq2SeqHead(packed), rows)
    ours, (_, without, plainly) = race(
        learner,
        rows,
        lambda _batch: next(calls) % 5 or best.sample(),
        using_kernels(False)(trainer(packed, lambda batch: objective(batch)[0])),
        plain_trainer(kind, new_network(learner, rows), rows),
    )
    show(f"{kind}, a step", f"{1000 * ours:.1f} ms")
    best.show_share(operations_of(learner, rows) / ours)
    show("  with the kernels off", f"{without / ours:.1f} times as long")
    show("  plain and padded", f"{plainly / ours:.1f} times as long")


def time_fit(kind, rows):
    """From the rows to the model by the clock, with all but importing and compiling."""
    learner = compolab.make_learner(kind, WHOLE_FITS.get(kind), device="cpu")
    learner.learner.prepare()
    best, whole, sampling = BestRate(), Stopwatch(), Stopwatch()

    def sample(step, total, _remark):
        if total and step % (total // 20) == 0:
            with sampling.running():
                best.sample()

    with whole.running():
        learner.fit(rows, progress=sample)
    seconds, steps = whole.seconds - sampling.seconds, learner.record.steps
    show(f"{kind}, a whole fit of {steps:,} steps", f"{seconds:.1f} s")
    best.show_share(steps * operations_of(learner, rows) / seconds)


def time_options(kind, rows):
    options = {"plain": ({}, 1), "two threads": ({}, 2)}
    if HAS_BFLOAT16:
        options["bfloat16"] = {"precision": "bfloat16"}, 1
    seconds = {name: [] for name in options}
    for name in (*options, *reversed(options)):  # an order that cancels a steady drift
        settings, threads = options[name]
        settings = settings | {"steps": STEPS[kind]}
        learner = compolab.make_learner(kind, settings, device="cpu", threads=threads)
        seconds[name].append(race(learner, rows, clock=time.perf_counter)[0])
    plain = fmean(seconds.pop("plain"))
    for name, own in seconds.items():
        show(f"{kind} with {name}", f"{plain / fmean(own):.2f} times as fast")


def main():
    print_processor()
    data = compolab.generate("sfst", sampler="dense", states=20)
    parts = {"step": time_step, "fit": time_fit, "options": time_options}
    kinds, wanted = ([key for key in keys if key in sys.argv] or keys for keys in (STEPS, parts))
    for part in wanted:
        for kind in kinds:
            parts[part](kind, data.train)
    if not sys.argv[1:]:
        memory = peak_megabytes(data, "--learner lstm --device cpu --set steps=250")
        show("peak memory of `train` with lstm", f"{memory:,.0f} MB")


if __name__ == "__main__":
    main()
