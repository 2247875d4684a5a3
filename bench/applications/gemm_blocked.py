"""A matrix product in blocks of registers, with vector types (in the style of CLBlast)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 3072 if gpu else 640
    a, b = uniform(rng, (n, n)), uniform(rng, (n, n))
    c = Output(np.float32, (n, n), 0.5 * b.T.astype(np.float64) @ a, rtol=1e-4)
    size, alpha = np.int32(n), np.float32(0.5)
    return [Launch("gemm_blocked", (n // 8, n // 8), (8, 8), [size, size, size, alpha, a, b, c])]
