"""The cheapest path down a grid, by dynamic programming (in the style of Rodinia)."""

import numpy as np
from numpy.random import Generator

from workload import Argument, Launch, Local, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    cols, rows, steps = (1_000_000 if gpu else 60_000), 100, 20
    wall = rng.integers(0, 10, (rows, cols), np.int32)
    costs = rng.integers(0, 10, cols, np.int32)
    items = -(-cols // (256 - 2 * steps)) * 256
    source: Argument = costs
    launches = []
    for first in range(0, rows, steps):
        for row in wall[first : first + steps]:
            p = np.pad(costs, 1, "edge")
            costs = np.minimum(np.minimum(p[:-2], p[2:]), costs) + row
        out = Output(np.int32, cols, costs)
        sizes = map(np.int32, (cols, first, steps))
        launches.append(
            Launch("pathfinder", (items,), (256,), [wall, source, out, *sizes, Local(1024)])
        )
        source = out
    return launches
