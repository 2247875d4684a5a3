"""`cleat run --check`, `--profile` and `--trace`, and gdb. CLEAT names the executable."""

import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLEAT = os.environ.get("CLEAT", str(HERE.parents[1] / "target/release/cleat"))
KERNELS = sorted((HERE / "kernels").glob("*.cl"))
FOLDER = tempfile.TemporaryDirectory()
HOST, OUTPUT = Path(FOLDER.name, "host"), Path(FOLDER.name, "output.json")


def setUpModule():
    subprocess.run(["cc", "-O1", HERE / "host.c", "-o", HOST, "-lOpenCL"], check=True)
    unittest.addModuleCleanup(FOLDER.cleanup)


def cleat(*words, **variables):
    command, environment = [CLEAT, *map(str, words)], {**os.environ, **variables}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


def on_host(path):
    options = re.match(r"// options: (.*)|", path.read_text())[1]
    return ["--", HOST, "kernels", path, options or ""]


def with_kernel(source, name="own.cl"):
    path = Path(FOLDER.name, name)
    path.write_text(source)
    return path


def findings():
    return json.loads(OUTPUT.read_text())["findings"]


def found_lines():
    events = [(one["kind"], event) for one in findings() for event in one["events"]]
    return {(event["lines"][0]["line"], kind) for kind, event in events if event["lines"]}


def marked_lines(path):
    marks = (
        re.search(r"; // ([a-z-]+)$|\) // ([a-z-]+)$", s) for s in path.read_text().split("\n")
    )
    return {(number, mark[1] or mark[2]) for number, mark in enumerate(marks, 1) if mark}


def correct_results(output):
    return [line for line in output.splitlines() if line.startswith("ok_")]


class Kernels(unittest.TestCase):
    def test_exactly_the_marked_lines_are_reported(self):
        for path in KERNELS:
            plain = with_kernel(
                re.sub(r"(?ms)^kernel void (?!ok_)[^\n]*(?:}$|{$.*?^}$)", "", path.read_text())
            )
            expected = correct_results(cleat("run", *on_host(plain)).stdout)
            for width in ["", "1"]:
                with self.subTest(path.name, width=width):
                    ran = cleat(
                        "run", "--check", "--report", OUTPUT, *on_host(path), CLEAT_WIDTH=width
                    )
                    self.assertEqual(ran.returncode, 1, ran.stderr[-2000:])
                    self.assertEqual(found_lines(), marked_lines(path))
                    names = {line.split()[0] for line in ran.stdout.splitlines()}
                    faulty = {name for name in names if not name.startswith("ok_")}
                    self.assertEqual({one["kernel"] for one in findings()}, faulty)
                    self.assertEqual(correct_results(ran.stdout), expected)

    def test_each_fault_fails_and_its_twin_is_silent(self):
        fixed = sorted((HERE / "pairs").glob("*-fixed.cl"))
        ran = cleat("test", "--check", *fixed)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        for path in (Path(str(twin).replace("-fixed", "")) for twin in fixed):
            with self.subTest(path.name):
                lines = enumerate(path.read_text().split("\n"), 1)
                number, text = next(line for line in lines if "FAULT" in line[1])
                ran = cleat("test", "--check", path)
                self.assertEqual(ran.returncode, 1)
                self.assertIn(f"<source>:{number}: {text.strip()}\n", ran.stderr)

    def test_no_false_alarm_on_the_cases(self):
        cases = [
            path
            for name in ["founding", "field"]
            for path in (HERE.parent / "cases" / name).rglob("*.cl")
        ]
        ran = cleat("test", "--check", *cases)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""), ran.stdout)


