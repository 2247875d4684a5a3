"""Matrix product in half precision, one work-item for each element."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 1536 if gpu else 320
    # Small whole numbers keep every sum exact, however a driver rounds.
    a, b = rng.integers(-1, 2, (2, n, n)).astype(np.float16)
    c = Output(np.float16, (n, n), a.astype(np.float64) @ b)
    return [Launch("half_gemm", (n, n), (16, 16), [a, b, c, np.int32(n)])]
