/* Memory that is named by its address, and the small extensions of OpenCL 3.1. */
#include "harness.h"
#include <CL/cl_ext.h>
#include <pthread.h>
#include <sys/mman.h>

#define FUNCTION(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name); TRUE(name)

/* Debian's headers are older than cl_ext_buffer_device_address. */
enum { PRIVATE_ADDRESS = 0x5000, DEVICE_ADDRESS, DEVICE_POINTERS };

/* Adds p[1] to *p twice, and changes p[1] in between through the pointer that `link` holds. */
static const char THROUGH_LINK[] = "kernel void k(global int *p, global ulong *link) {"
                                   "  p[0] += p[1]; *(global int *)*link = 10; p[0] += p[1]; }";

static void needs_svm(cl_bitfield wanted)
{
    setup();
    if ((INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES) & wanted) != wanted)
        skip("the device lacks this kind of shared virtual memory");
}

static void needs(const char *extension)
{
    setup();
    if (!strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), extension))
        skip("the device lacks %s", extension);
}

static cl_command_type type_of(cl_event event)
{
    OK(clWaitForEvents(1, &event));
    return INFO(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
}

CASE(svm_allocation_rules, SPEC)
{
    needs_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    size_t most = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    TRUE(!clSVMAlloc(context, 0, 0, 0) && !clSVMAlloc(context, 0, 0, 4096) && !clSVMAlloc(context, 0, most + 1, 0));
    TRUE(!clSVMAlloc(context, 0, SIZE_MAX, 4096) && !clSVMAlloc(context, 0, 4, 3));
    TRUE(!clSVMAlloc(context, CL_MEM_SVM_ATOMICS, 4, 0) && !clSVMAlloc(context, CL_MEM_USE_HOST_PTR, 4, 0));
    TRUE(!clSVMAlloc(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, 0));
    TRUE(!driver()->clSVMAlloc((cl_context)queue, 0, 4, 0));
    for (cl_uint alignment = 0; alignment <= 65536; alignment = alignment ? 4 * alignment : 1) {
        char *bytes = clSVMAlloc(context, CL_MEM_READ_WRITE, 100, alignment);
        TRUE(bytes && (uintptr_t)bytes % (alignment ? alignment : 128) == 0);
        OK(clEnqueueSVMMemFill(queue, bytes, "x", 1, 100, NO_EVENTS));
        OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, bytes, 100, NO_EVENTS));
        TRUE(bytes[0] == 'x' && bytes[99] == 'x');
        OK(clEnqueueSVMUnmap(queue, bytes, NO_EVENTS));
        clSVMFree(context, bytes);
    }
    clSVMFree(context, NULL);
}

CASE(svm_commands, SPEC)
{
    int host[8] = {0}, seven = 7;
    cl_event event;
    needs_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    int *a = clSVMAlloc(context, 0, sizeof host, 0), *b = clSVMAlloc(context, 0, sizeof host, 0);
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    OK(clEnqueueSVMMemFill(queue, a, &seven, 4, sizeof host, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_SVM_MEMFILL);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, a + 3, 4, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_SVM_MAP);
    a[3] = 20;
    OK(clEnqueueSVMUnmap(queue, a + 3, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_SVM_UNMAP);
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){a}, NULL, 0, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_SVM_MIGRATE_MEM);
    OK(clSetKernelArgSVMPointer(kernel, 0, a + 3));
    OK(launch(kernel, 2, 1));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, b, a, sizeof host, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_SVM_MEMCPY);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, b, sizeof host, NO_EVENTS));
    TRUE(!memcmp(host, (int[]){7, 7, 7, 21, 8, 7, 7, 7}, sizeof host));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, host + 3, 8, NO_EVENTS));
    TRUE(host[0] == 21 && host[1] == 8);

    WANT(CL_INVALID_VALUE, clEnqueueSVMMemcpy(queue, CL_TRUE, NULL, a, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemcpy(queue, CL_TRUE, a, NULL, 4, NO_EVENTS));
    WANT(CL_MEM_COPY_OVERLAP, clEnqueueSVMMemcpy(queue, CL_TRUE, a, a + 1, 8, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, a + 1, host, 8, 8, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, a, host, 3, 6, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, a, host, 4, 6, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, a, NULL, 4, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, a, 0, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMap(queue, CL_TRUE, 1 << 9, a, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMUnmap(queue, NULL, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMigrateMem(queue, 0, NULL, NULL, 0, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMigrateMem(queue, 1, (const void *[]){a}, (size_t[]){33}, 0, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMigrateMem(queue, 1, (const void *[]){a}, NULL, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMFree(queue, 1, NULL, NULL, NULL, NO_EVENTS));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 32, a + 1, &err));
    WANT(CL_INVALID_EVENT_WAIT_LIST, clEnqueueSVMUnmap(queue, a, 1, NULL, NULL));
    WANT(CL_INVALID_ARG_INDEX, clSetKernelArgSVMPointer(kernel, 1, a));
    WANT(CL_INVALID_ARG_VALUE, clSetKernelArgSVMPointer(kernel_of("kernel void k(long n) {}", NULL), 0, a));
    WANT(CL_INVALID_VALUE, clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 4, &a));
    WANT(CL_INVALID_VALUE, clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, NULL));
    WANT(CL_INVALID_VALUE, clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 8, &a));
    WANT(CL_INVALID_VALUE, clSetKernelExecInfo(kernel, 0, 8, &a));
}

CASE(svm_misuse_harms_nothing, CLEAT)
{
    char host[64];
    needs_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    int *a = clSVMAlloc(context, 0, 32, 0), *large = clSVMAlloc(context, 0, 8 << 20, 0);
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemcpy(queue, CL_TRUE, host, a + 1, 32, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, a, "x", 1, 33, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, a, SIZE_MAX, NO_EVENTS));
    clSVMFree(context, a + 1);
    clSVMFree(context, host);
    clSVMFree(context, a);
    clSVMFree(context, a);

    cl_event gate = MADE(clCreateUserEvent(context, &err));
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    OK(clSetKernelArgSVMPointer(kernel, 0, large));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){2 << 20}, NULL, 1, &gate, NULL));
    clSVMFree(context, large);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

