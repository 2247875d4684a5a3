"""A network's bias and SiLU activation, in half precision."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    rows, columns = 1 << (16 if gpu else 11), 1024
    values = uniform(rng, (rows, columns), -2, 2).astype(np.float16)
    bias = uniform(rng, columns, -1, 1).astype(np.float16)
    x = values.astype(np.float32) * 1.5 + bias
    out = Output(np.float16, (rows, columns), x / (1 + np.exp(-x)), rtol=5e-3, atol=3e-3)
    return [Launch("half_activation", (columns, rows), None, [values, bias, out, np.float16(1.5)])]
