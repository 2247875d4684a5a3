/* Buffers, sub-buffers, and the commands that move their bytes. */
#include "harness.h"
#include <sys/resource.h>

enum { SIZE = 1024 };
static unsigned char counted[SIZE], seen[SIZE];

static cl_mem counting_buffer(cl_mem_flags flags)
{
    for (int i = 0; i < SIZE; i++)
        counted[i] = i % 251;
    return MADE(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, SIZE, counted, &err));
}

static void fetch(cl_mem buffer) { OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, seen, NO_EVENTS)); }

#define PART(buffer, flags, origin, size) \
    clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size}, &err)

CASE(buffer_creation_errors, SPEC)
{
    setup();
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, 0, NULL, &err));
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer(context, 0, 4, seen, &err));
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, NULL, &err));
    REFUSED(CL_INVALID_VALUE, clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, 4, seen, &err));
    REFUSED(CL_INVALID_VALUE, clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, seen, &err));
    REFUSED(CL_INVALID_VALUE, clCreateBuffer(context, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 4, NULL, &err));
    REFUSED(CL_INVALID_VALUE, clCreateBuffer(context, 1ull << 40, 4, NULL, &err));
    REFUSED(CL_INVALID_PROPERTY, clCreateBufferWithProperties(context, (cl_mem_properties[]){7, 7, 0}, 0, 4, NULL, &err));
    cl_mem plain = MADE(clCreateBufferWithProperties(context, (cl_mem_properties[]){0}, 0, 4, NULL, &err));
    TRUE(INFO(cl_mem_properties, clGetMemObjectInfo, plain, CL_MEM_PROPERTIES) == 0);
}

CASE(buffer_out_of_memory_is_an_error, CLEAT)
{
    setup();
    if (is_gpu())
        skip("this limit is the host's; tests/gpu fills a GPU");
    setrlimit(RLIMIT_DATA, &(struct rlimit){256 << 20, 256 << 20});
    REFUSED(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer(context, 0, 300 << 20, NULL, &err));
    fetch(counting_buffer(0));
    TRUE(!memcmp(seen, counted, SIZE));
}

CASE(buffer_uses_host_memory_in_place, CLEAT)
{
    int data[65] = {0};
    setup();
    /* It need be no more aligned than the host's array. */
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, data + 1, &err));
    cl_kernel kernel = kernel_of("kernel void k(global int16 *p) { p[get_global_id(0)] += 3; }\n", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(launch(kernel, 4, 0));
    if (is_gpu()) /* It works on a copy, which a map brings back. */
        MADE(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 256, NO_EVENTS, &err));
    TRUE(data[0] == 0 && data[1] == 3 && data[64] == 3);
    TRUE(MADE(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 8, 4, NO_EVENTS, &err)) == data + 3);
    TRUE(INFO(void *, clGetMemObjectInfo, MADE(PART(buffer, 0, 128, 4)), CL_MEM_HOST_PTR) == data + 33);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 256, data, NO_EVENTS));
    TRUE(data[0] == 3);
}

CASE(buffer_overrun_harms_no_neighbour, CLEAT)
{
    cl_mem buffers[32];
    setup();
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = buffer_of(4, NULL);
    for (size_t i = 0; i < COUNT(buffers); i++) {
        OK(clSetKernelArg(kernel, 0, sizeof *buffers, &buffers[i]));
        OK(launch(kernel, 64, 0));
    }
    for (size_t i = 0; i < COUNT(buffers); i++) {
        int *value = MADE(clEnqueueMapBuffer(queue, buffers[i], CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &err));
        TRUE(*value == 1 && (uintptr_t)value % 128 == 0);
        OK(clReleaseMemObject(buffers[i]));
    }
}

