"""The softmax of rows, sixteen work-items to a row (in the style of tinygrad)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, sample, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    rows = 1 << (16 if gpu else 12)
    logits = uniform(rng, (rows, 1024), -8, 8)
    at = sample(rng, rows, 256)
    powers = np.exp(logits[at].astype(np.float64))
    out = Output(np.float32, logits.shape, powers / powers.sum(axis=1)[:, None], at, rtol=2e-5)
    return [Launch("softmax", (rows * 16,), (16,), [out, logits])]
