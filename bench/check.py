"""Poisons outputs before a run and judges them after it."""

import numpy as np

from workload import Array, Output

_INTEGER_POISON = 0xA5


def before_run(output: Output) -> Array:
    """What the buffer holds when a run starts."""
    if output.initial is not None:
        return np.ascontiguousarray(output.initial, output.dtype)
    values = np.empty(output.shape, output.dtype)
    if values.dtype.kind == "f":
        values.fill(np.nan)
    else:
        values.view(np.uint8).fill(_INTEGER_POISON)
    return values


def fault(output: Output, values: Array) -> str | None:
    """Says what is wrong with `values`, if anything."""
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            return "values left unwritten or not finite"
    elif output.at is not None and _INTEGER_POISON * 0x01010101 in values.ravel().view(np.uint32):
        return "values left unwritten"

    got = (values if output.at is None else values[output.at]).reshape(-1)
    want = output.expected.reshape(got.shape)
    if output.rtol or output.atol:
        good = np.isclose(got.astype(np.float64), want, output.rtol, output.atol)
    else:
        good = got == want
    bad = np.flatnonzero(~good)
    if bad.size <= output.outliers * got.size:
        return None
    return f"{bad.size} of {got.size} values differ, first {got[bad[0]]} for {want[bad[0]]}"