class Reports(unittest.TestCase):
    OVERRUN = "kernel void k(global int *front) {\n front[get_global_id(0)] = 1;\n}\n"

    def test_a_report_names_everything_once_and_the_write_is_not_made(self):
        path = with_kernel(self.OVERRUN)
        ran = cleat("run", "--report", OUTPUT, "--", HOST, "binary", path, CLEAT_THREADS="1")
        self.assertEqual(
            ran.stderr,
            "cleat: out-of-bounds access in kernel 'k': "
            "4 bytes at offset 256 of global buffer 'front' of 256 bytes\n"
            "  written by work-item (64, 0, 0), local (0, 0, 0) in group (1, 0, 0)\n"
            "    <source>:2: front[get_global_id(0)] = 1;\n"
            "cleat: 1 kernel fault and 0 host mistakes\n"
            "  64 times: out-of-bounds access in kernel 'k', line 2 of <source>\n",
        )
        [one] = findings()
        self.assertEqual((one["count"], one["offset"], one["object"]["name"]), (64, 256, "front"))
        guarded = with_kernel(self.OVERRUN.replace(" front[", " if (get_global_id(0) < 64) front["))
        self.assertEqual(ran.stdout, cleat("run", *on_host(guarded)).stdout)

    def test_an_uninitialized_value_is_traced_to_its_sources(self):
        source = """kernel void k(global int *out, global int *in, global int *fresh, int n) {
            int sum, set = n;
            sum += set + in[0];
            if (sum) out[get_global_id(0)] = fresh[0] + in[1];
            else out[get_global_id(0)] = 1;
        }"""
        ran = cleat("run", "--report", OUTPUT, *on_host(with_kernel(source)))
        self.assertEqual([one["sources"] for one in findings()], [["sum"], ["fresh"]])
        self.assertIn("a value from 'sum' decides a branch", ran.stderr)

    def test_line_directives_and_headers_are_followed(self):
        header = with_kernel("void put(global int *p) {\n p[-1] = 1;\n}\n", "put.h")
        source = f'#include "{header}"\n#line 70 "mine.cl"\n'
        source += "kernel void k(global int *out) { put(out); }\n"
        ran = cleat("run", "--check", *on_host(with_kernel(source)))
        self.assertIn("put.h:2: p[-1] = 1;\n    called from mine.cl:70: kernel void k(", ran.stderr)

    def test_only_the_chosen_checks_are_made(self):
        path = with_kernel(self.OVERRUN)
        ran = cleat("run", "--check=races,uninitialized", *on_host(path))
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        self.assertEqual(cleat("run", *on_host(path), CLEAT_CHECK="bounds").returncode, 1)
        self.assertIn('"bonds" is not a check', cleat("run", "--check=bonds", "true").stderr)

    def test_only_the_bounds_check_stops_a_write_to_a_read_only_buffer(self):
        path = with_kernel("""kernel void k(volatile global int *frozen) {
            if (get_global_id(0) == 0) *frozen = 777, printf("has %d\\n", *frozen == 777);
        }""")
        self.assertIn("has 0", cleat("run", "--check=bounds", *on_host(path)).stdout)
        self.assertIn("has 1", cleat("run", "--check=races,uninitialized", *on_host(path)).stdout)

    def test_the_driver_leaves_the_status_alone(self):
        ran = cleat("run", "env", "CLEAT_CHECK=all", HOST, "kernels", with_kernel(self.OVERRUN))
        self.assertEqual(ran.returncode, 0)
        self.assertIn("out-of-bounds", ran.stderr)

    def test_the_programs_own_end_comes_first(self):
        self.assertEqual(cleat("run", "--check", "sh", "-c", "exit 7").returncode, 7)
        killed = cleat("run", "--check", "sh", "-c", "kill -9 $$")
        self.assertEqual(killed.returncode, 128 + signal.SIGKILL)
        hidden = f"{HOST} kernels {with_kernel(self.OVERRUN)}; true"
        self.assertEqual(cleat("run", "--check", "sh", "-c", hidden).returncode, 1)

    def test_host_mistakes(self):
        ran = cleat("run", "--check=host", "--report", OUTPUT, HOST, "mistakes")
        self.assertEqual(ran.returncode, 0)
        [failed, mapped, leak] = findings()
        self.assertEqual((failed["kind"], failed["count"]), ("failed-call", 3))
        self.assertIn("clSetKernelArg: CL_INVALID_ARG_INDEX: arg_index is 2", failed["message"])
        self.assertRegex(
            mapped["message"], r"argument 0 \(int\* to\) of copy .* mapped for reading"
        )
        self.assertEqual(leak["message"], "2 cl_mem objects were never released")

    def test_checked_code_is_vectorized(self):
        source = "kernel void k(global int *out, global int *in) { out[get_global_id(0)] = *in; }"
        cleat("run", "--check", *on_host(with_kernel(source)), CLEAT_DUMP=FOLDER.name)
        self.assertRegex(Path(FOLDER.name, "kernel.k.txt").read_text(), r"width ([48]|\d\d)\n")


