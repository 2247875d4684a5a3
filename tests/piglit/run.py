#!/usr/bin/env python3
"""Run Piglit's `cl` profile against one OpenCL driver and summarise the results.

Exit status: 0 if every selected test passed or is a listed exception, 1 if any
other test did not pass (a skip is not a pass), 2 if the run could not start.
Set PIGLIT_CL_DEVICE to the start of a device's name to test that device only.

Piglit supplies the test list, but the tests are started here: `piglit run`
reports the worst subtest, which hides a failure or timeout outside a subtest.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

STATUSES = ("pass", "fail", "crash", "timeout", "skip")
GENERATED_GROUPS = ("builtin", "store", "vload", "vstore")


@dataclass(frozen=True)
class Test:
    name: str
    command: list[str]

    @property
    def group(self) -> str:
        parts = self.name.split("@")
        if parts[0] != "program" or len(parts) == 2:
            return parts[0]
        return "@".join(parts[:3] if parts[2] in GENERATED_GROUPS else parts[:2])


@dataclass(frozen=True)
class Result:
    test: Test
    status: str
    subtests: Counter[str]


def list_tests(includes: list[str]) -> list[Test]:
    """Return the profile's tests that match any of `includes`, sorted by name."""
    piglit = shutil.which("piglit")
    if piglit is None:
        raise ValueError("piglit is not on PATH")
    base = Path(piglit).resolve().parent  # print-cmd's paths are relative to this
    listing = subprocess.check_output([piglit, "print-cmd", "cl"], text=True)
    tests = []
    for line in sorted(listing.splitlines()):
        name, command = line.split(" ::: ", 1)
        program, *arguments = command.split(" ", 1)
        if not includes or any(re.search(regex, name, re.I) for regex in includes):
            tests.append(Test(name, [str((base / program).resolve()), *arguments]))
    if not tests:
        raise ValueError("no test matches")
    return tests


def driver_environment(driver: Path, scratch: Path) -> dict[str, str]:
    """Return an environment in which the ICD loader finds `driver` and no other."""
    if driver.is_dir():
        icds = list(driver.glob("*.icd"))
        if len(icds) != 1:
            raise ValueError(f"{driver} holds {len(icds)} .icd files, expected one")
        driver = icds[0]
    path = driver.resolve(strict=True)
    library = path.read_text().strip() if driver.suffix == ".icd" else str(path)
    (scratch / "driver.icd").write_text(library + "\n")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OCL_ICD_")}
    return inherited | {"OCL_ICD_VENDORS": str(scratch)}


def read_exceptions(path: Path | None) -> set[str]:
    """Read one test name per line; `#` starts a comment."""
    lines = path.read_text().splitlines() if path else []
    return {line.partition("#")[0].strip() for line in lines} - {""}


def as_opencl_c_3(test: Test, scratch: Path) -> Test:
    """Piglit asks for all of OpenCL C 2.0 where a test needs only its generic address space."""
    if not test.name.endswith("-generic"):
        return test
    program, source = test.command
    copy = scratch / Path(source).name
    text = Path(source).read_text()
    copy.write_text(text.replace("clc_version_min: 20", "build_options: -cl-std=CL3.0"))
    return Test(test.name, [program, str(copy)])


def run_test(test: Test, env: dict[str, str], timeout: float, logs: Path) -> Result:
    log = logs / (re.sub(r"[^\w@.+-]", "_", test.name) + ".log")
    piglit_root = Path(test.command[0]).parents[1]  # tests use -I paths below it
    started = time.monotonic()
    with log.open("wb") as output:
        try:
            code: int | None = subprocess.call(
                test.command,
                cwd=piglit_root,
                env=env,
                timeout=timeout,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        except subprocess.TimeoutExpired:
            code = None

    text = log.read_text(errors="replace")
    verdicts = re.findall(r'PIGLIT: \{"result": "(\w+)"', text)
    subtests = Counter(re.findall(r'PIGLIT: \{"subtest": .*: "(\w+)"\}\}', text))
    if code is None:
        status = "timeout"
    elif code < 0:
        status = "crash"
    elif code == 0 and verdicts[-1:] in (["pass"], ["skip"]) and not subtests["fail"]:
        status = verdicts[-1]
    else:
        status = "fail"
    print(f"{status:8}{time.monotonic() - started:6.1f}s  {test.name}", file=sys.stderr)
    return Result(test, status, subtests)


def report(results: list[Result], exceptions: set[str]) -> bool:
    """Print the summary; return whether everything passed or was excepted."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        groups[result.test.group][result.status] += 1
    total = Counter(result.status for result in results)
    print(f"{'group':26}" + "".join(f"{status:>9}" for status in STATUSES))
    for group, counts in [*sorted(groups.items()), ("total", total)]:
        print(f"{group:26}" + "".join(f"{counts[status]:9}" for status in STATUSES))
    subtests = sum((result.subtests for result in results), Counter[str]())
    print(f"subtests reported: {json.dumps(subtests, sort_keys=True)}\n")

    clean = True
    for result in results:
        excepted = result.test.name in exceptions
        if result.status != "pass" or excepted:
            print(f"{result.status:8}{result.test.name}{' (excepted)' * excepted}")
        clean &= result.status == "pass" or excepted
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("driver", type=Path, help="an .icd file, a folder holding one, or a driver .so")
    add(
        "-t",
        "--include",
        action="append",
        default=[],
        metavar="REGEX",
        help="run only tests whose name matches; repeatable",
    )
    add("-j", "--jobs", type=int, default=1, help="tests run at once (default 1)")
    add("--timeout", type=float, default=120, help="seconds per test (default 120)")
    add(
        "--sample",
        type=int,
        default=1,
        metavar="N",
        help="run only every Nth program@execute test, in name order",
    )
    add(
        "--exceptions",
        type=Path,
        metavar="FILE",
        help="tests allowed not to pass: one name per line, # for comments",
    )
    add("--logs", type=Path, metavar="DIR", help="keep each test's output here")
    args = parser.parse_args()
    if min(args.jobs, args.sample, args.timeout) <= 0:
        parser.error("--jobs, --sample and --timeout must be positive")

    with tempfile.TemporaryDirectory(prefix="piglit-cl-") as scratch:
        logs = args.logs or Path(scratch)
        try:
            env = driver_environment(args.driver, Path(scratch))
            exceptions = read_exceptions(args.exceptions)
            tests = [as_opencl_c_3(test, Path(scratch)) for test in list_tests(args.include)]
            logs.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, re.error, subprocess.CalledProcessError) as error:
            parser.error(str(error))
        execute = [test for test in tests if test.name.startswith("program@execute@")]
        tests = [test for test in tests if test not in execute] + execute[:: args.sample]
        with ThreadPoolExecutor(args.jobs) as pool:
            results = list(pool.map(lambda t: run_test(t, env, args.timeout, logs), tests))
    return 0 if report(results, exceptions) else 1


if __name__ == "__main__":
    sys.exit(main())
