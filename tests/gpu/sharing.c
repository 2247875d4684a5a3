/* Buffers that move between the host, the CPU and the GPU. */
#include "both.h"
#include <glob.h>

enum { COUNT_OF_INTS = 3 << 20, BYTES = COUNT_OF_INTS * sizeof(int) };

CASE(gpu_is_the_default_and_the_list_can_be_narrowed, CLEAT)
{
    setenv("CLEAT_DEVICES", "gpu", 1);
    cl_uint count;
    OK(clGetPlatformIDs(1, &platform, NULL));
    WANT(CL_DEVICE_NOT_FOUND, clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, NULL, &count));
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL))
        skip("no GPU");
    TRUE(INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU);
}

CASE(listing_gpus_starts_no_thread_of_cleats, CLEAT)
{
    glob_t names;
    find_device();
    TRUE(!glob("/proc/self/task/*/comm", 0, NULL, &names));
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32];
        CHECK(fgets(name, sizeof name, fopen(names.gl_pathv[i], "r")) && strncmp(name, "cleat", 5), "%s", name);
    }
}

CASE(hidden_gpus_leave_the_cpu, CLEAT)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    find_device();
    TRUE(INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU);
}

CASE(events_order_work_across_devices, SPEC)
{
    setup_both();
    cl_kernel kernel = kernel_for_both(
        "kernel void k(global uint *p, uint step) { size_t i = get_global_id(0); p[i] = p[i] * 3 + step + i; }", "");
    cl_mem buffer = buffer_of(BYTES, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_event last = MADE(clCreateUserEvent(context, &err)), gate = last;
    size_t global = COUNT_OF_INTS;
    for (cl_uint step = 0; step < 9; step++) {
        cl_event before = last;
        OK(clSetKernelArg(kernel, 1, sizeof step, &step));
        OK(clEnqueueNDRangeKernel(step % 3 == 1 ? cpu_queue : queue, kernel, 1, NULL, &global, NULL, 1, &before, &last));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &last));
    cl_uint *got = contents(cpu_queue, buffer, BYTES);
    for (cl_uint i = 0; i < COUNT_OF_INTS; i++) {
        cl_uint wanted = 0;
        for (cl_uint step = 0; step < 9; step++)
            wanted = wanted * 3 + step + i;
        CHECK(got[i] == wanted, "element %u is %u, not %u", i, got[i], wanted);
    }
}

CASE(two_devices_write_two_halves_at_once, SPEC)
{
    setup_both();
    cl_kernel kernel = kernel_for_both(PLUS_ONE, "");
    cl_mem whole = buffer_of(BYTES, NULL), halves[2];
    for (int half = 0; half < 2; half++) {
        cl_buffer_region region = {half * BYTES / 2, BYTES / 2};
        halves[half] = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err));
    }
    for (int round = 0; round < 4; round++) {
        for (int half = 0; half < 2; half++) {
            OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &halves[half]));
            for (int times = 0; times <= half; times++)
                run_on((half + round) % 2 ? queue : cpu_queue, kernel, COUNT_OF_INTS / 2);
        }
        OK(clFinish(queue));
        OK(clFinish(cpu_queue));
    }
    int *got = contents(queue, whole, BYTES);
    for (int i = 0; i < COUNT_OF_INTS; i++)
        CHECK(got[i] == (i < COUNT_OF_INTS / 2 ? 4 : 8), "element %d is %d", i, got[i]);
}

static size_t below(size_t limit) { return ((size_t)rand() << 16 ^ rand()) % limit; }

/* Sizes from a byte to megabytes, so that every way of moving data is taken. */
TIMED_CASE(random_transfers_match_a_model, SPEC, 60)
{
    setup_both();
    enum { SIZE = 40 << 20 };
    srand(1);
    unsigned char *model[2], *host = malloc(SIZE), *used = malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        used[i] = host[i] = i * 2654435761u >> 13;
    cl_mem buffers[] = {MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, used, &err)), buffer_of(SIZE, NULL)};
    model[0] = memcpy(malloc(SIZE), host, SIZE);
    model[1] = calloc(SIZE, 1);
    cl_mem staging = MADE(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, &err));
    unsigned char *pinned = MADE(clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, &err));
    memcpy(pinned, host, SIZE);
    for (int step = 0; step < 300; step++) {
        size_t len = 1 + below(SIZE >> below(24)), at = below(SIZE - len + 1), other = below(SIZE - len + 1);
        int which = rand() % 2, action = rand() % 6;
        cl_command_queue on = rand() % 4 ? queue : cpu_queue;
        unsigned char *ours = (rand() % 2 ? host : pinned) + other, *kept = model[which] + at;
        note("step %d: action %d on %zu bytes", step, action, len);
        if (action == 0) {
            OK(clEnqueueWriteBuffer(on, buffers[which], CL_FALSE, at, len, ours, NO_EVENTS));
            memcpy(kept, ours, len);
        } else if (action == 1) {
            OK(clEnqueueReadBuffer(on, buffers[which], CL_TRUE, at, len, ours, NO_EVENTS));
            TRUE(!memcmp(kept, ours, len));
        } else if (action == 2) {
            OK(clEnqueueCopyBuffer(on, buffers[!which], buffers[which], other, at, len, NO_EVENTS));
            memcpy(kept, model[!which] + other, len);
        } else if (action == 3) {
            size_t unit = (size_t)1 << below(8), start = at / unit * unit, size = len / unit * unit;
            unsigned char pattern[128];
            for (size_t i = 0; i < unit; i++)
                pattern[i] = rand();
            OK(clEnqueueFillBuffer(on, buffers[which], pattern, unit, start, size, NO_EVENTS));
            for (size_t i = 0; i < size; i++)
                model[which][start + i] = pattern[i % unit];
        } else if (action == 4) {
            unsigned char *mapped = MADE(clEnqueueMapBuffer(on, buffers[which], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, at, len, NO_EVENTS, &err));
            TRUE(!memcmp(kept, mapped, len));
            memcpy(mapped, memcpy(kept, ours, len), len);
            OK(clEnqueueUnmapMemObject(on, buffers[which], mapped, NO_EVENTS));
        } else {
            OK(clEnqueueMigrateMemObjects(on, 1, &buffers[which], rand() % 2 * CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
        }
        OK(clFinish(on));
    }
    for (int which = 0; which < 2; which++)
        TRUE(!memcmp(model[which], contents(queue, buffers[which], SIZE), SIZE));
}

CASE(a_binary_serves_only_its_own_kind_of_device, SPEC)
{
    setup_both();
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel_for_both(PLUS_ONE, ""), CL_KERNEL_PROGRAM);
    size_t sizes[2];
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    const unsigned char *binaries[] = {malloc(sizes[0]), malloc(sizes[1])};
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary(context, 1, &cpu, sizes, binaries, NULL, &err));
    cl_program again = MADE(clCreateProgramWithBinary(context, 1, &device, sizes, binaries, NULL, &err));
    must_build(again, "");
    TRUE(apply(MADE(clCreateKernel(again, "k", &err)), 41) == 42);
}