class Time(unittest.TestCase):
    SOURCE = """kernel void slow(global int *out, global int *in, int n) {
        int at = get_global_id(0);
        for (int i = 0; i < 1000 * n; i++)
            at = in[(at * 5 + i) & 127];
        out[get_global_id(0)] = at;
    }
    kernel void quick(global int *out) { out[get_global_id(0)] = 1; }"""

    def test_the_profile_has_kernels_transfers_and_advice(self):
        ran = cleat("run", "--profile", *on_host(with_kernel(self.SOURCE)))
        self.assertEqual(ran.returncode, 0)
        self.assertRegex(ran.stderr, r"(?m)^slow +1 +[\d.]+ .?s +[\d.]+% .* [1-9][\d.]* .?s  ")
        self.assertRegex(ran.stderr, r"(?m)^read buffer +2 .* 1.02 kB +512 B +[\d.]+ .?B/s")
        self.assertRegex(ran.stderr, r"\nslow on .*: width \d+\n(.*\n)*  line 4: ")

    @unittest.skipUnless("PERFETTO" in os.environ, "PERFETTO names no build of Perfetto's viewer")
    def test_perfetto_loads_the_trace(self):
        cleat("run", "--trace", OUTPUT, *on_host(with_kernel(self.SOURCE)))
        query = """select json_array(
            json((select json_group_array(json_array(category, slice.name, thread.name, dur > 0))
                from slice join thread_track on track_id = thread_track.id
                join thread using (utid))),
            json((select json_group_array(name) from stats where severity != 'info' and value)))"""
        reader = ["node", HERE / "perfetto.js", os.environ["PERFETTO"], OUTPUT, query]
        slices, errors = json.loads(subprocess.check_output(reader).splitlines()[-1])
        self.assertEqual(errors, [])
        events = [one for one in json.loads(OUTPUT.read_text())["traceEvents"] if one["ph"] == "X"]
        self.assertEqual(len(slices), len(events))
        device = next(track for kind, _, track, _ in slices if kind == "kernel")
        self.assertTrue(device)
        for expected in [
            ["api", "clEnqueueNDRangeKernel", None, 1],
            ["build", "build", None, 1],
            ["compile", "compile slow", None, 1],
            ["kernel", "quick", device, 1],
            ["transfer", "read buffer", device, 1],
        ]:
            self.assertIn(expected, slices)


class Debugger(unittest.TestCase):
    SOURCE = """#line 2 "mine.cl"
    int twice(int x) {
        int doubled = 2 * x;
        return doubled;
    }
    kernel void k(global int *out, global int *in, int n) {
        local int tile[64];
        int id = get_global_id(0), pair[2] = {id, n};
        float4 v = (float4)(1, 2, 3, in[id]);
        tile[id % 64] = twice(id);
        BARRIER;
        out[id] = tile[id % 64] + pair[1] + v.w;
    }"""

    def test_gdb_stops_at_a_line_and_prints_variables(self):
        commands = ["set breakpoint pending on", "break mine.cl:4 if x == 5", "run", "p doubled"]
        commands += ["delete", "break mine.cl:12 if id == 70", "continue"]
        commands += ["p id", "p pair", "p v", "p in[9]", "p tile[6]"]
        script = [word for command in commands for word in ["-ex", command]]
        host = [HOST, "kernels", with_kernel(self.SOURCE)]
        for barrier in ["", "barrier(CLK_LOCAL_MEM_FENCE)"]:
            with self.subTest(barrier):
                gdb = ["gdb", "-nx", "-batch", *script, "--args", *host, f"-g -DBARRIER={barrier}"]
                ran = cleat("run", *gdb, CLEAT_THREADS="1")
                values = re.findall(r"(?m)^\$\d = (.*)", ran.stdout)
                expected = ["10", "70", "{70, 64}", "{1, 2, 3, 70}", "9", "140"]
                self.assertEqual(values, expected, ran.stdout + ran.stderr)

    def test_debug_needs_no_option_and_stops_in_each_round_of_a_loop_with_barriers(self):
        source = """\ufeffkernel void k(global int *out, local int *scratch) {
            int id = get_global_id(0);
            for (int i = 0; i < 3; i++) {
                scratch[id % 64] = i;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[id] += scratch[0];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }"""
        commands = ["set breakpoint pending on", "break program.cl:4 if id == 70", "run"]
        commands += ["p i", "continue"] * 3
        script = [word for command in commands for word in ["-ex", command]]
        host = [HOST, "kernels", with_kernel(source), "-O3"]
        ran = cleat("run", "--debug", "gdb", "-nx", "-batch", *script, "--args", *host)
        self.assertEqual(re.findall(r"(?m)^\$\d = (.*)", ran.stdout), ["0", "1", "2"], ran.stdout)
        self.assertRegex(ran.stdout, r"(?m)^4\s+scratch\[id % 64\] = i;$")


if __name__ == "__main__":
    unittest.main()
