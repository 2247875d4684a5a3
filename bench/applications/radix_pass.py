"""The local step of a radix sort, on vectors of keys (in the style of SHOC)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    blocks = 1 << (15 if gpu else 11)
    keys = rng.integers(0, 1 << 32, (blocks, 512), np.uint32)
    order = np.argsort((keys >> 8 & 15).astype(np.uint8), kind="stable")
    out = Output(np.uint32, keys.shape, np.take_along_axis(keys, order, axis=1))
    return [Launch("radix_pass", (blocks * 128,), (128,), [keys, out, np.uint32(8)])]
