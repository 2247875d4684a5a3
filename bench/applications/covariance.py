"""A covariance matrix, with a triangular loop (in the style of PolyBench)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    samples, features = (600, 1000) if gpu else (500, 360)
    values = uniform(rng, (samples, features))
    average = values.mean(axis=0, dtype=np.float64)
    mean = Output(np.float32, features, average, atol=1e-5)
    data = Output(np.float32, values.shape, values - average, atol=1e-5, initial=values)
    matrix = Output(np.float32, (features, features), np.cov(values.T), atol=1e-6)
    across, down = features + -features % 64, samples + -samples % 8
    size = np.int32(samples), np.int32(features)
    return [
        Launch("means", (across,), (64,), [data, mean, *size]),
        Launch("centre", (across, down), (32, 8), [data, mean, *size]),
        Launch("products", (across,), (64,), [data, matrix, *size]),
    ]
