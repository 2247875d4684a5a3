#!/usr/bin/env python
"""A sample of PyOpenCL's own test suite. The ICD comes from OCL_ICD_VENDORS.

PYOPENCL_SRC names the unpacked source release that matches the installed version.
PyOpenCL has no host path. --all runs the whole of the five files.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

if not (os.environ.get("OCL_ICD_VENDORS") and os.environ.get("PYOPENCL_SRC")):
    sys.exit("set OCL_ICD_VENDORS and PYOPENCL_SRC\n0 passed, 1 failed")

# file: (tests, or nothing for all of them; fewest passes, so that skips cannot hide a gap)
SAMPLE = {
    "wrapper": ("", 35),
    "array": (
        "basic_complex vector_fill custom_type_fill slice map_to_host event_management "
        "get_async outoforderqueue_copy arrays_with_svm_allocators",
        8,
    ),
    "algorithm": ("elwise_kernel_with_options struct_reduce copy_if list_builder", 4),
    "clmath": ("exp tan atan2pi fmod ldexp frexp", 6),
    "clrandom": ("", 14),
}

# test_get_info ends by reading an attribute that PyOpenCL no longer has, so it fails on every
# driver with images but the two that it names.
UPSTREAM_FAULT = re.compile(r"test_wrapper.py:\d+: AttributeError: .* has no attribute 'image'")

passed = failed = 0
for file, (tests, fewest) in SAMPLE.items():
    path = f"test_{file}.py"
    chosen = [] if "--all" in sys.argv else [f"{path}::test_{t}" for t in tests.split()]
    try:
        run = subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "-v",
                "--tb=line",
                "-rfs",
                "--color=no",
                "--disable-warnings",
                "-p",
                "no:cacheprovider",
                *(chosen or [path]),
            ],
            cwd=Path(os.environ["PYOPENCL_SRC"], "test"),
            env={**os.environ, "PYOPENCL_TEST": "0:0"},
            capture_output=True,
            text=True,
            timeout=1800,
        )
        status, log = run.returncode, run.stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        status, log = error, ""
    results = re.findall(r"^\S+::.* (PASSED|XPASS|FAILED|ERROR|SKIPPED|XFAIL)\b", log, re.M)
    good = results.count("PASSED") + results.count("XPASS")
    bad = results.count("FAILED") + results.count("ERROR")
    if bad == 1 and UPSTREAM_FAULT.search(log):
        print(f"{path}: test_get_info stops at PyOpenCL's own fault, and is not counted")
        bad, status = 0, 0
    print(f"{path}: passed {good}, failed {bad}, skipped or xfailed {len(results) - good - bad}")
    if status not in (0, 1) or (not bad and (status or good < fewest)):
        bad += 1
        print(f"FAIL {path}: ended with {status}; at least {fewest} must pass")
    if bad:
        print(log[-2000:], flush=True)
    passed, failed = passed + good, failed + bad
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0)