CASE(sub_buffer_rules, SPEC)
{
    setup();
    cl_mem parent = counting_buffer(CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY), part = MADE(PART(parent, 0, 128, 256));
    TRUE(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS) == (CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_COPY_HOST_PTR));
    TRUE(INFO(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT) == parent);
    TRUE(INFO(size_t, clGetMemObjectInfo, part, CL_MEM_OFFSET) == 128);
    MADE(PART(parent, CL_MEM_HOST_NO_ACCESS, 0, SIZE));
    REFUSED(CL_INVALID_VALUE, PART(parent, CL_MEM_READ_WRITE, 0, 4));
    REFUSED(CL_INVALID_VALUE, PART(parent, CL_MEM_HOST_WRITE_ONLY, 0, 4));
    REFUSED(CL_INVALID_VALUE, PART(parent, CL_MEM_ALLOC_HOST_PTR, 0, 4));
    REFUSED(CL_INVALID_VALUE, PART(parent, 0, 128, SIZE));
    REFUSED(CL_INVALID_BUFFER_SIZE, PART(parent, 0, 0, 0));
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, PART(parent, 0, 4, 4));
    REFUSED(CL_INVALID_MEM_OBJECT, PART(part, 0, 0, 4));
    REFUSED(CL_INVALID_MEM_OBJECT, PART(part, 0, 0, SIZE));
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, NULL, &err));
    OK(clReleaseMemObject(parent));
    OK(clEnqueueReadBuffer(queue, part, CL_TRUE, 1, 255, seen, NO_EVENTS));
    TRUE(!memcmp(seen, counted + 129, 255));
}

CASE(host_access_flags_are_enforced, SPEC)
{
    setup();
    cl_mem readable = counting_buffer(CL_MEM_HOST_READ_ONLY), writable = counting_buffer(CL_MEM_HOST_WRITE_ONLY);
    WANT(CL_INVALID_OPERATION, clEnqueueWriteBuffer(queue, readable, CL_TRUE, 0, 4, seen, NO_EVENTS));
    WANT(CL_INVALID_OPERATION, clEnqueueReadBuffer(queue, writable, CL_TRUE, 0, 4, seen, NO_EVENTS));
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer(queue, readable, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 4, NO_EVENTS, &err));
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer(queue, writable, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &err));
    OK(clEnqueueCopyBuffer(queue, writable, readable, 1, 0, 4, NO_EVENTS));
    fetch(readable);
    TRUE(seen[0] == 1);
}

CASE(rectangles_move_the_right_bytes, SPEC)
{
    unsigned char expected[SIZE] = {0};
    setup();
    cl_mem from = counting_buffer(0), copied = buffer_of(SIZE, NULL), written = buffer_of(SIZE, NULL);
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 3; y++)
            memcpy(expected + 2 + (y + 1) * 10 + z * 50, counted + 1 + (y + 2) * 16 + (z + 3) * 128, 5);
    size_t *source = XYZ(1, 2, 3), *target = XYZ(2, 1, 0), *region = XYZ(5, 3, 2);
    OK(clEnqueueReadBufferRect(queue, from, CL_TRUE, source, target, region, 16, 128, 10, 50, seen, NO_EVENTS));
    TRUE(!memcmp(seen, expected, SIZE));
    OK(clEnqueueCopyBufferRect(queue, from, copied, source, target, region, 16, 128, 10, 50, NO_EVENTS));
    fetch(copied);
    TRUE(!memcmp(seen, expected, SIZE));
    OK(clEnqueueWriteBufferRect(queue, written, CL_FALSE, target, source, region, 10, 50, 16, 128, counted, NO_EVENTS));
    fetch(written);
    TRUE(!memcmp(seen, expected, SIZE));

#define READ(region, row, slice) clEnqueueReadBufferRect(queue, from, CL_TRUE, source, target, region, row, slice, 0, 0, seen, NO_EVENTS)
    WANT(CL_INVALID_VALUE, READ(XYZ(5, 0, 1), 0, 0));
    WANT(CL_INVALID_VALUE, READ(NULL, 0, 0));
    WANT(CL_INVALID_VALUE, READ(region, 4, 0));
    WANT(CL_INVALID_VALUE, READ(region, 16, 32));
    WANT(CL_INVALID_VALUE, READ(region, 16, 56));
    WANT(CL_INVALID_VALUE, READ(region, 16, 256));
}

CASE(copies_refuse_overlap_exactly, SPEC)
{
    setup();
    cl_mem whole = counting_buffer(0), low = MADE(PART(whole, 0, 0, 256)), high = MADE(PART(whole, 0, 128, 256));
    WANT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, whole, whole, 0, 3, 4, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, whole, whole, 0, 4, 4, NO_EVENTS));
    WANT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, low, high, 130, 0, 4, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, low, high, 124, 0, 4, NO_EVENTS));
