"""What can be known without a GPU: ptxas takes Cleat's PTX, and it says the right things."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

PTXAS = Path(sysconfig.get_path("purelib")) / "nvidia/cuda_nvcc/bin/ptxas"
CASES = sorted((Path(__file__).parents[1] / "cases").rglob("*.cl"))


def assembled(file, options="", target="sm_90"):
    build = [
        "build",
        file,
        "--no-config",
        f"--target={target}",
        f"--options={options}",
        "--emit=asm",
    ]
    ptx = subprocess.check_output([os.environ["CLEAT_COMPILER"], *build], text=True)
    assemble = [PTXAS, f"-arch={target}", "-O0", "-o", os.devnull, "-"]
    subprocess.run(assemble, input=ptx, text=True, check=True)
    return ptx


@pytest.fixture
def ptx_of(tmp_path):
    def build(source, options="-cl-std=CL3.0", target="sm_90"):
        (tmp_path / "k.cl").write_text(source)
        return assembled(tmp_path / "k.cl", options, target)

    return build


def builds(file):
    return not re.search(r"^expect_build_fail: *true", file.read_text(errors="replace"), re.M)


@pytest.mark.parametrize("file", list(filter(builds, CASES)), ids=lambda file: file.stem)
def test_every_case_assembles(file):
    options = re.search(r"^build_options:(.*)$", file.read_text(errors="replace"), re.M)
    assert ".entry" in assembled(file, options[1] if options else "")


@pytest.mark.parametrize("target", ["sm_70", "sm_80", "sm_120"])
def test_other_generations_assemble(target):
    for name in ["atomics-with-orders", "half-rounds-each-step", "null-pointers-between-spaces"]:
        file = next(it for it in CASES if it.stem == name)
        assert f".target {target}" in assembled(file, "-cl-std=CL3.0", target)


@pytest.mark.parametrize(
    ("order", "wanted"),
    [
        ("relaxed", "atom"),
        ("acquire", "atom fence"),
        ("release", "fence atom"),
        ("seq_cst", "fence.sc atom fence"),
    ],
)
def test_an_atomic_update_keeps_its_order(ptx_of, order, wanted):
    update = f"atomic_fetch_add_explicit(a, 1, memory_order_{order})"
    ptx = ptx_of(f"kernel void k(global atomic_int *a, global int *p) {{ *p = {update}; }}")
    assert " ".join(re.findall(r"^\t(atom|fence\.sc|fence)", ptx, re.M)) == wanted


@pytest.mark.parametrize(("index", "scope"), [("get_local_id", "cta"), ("get_global_id", "gpu")])
def test_a_groups_fence_reaches_every_block_that_the_group_may_lie_in(ptx_of, index, scope):
    fence = "atomic_work_item_fence(1 | 2, memory_order_release, memory_scope_work_group)"
    ptx = ptx_of(f"kernel void k(global int *p) {{ p[{index}(0)] = 1; {fence}; }}")
    assert re.findall(r"fence\.acq_rel\.(\w+)", ptx) == [scope]


@pytest.mark.parametrize(
    ("narrow", "bits", "real"),
    [("uchar", "uint", "float"), ("ushort", "uint", "float"), ("uint", "ulong", "double")],
)
def test_a_floats_low_bits_are_stored_from_an_integers_register(ptx_of, narrow, bits, real):
    ptx = ptx_of(f"kernel void k(global {narrow} *p, {real} x) {{ *p = as_{bits}(x * 3); }}")
    assert re.search(r"cvt\.u\d+\.u\d+\s+(%\w+), %\w+;\s+st\.global\.b\d+\s+\[\S+\], \1;", ptx)


def test_flushing_floats_spares_halves(ptx_of):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half *h, global float *f) {
            h[0] = h[1] + h[2], f[0] = f[1] + f[2];
            asm volatile("neg.ftz.f16 %0, %1;" : "=h"(((global short *)h)[3]) : "h"((short)1));
        }"""
    found = re.findall(r"(?:add|neg)\.\S*f(?:16|32)", ptx_of(source, "-cl-denorms-are-zero"))
    assert sorted(found) == ["add.rn.f16", "add.rn.ftz.f32", "neg.ftz.f16"]


def test_a_long_copy_is_a_loop_of_wide_accesses(ptx_of):
    source = """typedef struct { int cell[ROWS][64]; } table;
        kernel void k(global table *t) {
            table mine = t[get_global_id(0)];
            mine.cell[mine.cell[0][0]][1] += 1;
            t[get_global_id(0)] = mine;
        }"""
    small, large = (ptx_of(source, f"-DROWS={rows}") for rows in (12, 1200))
    assert len(large) < 1.1 * len(small) and not re.search(r"(ld|st)\.\S*8\s", large)
    assert re.search(r"st\.local\.v[24]", large)


@pytest.mark.parametrize("call", ["memcpy(to, from, 4ul * n)", "memset(to, n, 4ul * n)"])
def test_words_of_unknown_number_are_moved_whole(ptx_of, call):
    ptx = ptx_of(f"kernel void k(global int *to, global int *from, uint n) {{ __builtin_{call}; }}")
    assert set(re.findall(r"(?:ld|st)\.global\S*?(\d+)\s", ptx)) == {"32"}


def test_a_counted_loop_repeats_while_unequal_wherever_its_exit_lies(ptx_of):
    ptx = ptx_of("""kernel void k(global float *p, global const float *x, int n, int adds) {
            float sum = 0;
            for (int i = 0; i < n; i++)
                if (adds) sum += x[i]; else p[i + 1] = sum;
            *p = sum;
        }""")
    # A label, straight code, a comparison, and the branch that leads back.
    loop = r"^(\$\w+):\n[^$]*setp\.(\w+)[^$]*(?:\$\w+;\s+bra\.uni\s+)?\1;"
    assert [test for _, test in re.findall(loop, ptx, re.M)] == ["ne"] * 4


def test_inline_ptx_passes_through(ptx_of):
    source = 'kernel void k(global uint *p) { asm("mov.u32 %0, %%smid;" : "=r"(*p)); }'
    assert "%smid" in ptx_of(source, "-cl-nv-verbose")


def test_wide_integers_convert_to_and_from_half(ptx_of):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global long long *p, global half *h) { h[0] = p[0]; p[1] = h[1]; }"""
    assert "__floattisf" in ptx_of(source)
