"""Forces between atoms, from lists of neighbours (in the style of SHOC)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, sample, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    side, count, cutoff_squared = (80 if gpu else 32), 124, 7.5
    atoms, shape = side**3, (side, side, side)
    cells = np.indices(shape).reshape(3, -1)
    position = uniform(rng, (atoms, 4), -0.1, 0.1)
    position[:, :3] += cells.T
    steps = [step for step in np.indices((5, 5, 5)).reshape(3, -1).T - 2 if step.any()]
    lists = [np.ravel_multi_index(tuple(cells + step[:, None]), shape, "wrap") for step in steps]
    neighbours = rng.permuted(np.array(lists, np.int32), axis=0)

    at = sample(rng, atoms, 4096)
    d = position[at].astype(np.float64) - position[neighbours[:, at]]
    d[..., 3] = 0
    r2 = (d * d).sum(axis=2, keepdims=True)
    want = (d * np.where(r2 < cutoff_squared, (1.5 / r2**3 - 2) / r2**4, 0)).sum(axis=0)
    clear = (abs(r2 - cutoff_squared) > 1e-4).all(axis=(0, 2))  # rounding settles the others
    force = Output(np.float32, (atoms, 4), want[clear], at[clear], rtol=1e-4, atol=1e-4)
    sizes, cutoff = map(np.int32, (count, atoms)), np.float32(cutoff_squared)
    return [
        Launch("lennard_jones", (atoms,), (128,), [position, neighbours, force, *sizes, cutoff])
    ]
