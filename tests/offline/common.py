import json
import os
import re
import runpy
import struct
import subprocess
import sysconfig
from dataclasses import replace
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CLEAT = os.environ["CLEAT_COMPILER"]
PTXAS = Path(sysconfig.get_path("purelib")) / "nvidia/cuda_nvcc/bin/ptxas"
YARDSTICK = sorted((ROOT / "bench/suite").glob("*.cl"))


def cleat(*words, status=0, **variables):
    command = [CLEAT, *map(str, words)]
    done = subprocess.run(command, capture_output=True, env=os.environ | variables, timeout=600)
    assert status is None or done.returncode == status, done.stderr.decode()
    return done


def write(source, name="k.cl"):
    Path(name).write_bytes(source if isinstance(source, bytes) else source.encode())
    return name


def analyze(file, *words, **variables):
    return json.loads(cleat("analyze", file, "--format=json", *words, **variables).stdout)


def kernel_of(source, *words, target="znver3", **variables):
    report = analyze(write(source), f"--target={target}", *words, **variables)
    return report["targets"][0]["kernels"][0]


def options_of(file):
    found = re.search(r"^build_options:(.*)$", file.read_text(errors="replace"), re.MULTILINE)
    return found[1].strip() if found else ""


def sections(binary):
    found, at = {}, 44
    while at < len(binary):
        tag, size = struct.unpack_from("<4sQ", binary, at)
        found[tag] = binary[at + 12 : at + 12 + size]
        at += 12 + size
    return found


def short_launches(file):
    """A yardstick's first launch of each kernel, cut to two groups in each dimension."""
    launches = runpy.run_path(str(file.with_suffix(".py")))["make"](np.random.default_rng(0), False)
    for launch in {it.kernel: it for it in reversed(launches)}.values():
        local = launch.local_size or (min(launch.global_size[0], 16), 1, 1)
        local = local[: len(launch.global_size)]
        size = tuple(min(n, 2 * m) for n, m in zip(launch.global_size, local, strict=True))
        yield replace(launch, global_size=size, local_size=local)
