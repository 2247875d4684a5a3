/* Steps that many cases share. Each one fails the case if it goes wrong. */
#include "harness.h"
#include <fcntl.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
const char PLUS_ONE[] = "kernel void k(global int *p) { p[get_global_id(0)] += 1; }\n";

void want(cl_int code, const char *name, cl_int got, const char *call)
{
    if (!strncmp(call, "driver()->", 10))
        call += 10;
    CHECK(got == code, "%.*s gave %d, not %s", (int)strcspn(call, "("), call, got, name);
}

void find_device(void)
{
    const char *index = getenv("STRESS_DEVICE");
    cl_device_id devices[16];
    cl_uint count, chosen = index ? atoi(index) : 0;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &count));
    CHECK(chosen < count && chosen < COUNT(devices), "no device %u", chosen);
    device = devices[chosen];
}

int is_gpu(void) { return INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU; }

void setup(void)
{
    find_device();
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &err));
    queue = MADE(clCreateCommandQueue(context, device, 0, &err));
}

/* The driver's own entry points, for handles that the loader would dereference first. */
const cl_icd_dispatch *driver(void) { return *(const cl_icd_dispatch **)platform; }

int version_of(const char *text)
{
    int major, minor;
    CHECK(sscanf(text, "OpenCL %d.%d", &major, &minor) == 2, "bad version '%s'", text);
    return major * 10 + minor;
}

void split_device(cl_device_id parts[2])
{
    cl_device_partition_property two[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                          CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    if (clCreateSubDevices(device, two, 2, parts, NULL))
        skip("no sub-devices");
}

/* Call before the first OpenCL call. */
void use_cache(const char *folder)
{
    mkdir(folder, 0700);
    char *path = realpath(folder, NULL);
    CHECK(path, "cannot make %s", folder);
    setenv("HOME", path, 1);
    setenv("XDG_CACHE_HOME", path, 1);
    free(path);
}

cl_program program_of(const char *source)
{
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &err));
}

char *log_of(cl_program program)
{
    size_t size;
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = calloc(size + 1, 1);
    if (size)
        OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    return log;
}

void must_build(cl_program program, const char *options)
{
    cl_int err = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    CHECK(!err, "build gave %d, log '%.160s'", err, log_of(program));
}

cl_kernel kernel_of(const char *source, const char *options)
{
    cl_program program = program_of(source);
    must_build(program, options);
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &err));
    OK(clReleaseProgram(program));
    return kernel;
}

cl_mem buffer_of(size_t size, const void *data)
{
    void *zeros = data ? NULL : calloc(size, 1);
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data ? (void *)data : zeros, &err));
    free(zeros);
    return buffer;
}

cl_int launch(cl_kernel kernel, size_t global, size_t local)
{
    cl_event event;
    cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, &event);
    if (status)
        return status;
    clWaitForEvents(1, &event);
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clReleaseEvent(event));
    return status;
}

int apply(cl_kernel kernel, int value)
{
    cl_mem buffer = buffer_of(sizeof value, &value);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(launch(kernel, 1, 1));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    return value;
}

/* Many groups, so that a driver's worker threads take part. */
void wide_launch(int salt)
{
    static int data[1 << 16];
    char source[80];
    snprintf(source, sizeof source, "kernel void k(global int *p) { p[get_global_id(0)] += %d; }\n", salt);
    cl_kernel kernel = kernel_of(source, NULL);
    cl_mem buffer = buffer_of(sizeof data, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(launch(kernel, COUNT(data), 16));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    for (size_t i = 0; i < COUNT(data); i++)
        CHECK(data[i] == salt, "wrong result");
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

void full_use(int salt)
{
    setup();
    wide_launch(salt);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

#define FINISHED 42 /* tells a finished child from one that the driver ended */

pid_t spawn(void (*body)(int), int argument)
{
    pid_t child = fork();
    CHECK(child >= 0, "cannot fork");
    if (child == 0) {
        body(argument);
        exit(FINISHED);
    }
    return child;
}

/* A child that did not finish ends this process in the same way. */
void join(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child, "lost a child process");
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    if (WEXITSTATUS(status) != FINISHED)
        _exit(WEXITSTATUS(status));
}

void stdout_to(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(file >= 0 && dup2(file, 1) == 1, "cannot write %s", path);
    close(file);
}
