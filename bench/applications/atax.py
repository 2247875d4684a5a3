"""A matrix and then its transpose times a vector, in doubles (in the style of PolyBench)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    rows, cols = (8000, 8192) if gpu else (2000, 2048)
    a, x = rng.random((rows, cols)), rng.random(cols)
    tmp = Output(np.float64, rows, a @ x, rtol=1e-11)
    y = Output(np.float64, cols, tmp.expected @ a, rtol=1e-11)
    size = np.int32(rows), np.int32(cols)
    return [
        Launch("times_rows", (rows + -rows % 32,), (32,), [a, x, tmp, *size]),
        Launch("times_columns", (cols,), (32,), [a, tmp, y, *size]),
    ]
