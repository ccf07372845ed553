"""A task: a function from a random generator and a length to one pair.

compolab generate examples/task.py:running_sum --set modulus=3 --test-lengths 41-100 --out sums
"""

import numpy as np

from compolab.fst import Transducer


def running_sum(random: np.random.Generator, length: int, modulus: int = 5):
    """Digits, with their sum so far. The keyword parameters are settings."""
    digits = random.integers(modulus, size=length)
    return digits, digits.cumsum() % modulus


def adder(modulus: int = 5) -> Transducer:
    """The same as a machine, which is optional. It gives coverage and traced errors."""
    arcs = [
        (total, str(digit), [str((total + digit) % modulus)], (total + digit) % modulus)
        for total in range(modulus)
        for digit in range(modulus)
    ]
    return Transducer(arcs, dict.fromkeys(range(modulus), ()))


running_sum.machine = adder
