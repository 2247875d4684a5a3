"""A sum for each work-group: first within sub-groups, then of their totals."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Local, Output, uniform

STANDARD = "CL3.0"


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 1 << (26 if gpu else 22)
    values = uniform(rng, (n // 256, 256))
    sums = Output(np.float32, n // 256, values.sum(axis=1, dtype=np.float64), rtol=2e-6)
    return [Launch("sub_group_reduce", (n,), (256,), [values, sums, Local(256 * 4), np.uint32(n)])]
