/* Launches that only a GPU treats specially. */
#include "both.h"

static void range_of(cl_command_queue on, cl_kernel kernel, const size_t *global, const size_t *local)
{
    OK(clEnqueueNDRangeKernel(on, kernel, 3, XYZ(3, 5, 0), global, local, NO_EVENTS));
}

/* Runs a kernel k(global const uint *in, global uint *out, int n) on both devices, often enough to be
 * specialized, with an element of each buffer for each work-item. */
static void agree(const char *body, const size_t *global, const size_t *local)
{
    char source[4096];
    snprintf(source, sizeof source,
             "kernel void k(global const uint *in, global uint *out, int n, local uint *given) {\n"
             "size_t i = get_global_linear_id(); int x = get_global_id(0) - 3, y = get_global_id(1) - 5;\n"
             "int width = get_global_size(0), height = get_global_size(1); %s }", body);
    if (!strstr(body, "given"))
        memset(strstr(source, ", local uint *given"), ' ', strlen(", local uint *given"));
    note("%s", body);
    cl_kernel kernel = kernel_for_both(source, "-cl-std=CL3.0");
    size_t count = global[0] * global[1] * global[2], size = count * sizeof(cl_uint);
    cl_uint *in = malloc(size), *results[2];
    for (size_t i = 0; i < count; i++)
        in[i] = i * 2654435761u >> 7;
    cl_mem input = buffer_of(size, in);
    int n = count - 77;
    OK(clSetKernelArg(kernel, 0, sizeof input, &input));
    OK(clSetKernelArg(kernel, 2, sizeof n, &n));
    if (strstr(body, "given"))
        OK(clSetKernelArg(kernel, 3, 4 * local[0] * local[1], NULL));
    for (int turn = 0; turn < 3; turn++) {
        cl_command_queue on = turn ? queue : cpu_queue;
        cl_mem output = buffer_of(size, NULL);
        OK(clSetKernelArg(kernel, 1, sizeof output, &output));
        range_of(on, kernel, global, local);
        results[turn > 0] = contents(on, output, size);
        for (size_t i = 0; turn && i < count; i++)
            CHECK(results[0][i] == results[1][i], "turn %d: element %zu is %u, not %u, in %s", turn, i, results[1][i], results[0][i], body);
        OK(clReleaseMemObject(output));
        usleep(turn == 1 ? 400000 : 0);
    }
}

TIMED_CASE(work_items_that_share_a_thread_agree_with_the_cpu, SPEC, 90)
{
    setenv("CLEAT_SPECIALIZE", "never", 1); /* so that the first launch has this code */
    setup_both();
    const char *bodies[] = {
        "if (i < n) out[i] = in[i] * 3 + x;",
        "if (i >= n) return; uint v = in[i]; if (v & 4) { v += in[i / 2]; out[i] = v; } else if (x % 3) out[i] = y;",
        "uint s = 0; for (int k = 0; k < n % 7 + 3; k++) s = s * 5 + in[k] + in[(i + k) % n]; out[i] = s;",
        "uint s = 0; for (int d = -2; d <= n % 2 + 1; d++) if (y + d >= 0 && y + d < height) s += in[i + d * width] * in[d + 2]; out[i] = s;",
        "uint v = in[i]; if (x == 0 || y == 0 || x == width - 1) v++; else v ^= in[i - 1]; atomic_add(&out[i / 5], v);",
        "uint v = in[i]; if (v % 5 == 0) for (uint k = 0; k < v % 9; k++) v += in[k]; out[i] = v;",
    };
    for (size_t i = 0; i < COUNT(bodies); i++) {
        agree(bodies[i], XYZ(3000017, 1, 1), NULL);
        agree(bodies[i], XYZ(1616, 1431, 1), XYZ(16, 9, 1));
    }
}

TIMED_CASE(groups_that_share_a_block_agree_with_the_cpu, SPEC, 90)
{
    setenv("CLEAT_SPECIALIZE", "never", 1); /* so that the first launch has this code */
    setup_both();
    const char *bodies[] = {
        "uint l = get_local_linear_id(); given[l] = i < n ? in[i] : 0; barrier(CLK_LOCAL_MEM_FENCE);"
        "for (uint s = 32; s; s /= 2) { if (l < s) given[l] += given[l + s]; barrier(CLK_LOCAL_MEM_FENCE); }"
        "out[i] = given[0] + get_group_id(0) + get_num_groups(0);",
        "local uint a[96], b[97]; uint l = get_local_linear_id(); a[l] = in[i]; b[l + 1] = x; given[l] = y;"
        "barrier(CLK_LOCAL_MEM_FENCE); if (a[95 - l] & 1) out[i] = b[96 - l] + given[95 - l];",
        "out[i] = work_group_scan_inclusive_add(in[i]);",
    };
    for (size_t i = 0; i < COUNT(bodies); i++) {
        agree(bodies[i], XYZ(96 * 20003, 1, 1), XYZ(96, 1, 1));
        agree(bodies[i], XYZ(16 * 101, 6 * 170, 1), XYZ(16, 6, 1));
    }
}

