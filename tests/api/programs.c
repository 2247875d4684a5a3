/* Programs, kernels, their arguments and their launches. */
#include "harness.h"
#include <glob.h>

#define BUILD_INFO(type, program, name) INFO(type, clGetProgramBuildInfo, program, device, name)
#define LINK(options, ...) \
    clLinkProgram(context, 0, NULL, options, COUNT(((cl_program[]){__VA_ARGS__})), (cl_program[]){__VA_ARGS__}, NULL, NULL, &err)

static cl_program compiled(const char *source)
{
    cl_program program = program_of(source);
    OK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_program reloaded(cl_program program)
{
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *bytes = malloc(size);
    cl_int status = 1;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    program = MADE(clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&bytes, &status, &err));
    TRUE(status == CL_SUCCESS);
    free(bytes);
    return program;
}

CASE(program_source_is_joined, SPEC)
{
    setup();
    const char *strings[] = {"abcdef", "gh", "i\0j"};
    cl_program program = MADE(clCreateProgramWithSource(context, 3, strings, XYZ(3, 0, 3), &err));
    TRUE(!strcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE), "abcghij"));
}

static void CL_CALLBACK count_call(cl_program program, void *calls) { ++*(int *)calls; }

CASE(program_build_states, SPEC)
{
    int calls = 0;
    setup();
    cl_program program = program_of("kernel void k(global int *p) { *p = V; }\nkernel void other(void) {}\n");
    TRUE(BUILD_INFO(cl_build_status, program, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_NONE);
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(program, "k", &err));
    WANT(CL_INVALID_VALUE, clBuildProgram(program, 0, NULL, NULL, NULL, &calls));
    WANT(CL_INVALID_VALUE, clBuildProgram(program, 0, &device, NULL, NULL, NULL));
    WANT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, count_call, &calls));
    TRUE(calls == 1 && BUILD_INFO(cl_build_status, program, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR);
    WANT(CL_INVALID_PROGRAM_EXECUTABLE, clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, 0, NULL, &(size_t){0}));

    must_build(program, "-DV=1");
    TRUE(!strcmp(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS), "-DV=1"));
    TRUE(!strcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "k;other"));
    cl_kernel kernels[2];
    WANT(CL_INVALID_VALUE, clCreateKernelsInProgram(program, 1, kernels, NULL));
    OK(clCreateKernelsInProgram(program, 2, kernels, NULL));
    TRUE(apply(kernels[0], 0) == 1);
    OK(clReleaseKernel(kernels[0]));
    WANT(CL_INVALID_OPERATION, clBuildProgram(program, 0, NULL, "-DV=2", NULL, NULL));
    OK(clReleaseKernel(kernels[1]));
    must_build(program, "-DV=2");
    TRUE(apply(MADE(clCreateKernel(program, "k", &err)), 0) == 2);
}

