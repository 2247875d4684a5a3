import json
import os
import platform
import struct
import subprocess
import sys
from pathlib import Path

import blake3
import pyopencl as cl
import pytest
from common import HERE, ROOT, cleat, options_of, sections, write

# CLEAT_CASES names a folder of further sources.
FOLDERS = [ROOT / "tests/cases", *map(Path, filter(None, [os.environ.get("CLEAT_CASES")]))]
CASES = sorted(file for folder in FOLDERS for file in folder.rglob("*.cl"))
GOOD = b"kernel void k(global int *p) { p[get_global_id(0)] = 1; }"
ODD = [
    (b"kernel void k(global int *p) { *p = 1 }", ""),
    (b"int f(int);\nkernel void k(global int *p) { *p = f(1); }", ""),
    (
        b"int f(int x) { return x ? f(x - 1) : 0; }\nkernel void k(global int *p) { *p = f(*p); }",
        "",
    ),
    (b'#include "absent.h"\n' + GOOD, ""),
    (b"#warning mind\n" + GOOD, ""),
    (b"#warning mind\n" + GOOD, "-Werror"),
    (b"kernel void k() { local int big[1 << 28]; big[0] = 1; }", ""),
    (b"kernel void k(int *p) {", "-cl-std=CL1.2"),
    (b"\xef\xbb\xbf// caf\xe9\r\nkernel void k() { x; }\r\n", ""),
    (GOOD.decode().encode("utf-16"), ""),
    (GOOD + b"\0\0 y", ""),
    (b"\n", ""),
    (GOOD, "-no-such-option"),
    (GOOD, '-D "open'),
]


def of_driver(source, options):
    """Below PyOpenCL's wrapper, which adds options and source of its own."""
    context = cl.create_some_context(interactive=False)
    program = cl._cl._Program(context, source)
    try:
        program._build(options.encode())
        status = 0
    except cl.Error:
        status = 1
    return status, program.get_build_info(context.devices[0], cl.program_build_info.LOG)


def test_verdicts_and_logs_are_the_drivers():
    programs = [(file.read_bytes(), options_of(file)) for file in CASES] + ODD
    statuses = []
    for source, options in programs:
        # Without the cache, neither can be repeating the other's answer.
        done = cleat(
            "build", write(source), "--options", options, status=None, CLEAT_CACHE_MEGABYTES="0"
        )
        ours = done.returncode, done.stderr.decode(errors="replace")
        assert ours == of_driver(source.replace(b"\0", b""), options), source[:200]
        statuses.append(done.returncode)
    assert statuses.count(0) >= 40 and statuses.count(1) >= 12


def test_macros_and_folders_reach_the_compiler_whole():
    Path("my headers").mkdir()
    write("#define SIZE (TERMS)", "my headers/size.h")
    source = '#include "size.h"\n_Static_assert(SIZE == 7 && sizeof TEXT == 4, "");'
    cleat("build", write(source), "-I", "my headers", "-DTERMS=3 + 4", "-D", 'TEXT="a b"')


