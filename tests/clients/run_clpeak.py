#!/usr/bin/env python
"""clpeak runs to its end and measures everything. The ICD comes from OCL_ICD_VENDORS.

It checks no result, and goes on after an error, so each section must show its figures.
"""

import os
import re
import subprocess
import sys

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")

# heading: the figures below it
SECTIONS = {
    "Global memory bandwidth": 5,
    "Single-precision compute": 5,
    "Half-precision compute": 5,
    "Double-precision compute": 5,
    "Integer compute (GIOPS)": 5,
    "Integer compute Fast 24bit": 5,
    "Transfer bandwidth": 8,
    "Kernel launch latency": 1,
}

run = subprocess.run(["clpeak"], capture_output=True, text=True, timeout=3600, check=True)
print(run.stdout)
failed = 0
for heading, count in SECTIONS.items():
    section = run.stdout.partition(heading)[2].partition("\n\n")[0]
    good = len(re.findall(r": (\d+\.\d+|inf)", section)) == count
    failed += not good
    print("ok  " if good else "FAIL", heading)
print(f"{len(SECTIONS) - failed} passed, {failed} failed")
sys.exit(failed > 0)