CASE(program_separate_compile_and_link, SPEC)
{
    setup();
    cl_program header = program_of("int twice(int);\n#define EXTRA 1\n");
    cl_program caller = program_of("#include \"lib/twice.h\"\nkernel void k(global int *p) { *p = twice(*p) + EXTRA; }\n");
    WANT(CL_COMPILE_PROGRAM_FAILURE, clCompileProgram(caller, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    WANT(CL_INVALID_COMPILER_OPTIONS, clCompileProgram(caller, 0, NULL, "-nonsense", 0, NULL, NULL, NULL, NULL));
    WANT(CL_INVALID_VALUE, clCompileProgram(caller, 0, NULL, NULL, 1, &header, NULL, NULL, NULL));
    OK(clCompileProgram(caller, 0, NULL, NULL, 1, &header, (const char *[]){"lib/twice.h"}, NULL, NULL));
    TRUE(BUILD_INFO(cl_uint, caller, CL_PROGRAM_BINARY_TYPE) == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(caller, "k", &err));

    cl_program callee = compiled("int twice(int x) { return 2 * x; }\n");
    cl_program library = reloaded(MADE(LINK("-create-library", callee)));
    TRUE(BUILD_INFO(cl_uint, library, CL_PROGRAM_BINARY_TYPE) == CL_PROGRAM_BINARY_TYPE_LIBRARY);
    caller = reloaded(caller);
    cl_program linked = MADE(LINK(NULL, caller, library));
    WANT(CL_INVALID_OPERATION, clBuildProgram(linked, 0, NULL, NULL, NULL, NULL));
    WANT(CL_INVALID_OPERATION, clCompileProgram(library, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    TRUE(apply(MADE(clCreateKernel(linked, "k", &err)), 20) == 41);

    REFUSED(CL_INVALID_LINKER_OPTIONS, LINK("-nonsense", caller, library));
    REFUSED(CL_INVALID_OPERATION, LINK(NULL, caller, header));
    cl_int err;
    cl_program failed = LINK(NULL, caller);
    TRUE(err == CL_LINK_PROGRAM_FAILURE && failed && strstr(log_of(failed), "twice"));
}

CASE(program_builds_differ_between_devices, SPEC)
{
    cl_device_id parts[2];
    setenv("CLEAT_THREADS", "2", 1);
    find_device();
    split_device(parts);
    context = MADE(clCreateContext(NULL, 2, parts, NULL, NULL, &err));
    cl_program program = program_of("kernel void k(global T *p) { *p = V; }\n");
    OK(clBuildProgram(program, 1, &parts[0], "-DT=int -DV=1", NULL, NULL));
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &err));
    queue = MADE(clCreateCommandQueue(context, parts[1], 0, &err));
    WANT(CL_INVALID_PROGRAM_EXECUTABLE, launch(kernel, 1, 1));
    OK(clReleaseKernel(kernel));
    OK(clBuildProgram(program, 1, &parts[1], "-DT=float -DV=2", NULL, NULL));
    REFUSED(CL_INVALID_KERNEL_DEFINITION, clCreateKernel(program, "k", &err));
    OK(clBuildProgram(program, 1, &parts[1], "-DT=int -DV=2+sizeof((int[9]){0})", NULL, NULL));
    kernel = MADE(clCreateKernel(program, "k", &err));
    TRUE(apply(kernel, 0) == 38);
    queue = MADE(clCreateCommandQueue(context, parts[0], 0, &err));
    TRUE(apply(kernel, 0) == 1);
}

CASE(program_missing_compiler_is_named, CLEAT)
{
    use_cache("cache");
    setenv("CLEAT_COMPILER", "/nowhere/cleat", 1);
    setup();
    cl_program program = program_of(PLUS_ONE);
    WANT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    TRUE(strstr(log_of(program), "/nowhere/cleat"));
}

CASE(machine_code_size_follows_the_source, CLEAT)
{
    static short table[1200][64] = {{1}};
    glob_t objects;
    struct stat file;
    setenv("CLEAT_DUMP", "dump", 1);
    setenv("CLEAT_DEVICES", "cpu", 1); /* ../gpu/test_ptx.py has the same for PTX. */
    setup();
    for (int large = 0; large < 2; large++) {
        cl_kernel kernel = kernel_of("typedef struct { short cell[ROWS][64]; } table;\n"
                                     "kernel void k(global table *t) {\n"
                                     "    table mine = t[get_global_id(0)];\n"
                                     "    int n = mine.cell[0][0];\n"
                                     "    for (int row = 0; row < n; row++) mine.cell[row][n - 1] += 1;\n"
                                     "    t[get_global_id(0)] = mine;\n"
                                     "}\n", large ? "-DROWS=1200" : "-DROWS=12");
        cl_mem buffer = buffer_of(sizeof table, table);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(launch(kernel, 1, 1));
    }
    TRUE(!glob("dump/*.so", 0, NULL, &objects) && objects.gl_pathc == 2);
    for (size_t i = 0; i < objects.gl_pathc; i++)
        CHECK(!stat(objects.gl_pathv[i], &file) && file.st_size <= 19000, "%ld bytes", (long)file.st_size);
}

static const char ARGUMENTS[] =
    "typedef struct { char c; long l; } pair;\n"
    "kernel __attribute__((reqd_work_group_size(2, 1, 1)))\n"
    "void k(global int *restrict p, constant int *maybe, local volatile int *scratch, char c, float3 v, pair s) {\n"
    "    local int own[5];\n"
    "    own[get_local_id(0)] = scratch[get_local_id(0)] = 1;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    *p = (maybe ? 0 : own[1] + scratch[1]) + c + (int)v.z + s.l;\n"
    "}\n";

CASE(kernel_arguments, SPEC)
{
    struct { char c; cl_long l; } pair = {0, 4000};
    int value = 0;
    setup();
    cl_kernel kernel = kernel_of(ARGUMENTS, NULL);
    cl_mem buffer = buffer_of(4, NULL);
    WANT(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 6, 4, &value));
    WANT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, &buffer));
    WANT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 4, 12, &(cl_float3){0}));
    WANT(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 2, 4, &value));
    WANT(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 3, 1, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof buffer, NULL));
    OK(clSetKernelArg(kernel, 2, 100, NULL));
    OK(clSetKernelArg(kernel, 3, 1, &(char){20}));
    OK(clSetKernelArg(kernel, 4, 16, &(cl_float3){{0, 0, 300}}));
    WANT(CL_INVALID_KERNEL_ARGS, launch(kernel, 2, 2));
    OK(clSetKernelArg(kernel, 5, sizeof pair, &pair));
    TRUE(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) >= 120);

    /* A clone and an enqueued launch both keep the arguments that they were given. */
    cl_kernel clone = MADE(clCloneKernel(kernel, &err));
    OK(clSetKernelArg(kernel, 3, 1, &(char){0}));
    cl_event gate = MADE(clCreateUserEvent(context, &err));
    OK(clEnqueueNDRangeKernel(queue, clone, 1, NULL, XYZ(2, 0, 0), NULL, 1, &gate, NULL));
    OK(clSetKernelArg(clone, 3, 1, &(char){0}));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS));
    TRUE(value == 4322);
    WANT(CL_INVALID_WORK_GROUP_SIZE, launch(kernel, 4, 4));
    WANT(CL_INVALID_WORK_GROUP_SIZE, launch(kernel, 3, 0));
    WANT(CL_INVALID_WORK_GROUP_SIZE, clEnqueueTask(queue, kernel, NO_EVENTS));
}

