"""What a workload is made of. A suite's files import their vocabulary from here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


@dataclass(eq=False)
class Output:
    """A buffer that kernels write, and what it must hold afterwards."""

    dtype: DTypeLike
    shape: int | tuple[int, ...]
    expected: Array
    at: Array | None = None  # `expected` covers these indices of the first axis; None: all
    rtol: float = 0.0
    atol: float = 0.0
    outliers: float = 0.0  # the share of values that may miss, for chaotic arithmetic
    initial: Array | None = None  # contents before every run; None: poison


@dataclass(eq=False)
class Local:
    """A `__local` pointer argument."""

    nbytes: int


# An array is a read-only buffer and a numpy scalar is passed by value.
# The same object in several launches is the same buffer.
Argument = Array | np.generic | Output | Local


@dataclass
class Launch:
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None  # None leaves it to the driver
    args: list[Argument]


@dataclass
class Workload:
    """A program and the launches that make up one run of it."""

    source: str = field(repr=False)
    launches: list[Launch]
    standard: str = "CL1.2"


def uniform(
    rng: Generator, shape: int | tuple[int, ...], low: float = 0.0, high: float = 1.0
) -> Array:
    """Random float32 values, made without a float64 temporary."""
    values = rng.random(shape, dtype=np.float32)
    values *= np.float32(high - low)
    values += np.float32(low)
    return values


def sample(rng: Generator, n: int, count: int = 1 << 14) -> Array:
    """About `count` sorted indices below `n`, the first and last few among them."""
    ends = np.arange(min(n, 8))
    return np.unique(np.concatenate([ends, n - 1 - ends, rng.integers(0, n, count)]))
