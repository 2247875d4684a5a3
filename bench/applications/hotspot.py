"""Heat on a chip, two steps a launch in overlapping tiles (in the style of Rodinia)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 4096 if gpu else 1024
    power, start = uniform(rng, (n, n)), uniform(rng, (n, n), 320, 345)
    t = start.astype(np.float64)
    for _ in range(2):
        p = np.pad(t, 1, "edge")
        flow = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * t
        t = t + 0.125 * (power + flow + 0.01 * (300 - t))
    out = Output(np.float32, (n, n), t, rtol=1e-5)
    items = -(-n // 12) * 16
    size, rate, ambient = np.int32(n), np.float32(0.125), np.float32(300)
    return [
        Launch("hotspot", (items, items), (16, 16), [power, start, out, size, size, rate, ambient])
    ]