static void CL_CALLBACK free_all(cl_command_queue own, cl_uint count, void **pointers, void *freed)
{
    for (cl_uint i = 0; own == queue && i < count; i++, ++*(int *)freed)
        clSVMFree(context, pointers[i]);
}

static cl_bool is_svm(void *pointer)
{
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, pointer, &err));
    return INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER);
}

CASE(svm_is_freed_in_its_turn, SPEC)
{
    int freed = 0;
    cl_event event;
    needs_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    void *all[] = {clSVMAlloc(context, 0, 4, 0), clSVMAlloc(context, 0, 4, 0), clSVMAlloc(context, 0, 4, 0)};
    cl_event gate = MADE(clCreateUserEvent(context, &err));
    OK(clEnqueueSVMFree(queue, 2, all, free_all, &freed, 1, &gate, NULL));
    OK(clEnqueueSVMFree(queue, 1, all + 2, NULL, NULL, 0, NULL, &event));
    TRUE(is_svm(all[0]) && is_svm(all[2]) && !is_svm(&freed) && !freed);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    TRUE(type_of(event) == CL_COMMAND_SVM_FREE && freed == 2 && !is_svm(all[2]));
}

CASE(svm_pointer_in_memory_may_lead_into_an_argument, SPEC)
{
    needs_svm(CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    int *p = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0), *second = p + 1;
    cl_mem link = buffer_of(8, &second), wrapped = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8, p, &err));
    cl_kernel kernel = kernel_of(THROUGH_LINK, NULL);
    OK(clSetKernelArg(kernel, 1, sizeof link, &link));
    for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
        p[0] = 0, p[1] = 1;
        OK(is_wrapped ? clSetKernelArg(kernel, 0, sizeof wrapped, &wrapped) : clSetKernelArgSVMPointer(kernel, 0, p));
        OK(launch(kernel, 1, 1));
        TRUE(p[0] == 11);
    }
}

CASE(svm_system_memory_has_atomics, SPEC)
{
    enum { ITEMS = 1 << 18 };
    int *count = calloc(1, sizeof *count);
    needs_svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS);
    cl_kernel kernel = kernel_of("kernel void k(global atomic_int *p) { atomic_fetch_add_explicit("
                                 "p, 1, memory_order_relaxed, memory_scope_all_devices); }", "-cl-std=CL3.0");
    OK(clSetKernelArgSVMPointer(kernel, 0, count));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, NO_EVENTS));
    OK(clFlush(queue));
    for (int i = 0; i < ITEMS; i++)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    OK(clFinish(queue));
    TRUE(*count == 2 * ITEMS);
}

