#!/usr/bin/env python3
"""What checking costs: on the yardstick beside unchecked runs, and on small sizes beside Oclgrind.

Times are those of a run whose kernels are compiled already. A finding counts as a failure.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import suites
from driver import Driver, vendors_folder
from workload import Launch, Local, Output, Workload, uniform

HERE = Path(__file__).resolve().parent
OCLGRIND = ["oclgrind", "--data-races", "--uninitialized"]

# The workload's seconds, by its name.
Times = dict[str, float]


def small_workloads() -> dict[str, Workload]:
    """Kernels of the yardstick, on sizes that take Oclgrind a second or so."""
    rng = np.random.default_rng(1)
    n, side, group = 1 << 15, 48, 256
    x, y, a, b = uniform(rng, n), uniform(rng, n), *uniform(rng, (2, side, side))
    data = rng.integers(0, 256, n, np.uint8)
    product = Output(np.float32, (side, side), a @ b, atol=1e-3)
    z = Output(np.float32, n, 2 * x + y, rtol=1e-6)
    sums = Output(np.float32, n // group, x.reshape(-1, group).sum(1), rtol=1e-4)
    counts = np.bincount(data, minlength=256)
    bins = Output(np.uint32, 256, counts, initial=np.zeros(256, np.uint32))
    launches = [
        Launch("histogram", (1024,), (group,), [data, bins, np.uint32(n)]),
        Launch("reduce", (n,), (group,), [x, sums, Local(4 * group), np.uint32(n)]),
        Launch("saxpy", (n,), (group,), [np.float32(2), x, y, z, np.int32(n)]),
        Launch("sgemm_naive", (side, side), (16, 16), [a, b, product, np.int32(side)]),
        Launch("sgemm_tiled", (side, side), (16, 16), [a, b, product, np.int32(side)]),
    ]
    return {
        launch.kernel: Workload((HERE / f"suite/{launch.kernel}.cl").read_text(), [launch])
        for launch in launches
    }


def measure(driver: Driver, prefix: list[str], store: Path, names: list[str]) -> Times:
    """Oclgrind, which `prefix` starts, runs once. Its second run would be no quicker."""
    results, findings = store / "results", store / "findings"
    results.write_text("")
    findings.write_text("")
    driver.env["CLEAT_FINDINGS"] = str(findings)
    job: dict[str, Any] = {"store": str(store), "names": names, "results": str(results)}
    job |= {"device": "cpu", "spirv": None, "token": "", "timed": not prefix, "timeout": 600}
    command = [*prefix, sys.executable, "-B", str(HERE / "worker.py"), json.dumps(job)]
    end = driver.run(command, store / "cache", 3600)
    rows = [json.loads(line) for line in results.read_text().splitlines()]
    found = [json.loads(line) for line in findings.read_text().splitlines()]
    problems = [row for row in rows if "failure" in row] + [it for it in found if it["kernel"]]
    if end.failure or problems:
        sys.exit(f"{driver.name}: {end.detail} {problems}")
    return {row["name"]: row.get("run", row["first"]) for row in rows}


def print_table(base: tuple[str, Times], others: dict[str, Times]) -> None:
    """The base's time, and how many times that the others take."""
    print(f"\n{'':16}{base[0] + ' (ms)':>16}" + "".join(f"{name:>12}" for name in others))
    ratios = [[times[name] / own for times in others.values()] for name, own in base[1].items()]
    for (name, own), row in zip(base[1].items(), ratios, strict=True):
        print(f"{name:16}{own * 1e3:16.3f}" + "".join(f"{ratio:11.1f}x" for ratio in row))
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"{'geometric mean':32}" + "".join(f"{mean:11.1f}x" for mean in means), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="libcleat.so")
    parser.add_argument("--suite", type=Path, default=HERE / "suite")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--part", choices=["cost", "oclgrind"], help="default: both")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder)
        vendors = vendors_folder(options.driver, store)

        def cleat(checks: str, names: list[str]) -> Times:
            driver = Driver(checks, vendors, "cpu", {"CLEAT_CHECK": checks, "CLEAT_DEVICES": "cpu"})
            return measure(driver, [], store, names)

        if options.part != "oclgrind":
            names = suites.find(options.suite, options.only)
            suites.prepare(options.suite, names, False, store)
            unchecked = ("unchecked", cleat("off", names))
            print_table(unchecked, {checks: cleat(checks, names) for checks in ["bounds", "all"]})
        if options.part != "cost":
            small = small_workloads()
            for name, workload in small.items():
                suites.save(store / name, workload)
            peer = measure(Driver("oclgrind", vendors, "cpu", {}), OCLGRIND, store, list(small))
            print_table(("all checks", cleat("all", list(small))), {"Oclgrind": peer})


if __name__ == "__main__":
    main()
