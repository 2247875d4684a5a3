"""Speckle-reducing diffusion, with tables of neighbours (in the style of Rodinia)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    rows, cols = (4016, 3664) if gpu else (1004, 916)
    image, q0 = uniform(rng, (cols, rows), 1, 2.7), 0.05
    up, down, left, right = tables = [
        (np.arange(size) + step).clip(0, size - 1).astype(np.int32)
        for size in (rows, cols)
        for step in (-1, 1)
    ]
    j = image.astype(np.float64)
    n, s, w, e = j[:, up] - j, j[:, down] - j, j[left] - j, j[right] - j
    gradient, laplacian = (n * n + s * s + w * w + e * e) / j**2, (n + s + w + e) / j
    q = (0.5 * gradient - laplacian**2 / 16) / (1 + 0.25 * laplacian) ** 2
    c = (1 / (1 + (q - q0) / (q0 * (1 + q0)))).clip(0, 1)
    want = j + 0.125 * (c * (n + w) + c[:, down] * s + c[right] * e)

    middle = Output(np.float32, j.shape, c, atol=1e-4)
    out = Output(np.float32, j.shape, want, rtol=1e-4)
    items, height, count = (j.size + -j.size % 256,), np.int32(rows), np.int64(j.size)
    return [
        Launch(
            "coefficients", items, (256,), [image, *tables, middle, height, count, np.float32(q0)]
        ),
        Launch("diffuse", items, (256,), [image, *tables, middle, out, height, count]),
    ]
