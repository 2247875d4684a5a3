"""A matrix times a vector, with a sub-group for each row and a sum made of shuffles."""

import numpy as np
from numpy.random import Generator

from workload import Argument, Launch, Output, uniform

STANDARD = "CL3.0"


def make(rng: Generator, gpu: bool) -> list[Launch]:
    rows, columns = 1 << (16 if gpu else 13), 500
    a, x = uniform(rng, (rows, columns), -1, 1), uniform(rng, columns, -1, 1)
    y = Output(np.float32, rows, a.astype(np.float64) @ x, atol=1e-4)
    args: list[Argument] = [a, x, y, np.int32(rows), np.int32(columns)]
    return [Launch("sub_group_matvec", (rows * 4,), (128,), args)]
