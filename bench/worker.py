"""The child process: runs workloads on one driver and appends one JSON line for each.

It stops at the first failure, since the driver's state is then in doubt.
"""

import json
import signal
import statistics
import sys
from collections import Counter
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl

# pyopencl would otherwise import these inside the first timed build.
import pyopencl.characterize
import pyopencl.invoker
import pyopencl.tools

import check
import spirv
import suites
from workload import Argument, Local, Output, Workload

WARM_UP_SECONDS = 0.05
# Repeats end once there are this many, having taken this long: any one pair will do.
ENOUGH = [(200, 0.0), (7, 0.1), (3, 0.4)]


class WrongResult(Exception):
    pass


class Runner:
    """One workload's buffers and kernels on a device."""

    def __init__(self, queue: cl.CommandQueue, workload: Workload) -> None:
        self.queue = queue
        self.launches = workload.launches
        self.standard = workload.standard
        self.buffers: dict[int, cl.Buffer] = {}
        self.outputs: list[tuple[Output, cl.Buffer]] = []
        self.args = [[self._argument(arg) for arg in launch.args] for launch in self.launches]
        self.uses = Counter(launch.kernel for launch in self.launches)
        self.kernels: dict[str, cl.Kernel] = {}

    def _argument(self, arg: Argument) -> Any:
        if isinstance(arg, np.generic):
            return arg
        if isinstance(arg, Local):
            return cl.LocalMemory(arg.nbytes)
        if id(arg) not in self.buffers:
            if isinstance(arg, Output):
                buffer = self._upload(check.before_run(arg), cl.mem_flags.READ_WRITE)
                self.outputs.append((arg, buffer))
            else:
                buffer = self._upload(np.ascontiguousarray(arg), cl.mem_flags.READ_ONLY)
            self.buffers[id(arg)] = buffer
        return self.buffers[id(arg)]

    def _upload(self, values: Any, flags: int) -> cl.Buffer:
        buffer = cl.Buffer(self.queue.context, flags, values.nbytes)
        cl.enqueue_copy(self.queue, buffer, values)
        self.queue.finish()
        return buffer

    def _bind(self, kernel: str, args: list[Any]) -> None:
        for index, arg in enumerate(args):
            self.kernels[kernel].set_arg(index, arg)

    def build(self, source: str | bytes) -> float:
        start = perf_counter()
        program = cl.Program(self.queue.context, source).build([f"-cl-std={self.standard}"])
        self.kernels = {name: cl.Kernel(program, name) for name in self.uses}
        for launch, args in zip(self.launches, self.args, strict=True):
            if self.uses[launch.kernel] == 1:
                self._bind(launch.kernel, args)
        return perf_counter() - start

    def run(self, poison: bool = False) -> float:
        for output, buffer in self.outputs:
            if poison or output.initial is not None:
                cl.enqueue_copy(self.queue, buffer, check.before_run(output))
        self.queue.finish()
        start = perf_counter()
        for launch, args in zip(self.launches, self.args, strict=True):
            if self.uses[launch.kernel] > 1:
                self._bind(launch.kernel, args)
            kernel = self.kernels[launch.kernel]
            cl.enqueue_nd_range_kernel(self.queue, kernel, launch.global_size, launch.local_size)
        self.queue.finish()
        return perf_counter() - start

    def verify(self) -> None:
        for index, (output, buffer) in enumerate(self.outputs):
            values = np.empty(output.shape, output.dtype)
            cl.enqueue_copy(self.queue, values, buffer)
            if fault := check.fault(output, values):
                raise WrongResult(f"output {index}: {fault}")


def measure(queue: cl.CommandQueue, workload: Workload, job: dict[str, Any]) -> dict[str, Any]:
    runner = Runner(queue, workload)
    source = workload.source + job["token"]
    program = spirv.make(job["spirv"], source, workload.standard) if job["spirv"] else source
    result: dict[str, Any] = {"build": runner.build(program), "first": runner.run()}
    runner.verify()
    if job["timed"]:
        warm_at = perf_counter() + WARM_UP_SECONDS
        while perf_counter() < warm_at:
            runner.run()
        times: list[float] = []
        while not any(len(times) >= n and sum(times) >= seconds for n, seconds in ENOUGH):
            times.append(runner.run())
        # A driver may have swapped in other code since the first run.
        runner.run(poison=True)
        runner.verify()
        result |= {"run": statistics.median(times), "repeats": times}
    return result


def find_device(kind: str) -> cl.Device:
    wanted = cl.device_type.GPU if kind == "gpu" else cl.device_type.CPU
    for platform in cl.get_platforms():
        for device in platform.get_devices():
            if device.type & wanted:
                return device
    sys.exit(f"the driver has no {kind} device")


def main(job: dict[str, Any]) -> None:
    signal.alarm(job["timeout"])
    device = find_device(job["device"])
    context = cl.Context([device])  # named: not every driver keeps it alive for its queue
    queue = cl.CommandQueue(context)
    about = f"{device.name.strip()}, {device.platform.name} {device.driver_version}"
    with open(job["results"], "a", buffering=1) as results:
        for name in job["names"]:
            signal.alarm(job["timeout"])
            workload = suites.load(Path(job["store"]), name)
            try:
                result = measure(queue, workload, job)
            except WrongResult as error:
                result = {"failure": "wrong", "detail": str(error)}
            except cl.Error as error:
                result = {"failure": "error", "detail": str(error)}
            print(json.dumps({"name": name, "device": about} | result), file=results)
            if "failure" in result:
                return


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
