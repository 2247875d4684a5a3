/* Times blocking transfers of 256 MB between the host and the first GPU, in GB/s. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BYTES = 256 << 20, REPEATS = 9 };

static cl_command_queue queue;
static cl_mem buffer;

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_rate(unsigned *host, int reads) {
    double times[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        double start = now();
        cl_int code = reads ? clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL)
                            : clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL);
        require(code == CL_SUCCESS && clFinish(queue) == CL_SUCCESS, "a transfer");
        times[i] = now() - start;
    }
    qsort(times, REPEATS, sizeof *times, ascending);
    return BYTES / times[REPEATS / 2] / 1e9;
}

static void both_ways(const char *kind, unsigned *host, unsigned salt) {
    for (unsigned i = 0; i < BYTES / sizeof *host; i++) host[i] = i ^ salt;
    printf("write from %s memory (GB/s)\t%.1f\n", kind, median_rate(host, 0));
    memset(host, 0, BYTES);
    printf("read into %s memory (GB/s)\t%.1f\n", kind, median_rate(host, 1));
    for (unsigned i = 0; i < BYTES / sizeof *host; i++) require(host[i] == (i ^ salt), "the check");
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS, "finding a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS, "finding a GPU");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    void *mapped = clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    require(buffer && mapped, "making the buffers");
    both_ways("ordinary", malloc(BYTES), 1);
    both_ways("mapped", mapped, 2);
    return 0;
}
