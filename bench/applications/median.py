"""A 3x3 median of bytes, through a tile with a halo (in the style of OpenCV)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output


def make(rng: Generator, gpu: bool) -> list[Launch]:
    cols, rows = (5120, 2880) if gpu else (1920, 1080)
    image = rng.integers(0, 256, (rows, cols), np.uint8)
    padded = np.pad(image, 1, "edge")
    around = [padded[y : y + rows, x : x + cols] for y in range(3) for x in range(3)]
    out = Output(np.uint8, image.shape, np.sort(np.stack(around, axis=2))[..., 4])
    step, offset, height = map(np.int32, (cols, 0, rows))
    size = cols, rows + -rows % 16
    return [
        Launch("median", size, (16, 16), [image, step, offset, out, step, offset, height, step])
    ]
