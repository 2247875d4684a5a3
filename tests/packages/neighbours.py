"""Uses Cleat in one process with PoCL and with Numba, each of which loads an LLVM of its own."""

from pathlib import Path

import numba
import numpy as np
import pyopencl as cl
import pyopencl.array

x = np.arange(1000, dtype=np.int32)


def check_numba(factor):
    assert (numba.njit(lambda values: values * factor)(x) == x * factor).all()


def check(platform, factor):
    context = cl.Context(platform.get_devices()[:1])
    source = f"kernel void k(global int *p) {{ p[get_global_id(0)] *= {factor}; }}"
    values = pyopencl.array.to_device(cl.CommandQueue(context), x)
    cl.Program(context, source).build().k(values.queue, x.shape, None, values.data)
    assert (values.get() == x * factor).all()


check_numba(2)
platforms = {platform.name: platform for platform in cl.get_platforms()}
for factor in (3, 4):
    check(platforms["Cleat"], factor)
    check(platforms["Portable Computing Language"], factor)
    check_numba(factor)
loaded = Path("/proc/self/maps").read_text()
assert all(name in loaded for name in ("libcleat", "libllvmlite", "libpocl", "libLLVM"))
print("Cleat, PoCL and Numba all work in one process")
