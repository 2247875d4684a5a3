/* What goes wrong on a GPU stays there. */
#include "both.h"

CASE(a_fault_fails_its_event_and_spares_the_cpu, CLEAT)
{
    setup_both();
    cl_kernel adds = kernel_for_both(PLUS_ONE, "");
    cl_mem lost = buffer_of(4, NULL), kept = buffer_of(4, &(int){41});
    OK(clSetKernelArg(adds, 0, sizeof lost, &lost));
    run_on(queue, adds, 1);
    OK(clFinish(queue));

    cl_program program = program_of("kernel void wild(ulong at) { *(global int *)at = 1; }");
    must_build(program, "");
    cl_kernel wild = MADE(clCreateKernel(program, "wild", &err));
    cl_event event;
    OK(clSetKernelArg(wild, 0, 8, &(cl_ulong){4096}));
    OK(clEnqueueTask(queue, wild, 0, NULL, &event));
    WANT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &event));
    TRUE(INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_OUT_OF_RESOURCES);
    CHECK(strstr(last_reason, "kernel wild faulted"), "the reason is '%s'", last_reason);

    int value = -1;
    WANT(CL_OUT_OF_RESOURCES, clEnqueueReadBuffer(queue, lost, CL_TRUE, 0, 4, &value, NO_EVENTS));
    WANT(CL_OUT_OF_RESOURCES, clEnqueueReadBuffer(cpu_queue, lost, CL_TRUE, 0, 4, &value, NO_EVENTS));
    TRUE(value == -1);
    OK(clSetKernelArg(adds, 0, sizeof kept, &kept));
    run_on(cpu_queue, adds, 1);
    TRUE(*(int *)contents(cpu_queue, kept, 4) == 42);
}

TIMED_CASE(running_out_of_memory_is_an_error_code, SPEC, 60)
{
    setup_both();
    size_t size = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE) / 5;
    cl_mem buffers[6];
    cl_int code = CL_SUCCESS;
    size_t made = 0;
    while (!code && made < COUNT(buffers)) {
        buffers[made] = MADE(clCreateBuffer(context, 0, size, NULL, &err));
        code = clEnqueueWriteBuffer(queue, buffers[made++], CL_TRUE, 0, 4, &(int){1}, NO_EVENTS);
    }
    WANT(CL_MEM_OBJECT_ALLOCATION_FAILURE, code);
    OK(clReleaseMemObject(buffers[0]));
    OK(clEnqueueWriteBuffer(queue, buffers[made - 1], CL_TRUE, 0, 4, &(int){7}, NO_EVENTS));
    TRUE(*(int *)contents(queue, buffers[made - 1], 4) == 7);
}

CASE(wrong_ptx_is_an_error_with_the_drivers_words, CLEAT)
{
    setup_both();
    cl_kernel kernel = kernel_for_gpu("kernel void k() { asm volatile(\"no.such.instruction;\"); }", "");
    WANT(CL_OUT_OF_RESOURCES, launch(kernel, 1, 1));
    TRUE(apply(kernel_of(PLUS_ONE, ""), 1) == 2);
}

static cl_kernel inherited;

static void in_child(int unused)
{
    cl_mem buffer = buffer_of(4, &(int){1});
    OK(clSetKernelArg(inherited, 0, sizeof buffer, &buffer));
    WANT(CL_OUT_OF_RESOURCES, launch(inherited, 1, 1));
    run_on(cpu_queue, inherited, 1);
    TRUE(*(int *)contents(cpu_queue, buffer, 4) == 2);
}

CASE(after_a_fork_the_gpu_gives_errors_and_the_cpu_works, CLEAT)
{
    setup_both();
    inherited = kernel_for_both(PLUS_ONE, "");
    TRUE(apply(inherited, 1) == 2);
    join(spawn(in_child, 0));
    TRUE(apply(inherited, 2) == 3);
}