CASE(svm_offsets_pass_32_bits, SPEC)
{
    const size_t step = 1 << 28, items = 20;
    needs_svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM);
    unsigned char *sparse = mmap(NULL, items * step, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sparse == MAP_FAILED)
        skip("the host has too little address space");
    cl_kernel kernel = kernel_of("kernel void k(global uchar *p) { size_t i = get_global_id(0);"
                                 "  ((global int *)p)[(i * 7 % 20) << 26] += i + 1; }", NULL);
    OK(clSetKernelArgSVMPointer(kernel, 0, sparse));
    OK(launch(kernel, items, items));
    for (size_t i = 0; i < items; i++)
        TRUE(sparse[i * 7 % 20 * step] == i + 1);

    /* The driver is told nothing of a pointer inside a structure, a number or a buffer. */
    const char *hidden[][2] = {{"holder h", "h.p"}, {"ulong h", "(global int *)h"}, {"global holder *h", "h->p"}};
    cl_mem holder = buffer_of(sizeof sparse, &sparse);
    for (size_t way = 0; way < COUNT(hidden); way++) {
        char source[300];
        sprintf(source, "typedef struct { global int *p; } holder; kernel void k(%s) {"
                        "  size_t i = get_global_id(0); (%s)[(i * 7 %% 20) << 26] += i + 1; }", hidden[way][0], hidden[way][1]);
        kernel = kernel_of(source, "-cl-std=CL3.0");
        OK(clSetKernelArg(kernel, 0, 8, way == 2 ? (void *)&holder : &sparse));
        OK(launch(kernel, items, items));
        for (size_t i = 0; i < items; i++)
            CHECK(sparse[i * 7 % 20 * step] == (way + 2) * (i + 1), "item %zu, with %s", i, hidden[way][0]);
    }
}

CASE(svm_buffer_is_part_of_its_allocation, SPEC)
{
    int got[3], five = 5;
    needs_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    int *p = clSVMAlloc(context, 0, 256, 0), *second = p + 33;
    cl_mem link = buffer_of(8, &second), wrapped = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 128, p + 32, &err));
    TRUE(INFO(int *, clGetMemObjectInfo, wrapped, CL_MEM_HOST_PTR) == p + 32);
    TRUE(!INFO(cl_mem, clGetMemObjectInfo, wrapped, CL_MEM_ASSOCIATED_MEMOBJECT) && !INFO(size_t, clGetMemObjectInfo, wrapped, CL_MEM_OFFSET));
    OK(clEnqueueSVMMemFill(queue, p, &five, 4, 256, NO_EVENTS));
    cl_kernel kernel = kernel_of(THROUGH_LINK, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof wrapped, &wrapped));
    OK(clSetKernelArg(kernel, 1, sizeof link, &link));
    OK(launch(kernel, 1, 1));
    /* A pointer just past the end is one into the allocation. */
    kernel = kernel_of("kernel void k(global int *end) { end[-30]++; }", NULL);
    OK(clSetKernelArgSVMPointer(kernel, 0, p + 64));
    OK(launch(kernel, 1, 1));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, got, p + 32, sizeof got, NO_EVENTS));
    TRUE(got[0] == 20 && got[1] == 10 && got[2] == 6);
}

