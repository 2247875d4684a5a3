"""Launches each of the yardstick's kernels, then one with a header, and one from a binary."""

from pathlib import Path

import pyopencl as cl
from common import YARDSTICK, short_launches

from worker import Runner
from workload import Workload

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
for file in YARDSTICK:
    runner = Runner(queue, Workload(file.read_text(), list(short_launches(file))))
    runner.build(file.read_text())
    runner.run()

Path("near.h").write_text("#define VALUE sizeof TEXT")
source = '#include "near.h"\nkernel void near(global int *p) { *p = VALUE; } kernel void far() {}'
program = cl.Program(context, source).build([r'-DTEXT="\"$(it) `is` text\""', "-DC='c'"])
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
program.near(queue, (1,), None, buffer)
linked = cl.link_program(context, [cl.Program(context, source).compile(["-DTEXT=1"])])
linked.far(queue, (1,), None)
queue.finish()
