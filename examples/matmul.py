"""Multiplies two matrices with PyOpenCL, in tiles that a work-group shares, and checks the result.

pip install pyopencl cleat_opencl-*.whl
python matmul.py
"""

import numpy as np
import pyopencl as cl

SIZE, TILE = 512, 16

SOURCE = """
kernel void multiply(global const float *a, global const float *b, global float *c, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
"""


def main() -> None:
    platforms = cl.get_platforms()
    platform = next((found for found in platforms if found.name == "Cleat"), platforms[0])
    device = platform.get_devices()[0]
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    multiply = cl.Program(context, SOURCE).build(f"-D TILE={TILE}").multiply

    a, b = np.random.default_rng(0).random((2, SIZE, SIZE), dtype=np.float32)
    c = np.empty_like(a)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=matrix) for matrix in (a, b, c)]
    multiply(queue, (SIZE, SIZE), (TILE, TILE), *buffers, np.int32(SIZE))
    cl.enqueue_copy(queue, c, buffers[2])

    np.testing.assert_allclose(c, a @ b, rtol=1e-4)
    print(f"{platform.name} on {device.name}: the product agrees with NumPy")


if __name__ == "__main__":
    main()
