"""Needleman-Wunsch alignment: a wavefront of many small launches (in the style of Rodinia)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n, penalty = (4096 if gpu else 1536), 3
    similarity = rng.integers(-4, 7, (n, n), np.int32)
    gaps = penalty * np.arange(n + 1, dtype=np.int32)
    start = np.zeros((n + 1, n + 1), np.int32)
    start[0] = start[:, 0] = -gaps
    want = start.copy()
    for y in range(n):
        want[y + 1, 1:] = np.maximum(want[y, :-1] + similarity[y], want[y, 1:] - penalty)
        want[y + 1] = np.maximum.accumulate(want[y + 1] + gaps) - gaps
    scores = Output(np.int32, want.shape, want, initial=start)
    blocks = n // 16
    return [
        Launch(
            "alignment",
            (16 * min(diagonal + 1, 2 * blocks - 1 - diagonal),),
            (16,),
            [similarity, scores, *map(np.int32, (n, penalty, diagonal))],
        )
        for diagonal in range(2 * blocks - 1)
    ]
