/* The calls that go with the optional parts of the kernel language. */
#include "harness.h"

#define C3 "-cl-std=CL3.0"
#define SUB_GROUPS(kernel, name, ...) \
    INFO(size_t, clGetKernelSubGroupInfo, kernel, device, name, sizeof((size_t[]){__VA_ARGS__}), (size_t[]){__VA_ARGS__})

CASE(sub_group_queries_agree_with_the_kernel, SPEC)
{
    size_t local[3], count = 3;
    setup();
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { *p = get_max_sub_group_size(); }", C3);
    size_t size = SUB_GROUPS(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 1);
    TRUE(size == (size_t)apply(kernel, 0));
    TRUE(SUB_GROUPS(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, size + 1, 2) == 3);
    TRUE(SUB_GROUPS(kernel, CL_KERNEL_COMPILE_NUM_SUB_GROUPS, 0) == 0);
    size_t most = SUB_GROUPS(kernel, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0);
    TRUE(most > 0 && most <= INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS));
    TRUE(SUB_GROUPS(kernel, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, most + 1) == 0);
    OK(clGetKernelSubGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, sizeof count, &count, sizeof local, local, NULL));
    TRUE(local[0] == 3 * size && local[1] == 1 && local[2] == 1);

#define COUNT_FOR(bytes, input) clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, bytes, input, 0, NULL, NULL)
    WANT(CL_INVALID_VALUE, COUNT_FOR(sizeof count, NULL));
    WANT(CL_INVALID_VALUE, COUNT_FOR(0, local));
    WANT(CL_INVALID_VALUE, COUNT_FOR(sizeof local - 1, local));
}

CASE(only_newer_programs_take_non_uniform_groups, SPEC)
{
    const char *source = "kernel void k() {}";
    setup();
    TRUE(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT));
    OK(launch(kernel_of(source, C3), 10, 4));
    WANT(CL_INVALID_WORK_GROUP_SIZE, launch(kernel_of(source, NULL), 10, 4));
    WANT(CL_INVALID_WORK_GROUP_SIZE, launch(kernel_of(source, C3 " -cl-uniform-work-group-size"), 10, 4));
}

CASE(each_program_has_its_own_variables, SPEC)
{
    const char *source = "global int sums[100] = {10}; kernel void k(global int *p) { *p = sums[0] += *p; }";
    setup();
    cl_kernel one = kernel_of(source, C3), other = kernel_of(source, C3);
    cl_program program = INFO(cl_program, clGetKernelInfo, one, CL_KERNEL_PROGRAM);
    TRUE(INFO(size_t, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) >= 400);
    TRUE(apply(one, 1) == 11 && apply(other, 2) == 12);
    TRUE(apply(MADE(clCreateKernel(program, "k", &err)), 3) == 14);
}

CASE(linked_objects_share_variables, SPEC)
{
    setup();
    cl_program parts[] = {
        program_of("global int total = 5; void add(int n) { total += n; }"),
        program_of("extern global int total; void add(int); kernel void k(global int *p) { add(*p); *p = total; }"),
    };
    for (size_t i = 0; i < COUNT(parts); i++)
        OK(clCompileProgram(parts[i], 0, NULL, C3, 0, NULL, NULL, NULL, NULL));
    cl_program whole = MADE(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &err));
    cl_kernel kernel = MADE(clCreateKernel(whole, "k", &err));
    TRUE(apply(kernel, 2) == 7 && apply(kernel, 3) == 10);
}

CASE(a_kernel_reads_what_it_wrote_to_an_image, SPEC)
{
    float pixels[40];
    for (size_t i = 0; i < COUNT(pixels); i++)
        pixels[i] = i;
    setup();
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 40, .image_height = 1};
    cl_mem image = MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, &err));
    cl_kernel kernel = kernel_of("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
                                 "kernel void k(read_write image2d_t image) {"
                                 "  int2 at = (int2)(get_global_id(0), 0);"
                                 "  write_imagef(image, at, read_imagef(image, at) + 1);"
                                 "  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"
                                 "  write_imageh(image, at, read_imageh(image, at) * 2.0h); }", C3);
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    OK(launch(kernel, 40, 20));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(40, 1, 1), 0, 0, pixels, NO_EVENTS));
    for (size_t i = 0; i < COUNT(pixels); i++)
        TRUE(pixels[i] == 2 * (i + 1));
}
