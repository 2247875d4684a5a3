import json
import re
import subprocess
from pathlib import Path

import pytest
from common import CLEAT, HERE, PTXAS, ROOT, analyze, cleat, kernel_of, write

CHAIN = """kernel void k(global float *p, int n) {
    float x = p[get_global_id(0)];
    for (int i = 0; i < n; i++)
        x = sqrt(x) + 1.0f;
    p[get_global_id(0)] = x;
}"""


def iterations(kernel):
    return {loop["line"]: loop["iterations"] for loop in kernel["loops"] if loop["line"]}


def line(kernel, number):
    return next(it for it in kernel["lines"] if it["line"] == number)


@pytest.mark.parametrize("target", ["znver3", "cortex-a53", "gfx1030"])
def test_cycles_follow_the_trip_count_and_are_per_iteration_without_it(target):
    unknown = kernel_of(CHAIN, target=target)
    assert unknown["cycles_per_item"] is None and iterations(unknown) == {3: None}
    assert line(unknown, 4)["per_iteration"] and not line(unknown, 5)["per_iteration"]
    assert line(unknown, 4)["share"] > 0.7

    few, many = (kernel_of(CHAIN, f"--arg=n={n}", target=target) for n in [1000, 1000_000_000])
    assert many["cycles_per_item"] / few["cycles_per_item"] == pytest.approx(1e6, rel=0.05)
    assert kernel_of(CHAIN, "--arg=n=0", target=target)["cycles_per_item"] < 5


@pytest.mark.parametrize(
    ("loops", "flags", "expected"),
    [
        ("for (int i = n; i > 3; i -= 7)\n", "--arg=n=703", {2: 100}),
        ("for (int i = n; i > 0; i >>= 1)\n", "--arg=n=4096", {2: 13}),
        (
            "for (int i = 1; i <= n; i++)\nfor (int j = 0; j < i; j++)",
            "--arg=n=999",
            {2: 999, 3: 500},
        ),
        ("for (int i = 0; i < 77; i++)\nfor (int j = 0; j < n; j++)", "", {2: 77, 3: None}),
        ("for (int i = 0; i < get_local_size(0); i++)\n", "--local-size=96", {2: 96}),
        ("for (int i = 0; i < get_global_size(0); i++)\n", "--global-size=640", {2: 640}),
        ("for (int i = 0; i < get_global_size(0); i++)\n", "", {2: None}),
        ("while (x < 100)\n", "--arg=n=5", {2: None}),
    ],
)
def test_trip_counts(loops, flags, expected):
    source = f"""kernel void k(global float *p, int n) {{ float x = p[get_global_id(0)];
        {loops} x = exp(x) + cos(x);
        p[get_global_id(0)] = x; }}"""
    expected = {at: count and pytest.approx(count, rel=0.01) for at, count in expected.items()}
    assert iterations(kernel_of(source, *flags.split())) == expected


def test_a_loop_around_barriers_is_counted_too():
    source = (ROOT / "bench/suite/sgemm_tiled.cl").read_text()
    for flags in [[], ["--local-size=16,16"]]:
        unknown = kernel_of(source, *flags)
        assert unknown["cycles_per_item"] is None and iterations(unknown) == {12: None}
        known = kernel_of(source, *flags, "--arg=n=1600000")
        assert known["cycles_per_item"] and iterations(known) == {12: 100_000}


def test_a_loop_that_work_items_take_turns_at_is_counted_for_each():
    kernel = kernel_of((ROOT / "bench/suite/spmv.cl").read_text())
    [loop] = [it for it in kernel["loops"] if it["line"]]
    in_loop = line(kernel, 8)["cycles"] + line(kernel, 9)["cycles"]
    assert loop["line"] == 8 and in_loop > loop["cycles_per_iteration"]


def test_an_atomic_that_may_be_tried_again_runs_once():
    source = "kernel void k(global int *p) { atomic_max(p + p[get_global_id(0)], 1); }"
    assert kernel_of(source, target="cortex-a53")["cycles_per_item"] > 1


@pytest.mark.parametrize("target", ["x86-64-v3", "sm_90"])
def test_a_loop_does_not_take_the_line_of_one_that_it_calls(target):
    kernel = kernel_of((ROOT / "bench/applications/ray_cast.cl").read_text(), target=target)
    assert iterations(kernel).keys() == {15, 38}
    assert [it["line"] for it in kernel["remarks"] if it["kind"] == "divergent_loop"] == [38]


