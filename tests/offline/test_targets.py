"""Real kernels on every kind of target."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from common import (
    HERE,
    PTXAS,
    ROOT,
    YARDSTICK,
    analyze,
    cleat,
    options_of,
    sections,
    short_launches,
)

import check
from worker import Runner
from workload import Local, Output, Workload

TARGETS = ["x86-64-v3", "znver4", "cortex-a53", "sm_90", "gfx1030", "gfx942"]
FOUNDING = [it for it in (ROOT / "tests/cases/founding").glob("*.cl") if "rejected" not in it.name]


def output(*command):
    return subprocess.check_output(command, text=True, timeout=300)


@pytest.mark.parametrize("file", YARDSTICK + sorted(FOUNDING), ids=lambda file: file.stem)
def test_it_builds_and_is_analyzed(file):
    options = f"--options={options_of(file)}"
    report = analyze(file, options, f"--target={','.join(TARGETS)}", CLEAT_PTXAS=str(PTXAS))
    assert [target["target"] for target in report["targets"]] == TARGETS
    for target in report["targets"]:
        for kernel in target["kernels"]:
            # On sm_90 these come from ptxas, which has thus accepted the PTX.
            assert kernel["code_bytes"] > 0 and kernel["registers"] and kernel["spills"]
            assert bool(kernel["occupancy"]) == (target["family"] != "cpu")
            assert any(line["line"] for line in kernel["lines"])
            shares = [line["share"] for line in kernel["lines"]]
            if target["family"] == "nvidia":
                assert kernel["cycles_per_item"] is None and set(shares) == {None}
            else:
                assert sum(shares) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("target", ["x86-64-v3", "cortex-a53", "gfx1030", "gfx942", "sm_90"])
def test_several_kernels_make_one_object_with_no_undefined_symbol(target):
    source = "".join(
        f"kernel void {name}(global double *p) {{ p[get_global_id(0)] = sin(fmod(p[1], p[2])); }}"
        for name in ["one", "two"]
    )
    Path("k.cl").write_text(source)
    cleat("build", "k.cl", f"--target={target}", "--emit=object", "-o", "k.out")
    if target == "sm_90":
        output(PTXAS, "-arch=sm_90", "k.out", "-o", "k.cubin")
        assert Path("k.out").read_text().count(".entry") == 2
    else:
        symbols = output("readelf", "--dyn-syms", "--wide", "k.out").splitlines()[4:]
        assert all(" UND " not in symbol for symbol in symbols)
        assert {it.split()[-1][7:] for it in symbols if " FUNC " in it} == {"one", "two"}


@pytest.mark.parametrize("target", ["x86-64-v3", "cortex-a53", "gfx1030", "sm_90"])
@pytest.mark.parametrize("name", ["black_scholes", "macroblock", "scan", "convolve"])
def test_the_analysis_is_of_the_code_that_is_built(name, target):
    file = ROOT / f"bench/suite/{name}.cl"
    kernel = analyze(file, f"--target={target}")["targets"][0]["kernels"][0]
    listing = cleat("build", file, f"--target={target}", f"--kernel={kernel['name']}", "--emit=asm")
    rows = listing.stdout.decode().split(".amdgpu_metadata")[0].splitlines()
    built = [
        row.rstrip(";").split()
        for row in rows
        if row.startswith("\t") and row.strip()[:1] not in ".;#/"
    ]
    assert built == [instruction["text"].split() for instruction in kernel["instructions"]]


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    program = tmp_path_factory.mktemp("harness") / "harness"
    output("aarch64-linux-gnu-gcc", "-O1", "-Wall", "-Werror", HERE / "harness.c", "-o", program)
    return ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu", program]


@pytest.mark.parametrize("file", YARDSTICK, ids=lambda file: file.stem)
def test_aarch64_code_agrees_with_the_driver(file, harness):
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    for launch in short_launches(file):
        runner = Runner(queue, Workload(file.read_text(), [launch]))
        runner.build(file.read_text())
        runner.run()
        sizes = [(*size, 1, 1)[:3] for size in (launch.global_size, launch.local_size)]
        flags = [f"--kernel={launch.kernel}", f"--local-size={','.join(map(str, sizes[1]))}"]
        cleat("build", file, "--target=cortex-a53", "--emit=object", "-o", "k.so", *flags)

        kernels = json.loads(sections(runner.kernels[launch.kernel].program.binaries[0])[b"META"])
        info = next(it for it in kernels["kernels"] if it["name"] == launch.kernel)
        block, buffers = bytearray(info["args_size"]), {}
        for number, (arg, value) in enumerate(zip(info["args"], launch.args, strict=True)):
            if isinstance(value, Local):
                value = np.uint64((16 + number) << 20)
            if isinstance(value, np.generic):
                block[arg["offset"] : arg["offset"] + arg["size"]] = value.tobytes()
            else:
                (check.before_run(value) if isinstance(value, Output) else value).tofile(
                    f"{id(value)}"
                )
                buffers[arg["offset"]] = id(value)
        Path("arguments").write_bytes(block)
        words = [*sizes[0], *sizes[1], *(word for pair in buffers.items() for word in pair)]
        output(*harness, "./k.so", f"kernel.{launch.kernel}", "arguments", *map(str, words))

        has_written = False
        for result, buffer in runner.outputs:
            want, before = np.empty(result.shape, result.dtype), check.before_run(result)
            cl.enqueue_copy(queue, want, buffer)
            got = np.fromfile(f"{id(result)}", result.dtype).reshape(want.shape)
            has_written |= got.tobytes() != before.tobytes()
            if got.tobytes() != want.tobytes():
                np.testing.assert_allclose(got, want, result.rtol, result.atol)
        assert has_written
        for name in set(buffers.values()):
            os.remove(f"{name}")


def test_each_dump_of_the_yardstick_is_reproduced():
    variables = {"CLEAT_DUMP": "it's a dump", "CLEAT_SPECIALIZE": "always"}
    path = os.pathsep.join(sys.path)
    subprocess.run(
        [sys.executable, HERE / "run_yardstick.py"],
        env=os.environ | variables | {"PYTHONPATH": path},
        check=True,
    )
    folders = [script.parent for script in Path("it's a dump").glob("*/reproduce.sh")]
    kinds = {
        (json.loads((it / "statistics.json").read_text())["name"], is_specialized(it))
        for it in folders
    }
    assert len({name for name, _ in kinds}) > len(YARDSTICK) and ("nbody", True) in kinds
    assert sum((folder / "program.bin").exists() for folder in folders) == 1
    for folder in folders:
        assert "define " in (folder / "kernel.ll").read_text()
        variables = os.environ | {"CLEAT_CACHE_MEGABYTES": "0", "CLEAT_WIDTH": "1"}
        again = subprocess.check_output([folder.resolve() / "reproduce.sh"], cwd="/", env=variables)
        assert again == (folder / "kernel.s").read_bytes(), folder


def is_specialized(folder):
    return bool(json.loads((folder / "specialization.json").read_text())["variant"]["constants"])
