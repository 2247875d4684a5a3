"""A prefix sum within each work-group, by the built-in collective."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output

STANDARD = "CL3.0"


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 1 << (26 if gpu else 21)
    values = rng.integers(0, 1000, (n // 256, 256), dtype=np.uint32)
    sums = Output(np.uint32, n, values.cumsum(axis=1, dtype=np.uint32))
    return [Launch("group_scan", (n,), (256,), [values, sums])]
