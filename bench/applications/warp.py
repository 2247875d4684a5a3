"""Turns a three-channel picture, with no local size given (in the style of OpenCV)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, sample


def make(rng: Generator, gpu: bool) -> list[Launch]:
    cols, rows = (5120, 2880) if gpu else (1280, 720)
    image = rng.integers(0, 128, (rows, cols, 3), np.uint8)  # no byte can look like poison
    m = np.array([[243, 74, -25_000], [-74, 243, 50_000]], np.float32) / 256  # exact in float32
    at = sample(rng, rows * cols, 1 << 16)
    y, x = np.divmod(at, cols)
    fx, fy = m @ np.stack([x, y, np.ones(at.size)])
    want = np.zeros((at.size, 3))
    for sx in (np.floor(fx).astype(int) + step for step in (0, 1)):
        for sy in (np.floor(fy).astype(int) + step for step in (0, 1)):
            inside = (sx >= 0) & (sx < cols) & (sy >= 0) & (sy < rows)
            weight = inside * (1 - abs(fx - sx)) * (1 - abs(fy - sy))
            want += weight[:, None] * image[sy % rows, sx % cols]
    out = Output(np.uint8, (rows * cols, 3), want, at, atol=0.501)
    sizes = map(np.int32, (cols * 3, rows, cols))
    return [Launch("warp", (cols, rows), None, [image, out, *sizes, m])]