def test_zen_5_takes_whole_vectors():
    source = "kernel void k(global float *p) { p[get_global_id(0)] /= p[get_global_id(0)] + 1; }"
    old, new = (kernel_of(source, target=it)["cycles_per_item"] for it in ["znver4", "znver5"])
    assert old / new > 1.5


def test_a_guard_needs_no_argument():
    source = "kernel void k(global float *p, int n) { int i = get_global_id(0); GUARD p[i] *= 3; }"
    plain, guarded = (kernel_of(source, f"-DGUARD={it}") for it in ["", "if (i < n)"])
    assert guarded["cycles_per_item"] == pytest.approx(plain["cycles_per_item"], rel=0.5)


def test_the_rare_path_of_a_built_in_is_not_counted():
    kernel = kernel_of(
        "kernel void k(global double *p) { p[get_global_id(0)] = sin(p[get_global_id(0)]); }"
    )
    assert {block["share"] for block in kernel["blocks"] if "huge" in block["function"]} == {0}


def test_the_limit_is_named():
    source = """kernel void k(global uint *p, int n) { uint x = *p;
        for (int i = 0; i < n; i++) x = x * x + 1;
        *p = x; }"""
    loop = kernel_of(source, "--arg=n=1000")["loops"][-1]
    # A multiplication takes three cycles, and an addition one.
    assert loop["limit"]["kind"] == "dependence"
    assert loop["cycles_per_iteration"] * loop["iterations"] == pytest.approx(4000, rel=0.05)
    source = "kernel void k(global float *p) { p[get_global_id(0)] /= p[get_global_id(0)] + 1; }"
    limit = kernel_of(source, target="skylake")["limit"]
    assert limit == {"kind": "port", "port": "SKLFPDivider", "instruction": "vdivps"}


@pytest.mark.parametrize("target", ["x86-64-v3", "gfx1030", "sm_90"])
def test_remarks_lie_on_their_lines(target):
    source = (HERE / "remarks.cl").read_text()
    rows = enumerate(source.splitlines(), 1)
    marks = [(at, re.search(r"[;)] // (\w+)(?: on (\w+))?$", row)) for at, row in rows]
    family = "CPUs" if target == "x86-64-v3" else "GPUs"
    expected = {(at, mark[1]) for at, mark in marks if mark and mark[2] in (None, family)}
    header = "#define HALF 0.5\n\nfloat far(global const float *p, int i) { return p[i * i]; }"
    write(header, "far.h")
    kernels = analyze(write(source), f"--target={target}", f"-DON_{family[:3]}")["targets"][0][
        "kernels"
    ]
    found = [it for kernel in kernels for it in kernel["remarks"] if it["advice"]]
    assert {(it["line"], it["kind"]) for it in found} == expected
    reasons = [it["text"] for it in found if it["kind"] == "gather"]
    assert "multiplied by a variable" in reasons[0] and "from data" in reasons[1]


def test_what_a_gpu_runs_out_of():
    source = """kernel void k(global float *p) {
        local float tile[WORDS];
        tile[get_local_id(0)] = *p;
        barrier(CLK_LOCAL_MEM_FENCE);
        float own[500];
        for (int i = 0; i < p[1]; i++) own[i] = tile[i];
        p[get_global_id(0)] = own[(int)p[get_global_id(0)]];
    }"""
    for target in ["gfx1030", "gfx942", "sm_90"]:
        flags = {"target": target, "CLEAT_PTXAS": str(PTXAS)}
        small, large = (
            kernel_of(source, f"-DWORDS={n}", "--local-size=128", **flags) for n in [128, 10000]
        )
        assert small["occupancy"]["waves"] == small["occupancy"]["max_waves"]
        assert small["occupancy"]["limit"] is None and small["scratch_bytes"] >= 2000
        assert large["occupancy"]["limit"] == "local_memory" and large["local_bytes"] == 40000


def test_nothing_is_invented():
    kernel = kernel_of(CHAIN, "--arg=n=5", target="sm_90", PATH="/absent")
    figures = ["cycles_per_item", "registers", "spills", "occupancy", "code_bytes", "model"]
    assert [kernel[name] for name in figures] == [None] * 6
    assert "no machine model" in kernel["notes"][0] and "ptxas" in kernel["notes"][1]


