#!/usr/bin/env python
"""hashcat recovers made-up words from their hashes. The ICD comes from OCL_ICD_VENDORS.

CUDA and HIP are off and hashcat has no host path, so the work is OpenCL's. Its self-test
stays on and --force is not given: a device that hashcat refuses is a failure.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")

# name, hash mode, options, mask, {hash: word}
CASES = [
    (
        "md5",
        0,
        ["-O"],
        "cl?l?l?d?d",
        {hashlib.md5(w.encode()).hexdigest(): w for w in ("claa00", "clqx42", "clzz99")},
    ),
    (
        "bcrypt",
        3200,
        [],
        "cl3?d?d",
        {"$2b$04$HDZX8YpmkKovEif7l2GA3eADIXkUgiUgTa4r8Vcns5SnCgJvOfSaW": "cl307"},
    ),
]

failed = 0
for name, mode, options, mask, words in CASES:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            hashes, found = Path(scratch, "hashes"), Path(scratch, "found")
            hashes.write_text("\n".join(words) + "\n")
            run = subprocess.run(
                [
                    "hashcat",
                    "-m",
                    str(mode),
                    "-a",
                    "3",
                    *options,
                    "-D",
                    "1,2,3",
                    "--backend-ignore-cuda",
                    "--backend-ignore-hip",
                    "--hwmon-disable",
                    "--potfile-disable",
                    "--restore-disable",
                    "--logfile-disable",
                    "--session",
                    Path(scratch).name,
                    "-o",
                    found,
                    hashes,
                    mask,
                ],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            log = run.stdout + run.stderr
            assert run.returncode == 0, f"exit {run.returncode}: {log[-600:]}"
            assert "self-test failed" not in log, "self-test failed"
            device = re.search(r"OpenCL API.*?\* Device #\d+: ([^\n]*)", log, re.S)
            assert device, "no OpenCL device in use"
            got = dict(line.rsplit(":", 1) for line in found.read_text().split())
            assert got == words, f"recovered {got}"
        print("ok  ", name, "on", device[1], flush=True)
    except Exception as error:
        failed += 1
        print("FAIL", name, error, flush=True)
print(f"{len(CASES) - failed} passed, {failed} failed")
sys.exit(failed > 0)
