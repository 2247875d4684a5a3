/* What it costs to hand out work to a CPU device's threads. Prints "label<TAB>value" lines. */
#define _GNU_SOURCE
#include "host.h"
#include <unistd.h>

enum { GROUPS = 1 << 22, STEPS = 200000, REPEATS = 301 };

static cl_command_queue queue;
static cl_kernel kernel;
static size_t groups;

static void launch(void) {
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &groups, &one, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

/* How much longer a long work-item for every thread takes than a single one. */
static double delay(cl_uint threads, useconds_t idle) {
    double extra[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        usleep(idle);
        groups = threads;
        if (!idle) launch();
        double all = median_seconds(launch, 0, 1);
        groups = 1;
        extra[i] = all - median_seconds(launch, 0, 1);
    }
    return median(extra, REPEATS);
}

int main(void) {
    cl_device_id device = find_device(CL_DEVICE_TYPE_CPU);
    cl_uint threads;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof threads, &threads, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem out = clCreateBuffer(context, 0, GROUPS * sizeof(cl_uint), NULL, NULL);

    /* The barrier keeps the groups from being merged. */
    kernel = build_kernel(context,
        "kernel void k(global uint *out, uint steps) {\n"
        "    uint v = get_local_id(0) + 1;\n"
        "    for (uint i = 0; i < steps; i++) v = (v ^ (v >> 15)) * 2654435761u + i;\n"
        "    barrier(CLK_GLOBAL_MEM_FENCE);\n"
        "    out[get_group_id(0)] = v;\n"
        "}\n", "");
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){0}));
    groups = GROUPS;
    printf("a group, on its thread (ns)\t%f\n", 1e9 * median_seconds(launch, 1, 5) * threads / GROUPS);
    cl_uint last;
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, (GROUPS - 1) * sizeof last, sizeof last, &last, 0, NULL, NULL));
    require(last == 1, "checking the last group");

    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){STEPS}));
    printf("threads that have just worked join after (us)\t%f\n", 1e6 * delay(threads, 0));
    printf("threads that were idle for 5 ms join after (us)\t%f\n", 1e6 * delay(threads, 5000));
    return 0;
}
