"""Heat spreads over a plate that MPI ranks share, each with its own OpenCL context.

A rank owns a band of rows. Above and below it lies one more row, the halo, which the neighbour
sends before each step. Rank 0 then does the whole plate alone, and the results must be identical.

    pip install mpi4py pyopencl cleat_opencl-*.whl
    mpirun -n 4 python heat_mpi.py
"""

import sys

import numpy as np
import pyopencl as cl
from mpi4py import MPI
from numpy.typing import NDArray

WIDTH, HEIGHT, STEPS = 512, 384, 50

SOURCE = """
kernel void heat_up(global float *plate, int first_row) {
    int x = get_global_id(0), y = get_global_id(1);
    plate[(y + 1) * WIDTH + x] = (x * 7 + (first_row + y) * 13) % 101;
}

kernel void diffuse(global const float *old, global float *plate) {
    int x = get_global_id(0), at = (get_global_id(1) + 1) * WIDTH + x;
    float left = x > 0 ? old[at - 1] : 0, right = x < WIDTH - 1 ? old[at + 1] : 0;
    plate[at] = 0.2f * (old[at] + left + right + old[at - WIDTH] + old[at + WIDTH]);
}
"""


def simulate(ranks: MPI.Intracomm, program: cl.Program) -> NDArray[np.float32]:
    """Returns this rank's band. Around the plate it stays at 0 degrees."""
    first, end = (HEIGHT * rank // ranks.size for rank in (ranks.rank, ranks.rank + 1))
    rows = end - first
    above = ranks.rank - 1 if ranks.rank > 0 else MPI.PROC_NULL
    below = ranks.rank + 1 if end < HEIGHT else MPI.PROC_NULL

    queue = cl.CommandQueue(program.context)
    heat_up, diffuse = (cl.Kernel(program, name) for name in ("heat_up", "diffuse"))
    band = np.zeros((rows + 2, WIDTH), np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    old, new = (cl.Buffer(program.context, flags, hostbuf=band) for _ in range(2))
    heat_up(queue, (WIDTH, rows), None, old, np.int32(first))

    def exchange(edge_row: int, receiver: int, halo_row: int, sender: int) -> None:
        edge, halo = np.zeros((2, WIDTH), np.float32)
        cl.enqueue_copy(queue, edge, old, src_offset=edge_row * edge.nbytes)
        ranks.Sendrecv(edge, receiver, recvbuf=halo, source=sender)
        cl.enqueue_copy(queue, old, halo, dst_offset=halo_row * halo.nbytes)

    for _ in range(STEPS):
        exchange(1, above, rows + 1, below)
        exchange(rows, below, 0, above)
        diffuse(queue, (WIDTH, rows), None, old, new)
        old, new = new, old
    cl.enqueue_copy(queue, band, old)
    return band[1:-1]


def main() -> None:
    world = MPI.COMM_WORLD
    if world.size > HEIGHT:
        sys.exit(f"the plate has only {HEIGHT} rows")
    platforms = cl.get_platforms()
    platform = next((found for found in platforms if found.name == "Cleat"), platforms[0])
    context = cl.Context(platform.get_devices()[:1])
    program = cl.Program(context, SOURCE).build(f"-D WIDTH={WIDTH}")

    bands = world.gather(simulate(world, program))
    if bands:
        plate = np.concatenate(bands)
        np.testing.assert_array_equal(plate, simulate(MPI.COMM_SELF, program))
        print(f"{world.size} ranks agree with one process: the mean is {plate.mean():.4f} degrees")


if __name__ == "__main__":
    main()