#define COLUMNS(x, pitch) clEnqueueCopyBufferRect(queue, whole, whole, XYZ(0, 0, 0), XYZ(x, 0, 0), XYZ(4, 8, 1), 16, 0, pitch, 0, NO_EVENTS)
    OK(COLUMNS(4, 16));
    WANT(CL_MEM_COPY_OVERLAP, COLUMNS(13, 16));
    WANT(CL_INVALID_VALUE, COLUMNS(512, 32));
}

CASE(fill_keeps_its_own_pattern, SPEC)
{
    unsigned char pattern[256];
    setup();
    for (size_t size = 1; size <= 128; size *= 2) {
        cl_mem buffer = counting_buffer(0);
        cl_event gate = MADE(clCreateUserEvent(context, &err));
        memcpy(pattern, counted + 7, size);
        OK(clEnqueueFillBuffer(queue, buffer, pattern, size, size, 3 * size, 1, &gate, NULL));
        memset(pattern, 0, size);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        fetch(buffer);
        for (size_t i = 0; i < SIZE; i++)
            TRUE(seen[i] == counted[i >= size && i < 4 * size ? 7 + i % size : i]);
    }
    cl_mem buffer = counting_buffer(0);
    WANT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, pattern, 3, 0, 6, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, pattern, 256, 0, 256, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, pattern, 4, 2, 8, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, NULL, 4, 0, 8, NO_EVENTS));
}

CASE(maps_are_counted, SPEC)
{
    setup();
    cl_mem buffer = counting_buffer(0), part = MADE(PART(buffer, 0, 128, 128));
#define MAP(memory, flags, offset, size) clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, offset, size, NO_EVENTS, &err)
    unsigned char *first = MADE(MAP(buffer, CL_MAP_WRITE, 100, 30)), *second = MADE(MAP(buffer, CL_MAP_READ, 200, 4));
    REFUSED(CL_INVALID_OPERATION, MAP(part, CL_MAP_WRITE, 0, 4));
    REFUSED(CL_INVALID_VALUE, MAP(buffer, CL_MAP_READ, 0, 0));
    REFUSED(CL_INVALID_VALUE, MAP(buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4));
    TRUE(*second == 200 && INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT) == 2);
    *first = 5;
    WANT(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, first + 1, NO_EVENTS));
    WANT(CL_INVALID_EVENT_WAIT_LIST, clEnqueueUnmapMemObject(queue, buffer, first, 1, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, buffer, first, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, buffer, second, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, first, NO_EVENTS));

    /* A map that fails leaves no trace. */
    cl_event gate = MADE(clCreateUserEvent(context, &err));
    OK(clSetUserEventStatus(gate, -1));
    REFUSED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 4, 1, &gate, NULL, &err));
    fetch(buffer);
    TRUE(seen[100] == 5 && INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT) == 0);
}

CASE(objects_of_another_context_are_refused, SPEC)
{
    setup();
    cl_mem foreign = buffer_of(4, NULL);
    cl_event event = MADE(clCreateUserEvent(context, &err));
    cl_kernel kernel = kernel_of("kernel void k(void) {}\n", NULL);
    setup();
    cl_mem own = buffer_of(4, NULL);
    WANT(CL_INVALID_CONTEXT, clEnqueueReadBuffer(queue, foreign, CL_TRUE, 0, 4, seen, NO_EVENTS));
    WANT(CL_INVALID_CONTEXT, clEnqueueReadBuffer(queue, own, CL_TRUE, 0, 4, seen, 1, &event, NULL));
    WANT(CL_INVALID_CONTEXT, clEnqueueCopyBuffer(queue, own, foreign, 0, 0, 4, NO_EVENTS));
    WANT(CL_INVALID_CONTEXT, clEnqueueMigrateMemObjects(queue, 1, &foreign, 0, NO_EVENTS));
    WANT(CL_INVALID_CONTEXT, clSetKernelArg(kernel_of(PLUS_ONE, NULL), 0, sizeof foreign, &foreign));
    WANT(CL_INVALID_CONTEXT, launch(kernel, 1, 1));
    WANT(CL_INVALID_CONTEXT, clWaitForEvents(2, (cl_event[]){event, MADE(clCreateUserEvent(context, &err))}));
}
