/* What the benchmarks in C share. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_REPEATS = 2001 };

static inline void require(int ok, const char *what) {
    if (!ok) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}
#define CHECK(call) require((call) == CL_SUCCESS, #call)

static inline double seconds(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static inline double now(void) { return seconds(CLOCK_MONOTONIC); }

static inline int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static inline double median(double *values, int count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static inline double median_seconds(void (*action)(void), int warm_up, int repeats) {
    static double times[MOST_REPEATS];
    for (int i = 0; i < warm_up; i++) action();
    for (int i = 0; i < repeats; i++) {
        double start = now();
        action();
        times[i] = now() - start;
    }
    return median(times, repeats);
}

/* The first device of a type, on any platform. */
static inline cl_device_id find_device(cl_device_type type) {
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS) break;
    require(device != NULL, "finding a device of that type");
    return device;
}

static inline cl_kernel build_kernel(cl_context context, const char *source, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    cl_kernel kernel;
    CHECK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    return kernel;
}