CASE(usm_allocations_and_queries, SPEC)
{
    needs("cl_intel_unified_shared_memory");
    FUNCTION(clHostMemAllocINTEL); FUNCTION(clDeviceMemAllocINTEL); FUNCTION(clSharedMemAllocINTEL);
    FUNCTION(clMemFreeINTEL); FUNCTION(clGetMemAllocInfoINTEL);
    if (!INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL))
        skip("the device has no shared allocations");
    cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
    char *all[] = {MADE(clHostMemAllocINTEL(context, NULL, 100, 0, &err)),
                   MADE(clDeviceMemAllocINTEL(context, device, NULL, 100, 128, &err)),
                   MADE(clSharedMemAllocINTEL(context, device, placed, 100, 4, &err))};
    for (unsigned i = 0; i < COUNT(all); i++) {
#define ABOUT(type, offset, name) INFO(type, clGetMemAllocInfoINTEL, context, all[i] + offset, CL_MEM_ALLOC_##name##_INTEL)
        TRUE(ABOUT(cl_uint, 99, TYPE) == CL_MEM_TYPE_HOST_INTEL + i && ABOUT(cl_uint, 100, TYPE) == CL_MEM_TYPE_UNKNOWN_INTEL);
        TRUE(ABOUT(char *, 50, BASE_PTR) == all[i] && ABOUT(size_t, 50, SIZE) == 100);
        TRUE(ABOUT(cl_device_id, 0, DEVICE) == (i ? device : NULL) && ABOUT(cl_bitfield, 0, FLAGS) == (i == 2 ? placed[1] : 0));
        WANT(CL_INVALID_VALUE, clMemFreeINTEL(context, all[i] + 1));
        OK(clMemFreeINTEL(context, all[i]));
        TRUE(ABOUT(cl_uint, 0, TYPE) == CL_MEM_TYPE_UNKNOWN_INTEL && !ABOUT(char *, 0, BASE_PTR));
        WANT(CL_INVALID_VALUE, clMemFreeINTEL(context, all[i]));
    }
    OK(clMemFreeINTEL(context, NULL));
    WANT(CL_INVALID_VALUE, clMemFreeINTEL(context, clSVMAlloc(context, 0, 4, 0)));
    WANT(CL_INVALID_VALUE, clGetMemAllocInfoINTEL(context, NULL, 0, 0, NULL, NULL));
    REFUSED(CL_INVALID_CONTEXT, clHostMemAllocINTEL(NULL, NULL, 4, 0, &err));
    REFUSED(CL_INVALID_DEVICE, clDeviceMemAllocINTEL(context, NULL, NULL, 4, 0, &err));
    REFUSED(CL_INVALID_BUFFER_SIZE, clHostMemAllocINTEL(context, NULL, 0, 0, &err));
    REFUSED(CL_INVALID_BUFFER_SIZE, clSharedMemAllocINTEL(context, NULL, NULL, SIZE_MAX, 0, &err));
    REFUSED(CL_INVALID_VALUE, clHostMemAllocINTEL(context, NULL, 4, 3, &err));
    REFUSED(CL_INVALID_VALUE, clHostMemAllocINTEL(context, NULL, 4, 256, &err));
    REFUSED(CL_INVALID_PROPERTY, clHostMemAllocINTEL(context, placed, 4, 0, &err));
    REFUSED(CL_INVALID_PROPERTY, clHostMemAllocINTEL(context, (cl_mem_properties_intel[]){1, 1, 0}, 4, 0, &err));
    placed[1] |= CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL;
    REFUSED(CL_INVALID_PROPERTY, clSharedMemAllocINTEL(context, device, placed, 4, 0, &err));
}

