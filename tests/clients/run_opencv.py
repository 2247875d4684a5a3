#!/usr/bin/env python
"""OpenCV's T-API (UMat) against its own host code (Mat). The ICD comes from OCL_ICD_VENDORS.

OpenCV falls back to the host without a word when a kernel fails to build or launch, so a
small loader layer counts launches and errors. That needs cc and a loader with layer support.
"""

import ctypes
import os
import subprocess
import sys
import tempfile

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")

LAYER = r"""
#include <stddef.h>
#include <string.h>
typedef void *P;
enum { BUILD = 30, LAUNCH = 59, SLOTS = 512 }; /* slots of the ICD dispatch table */
static P below[SLOTS], table[SLOTS];
int launches, errors;
static int build(P p, unsigned n, P d, P o, P f, P u) {
    int e = ((__typeof__(&build))below[BUILD])(p, n, d, o, f, u);
    errors += e != 0;
    return e;
}
static int launch(P q, P k, unsigned w, P o, P g, P l, unsigned n, P in, P out) {
    int e = ((__typeof__(&launch))below[LAUNCH])(q, k, w, o, g, l, n, in, out);
    if (e) errors++; else launches++;
    return e;
}
int clGetLayerInfo(unsigned what, size_t size, unsigned *value, size_t *needed) {
    if (what != 0x4240) return -30; /* only CL_LAYER_API_VERSION */
    if (value) *value = 100;
    if (needed) *needed = sizeof *value;
    return 0;
}
int clInitLayer(unsigned n, P *target, unsigned *n_out, P **out) {
    if (n > SLOTS) return -30;
    memcpy(below, target, n * sizeof(P));
    memcpy(table, target, n * sizeof(P));
    table[BUILD] = build;
    table[LAUNCH] = launch;
    *n_out = n;
    *out = table;
    return 0;
}
"""
scratch = tempfile.TemporaryDirectory()
path = os.path.join(scratch.name, "count.so")
subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=LAYER.encode(), check=True)
layer = ctypes.CDLL(path)
launches, errors = (ctypes.c_int.in_dll(layer, n) for n in ("launches", "errors"))
os.environ["OPENCL_LAYERS"] = ":".join(filter(None, [os.environ.get("OPENCL_LAYERS"), path]))
os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:0")  # unset, OpenCV takes GPUs only

import cv2 as cv  # noqa: E402  (it reads the variables above when imported)
import numpy as np  # noqa: E402

if not cv.ocl.useOpenCL():
    sys.exit("OpenCV found no OpenCL device\n0 passed, 1 failed")
print("device:", cv.ocl.Device.getDefault().name())

rng = np.random.default_rng(1)
color = cv.GaussianBlur(rng.integers(0, 256, (240, 320, 3), dtype=np.uint8), (0, 0), 2)
color = cv.normalize(color, None, 0, 255, cv.NORM_MINMAX)
gray = color[..., 0].copy()
real = gray.astype(np.float32) / 255
turn = cv.getRotationMatrix2D((160, 120), 17, 1.1)
moved = np.roll(gray, 2, 1)

# name, function, inputs, largest difference, share of values that may exceed it
CASES = [
    ("addWeighted", lambda x, y: cv.addWeighted(x, 0.3, y, 0.6, 5), (gray, moved), 1, 0),
    ("cvtColor", lambda x: cv.cvtColor(x, cv.COLOR_BGR2YCrCb), (color,), 1, 0),
    ("GaussianBlur", lambda x: cv.GaussianBlur(x, (7, 7), 1.5), (color,), 1, 0),
    ("medianBlur", lambda x: cv.medianBlur(x, 3), (gray,), 0, 0),
    ("Sobel", lambda x: cv.Sobel(x, cv.CV_32F, 1, 0), (real,), 1e-5, 0),
    ("erode", lambda x: cv.erode(x, np.ones((5, 5), np.uint8)), (gray,), 0, 0),
    ("resize", lambda x: cv.resize(x, (211, 157)), (color,), 1, 0),
    ("warpAffine", lambda x: cv.warpAffine(x, turn, (320, 240)), (real,), 0.02, 0.005),
    ("pyrDown", cv.pyrDown, (color,), 1, 0),
    ("equalizeHist", cv.equalizeHist, (gray,), 1, 0),
    ("integral", cv.integral, (gray,), 0, 0),
    ("minMaxLoc", lambda x: cv.minMaxLoc(x)[:2], (real,), 0, 0),
    ("sumElems", cv.sumElems, (gray,), 0, 0),
    ("Canny", lambda x: cv.Canny(x, 40, 120), (gray,), 0, 0.005),
    ("dft", lambda x: cv.dft(x, flags=cv.DFT_COMPLEX_OUTPUT | cv.DFT_SCALE), (real,), 1e-5, 0),
    ("float64", cv.sqrt, (real.astype(float),), 1e-12, 0),
]

failed = 0
for name, function, inputs, limit, share in CASES:
    try:
        cv.ocl.setUseOpenCL(False)
        want = np.asarray(function(*inputs), float)
        cv.ocl.setUseOpenCL(True)
        launches.value = errors.value = 0
        got = function(*map(cv.UMat, inputs))
        got = np.asarray(got.get() if isinstance(got, cv.UMat) else got, float)
        assert not errors.value, "a build or a launch failed"
        assert launches.value, "fell back to the host"
        assert got.shape == want.shape, f"shape {got.shape}"
        wrong = np.mean(~(abs(got - want) <= limit))
        assert wrong <= share, f"{wrong:.2%} of values differ, by up to {abs(got - want).max()}"
        print("ok  ", name, f"({launches.value} launches)", flush=True)
    except Exception as error:
        failed += 1
        print("FAIL", name, repr(error)[:300], flush=True)
print(f"{len(CASES) - failed} passed, {failed} failed")
sys.exit(failed > 0)
