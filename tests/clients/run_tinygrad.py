#!/usr/bin/env python
"""tinygrad's CL backend against NumPy. The ICD comes from OCL_ICD_VENDORS."""

import os
import sys

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")
os.environ["DEV"] = "CL"

import numpy as np
from tinygrad import Device, GlobalCounters, Tensor

rng = np.random.default_rng(1)
a, b = rng.standard_normal((2, 128, 128), dtype=np.float32)
image = rng.standard_normal((2, 3, 20, 20), dtype=np.float32)
weights = rng.standard_normal((4, 3, 3, 3), dtype=np.float32)
ints = rng.integers(-(2**40), 2**40, 1000)
rows = rng.integers(0, 128, 50).astype(np.int32)
long_row = rng.random(1 << 16, dtype=np.float32)
windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (2, 3))


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def gradient():
    w = Tensor(b)
    return (Tensor(a) @ w).relu().sum().gradient(w)[0]


# name, device work, reference, tolerance (0: exact)
CASES = [
    ("matmul", lambda: Tensor(a) @ Tensor(b), a @ b, 1e-4),
    (
        "conv2d",
        lambda: Tensor(image).conv2d(Tensor(weights)),
        np.einsum("nchwij,ocij->nohw", windows, weights),
        1e-4,
    ),
    (
        "max_pool",
        lambda: Tensor(image).max_pool2d(2),
        image.reshape(2, 3, 10, 2, 10, 2).max((3, 5)),
        0,
    ),
    ("softmax", lambda: Tensor(a).softmax(), softmax(a), 1e-5),
    ("sum", lambda: Tensor(long_row).sum(), long_row.sum(dtype=np.float64), 1e-4),
    ("argmax", lambda: Tensor(a).argmax(1), a.argmax(1), 0),
    ("cumsum", lambda: Tensor(a).cumsum(1), a.cumsum(1), 1e-4),
    ("gather", lambda: Tensor(a)[Tensor(rows)], a[rows], 0),
    (
        "math",
        lambda: Tensor(a).sin() + (Tensor(b).abs() + 1).log().sqrt(),
        np.sin(a) + np.sqrt(np.log(abs(b) + 1)),
        1e-4,
    ),
    ("int64", lambda: (Tensor(ints) * 3 + 7) ^ 0x5555, (ints * 3 + 7) ^ 0x5555, 0),
    (
        "float64",
        lambda: Tensor(a.astype(float)) @ Tensor(b.astype(float)),
        a.astype(float) @ b.astype(float),
        1e-11,
    ),
    (
        "attention",
        lambda: Tensor(a).scaled_dot_product_attention(Tensor(b), Tensor(a)),
        softmax(a @ b.T / np.sqrt(128)) @ a,
        1e-4,
    ),
    ("gradient", gradient, a.T @ (a @ b > 0).astype(np.float32), 1e-4),
]

failed = 0
for name, work, want, tolerance in CASES:
    try:
        GlobalCounters.reset()
        result = work().realize()
        assert result.device == "CL", f"ran on {result.device}"
        assert GlobalCounters.global_ops > 0, "no kernel ran"
        if tolerance:
            np.testing.assert_allclose(result.numpy(), want, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(result.numpy(), want)
        print("ok  ", name, "on", Device["CL"].device_name, flush=True)
    except Exception as error:
        failed += 1
        print("FAIL", name, repr(error)[:300], flush=True)
print(f"{len(CASES) - failed} passed, {failed} failed")
sys.exit(failed > 0)
