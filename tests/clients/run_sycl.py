"""Runs SYCL kernels that DPC++ compiled, those of dpctl's tensor library, and checks them.

They reach the driver as SPIR-V, and use unified shared memory, sub-groups, group algorithms,
atomics and local accessors.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import dpctl
import dpctl.tensor as dpt
import numpy as np

rng = np.random.default_rng(1)
FLOATS = rng.random((70, 90), dtype=np.float32) + np.float32(0.5)
INTEGERS = rng.integers(-1000, 1000, 5000, dtype=np.int32)
COMPLEX = (FLOATS + 1j * FLOATS[::-1]).astype(np.complex64)

# Each is called once with NumPy and its array, and once with dpctl and a copy on the device.
CHECKS: dict[str, tuple[Any, Callable[[Any, Any], Any]]] = {
    "add": (FLOATS, lambda xp, x: x + x),
    "broadcast": (FLOATS, lambda xp, x: x * x[0]),
    "strided": (FLOATS, lambda xp, x: x.T[::2] - x.T[1::2]),
    "math": (FLOATS, lambda xp, x: xp.exp(x) / xp.sqrt(x) + xp.sin(x)),
    "double": (FLOATS.astype(np.float64), lambda xp, x: xp.log(x)),
    "half": (FLOATS.astype(np.float16), lambda xp, x: x * x),
    "complex": (COMPLEX, lambda xp, x: xp.exp(x) * x),
    "integers": (INTEGERS, lambda xp, x: (x // 7) % 5),
    "where": (INTEGERS, lambda xp, x: xp.where(x > 0, x, -x)),
    "sum": (INTEGERS, lambda xp, x: xp.sum(x)),
    "sum of rows": (FLOATS, lambda xp, x: xp.sum(x, axis=1)),
    "product": (FLOATS, lambda xp, x: xp.prod(x, axis=0)),
    "max": (FLOATS, lambda xp, x: xp.max(x)),
    "argmin": (INTEGERS, lambda xp, x: xp.argmin(x)),
    "any": (INTEGERS, lambda xp, x: xp.any(x == INTEGERS[-1].item())),
    "scan": (INTEGERS, lambda xp, x: xp.cumulative_sum(x)),
    "mask": (INTEGERS, lambda xp, x: x[x > 500]),
    "sort": (INTEGERS, lambda xp, x: xp.sort(x)),
    "argsort": (FLOATS, lambda xp, x: xp.argsort(x, stable=True)),
    "matmul": (FLOATS, lambda xp, x: xp.matmul(x, x.T)),
}


def main(wanted: list[str]) -> int:
    devices = dpctl.get_devices(backend="opencl", device_type="cpu")
    device = next(one for one in devices if one.sycl_platform.name == "Cleat")
    queue = dpctl.SyclQueue(device)
    failures = 0
    for index, name in enumerate(wanted or CHECKS):
        values, compute = CHECKS[name]
        kind = ["device", "shared", "host"][index % 3]
        start = time.monotonic()
        try:
            got = dpt.asnumpy(compute(dpt, dpt.asarray(values, usm_type=kind, sycl_queue=queue)))
            np.testing.assert_allclose(got, compute(np, values), 1e-5 * (got.dtype.kind in "fc"))
            print(f"pass {name} ({time.monotonic() - start:.1f} s)", flush=True)
        except (AssertionError, RuntimeError) as error:
            print(f"FAIL {name}: {error}", flush=True)
            failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
