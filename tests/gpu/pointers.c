/* Memory that the host, the CPU and the GPU know by one address. */
#include "both.h"

#define FUNCTION(name) __typeof__(name) *name = clGetExtensionFunctionAddressForPlatform(platform, #name)

struct node {
    struct node *next;
    cl_long value;
};

static const char WALK[] = "typedef struct node { global struct node *next; long value; } node;\n"
                           "kernel void k(global node *at) { for (; at; at = at->next) at->value += 1; }\n";

/* The sizes take pieces of a shared page, and pages of their own. */
CASE(a_list_in_shared_virtual_memory_passes_between_devices, SPEC)
{
    const size_t sizes[] = {16, 16, 3000, 100000, 5 << 20};
    struct node *nodes[COUNT(sizes) + 1] = {0};
    setup_both();
    cl_kernel kernel = kernel_for_both(WALK, "");
    for (int round = 0; round < 2; round++) {
        for (size_t i = COUNT(sizes); i--;) {
            TRUE((nodes[i] = clSVMAlloc(context, 0, sizes[i], 0)));
            OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes[i], sizes[i], NO_EVENTS));
            TRUE(nodes[i]->value == 0);
            *nodes[i] = (struct node){nodes[i + 1], i};
            OK(clEnqueueSVMUnmap(queue, nodes[i], NO_EVENTS));
        }
        OK(clSetKernelArgSVMPointer(kernel, 0, nodes[0]));
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, COUNT(sizes) * sizeof *nodes, nodes));
        for (int turn = 0; turn < 3; turn++) {
            run_on(turn == 1 ? cpu_queue : queue, kernel, 1);
            OK(clFinish(turn == 1 ? cpu_queue : queue));
        }
        for (size_t i = 0; i < COUNT(sizes); i++) {
            OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, nodes[i], sizes[i], NO_EVENTS));
            TRUE(nodes[i]->value == (cl_long)i + 3);
            OK(clEnqueueSVMUnmap(queue, nodes[i], NO_EVENTS));
            OK(clFinish(queue));
            clSVMFree(context, nodes[i]);
        }
    }
}

/* CUDA would take these addresses for the GPU's side. */
CASE(mapped_shared_virtual_memory_is_the_hosts_in_transfers, SPEC)
{
    setup_both();
    char *text = clSVMAlloc(context, 0, 16, 0);
    cl_mem buffer = buffer_of(8, NULL);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, text, 16, NO_EVENTS));
    strcpy(text, "abcdefgh-------");
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 8, text, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, XYZ(0, 0, 0), XYZ(9, 0, 0), XYZ(2, 2, 1), 4, 0, 3, 0, text, NO_EVENTS));
    CHECK(!strcmp(text, "abcdefgh-ab-ef-"), "%s", text);
}

CASE(host_and_shared_allocations_need_no_map, SPEC)
{
    setup_both();
    FUNCTION(clHostMemAllocINTEL); FUNCTION(clSharedMemAllocINTEL); FUNCTION(clSetKernelArgMemPointerINTEL);
    FUNCTION(clEnqueueMemFillINTEL); FUNCTION(clEnqueueMemcpyINTEL); FUNCTION(clMemBlockingFreeINTEL);
    struct node *first = MADE(clHostMemAllocINTEL(context, NULL, 32, 0, &err)), copy;
    struct node *second = MADE(clSharedMemAllocINTEL(context, device, NULL, 16, 0, &err));
    cl_kernel kernel = kernel_for_both(WALK, "");
    OK(clEnqueueMemcpyINTEL(queue, CL_FALSE, first, &(struct node){second, 10}, 16, NO_EVENTS));
    OK(clEnqueueMemFillINTEL(queue, second, &(struct node){NULL, 20}, 16, 16, NO_EVENTS));
    OK(clSetKernelArgMemPointerINTEL(kernel, 0, first));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof second, &second));
    OK(launch(kernel, 1, 1));
    TRUE(first->value == 11 && second->value++ == 21);
    run_on(cpu_queue, kernel, 1);
    OK(clFinish(cpu_queue));
    OK(clEnqueueMemcpyINTEL(queue, CL_FALSE, first + 1, second, 16, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(queue, CL_TRUE, &copy, first, 16, NO_EVENTS));
    TRUE(copy.value == 12 && first[1].value == 23);
    OK(clMemBlockingFreeINTEL(context, first));
}
