"""Runs a binary of stored.cl, on buffers that overlap and that do not, at several local sizes."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
want = np.arange(48, dtype=np.int32)
first, second = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=want) for _ in range(2))
try:
    program = cl.Program(context, context.devices, [Path(sys.argv[1]).read_bytes()]).build()
    scale, mirror = program.scale, program.mirror
    for source in [first, second]:
        scale(queue, (48,), None, second, source, np.int32(3))
        want = want * 3 + 48
    for size in [8, 12, 1]:
        mirror(queue, (48,), (size,), second, cl.LocalMemory(4 * size))
        want = (want.reshape(-1, size)[:, ::-1] + np.arange(48 // size)[:, None]).ravel()
    got = np.empty(48, np.int32)
    cl.enqueue_copy(queue, got, second)
    print("right" if (got == want).all() else "wrong")
except cl.Error:
    print("failed")
