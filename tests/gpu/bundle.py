#!/usr/bin/env python3
"""Tests and measures Cleat on this machine's GPU, from an unpacked `cargo xtask gpu-bundle`.

It needs NVIDIA's driver, a C compiler, and Python 3.12 with NumPy, pytest and MarkupSafe.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
CLEAT = str(TOP / "bin/cleat")
DRIVERS = {"cleat": str(TOP / "bin/libcleat.so"), "nvidia": "libnvidia-opencl.so.1"}
PYTHON = [sys.executable, "-B"]

Command = list[str]


def kernel_tests(folder: str, options: list[str]) -> list[Command]:
    files = [
        str(path) for kind in ("cl", "program_test") for path in Path(folder).rglob(f"*.{kind}")
    ]
    return [[CLEAT, "test", "--device", "gpu", *options, *sorted(files)]]


def compare(*fixed: str) -> Callable[[list[str]], list[Command]]:
    drivers = [f"--driver={name}={library}" for name, library in DRIVERS.items()]
    return lambda options: [
        [*PYTHON, "bench/yardstick.py", *drivers, "--size=gpu", *fixed, *options]
    ]


def transfers(options: list[str]) -> list[Command]:
    build = ["cc", "-O2", "bench/transfers.c", "-o", "bin/transfers", "-lOpenCL"]
    runs = [["env", f"OCL_ICD_VENDORS={TOP}/vendors/{name}/", "bin/transfers"] for name in DRIVERS]
    return [build, *runs]


PARTS: dict[str, Callable[[list[str]], list[Command]]] = {
    "gpu": lambda options: [["tests/gpu/run", *options]],
    "api": lambda options: [["tests/api/run", *options]],
    "stress": lambda options: [["tests/stress/run", *options]],
    "cases": lambda options: kernel_tests("tests/cases", options),
    "piglit": lambda options: kernel_tests("piglit", options),
    "builtins": lambda options: [["bin/cleat-builtin-tests", *options]],
    "pyopencl": lambda options: [[*PYTHON, "tests/clients/run_pyopencl.py", *options]],
    "yardstick": compare(),
    "applications": compare("--suite=bench/applications"),
    "latency": compare("--latency"),
    "transfers": transfers,
}


def prepare(cache: str) -> None:
    os.chdir(TOP)
    for name, library in DRIVERS.items():
        Path(f"vendors/{name}").mkdir(parents=True, exist_ok=True)
        Path(f"vendors/{name}/{name}.icd").write_text(library + "\n")
    os.environ.pop("OCL_ICD_FILENAMES", None)
    for name, folder in [
        ("CPATH", "include"),
        ("LIBRARY_PATH", "lib"),
        ("LD_LIBRARY_PATH", "lib"),
        ("PYTHONPATH", "python"),
    ]:
        os.environ[name] = os.pathsep.join(filter(None, [str(TOP / folder), os.environ.get(name)]))
    os.environ.update(
        OCL_ICD_VENDORS=f"{TOP}/vendors/cleat/",
        PYOPENCL_SRC=str(TOP / "pyopencl"),
        XDG_CACHE_HOME=cache,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(PARTS), help="default: all of them")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for the part's own program")
    arguments = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory(prefix="cleat-gpu-") as cache:
        prepare(cache)
        for name in [arguments.part] if arguments.part else PARTS:
            start = time.monotonic()
            print(f"== {name}", flush=True)
            if any(subprocess.call(command) for command in PARTS[name](arguments.options)):
                failed.append(name)
            verdict = "failed" if name in failed else "passed"
            print(f"== {name} {verdict} in {time.monotonic() - start:.0f} s", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