static void *open_later(void *gate)
{
    usleep(50000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

CASE(usm_commands, SPEC)
{
    int host[2] = {0, 1};
    cl_event event;
    pthread_t opener;
    needs("cl_intel_unified_shared_memory");
    FUNCTION(clDeviceMemAllocINTEL); FUNCTION(clMemBlockingFreeINTEL); FUNCTION(clSetKernelArgMemPointerINTEL);
    FUNCTION(clEnqueueMemFillINTEL); FUNCTION(clEnqueueMemcpyINTEL); FUNCTION(clEnqueueMigrateMemINTEL);
    FUNCTION(clEnqueueMemAdviseINTEL);
    int *p = MADE(clDeviceMemAllocINTEL(context, device, NULL, 12, 0, &err)), *last = p + 2;
    void *link = MADE(clDeviceMemAllocINTEL(context, device, NULL, 8, 0, &err));
    cl_kernel kernel = kernel_of(THROUGH_LINK, NULL);
    OK(clEnqueueMemFillINTEL(queue, link, &last, 8, 8, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_MEMFILL_INTEL);
    OK(clEnqueueMemcpyINTEL(queue, CL_FALSE, p + 1, host, 8, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_MEMCPY_INTEL);
    OK(clEnqueueMigrateMemINTEL(queue, p, 12, 0, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_MIGRATEMEM_INTEL);
    OK(clEnqueueMemAdviseINTEL(queue, p, 12, 0, 0, NULL, &event));
    TRUE(type_of(event) == CL_COMMAND_MEMADVISE_INTEL);
    OK(clSetKernelArgMemPointerINTEL(kernel, 0, p + 1));
    OK(clSetKernelArgMemPointerINTEL(kernel, 1, link));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, &(cl_bool){CL_TRUE}));
    OK(launch(MADE(clCloneKernel(kernel, &err)), 1, 1));
    OK(clEnqueueMemcpyINTEL(queue, CL_TRUE, host, p + 1, 8, NO_EVENTS));
    TRUE(host[0] == 11 && host[1] == 10);

    WANT(CL_INVALID_VALUE, clEnqueueMemFillINTEL(queue, NULL, host, 4, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueMemFillINTEL(queue, p, host, 4, 6, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueMemcpyINTEL(queue, CL_TRUE, p, NULL, 4, NO_EVENTS));
    WANT(CL_MEM_COPY_OVERLAP, clEnqueueMemcpyINTEL(queue, CL_TRUE, p, p + 1, 8, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueMigrateMemINTEL(queue, p, 12, 4, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueMemAdviseINTEL(queue, p, 12, 1, NO_EVENTS));
    WANT(CL_INVALID_COMMAND_QUEUE, clEnqueueMemAdviseINTEL(NULL, p, 12, 0, NO_EVENTS));
    WANT(CL_INVALID_ARG_INDEX, clSetKernelArgMemPointerINTEL(kernel, 2, p));

    cl_event gate = MADE(clCreateUserEvent(context, &err));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 1, &gate, &event));
    TRUE(!pthread_create(&opener, NULL, open_later, gate));
    OK(clMemBlockingFreeINTEL(context, p));
    TRUE(INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE);
    pthread_join(opener, NULL);
}

CASE(buffers_have_device_addresses, SPEC)
{
    int host[64] = {[33] = 1};
    needs("cl_ext_buffer_device_address");
    cl_int (*set_address)(cl_kernel, cl_uint, cl_ulong) =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
    cl_mem_properties properties[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    cl_mem whole = MADE(clCreateBufferWithProperties(context, properties, CL_MEM_COPY_HOST_PTR, sizeof host, host, &err));
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 8}, &err));
    cl_ulong start = INFO(cl_ulong, clGetMemObjectInfo, whole, DEVICE_ADDRESS), target = start + 132;
    TRUE(INFO(cl_ulong, clGetMemObjectInfo, part, DEVICE_ADDRESS) == start + 128);
    cl_mem link = buffer_of(8, &target);
    cl_kernel kernel = kernel_of(THROUGH_LINK, NULL);
    OK(clSetKernelArg(kernel, 1, sizeof link, &link));
    OK(clSetKernelExecInfo(kernel, DEVICE_POINTERS, sizeof target, &target));
    OK(clSetKernelArg(kernel, 0, sizeof part, &part));
    OK(launch(kernel, 1, 1));
    OK(set_address(kernel, 0, start + 128));
    OK(launch(kernel, 1, 1));
    OK(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, sizeof host, host, NO_EVENTS));
    TRUE(host[32] == 31);

    WANT(CL_INVALID_OPERATION, clGetMemObjectInfo(link, DEVICE_ADDRESS, 8, &start, NULL));
    WANT(CL_INVALID_ARG_INDEX, set_address(kernel_of("kernel void k(local int *p) {}", NULL), 0, start));
    properties[1] = 2;
    REFUSED(CL_INVALID_PROPERTY, clCreateBufferWithProperties(context, properties, 0, 4, NULL, &err));
}

CASE(suggested_local_size_is_the_one_used, SPEC)
{
    size_t size[3], *global = XYZ(96, 50, 3);
    cl_uint used[3];
    needs("cl_khr_suggested_local_work_size");
    FUNCTION(clGetKernelSuggestedLocalWorkSizeKHR);
    cl_kernel kernel = kernel_of("kernel void k(global uint *p) { if (!get_global_id(0) && !get_global_id(1) && !get_global_id(2))"
                                 "  for (int d = 0; d < 3; d++) p[d] = get_local_size(d); }", NULL);
    cl_mem buffer = buffer_of(sizeof used, NULL);
    WANT(CL_INVALID_KERNEL_ARGS, clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 3, NULL, global, size));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 3, NULL, global, size));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, NULL, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof used, used, NO_EVENTS));
    TRUE(used[0] == size[0] && used[1] == size[1] && used[2] == size[2]);
    WANT(CL_INVALID_WORK_DIMENSION, clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 4, NULL, global, size));
    WANT(CL_INVALID_GLOBAL_WORK_SIZE, clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 1, NULL, NULL, size));
    WANT(CL_INVALID_GLOBAL_OFFSET, clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 1, XYZ(SIZE_MAX, 0, 0), global, size));
    WANT(CL_INVALID_VALUE, clGetKernelSuggestedLocalWorkSizeKHR(queue, kernel, 3, NULL, global, NULL));
}

typedef struct { cl_uchar bytes[CL_UUID_SIZE_KHR]; } uuid;

CASE(devices_have_identifiers, SPEC)
{
    needs("cl_khr_device_uuid");
    uuid own = INFO(uuid, clGetDeviceInfo, device, CL_DEVICE_UUID_KHR), none = {{0}};
    uuid of_driver = INFO(uuid, clGetDeviceInfo, device, CL_DRIVER_UUID_KHR);
    TRUE(memcmp(&own, &none, sizeof own) && memcmp(&of_driver, &none, sizeof own) && memcmp(&own, &of_driver, sizeof own));
    TRUE(!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_LUID_VALID_KHR));
}