TIMED_CASE(ranges_pass_the_limits_of_a_grid, SPEC, 60)
{
    setup_both();
    const char *with_groups = "out[i] = in[i] + get_group_id(1) * 7 + get_group_id(2) + get_num_groups(1) + get_local_size(1);";
    agree(with_groups, XYZ(2, 140001, 1), XYZ(2, 2, 1));
    agree(with_groups, XYZ(1, 3, 70000), XYZ(1, 1, 1));
    agree("out[i] = in[i] + y;", XYZ(1, 70000000, 1), NULL);

    cl_kernel kernel = kernel_of("kernel void k(global ulong *p) { if (get_group_id(0) % 1000000000 == 7) atom_add(p, get_global_id(0)); }", "");
    cl_mem sum = buffer_of(8, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof sum, &sum));
    OK(launch(kernel, 3000000008, 1));
    TRUE(*(cl_ulong *)contents(queue, sum, 8) == 6000000028);
}

CASE(inline_ptx_passes_through, CLEAT)
{
    setup_both();
    cl_kernel kernel = kernel_for_gpu(
        "kernel void k(global int *p) { uint lane; ulong wide; float twice; ushort half_word;\n"
        "  asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));\n"
        "  asm(\"mov.b64 %0, {%1, %2};\" : \"=l\"(wide) : \"r\"(lane), \"r\"(*p));\n"
        "  asm volatile(\"add.f32 %0, %1, %1;\" : \"=f\"(twice) : \"f\"((float)(wide >> 32)));\n"
        "  asm(\"add.u16 %0, %1, %2;\" : \"=h\"(half_word) : \"h\"((ushort)twice), \"n\"(1));\n"
        "  *p = half_word; }",
        "-cl-nv-verbose -cl-nv-maxrregcount=32");
    TRUE(apply(kernel, 20) == 41);
}

CASE(all_of_the_local_memory_can_be_used, SPEC)
{
    setup_both();
    cl_ulong all = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
    char options[64];
    sprintf(options, "-D OWN=%lu -D GIVEN=%lu", (unsigned long)all / 2, (unsigned long)all / 2);
    cl_kernel kernel = kernel_of(
        "kernel void k(global int *p, local uchar *given) { local uchar own[OWN];\n"
        "  for (int i = get_local_id(0); i < OWN; i += 1024) { own[i] = 1; given[i] = 2; }\n"
        "  barrier(CLK_LOCAL_MEM_FENCE); int sum = 0;\n"
        "  for (int i = 1023 - get_local_id(0); i < OWN; i += 1024) sum += own[i] + given[i];\n"
        "  atomic_add(p, sum); }",
        options);
    cl_mem sum = buffer_of(4, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof sum, &sum));
    OK(clSetKernelArg(kernel, 1, all / 2, NULL));
    OK(launch(kernel, 1024, 1024));
    TRUE(*(cl_uint *)contents(queue, sum, 4) == all / 2 * 3);
}

CASE(printf_takes_text_and_vectors, SPEC)
{
    setup_both();
    cl_kernel kernel = kernel_of(
        "kernel void k(global int *p) { printf(\"%s %*d%% %v3hlx %.1f %s|\", *p ? \"yes\" : \"no\", 4, *p, (uint3)(10, 11, 12), 2.5f, \"a longer text\"); }", "");
    stdout_to("printed");
    apply(kernel, 7);
    apply(kernel, 0);
    char text[256] = "";
    TRUE(fgets(text, sizeof text, fopen("printed", "r")));
    CHECK(!strcmp(text, "yes    7% a,b,c 2.5 a longer text|no    0% a,b,c 2.5 a longer text|"), "%s", text);
}

static cl_ulong time_of(cl_event event, cl_profiling_info name) { return INFO(cl_ulong, clGetEventProfilingInfo, event, name); }

CASE(an_early_event_does_not_wait_for_later_commands, CLEAT)
{
    setup_both();
    cl_kernel kernel = kernel_of("kernel void k(global uint *p, uint steps) { uint v = *p; while (steps--) v = (v ^ v >> 15) * 2654435761u; *p = v; }", "");
    cl_mem cell = buffer_of(4, NULL);
    cl_event events[2];
    OK(clSetKernelArg(kernel, 0, sizeof cell, &cell));
    for (int i = 0; i < 2; i++) {
        OK(clSetKernelArg(kernel, 1, 4, &(cl_uint){i ? 200000000 : 1}));
        OK(clEnqueueTask(queue, kernel, 0, NULL, &events[i]));
    }
    OK(clWaitForEvents(1, &events[0]));
    TRUE(INFO(cl_int, clGetEventInfo, events[1], CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE);
    OK(clFinish(queue));
    TRUE(time_of(events[0], CL_PROFILING_COMMAND_SUBMIT) <= time_of(events[0], CL_PROFILING_COMMAND_START));
    TRUE(time_of(events[0], CL_PROFILING_COMMAND_END) <= time_of(events[1], CL_PROFILING_COMMAND_START));
    TRUE(time_of(events[1], CL_PROFILING_COMMAND_START) < time_of(events[1], CL_PROFILING_COMMAND_END));
}