CASE(kernel_argument_info, SPEC)
{
    setup();
    cl_kernel kernel = kernel_of(ARGUMENTS, "-cl-kernel-arg-info");
    TRUE(!strcmp(TEXT(clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_NAME), "scratch"));
    TRUE(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "int*"));
    TRUE(!strcmp(TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES), "reqd_work_group_size(2,1,1)"));
    TRUE(INFO(cl_uint, clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_ADDRESS_QUALIFIER) == CL_KERNEL_ARG_ADDRESS_LOCAL);
    const cl_bitfield qualifiers[] = {CL_KERNEL_ARG_TYPE_RESTRICT, CL_KERNEL_ARG_TYPE_CONST, CL_KERNEL_ARG_TYPE_VOLATILE, 0};
    for (cl_uint i = 0; i < COUNT(qualifiers); i++)
        TRUE(INFO(cl_bitfield, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER) == qualifiers[i]);
    WANT(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, clGetKernelArgInfo(kernel_of(ARGUMENTS, NULL), 0, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}));

    cl_program object = program_of(PLUS_ONE);
    OK(clCompileProgram(object, 0, NULL, "-cl-kernel-arg-info", 0, NULL, NULL, NULL, NULL));
    kernel = MADE(clCreateKernel(MADE(LINK(NULL, object)), "k", &err));
    TRUE(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "p"));
}

