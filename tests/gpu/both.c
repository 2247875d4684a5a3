#include "both.h"

cl_device_id cpu;
cl_command_queue cpu_queue;
char last_reason[1024];

static void CL_CALLBACK hear(const char *reason, const void *data, size_t size, void *user)
{
    if (strstr(reason, "running a command"))
        snprintf(last_reason, sizeof last_reason, "%s", reason);
}

void setup_both(void)
{
    OK(clGetPlatformIDs(1, &platform, NULL));
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        skip("no GPU");
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu, NULL));
    cl_device_id both[] = {device, cpu};
    context = MADE(clCreateContext(NULL, 2, both, hear, NULL, &err));
    queue = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &err));
    cpu_queue = MADE(clCreateCommandQueue(context, cpu, 0, &err));
}

cl_kernel kernel_for_both(const char *source, const char *options)
{
    cl_program program = program_of(source);
    CHECK(!clBuildProgram(program, 0, NULL, options, NULL, NULL), "%s", log_of(program));
    return MADE(clCreateKernel(program, "k", &err));
}

cl_kernel kernel_for_gpu(const char *source, const char *options)
{
    cl_program program = program_of(source);
    CHECK(!clBuildProgram(program, 1, &device, options, NULL, NULL), "%s", log_of(program));
    return MADE(clCreateKernel(program, "k", &err));
}

void run_on(cl_command_queue on, cl_kernel kernel, size_t global)
{
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &global, NULL, NO_EVENTS));
}

void *contents(cl_command_queue through, cl_mem buffer, size_t size)
{
    void *bytes = malloc(size);
    OK(clEnqueueReadBuffer(through, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
    return bytes;
}
