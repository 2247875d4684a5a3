"""Compares the cycles that `cleat analyze` estimates with those that one thread takes.

The clock's rate is measured with a chain of dependent instructions, before and after each kernel.
The status is 1 if an estimate is off by more than a factor of 1.5.
"""

import argparse
import json
import math
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from worker import Runner, find_device
from workload import Launch, Output, Workload

KERNELS = ["nbody", "sha256", "black_scholes", "harmonics", "sgemm_tiled"]
FACTOR = 1.5
REPEATS = 9

CHAIN_STEPS = 1 << 23
CHAIN = """
kernel void chain(global uint *out, uint x, int steps) {
    uint y = x;
    #pragma unroll 16
    for (int i = 0; i < steps; i++)
        y = rotate(y, 7u) + x;
    *out = y;
}"""


def seconds(queue: cl.CommandQueue, workload: Workload) -> float:
    """Processor time leaves out what other programs take, and elapsed time the setting up."""
    runner = Runner(queue, workload)
    runner.build(workload.source)
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        times += [runner.run(), time.process_time() - start]
    return min(times)


def hertz(queue: cl.CommandQueue) -> float:
    """A rotation and an addition take a cycle each."""
    out = Output(np.uint32, 1, np.zeros(1))
    launch = Launch("chain", (1,), (1,), [out, np.uint32(3), np.int32(CHAIN_STEPS)])
    return 2 * CHAIN_STEPS / seconds(queue, Workload(CHAIN, [launch]))


def estimate(cleat: Path, queue: cl.CommandQueue, file: Path, launch: Launch) -> tuple[float, str]:
    program = cl.Program(queue.context, file.read_text()).build(["-cl-kernel-arg-info"])
    kernel = cl.Kernel(program, launch.kernel)
    flags = {"--global-size": launch.global_size, "--local-size": launch.local_size}
    command = [str(cleat), "analyze", str(file), "--format=json", f"--kernel={launch.kernel}"]
    command += [f"{flag}={','.join(map(str, sizes))}" for flag, sizes in flags.items() if sizes]
    for index, value in enumerate(launch.args):
        if isinstance(value, np.integer):
            command.append(f"--arg={kernel.get_arg_info(index, cl.kernel_arg_info.NAME)}={value}")
    report = json.loads(subprocess.check_output(command))["targets"][0]["kernels"][0]
    limit = report["limit"]
    return report["cycles_per_item"] or math.nan, limit["port"] or limit["kind"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleat", type=Path)
    parser.add_argument("names", nargs="*", default=KERNELS, help="kernels of the suite")
    parser.add_argument("--suite", type=Path, default=Path(__file__).parent / "suite")
    options = parser.parse_args()
    os.environ |= {"CLEAT_THREADS": "1", "CLEAT_SPECIALIZE": "never", "PYOPENCL_NO_CACHE": "1"}
    context = cl.Context([find_device("cpu")])
    queue = cl.CommandQueue(context)
    print("| Kernel | Estimated | Measured | Ratio | Limit | GHz |\n|---|---:|---:|---:|---|---:|")
    is_close = True
    for name in options.names:
        file = options.suite / f"{name}.cl"
        make = runpy.run_path(str(file.with_suffix(".py")))["make"]
        launch = make(np.random.default_rng(0), False)[0]
        estimated, limit = estimate(options.cleat, queue, file, launch)
        rate = hertz(queue)
        taken = seconds(queue, Workload(file.read_text(), [launch]))
        rate = max(rate, hertz(queue))
        measured = taken * rate / math.prod(launch.global_size)
        ratio = estimated / measured
        is_close &= 1 / FACTOR <= ratio <= FACTOR
        cells = f"{estimated:,.1f} | {measured:,.1f} | {ratio:.2f} | {limit} | {rate / 1e9:.2f}"
        print(f"| `{name}` | {cells} |", flush=True)
    return 0 if is_close else 1


if __name__ == "__main__":
    sys.exit(main())
