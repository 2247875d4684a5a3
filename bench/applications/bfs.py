"""Breadth-first search of a random graph, a level at a time (in the style of Rodinia)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    n = 1 << (22 if gpu else 18)
    counts = rng.integers(2, 11, n, np.int32)
    nodes = np.stack([counts.cumsum(dtype=np.int32) - counts, counts], axis=1)
    edges = rng.integers(0, n, counts.sum(), np.int32)
    start = np.full(n, -1, np.int32)
    start[0] = 0
    want, levels = start.copy(), 0
    while (current := want == levels).any():
        targets = edges[np.repeat(current, counts)]
        levels += 1
        want[targets[want[targets] < 0]] = levels

    nobody = np.zeros(n, np.int8)
    frontier = Output(np.int8, n, nobody, initial=start == 0)
    reached = Output(np.int8, n, nobody, initial=nobody)
    visited = Output(np.int8, n, want >= 0, initial=start == 0)
    depth = Output(np.int32, n, want, initial=start)
    size = np.int32(n)
    return levels * [
        Launch("expand", (n,), (256,), [nodes, edges, frontier, reached, visited, depth, size]),
        Launch("advance", (n,), (256,), [frontier, reached, visited, size]),
    ]
