"""A batch of 256-point Fourier transforms in local memory (in the style of SHOC)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, sample, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    batch = 1 << (17 if gpu else 12)
    signals = uniform(rng, (batch, 256, 2), -1, 1)
    at = sample(rng, batch, 512)
    spectra = np.fft.fft(signals[at].astype(np.float64).view(np.complex128)[..., 0])
    out = Output(np.float32, signals.shape, spectra.view(np.float64), at, atol=1e-4)
    return [Launch("fft", (batch * 64,), (64,), [signals, out])]
