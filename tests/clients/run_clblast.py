#!/usr/bin/env python
"""CLBlast's own tests against a host BLAS. The ICD comes from OCL_ICD_VENDORS.

CLBlast has no host path. Arguments name other routines (default: xaxpy xdot xgemv xgemm).
One result per routine and precision, half included. A skip is a failure.
"""

import os
import re
import subprocess
import sys

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")

passed = failed = 0
for routine in sys.argv[1:] or ["xaxpy", "xdot", "xgemv", "xgemm"]:
    before = passed, failed
    try:
        run = subprocess.run(
            [f"clblast_test_{routine}"], capture_output=True, text=True, timeout=900
        )
        status, log = run.returncode, re.sub(r"\x1b\[\d+m", "", run.stdout)
    except (OSError, subprocess.TimeoutExpired) as error:
        status, log = error, ""
    for section in log.split("* Running on OpenCL device")[1:]:
        name = "".join(re.findall(r"tests for the '(\w+)'", section))
        count = {what: int(n) for n, what in re.findall(r"(\d+) test\(s\) (\w+)", section)}
        # A kernel that does not compile shows as a backslash and is tallied as skipped.
        unbuilt = re.search(r"^ +[:.X/o\\-]*\\[:.X/o\\-]*$", section, re.M)
        good = count.get("passed", 0) > 0 and count.get("failed") == 0 and not unbuilt
        passed, failed = passed + good, failed + (not good)
        print(
            "ok  " if good else "FAIL", name, count, "(build error)" if unbuilt else "", flush=True
        )
    if failed == before[1] and (status != 0 or passed == before[0]):
        failed += 1
        print("FAIL", routine, "ended with", status, flush=True)
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0)