def test_a_header_beside_the_source_is_found_last():
    for folder, size in [("src", 1), ("other", 2)]:
        Path(folder).mkdir()
        write(f"#define SIZE {size}", f"{folder}/size.h")
    write('#include "size.h"\n_Static_assert(SIZE == WANTED, "");', "src/k.cl")
    cleat("build", "src/k.cl", "-DWANTED=1")
    cleat("build", "src/k.cl", "-DWANTED=2", "-Iother")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("build absent.cl", "cannot read absent.cl"),
        ("analyze absent.cl --watch", "cannot read absent.cl"),
        ("build .", "cannot read ."),
        ("build k.cl --target z80", 'no target "z80"'),
        ("analyze k.cl --target i386", 'no target "i386"'),
        ("build k.cl --emit dust", "possible values"),
        ("build", "<FILE>"),
        ("build k.cl --target sm_90 --target sm_80", "multiple times"),
        ("build k.cl --frobnicate", "--frobnicate"),
        ("build k.cl --options -frobnicate", "-frobnicate"),
        ("analyze k.cl --kernel absent", 'no kernel "absent"'),
        ("analyze k.cl --arg m=1", 'an argument "m"'),
        ("analyze k.cl --arg n=1.5", "no value for 'n'"),
        ("analyze k.cl --arg n=4294967296", "no value for 'n'"),
        ("analyze k.cl --local-size 0", "positive numbers"),
        ("analyze k.cl --local-size 128,128", "at most 4096"),
        ("analyze k.cl --local-size 8", "requires the local size 4,1,1"),
        ("analyze k.cl --baseline k.cl", "cannot read a report from k.cl"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_output_alone(words, cause):
    write("kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k(int n) {}")
    write("earlier", "out")
    done = cleat(*words.split(), "-o", "out", status=None)
    assert done.returncode in (1, 2) and not done.stdout
    assert cause in done.stderr.decode() and done.stderr.count(b"\n") == 1
    assert sorted(os.listdir()) == ["k.cl", "out"] and Path("out").read_text() == "earlier"


def test_the_output_is_never_the_input_and_may_be_a_device():
    assert b"would replace" in cleat("build", write(GOOD), "-o", "./k.cl", status=1).stderr
    assert b"cannot write absent/out" in cleat("build", "k.cl", "-o", "absent/out", status=1).stderr
    assert cleat("build", "k.cl", "-o", "/dev/stdout").stdout.startswith(b"CLEATBIN")


def test_a_source_that_runs_away_costs_a_log():
    doublings = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
    write(f"#define A0 ;\n{doublings}kernel void k() {{ A40 }}")
    for command in ["build", "analyze"]:
        assert (
            b"CLEAT_BUILD_TOKENS"
            in cleat(command, "k.cl", status=1, CLEAT_BUILD_TOKENS="99999").stderr
        )


def test_targets_lists_each_kind():
    listed = dict(line.split(maxsplit=1) for line in cleat("targets").stdout.decode().splitlines())
    kinds = [listed[name] for name in ["znver4", "cortex-a53", "sm_90", "gfx942"]]
    assert kinds == ["x86-64", "AArch64", "NVIDIA", "AMD"]
    assert "native" in listed and "i386" not in listed


def run_binary(file, **variables):
    command = [sys.executable, HERE / "run_binary.py", file]
    variables = os.environ | {"CLEAT_CACHE_MEGABYTES": "0"} | variables
    return subprocess.run(command, env=variables, capture_output=True, text=True).stdout.strip()


def with_index(file, change):
    parts = sections(Path(file).read_bytes())
    index = json.loads(parts[b"MACH"])
    change(index)
    parts[b"MACH"] = json.dumps(index).encode()
    body = b"".join(struct.pack("<4sQ", tag, len(data)) + data for tag, data in parts.items())
    return write(b"CLEATBIN\1\0\0\0" + blake3.blake3(body).digest() + body, "changed.bin")


NO_COMPILER = {"CLEAT_COMPILER": "/absent/cleat"}


def test_a_binary_runs_with_no_compiler_and_is_rebuilt_when_it_must_be():
    cleat("build", HERE / "stored.cl", "--local-size=8", "-o", "own.bin")
    assert run_binary("own.bin", **NO_COMPILER) == "right"
    assert run_binary("own.bin", CLEAT_SPECIALIZE="always", **NO_COMPILER) == "right"
    assert run_binary("own.bin", CLEAT_WIDTH="2", **NO_COMPILER) == "failed"

    for change in [lambda it: it.update(abi=0), lambda it: it.update(entries="of another shape")]:
        stale = with_index("own.bin", change)
        assert (run_binary(stale, **NO_COMPILER), run_binary(stale)) == ("failed", "right")

    # No processor has both AMD's TBM and AVX-512, and the other architecture's code is no use.
    if platform.machine() == "x86_64":
        other = with_index(
            "own.bin", lambda it: it["requirements"].update(features=["tbm", "avx512f"])
        )
        assert run_binary(other, **NO_COMPILER) == "failed"
        cleat("build", HERE / "stored.cl", "--target=cortex-a53", "-o", "arm.bin")
        assert (run_binary("arm.bin", **NO_COMPILER), run_binary("arm.bin")) == ("failed", "right")


def test_the_sample_of_stored_code_still_runs():
    """If this fails without a compiler, raise ABI_VERSION and add a sample of the new version."""
    cleat("build", HERE / "stored.cl", "-o", "own.bin")
    version = json.loads(sections(Path("own.bin").read_bytes())[b"MACH"])["abi"]
    if platform.machine() == "x86_64":
        assert run_binary(HERE / f"stored-abi-{version}.bin", **NO_COMPILER) == "right"
    for sample in HERE.glob("stored-abi-*.bin"):
        assert run_binary(sample, CLEAT_WIDTH="4") == "right"


def test_a_binary_is_an_input_too():
    cleat("build", write(GOOD), "-o", "k.bin")
    assert (
        cleat("build", "k.bin", "--emit=asm").stdout == cleat("build", "k.cl", "--emit=asm").stdout
    )
    assert b"for cpu devices" in cleat("build", "k.bin", "--target=sm_90", status=1).stderr
    write(Path("k.bin").read_bytes()[:-1], "cut.bin")
    assert b"truncated" in cleat("analyze", "cut.bin", status=1).stderr
