/* The host program of these tests.
 *
 *   host kernels FILE OPTIONS   runs every kernel of FILE once, and prints its name
 *   host mistakes               makes each mistake that the host checks know
 *   host binary FILE            as `kernels`, from the binary of a first build
 *
 * A kernel runs as 128 work-items in groups of 64. If its name ends in _2d, that is 16 x 8 in groups
 * of 8 x 4, and if in _ragged, 100 in groups of 64. An argument's name says what it is given.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 128, GROUP = 64 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int err;

#define OK(call) (err = (call), check(__LINE__))
#define MADE(call) ({ __auto_type made = call; check(__LINE__); made; })

static void check(int line)
{
    if (err) {
        fprintf(stderr, "host.c:%d: error %d\n", line, err);
        exit(99);
    }
}

static cl_mem buffer(cl_mem_flags flags, int step)
{
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i * step;
    return MADE(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof values, values, &err));
}

static cl_mem unwritten(void)
{
    return MADE(clCreateBuffer(context, 0, COUNT * sizeof(int), NULL, &err));
}

/* The first half is written, a quarter of it by each kind of command. */
static cl_mem begun(void)
{
    enum { PART = GROUP / 4 * sizeof(int) };
    static const char zeros[PART];
    cl_mem memory = unwritten();
    OK(clEnqueueFillBuffer(queue, memory, zeros, 4, PART, PART, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, PART, zeros, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, memory, memory, 0, 2 * PART, PART, 0, NULL, NULL));
    void *mapped = MADE(clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE, 3 * PART, PART, 0, NULL, NULL, &err));
    OK(clEnqueueUnmapMemObject(queue, memory, memset(mapped, 0, PART), 0, NULL, NULL));
    return memory;
}

static cl_mem sub_buffer(cl_mem parent, size_t first, size_t count)
{
    cl_buffer_region region = {first * sizeof(int), count * sizeof(int)};
    return MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err));
}

static cl_mem image(void)
{
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    return MADE(clCreateImage(context, 0, &format, &shape, NULL, &err));
}

static void launch(cl_kernel kernel)
{
    char name[100];
    cl_uint count;
    cl_mem out = buffer(CL_MEM_READ_WRITE, 0), fresh = unwritten();
    struct { const char *name; cl_mem memory; } given[] = {
        {"in", buffer(CL_MEM_READ_WRITE, 1)}, {"frozen", buffer(CL_MEM_READ_ONLY, 1)},
        {"front", sub_buffer(out, 0, GROUP)}, {"back", sub_buffer(out, GROUP, GROUP)},
        {"fresh", fresh}, {"fresh_back", sub_buffer(fresh, GROUP, GROUP)}, {"begun", begun()},
        {"picture", image()}, {"canvas", image()}, {"out", out}, {"alias", out}, {"none", NULL},
    };
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint index = 0; index < count; index++) {
        OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
        if (!strcmp(name, "n"))
            OK(clSetKernelArg(kernel, index, sizeof(int), &(int){GROUP}));
        if (!strcmp(name, "four"))
            OK(clSetKernelArg(kernel, index, 4 * sizeof(int), (int[]){0, 1, 2, 3}));
        if (!strcmp(name, "scratch"))
            OK(clSetKernelArg(kernel, index, GROUP * sizeof(int), NULL));
        for (size_t i = 0; i < sizeof given / sizeof *given; i++)
            if (!strcmp(name, given[i].name))
                OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &given[i].memory));
    }
    OK(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    int is_2d = strstr(name, "_2d") != NULL, is_ragged = strstr(name, "_ragged") != NULL;
    size_t global[] = {is_2d ? 16 : is_ragged ? 100 : COUNT, 8}, local[] = {is_2d ? 8 : GROUP, 4};
    OK(clEnqueueNDRangeKernel(queue, kernel, 1 + is_2d, NULL, global, local, 0, NULL, NULL));
    int values[COUNT];
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    unsigned digest = 0;
    for (int i = 0; i < COUNT; i++)
        digest = digest * 31 + values[i];
    printf("%s %08x\n", name, digest);
    fflush(stdout);
    for (size_t i = 0; i < sizeof given / sizeof *given - 2; i++)
        OK(clReleaseMemObject(given[i].memory));
}

static void build(cl_program program, const char *options)
{
    static char text[1 << 16];
    snprintf(text, sizeof text, "-cl-kernel-arg-info %s", options);
    if (clBuildProgram(program, 0, NULL, text, NULL, NULL)) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
        exit(99);
    }
}

static cl_program from_source(const char *source, const char *options)
{
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &err));
    build(program, options);
    return program;
}

static cl_program from_binary_of(cl_program first)
{
    size_t size;
    OK(clGetProgramInfo(first, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *bytes = malloc(size);
    OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    OK(clReleaseProgram(first));
    cl_program program = MADE(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &err));
    build(program, "");
    return program;
}

static void run_kernels(cl_program program)
{
    cl_kernel kernels[200];
    cl_uint count;
    OK(clCreateKernelsInProgram(program, 200, kernels, &count));
    for (cl_uint i = 0; i < count; i++) {
        launch(kernels[i]);
        OK(clReleaseKernel(kernels[i]));
    }
    OK(clReleaseProgram(program));
}

static void make_mistakes(void)
{
    const char *source = "kernel void copy(global int *to, global const int *from) { *to = *from; }";
    cl_program program = from_source(source, "");
    cl_kernel kernel = MADE(clCreateKernel(program, "copy", &err));
    cl_mem buffers[] = {buffer(0, 0), buffer(0, 1)};
    for (int i = 0; i < 3; i++)
        clSetKernelArg(kernel, 2, sizeof(cl_mem), buffers);
    /* Only `to` is a mistake, since two may read at once. */
    for (int i = 0; i < 2; i++) {
        OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
        MADE(clEnqueueMapBuffer(queue, buffers[i], CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &err));
    }
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

/* What is released this late is no leak. */
static void release(void)
{
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(int argc, char **argv)
{
    static char source[1 << 16];
    cl_platform_id platform;
    atexit(release);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &err));
    queue = MADE(clCreateCommandQueueWithProperties(context, device, NULL, &err));
    if (argc < 3) {
        make_mistakes();
        return 0;
    }
    FILE *file = fopen(argv[2], "r");
    if (!file || !fread(source, 1, sizeof source - 1, file))
        return 99;
    cl_program program = from_source(source, argc > 3 ? argv[3] : "");
    run_kernels(strcmp(argv[1], "binary") ? program : from_binary_of(program));
    return 0;
}