CASE(kernel_takes_an_empty_struct, CLEAT)
{
    struct {} nothing;
    setup();
    cl_kernel kernel = kernel_of("typedef struct {} empty;\nkernel void k(global int *p, empty e, int n) { *p = n; }\n", NULL);
    OK(clSetKernelArg(kernel, 2, 4, &(int){7}));
    OK(clSetKernelArg(kernel, 1, sizeof nothing, &nothing));
    TRUE(apply(kernel, 0) == 7);
}

CASE(kernel_takes_large_arguments, SPEC)
{
    static int table[1000];
    char options[32];
    setup();
    int cells = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE) / sizeof(int) - 64;
    table[cells - 1] = 7;
    sprintf(options, "-DCELLS=%d", cells);
    cl_kernel kernel = kernel_of("typedef struct { int cell[CELLS]; } table;\n"
                                 "kernel void k(global int *p, table t, long16 v) { *p = t.cell[*p] + v.sf; }\n", options);
    OK(clSetKernelArg(kernel, 1, cells * sizeof(int), table));
    OK(clSetKernelArg(kernel, 2, 128, &(cl_long16){.s[15] = 30}));
    TRUE(apply(kernel, cells - 1) == 37);
}

CASE(launch_ranges, SPEC)
{
    int value;
    setup();
    cl_kernel kernel = kernel_of("kernel void k(global int *p) {\n"
                                 "    atomic_add(p, get_global_id(0) + 100 * get_global_id(2) + 10000 * get_work_dim());\n"
                                 "}\n", NULL);
    cl_mem buffer = buffer_of(4, NULL);
    size_t most = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), *ones = XYZ(1, 1, 1);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
#define RANGE(...) clEnqueueNDRangeKernel(queue, kernel, __VA_ARGS__, NO_EVENTS)
    WANT(CL_INVALID_WORK_DIMENSION, RANGE(0, NULL, ones, NULL));
    WANT(CL_INVALID_WORK_DIMENSION, RANGE(4, NULL, ones, NULL));
    WANT(CL_INVALID_GLOBAL_OFFSET, RANGE(2, XYZ(0, SIZE_MAX, 0), ones, NULL));
    WANT(CL_INVALID_GLOBAL_WORK_SIZE, RANGE(2, NULL, XYZ(1ul << 32, 1ul << 32, 0), NULL));
    WANT(CL_INVALID_WORK_GROUP_SIZE, RANGE(1, NULL, XYZ(7, 0, 0), XYZ(2, 0, 0)));
    WANT(CL_INVALID_WORK_GROUP_SIZE, RANGE(1, NULL, ones, XYZ(0, 0, 0)));
    WANT(CL_INVALID_WORK_GROUP_SIZE, RANGE(2, NULL, XYZ(most, 2, 0), XYZ(most, 2, 0)));
    WANT(CL_INVALID_WORK_ITEM_SIZE, RANGE(1, NULL, XYZ(2 * most, 0, 0), XYZ(2 * most, 0, 0)));
    OK(RANGE(3, XYZ(5, 0, 3), XYZ(2, 1, 1), NULL));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS));
    TRUE(value == 30305 + 30306 + 10000);
}

struct native { int addend, *buffer; };

static void CL_CALLBACK add(void *args) { *((struct native *)args)->buffer += ((struct native *)args)->addend; }

CASE(native_kernel_gets_its_buffer, SPEC)
{
    struct native args = {5, NULL};
    int value = 2;
    setup();
    cl_mem buffer = buffer_of(4, &value);
    const void *place = &args.buffer, *outside = &args + 1;
    WANT(CL_INVALID_VALUE, clEnqueueNativeKernel(queue, NULL, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueNativeKernel(queue, add, NULL, sizeof args, 0, NULL, NULL, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueNativeKernel(queue, add, &args, sizeof args, 1, &buffer, NULL, NO_EVENTS));
    WANT(CL_INVALID_VALUE, clEnqueueNativeKernel(queue, add, &args, sizeof args, 1, &buffer, &outside, NO_EVENTS));
    OK(clEnqueueNativeKernel(queue, add, &args, sizeof args, 1, &buffer, &place, NO_EVENTS));
    args.addend = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS));
    TRUE(value == 7 && !args.buffer);
}
