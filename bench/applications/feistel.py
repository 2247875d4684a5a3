"""An iterated cipher with look-up tables in local memory (in the style of hashcat)."""

import numpy as np
from numpy.random import Generator

from workload import Array, Launch, Output, sample


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n, iterations = (4_000_000 if gpu else 50_000), 8
    boxes = rng.integers(0, 1 << 32, (4, 256), np.uint32)
    salt = rng.integers(0, 1 << 32, 17, np.uint32)
    salt[16] = iterations
    blocks = rng.integers(0, 1 << 32, (n, 2), np.uint32)

    def mangle(x: Array) -> Array:
        a, b, c, d = (boxes[i][x >> (24 - 8 * i) & 255] for i in range(4))
        return np.asarray(((a + b) ^ c) + d)

    at = sample(rng, n)
    left, right = blocks[at].T
    keys = salt[:16, None] ^ left
    for _ in range(iterations):
        for key in keys:
            left, right = right ^ mangle(left) ^ key, left
        left = left << 7 | left >> 25
    out = Output(np.uint32, (n, 2), np.stack([left, right], axis=1), at)
    return [Launch("feistel", (n + -n % 64,), (64,), [boxes, salt, blocks, out, np.uint64(n)])]
