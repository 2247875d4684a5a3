/* The fixed costs of an OpenCL driver. Prints one "label<TAB>value" line for each.
 * Usage: latency cpu|gpu */
#define _POSIX_C_SOURCE 200809L
#include "host.h"
#include <glob.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { WARM_UP = 200, REPEATS = MOST_REPEATS, CHAIN = 10000, CHAINS = 5 };

static const char *source =
    "__kernel void empty(__global uint *x) {}\n"
    "__kernel void bump(__global uint *x) { x[0] += 1; }\n"
    "__kernel void spin(__global uint *x, uint steps) {\n"
    "    uint v = 1;\n"
    "    for (uint i = 0; i < steps; i++) v = (v ^ (v >> 15)) * 2654435761u + i;\n"
    "    x[0] = v;\n"
    "}\n";

static cl_command_queue queue;
static cl_mem cell;
static cl_kernel empty, bump, spin;
static cl_uint bumps;

static cl_kernel make_kernel(cl_program program, const char *name) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    require(kernel != NULL, "clCreateKernel");
    CHECK(clSetKernelArg(kernel, 0, sizeof cell, &cell));
    return kernel;
}

static void launch(cl_kernel kernel) {
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
}

static cl_uint read_cell(void) {
    cl_uint value;
    CHECK(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return value;
}

static void round_trip(void) {
    launch(empty);
    CHECK(clFinish(queue));
}

static void chain(void) {
    for (int i = 0; i < CHAIN; i++) launch(bump);
    CHECK(clFinish(queue));
    bumps += CHAIN;
}

static void read_bumps(void) { require(read_cell() == bumps, "counting the dependent launches"); }

/* Processor time of the whole process, in percent of one core, while one work-item
 * runs for at least a fifth of a second. */
static double waiting_load(void) {
    for (cl_uint steps = 1;; steps *= 2) {
        CHECK(clSetKernelArg(spin, 1, sizeof steps, &steps));
        double start = now(), cpu_start = seconds(CLOCK_PROCESS_CPUTIME_ID);
        launch(spin);
        CHECK(clFinish(queue));
        double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start, wall = now() - start;
        if (steps < 1 << 16 || (wall < 0.2 && steps < 1u << 31)) continue;

        cl_uint v = 1;
        for (cl_uint i = 0; i < steps; i++) v = (v ^ (v >> 15)) * 2654435761u + i;
        require(read_cell() == v, "checking the long kernel's result");
        return 100 * cpu / wall;
    }
}

/* The peak resident memory of a process and its living descendants. Pages that they share count
 * in each. */
static long family_kib(int pid) {
    char path[64];
    long kib = 0;
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "r");
    if (!status) return 0;
    for (char line[256]; fgets(line, sizeof line, status);) sscanf(line, "VmHWM: %ld", &kib);
    fclose(status);

    glob_t stats;
    require(glob("/proc/[0-9]*/stat", 0, NULL, &stats) == 0, "listing the processes");
    for (size_t i = 0; i < stats.gl_pathc; i++) {
        char line[256] = "";
        FILE *stat = fopen(stats.gl_pathv[i], "r");
        if (!stat) continue;
        const char *name_end = fgets(line, sizeof line, stat) ? strrchr(line, ')') : NULL;
        fclose(stat);
        int parent;
        if (name_end && sscanf(name_end, ") %*c %d", &parent) == 1 && parent == pid)
            kib += family_kib(atoi(line));
    }
    globfree(&stats);
    return kib;
}

/* Called after each stage that may compile, since a driver's helpers may leave once idle. */
static double peak_mib(void) {
    static long peak;
    long kib = family_kib(getpid());
    if (kib > peak) peak = kib;
    return peak / 1024.0;
}

int main(int argc, char **argv) {
    /* Helper processes that a driver detaches become this one's children, so their memory counts. */
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "adopting orphans");
    double start = now(); /* the loader opens the driver in the first call, after this */
    int gpu = argc > 1 && strcmp(argv[1], "gpu") == 0;
    cl_device_id device = find_device(gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "clCreateContext");
    printf("start to context (ms)\t%f\n", 1e3 * (now() - start));

    queue = clCreateCommandQueue(context, device, 0, NULL);
    cell = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bumps, &bumps, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(queue && cell && program, "creating the queue, buffer and program");
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    empty = make_kernel(program, "empty");
    bump = make_kernel(program, "bump");
    spin = make_kernel(program, "spin");
    round_trip();
    printf("start to first kernel (ms)\t%f\n", 1e3 * (now() - start));
    peak_mib();

    printf("empty kernel round trip (us)\t%f\n", 1e6 * median_seconds(round_trip, WARM_UP, REPEATS));
    printf("%d dependent launches (ms)\t%f\n", CHAIN, 1e3 * median_seconds(chain, 1, CHAINS));
    peak_mib();
    printf("4-byte blocking read (us)\t%f\n", 1e6 * median_seconds(read_bumps, WARM_UP, REPEATS));
    printf("host load while waiting (%% of a core)\t%f\n", waiting_load());
    printf("peak resident memory, with helpers (MiB)\t%f\n", peak_mib());

    char name[1024];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("device\t%s\n", name);
    return 0;
}