def test_a_file_as_people_save_it_gives_the_same_report():
    messy = b"\xef\xbb\xbf" + CHAIN.replace("{", "{ // caf\xe9", 1).replace("\n", "\r\n").encode(
        "latin-1"
    )
    assert kernel_of(messy) == kernel_of(CHAIN)


def test_text_has_targets_side_by_side():
    write(CHAIN.replace("1.0f;", "0.1; // \x1b[2J"))
    text = cleat("analyze", "k.cl", "--target=znver3", "--target=gfx942").stdout.decode()
    rows = [row.split() for row in text.splitlines()]
    assert ["znver3", "gfx942"] in rows and ["machine", "model", "znver3", "gfx942"] in rows
    assert "k.cl:4: computes in double precision\n" in text and "\x1b" not in text


def test_a_baseline_shows_what_an_edit_changed():
    flags = ["--target=znver3", "--arg=n=100"]
    cleat("analyze", write(CHAIN.replace("1.0f", "0.1")), *flags, "-o", "old.json")
    assert analyze("k.cl", *flags, "--baseline=old.json")["changes"] == []
    write(CHAIN + "kernel void added() {}")
    changes = analyze("k.cl", *flags, "--baseline=old.json")["changes"]
    changes = {(it["kernel"], it["figure"]): (it["before"], it["after"]) for it in changes}
    assert changes["k", "remarks.accidental_double"] == (1, 0)
    assert changes["k", "cycles_per_item"][0] > changes["k", "cycles_per_item"][1]
    assert changes["added", "instructions"][0] is None
    assert (
        b"none of these targets" in cleat("analyze", "k.cl", "--baseline=old.json", status=1).stderr
    )


def test_the_first_format_of_json_is_still_read_and_written():
    """report-1.json is never made again: a field may be added, but none may go."""

    def fields(value, path=""):
        if isinstance(value, list):
            return set().union(*(fields(it, path) for it in value))
        if not isinstance(value, dict) or path.endswith("mix"):
            return {path}
        return {path}.union(*(fields(it, f"{path}.{name}") for name, it in value.items()))

    sample = HERE / "report-1.json"
    old = json.loads(sample.read_text())
    new = analyze(write(old["source"]), "--target=gfx1030", f"--baseline={sample}")
    assert fields(old) - {".changes"} <= fields(new)


def test_watch_follows_the_source_and_its_headers():
    write("#define NAME first", "name.h")
    write('#include "name.h"\nkernel void NAME() {}')
    command = ["timeout", "100", CLEAT, "analyze", "k.cl", "--watch", "-o", "out.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watcher:

        def after_saving(text=None, name="k.cl"):
            if text:
                Path(write(text, "new")).rename(name)
            log = "".join(
                iter(lambda: watcher.stderr.readline() or 1 / 0, "cleat: watching k.cl\n")
            )
            return json.loads(Path("out.json").read_text())["targets"][0]["kernels"][0]["name"], log

        try:
            assert after_saving() == ("first", "")
            assert after_saving("#define NAME second", "name.h") == ("second", "")
            name, log = after_saving("kernel void half(")
            assert name == "second" and "error" in log
            assert after_saving("kernel void third() {}") == ("third", "")
        finally:
            watcher.terminate()


def test_the_page_in_a_browser():
    hostile = (
        "// </script><script>document.title = 'run'</script><img src=x onerror=alert(1)> <!--\n"
    )
    source = hostile + (ROOT / "bench/suite/sgemm_tiled.cl").read_text() + "\n" + CHAIN
    name = write(source, "<b>k.cl")
    cleat("analyze", name, "--target=znver3,sm_90", "--local-size=16,16", "-o", "page.html")
    with open("page.html", "a") as page:
        page.write(f"<script>{(HERE / 'drive.js').read_text()}</script>")
    # Its sandbox does not start under root, which builds in containers run as.
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1500,700"]
    browser += ["--disable-background-networking", "--user-data-dir=profile", "--dump-dom"]
    done = subprocess.run(
        [*browser, Path("page.html").resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=200,
    )
    seen = json.loads(done.stdout.split('<pre id="seen">')[-1].split("</pre>")[0])
    assert seen == dict.fromkeys(seen, True) and len(seen) == 13
