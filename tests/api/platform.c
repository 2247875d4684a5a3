/* The platform, devices, contexts, queues and samplers, and where an error's reason goes. */
#include "harness.h"

#define PARTS(...) ((cl_device_partition_property[]){__VA_ARGS__, 0})
#define PROPERTIES(...) ((cl_properties[]){__VA_ARGS__, 0})

CASE(dispatch_table_is_full, CLEAT)
{
    find_device();
    void *const *slots = (void *const *)driver();
    for (size_t i = 0; i < sizeof(cl_icd_dispatch) / sizeof *slots; i++)
        CHECK(slots[i], "slot %zu is empty", i);
}

CASE(platform_identity, CLEAT)
{
    find_device();
    TRUE(!strcmp(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME), "Cleat"));
    TRUE(!strcmp(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR), "Cleat"));
    TRUE(version_of(TEXT(clGetDeviceInfo, device, CL_DEVICE_VERSION)) == 30);
    TRUE(INFO(cl_version, clGetPlatformInfo, platform, CL_PLATFORM_NUMERIC_VERSION) == CL_MAKE_VERSION(3, 0, 0));
    TRUE(!strncmp(TEXT(clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION), "OpenCL C 1.2 ", 13));
}

CASE(platform_listing_starts_no_thread, CLEAT)
{
    struct stat tasks;
    setenv("CLEAT_DEVICES", "cpu", 1); /* CUDA starts threads of its own: see ../gpu. */
    setup();
    TRUE(!stat("/proc/self/task", &tasks) && tasks.st_nlink == 3); /* ".", ".." and one thread */
}

CASE(device_listing, SPEC)
{
    cl_device_id found;
    cl_uint count;
    find_device();
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &found, &count));
    TRUE(found == device && count == 1);
    WANT(CL_DEVICE_NOT_FOUND, clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &found, NULL));
    WANT(CL_INVALID_DEVICE_TYPE, clGetDeviceIDs(platform, 0, 1, &found, NULL));
    WANT(CL_INVALID_VALUE, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, &found, NULL));
    WANT(CL_INVALID_VALUE, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, NULL, NULL));
}

CASE(device_extension_lists_agree, SPEC)
{
    cl_name_version versioned[64];
    char joined[4096] = "";
    size_t size;
    find_device();
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof versioned, versioned, &size));
    for (size_t i = 0; i < size / sizeof *versioned; i++)
        strcat(strcat(joined, i ? " " : ""), versioned[i].name);
    TRUE(!strcmp(joined, TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS)));
}

CASE(device_timers_advance, SPEC)
{
    cl_ulong on_device, before, after;
    find_device();
    OK(clGetDeviceAndHostTimer(device, &on_device, &before));
    usleep(1000);
    OK(clGetHostTimer(device, &after));
    TRUE(after >= before + 1000000);
    WANT(CL_INVALID_VALUE, clGetHostTimer(device, NULL));
    WANT(CL_INVALID_VALUE, clGetDeviceAndHostTimer(device, NULL, &after));
}

CASE(sub_devices, SPEC)
{
    cl_device_id parts[4], inner[2];
    cl_device_partition_property type[8];
    cl_uint count;
    size_t size;
    setenv("CLEAT_THREADS", "5", 1);
    find_device();
    if (is_gpu()) {
        TRUE(INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES) == 0);
        WANT(CL_INVALID_VALUE, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 2), 0, NULL, &count));
        return;
    }
    OK(clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 2), 0, NULL, &count));
    TRUE(count == 2);
    WANT(CL_INVALID_VALUE, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 2), 1, parts, NULL));
    WANT(CL_INVALID_VALUE, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 0), 4, parts, NULL));
    WANT(CL_DEVICE_PARTITION_FAILED, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 5), 4, parts, NULL));
    WANT(CL_INVALID_DEVICE_PARTITION_COUNT, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_EQUALLY, 6), 4, parts, NULL));
    WANT(CL_INVALID_VALUE, clCreateSubDevices(device, NULL, 4, parts, NULL));
    WANT(CL_INVALID_VALUE, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 1), 4, parts, NULL));
    WANT(CL_INVALID_DEVICE_PARTITION_COUNT, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_BY_COUNTS, 3, 3, 0), 4, parts, NULL));
    WANT(CL_INVALID_DEVICE_PARTITION_COUNT, clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_BY_COUNTS, -1, 0), 4, parts, NULL));

    OK(clCreateSubDevices(device, PARTS(CL_DEVICE_PARTITION_BY_COUNTS, 4, 1, 0), 4, parts, &count));
    TRUE(count == 2 && INFO(cl_uint, clGetDeviceInfo, parts[0], CL_DEVICE_MAX_COMPUTE_UNITS) == 4);
    OK(clGetDeviceInfo(parts[1], CL_DEVICE_PARTITION_TYPE, sizeof type, type, &size));
    TRUE(size == 5 * sizeof *type && !memcmp(type, PARTS(CL_DEVICE_PARTITION_BY_COUNTS, 4, 1, 0), size));
    WANT(CL_DEVICE_PARTITION_FAILED, clCreateSubDevices(parts[1], PARTS(CL_DEVICE_PARTITION_EQUALLY, 1), 2, inner, NULL));
    OK(clCreateSubDevices(parts[0], PARTS(CL_DEVICE_PARTITION_EQUALLY, 2), 2, inner, NULL));
    TRUE(INFO(cl_device_id, clGetDeviceInfo, inner[1], CL_DEVICE_PARENT_DEVICE) == parts[0]);

    /* A program that is built for a device serves its parts. */
    context = MADE(clCreateContext(NULL, 2, (cl_device_id[]){parts[0], inner[1]}, NULL, NULL, &err));
    REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue(context, parts[1], 0, &err));
    queue = MADE(clCreateCommandQueue(context, inner[1], 0, &err));
    cl_program program = program_of(PLUS_ONE);
    OK(clBuildProgram(program, 1, parts, NULL, NULL, NULL));
    cl_build_status status;
    size_t sizes[2];
    OK(clGetProgramBuildInfo(program, inner[1], CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    TRUE(status == CL_BUILD_SUCCESS && sizes[0] > 0 && sizes[1] == sizes[0]);
    OK(clReleaseDevice(inner[1]));
    TRUE(apply(MADE(clCreateKernel(program, "k", &err)), 1) == 2);
    for (int i = 0; i < 3; i++)
        OK(clReleaseDevice(device));
}

CASE(context_queries, SPEC)
{
    cl_context_properties back[8];
    size_t size;
    find_device();
    cl_context_properties given[] = {CL_CONTEXT_INTEROP_USER_SYNC, CL_FALSE, CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    context = MADE(clCreateContext(given, 2, (cl_device_id[]){device, device}, NULL, NULL, &err));
    TRUE(INFO(cl_device_id, clGetContextInfo, context, CL_CONTEXT_DEVICES) == device);
    OK(clGetContextInfo(context, CL_CONTEXT_PROPERTIES, sizeof back, back, &size));
    TRUE(size == sizeof given && !memcmp(back, given, size));
    REFUSED(CL_INVALID_VALUE, clCreateContext(NULL, 1, &device, NULL, &size, &err));
    REFUSED(CL_INVALID_VALUE, driver()->clCreateContext(NULL, 0, &device, NULL, NULL, &err));
    REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType(given, CL_DEVICE_TYPE_CUSTOM, NULL, NULL, &err));
}

static char heard[1024];

static void CL_CALLBACK context_ended(cl_context gone, void *letter) { strcat(heard, letter); }
static void CL_CALLBACK memory_ended(cl_mem gone, void *letter) { strcat(heard, letter); }

CASE(context_outlives_its_release, SPEC)
{
    setup();
    cl_mem buffer = buffer_of(256, NULL);
    cl_mem part = MADE(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, &err));
    OK(clSetContextDestructorCallback(context, context_ended, "e"));
    OK(clSetContextDestructorCallback(context, context_ended, "d"));
    OK(clSetMemObjectDestructorCallback(buffer, memory_ended, "c"));
    OK(clSetMemObjectDestructorCallback(buffer, memory_ended, "b"));
    OK(clSetMemObjectDestructorCallback(part, memory_ended, "a"));
    OK(clReleaseContext(context));
    TRUE(INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) == context);
    OK(clRetainContext(context));
    OK(clReleaseContext(context));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseMemObject(buffer));
    TRUE(!*heard);
    OK(clReleaseMemObject(part));
    TRUE(!strcmp(heard, "abcde"));
}

static void CL_CALLBACK listen(const char *reason, const void *data, size_t size, void *user)
{
    snprintf(user, sizeof heard, "%s", reason);
}

CASE(reason_reaches_callback_and_log, CLEAT)
{
    char line[sizeof heard] = "", bytes[8];
    setenv("CLEAT_LOG", "warn", 1);
    find_device();
    context = MADE(clCreateContext(NULL, 1, &device, listen, heard, &err));
    queue = MADE(clCreateCommandQueue(context, device, 0, &err));
    WANT(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer_of(100, NULL), CL_TRUE, 96, 8, bytes, NO_EVENTS));
    const char *expected = "clEnqueueReadBuffer: CL_INVALID_VALUE: offset 96 and size 8 pass the end of buffer, which has 100 bytes";
    CHECK(!strcmp(heard, expected), "the callback heard '%s'", heard);
    TRUE(fgets(line, sizeof line, fopen("output", "r")) && !strncmp(line, "cleat: ", 7) && strstr(line, expected));

    WANT(CL_INVALID_KERNEL_ARGS, launch(kernel_of(PLUS_ONE, NULL), 1, 1));
    CHECK(strstr(heard, "argument 0 (int* p) of k is not set"), "the callback heard '%s'", heard);
}

CASE(reason_is_not_printed_unasked, CLEAT)
{
    unsetenv("CLEAT_LOG");
    setup();
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, 0, NULL, &err));
    TRUE(fgetc(fopen("output", "r")) == EOF);
}

CASE(queue_properties, SPEC)
{
    const cl_bitfield profiling = CL_QUEUE_PROFILING_ENABLE, unordered = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_queue_properties back[4];
    cl_bitfield old;
    size_t size;
    setup();
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
    TRUE(size == 0);
    queue = MADE(clCreateCommandQueueWithProperties(context, device, PROPERTIES(CL_QUEUE_PROPERTIES, profiling), &err));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof back, back, &size));
    TRUE(size == 3 * sizeof *back && back[1] == profiling);
    OK(clSetCommandQueueProperty(queue, unordered, CL_TRUE, &old));
    TRUE(old == profiling && INFO(cl_bitfield, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) == (profiling | unordered));

#define QUEUE(...) clCreateCommandQueueWithProperties(context, device, PROPERTIES(__VA_ARGS__), &err)
    REFUSED(CL_INVALID_VALUE, QUEUE(CL_QUEUE_PROPERTIES, 1 << 20));
    REFUSED(CL_INVALID_VALUE, QUEUE(CL_QUEUE_PROPERTIES, 0, CL_QUEUE_PROPERTIES, 0));
    REFUSED(CL_INVALID_VALUE, QUEUE(CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE));
    REFUSED(CL_INVALID_VALUE, QUEUE(CL_QUEUE_SIZE, 1024));
    REFUSED(CL_INVALID_QUEUE_PROPERTIES, QUEUE(CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | unordered));
}

CASE(sampler_properties, SPEC)
{
    setup();
#define SAMPLER(...) clCreateSamplerWithProperties(context, PROPERTIES(__VA_ARGS__), &err)
    cl_sampler sampler = MADE(SAMPLER(CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR));
    TRUE(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE) == CL_FILTER_LINEAR);
    TRUE(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE) == CL_ADDRESS_CLAMP);
    TRUE(INFO(cl_bool, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS));
    REFUSED(CL_INVALID_VALUE, SAMPLER(CL_SAMPLER_FILTER_MODE, CL_ADDRESS_CLAMP));
    REFUSED(CL_INVALID_VALUE, SAMPLER(CL_SAMPLER_CONTEXT, 1));
    REFUSED(CL_INVALID_VALUE, SAMPLER(CL_SAMPLER_NORMALIZED_COORDS, 0, CL_SAMPLER_NORMALIZED_COORDS, 0));
    REFUSED(CL_INVALID_VALUE, clCreateSampler(context, CL_TRUE, 0, CL_FILTER_NEAREST, &err));
}

CASE(absent_features_answer_as_prescribed, SPEC)
{
    size_t size;
    setup();
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    TRUE(!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT));
    REFUSED(CL_INVALID_OPERATION, clCreatePipe(context, 0, 4, 4, NULL, &err));
    WANT(CL_INVALID_MEM_OBJECT, clGetPipeInfo(buffer_of(4, NULL), CL_PIPE_PACKET_SIZE, 0, NULL, &size));
    WANT(CL_INVALID_OPERATION, clSetProgramReleaseCallback(program, (void *)context_ended, NULL));
    WANT(CL_INVALID_OPERATION, clSetDefaultDeviceCommandQueue(context, device, queue));
    WANT(CL_INVALID_COMMAND_QUEUE, clGetCommandQueueInfo(queue, CL_QUEUE_SIZE, 0, NULL, &size));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels(context, 1, &device, "any", &err));
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLBuffer(context, 0, 1, &err));
    WANT(CL_INVALID_OPERATION, clEnqueueAcquireGLObjects(queue, 0, NULL, NO_EVENTS));
}

/* Asks each name from the first on for its size, then for its value with enough room and without.
   The sizes are the specification's: a digit, * for an array or a structure, or - for no answer. */
#define SIZES(first, sizes, call, ...)                                                                           \
    for (cl_uint name = first; name < first + strlen(sizes); name++) {                                           \
        char kind = sizes[name - first];                                                                         \
        size_t size = -1, again = -1;                                                                            \
        CHECK(!call(__VA_ARGS__, name, 0, NULL, &size) == (kind != '-'), "query %#x gave the wrong code", name); \
        if (kind == '-')                                                                                         \
            continue;                                                                                            \
        CHECK(kind == '*' || size == (size_t)kind - '0', "query %#x has %zu bytes", name, size);                 \
        char *value = calloc(size + 1, 1);                                                                       \
        value[size] = 77;                                                                                        \
        OK(call(__VA_ARGS__, name, size, value, &again));                                                        \
        CHECK(again == size && value[size] == 77, "query %#x changed its size", name);                           \
        CHECK(!size || call(__VA_ARGS__, name, size - 1, value, NULL) == CL_INVALID_VALUE,                       \
              "query %#x accepted too little room", name);                                                       \
        free(value);                                                                                             \
    }                                                                                                            \
    WANT(CL_INVALID_VALUE, call(__VA_ARGS__, 0xFFFF, 0, NULL, &(size_t){0}))

CASE(every_query_gives_its_size, SPEC)
{
    cl_event event;
    setup();
    queue = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &err));
    cl_kernel kernel = kernel_of(PLUS_ONE, "-cl-kernel-arg-info");
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    cl_mem image = MADE(clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, 2, 2, 0, NULL, &err));
    cl_sampler sampler = MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &err));
    OK(clEnqueueMarker(queue, &event));
    OK(clFinish(queue));
    SIZES(CL_PLATFORM_PROFILE, "*****84*", clGetPlatformInfo, platform);
    SIZES(CL_DEVICE_TYPE,
          "84448*4444444444888888484448448884484844488******888444444444*4*8884*8*44844488444488444444*444-***884*844", clGetDeviceInfo, device);
    SIZES(CL_DEVICE_OPENCL_C_FEATURES, "*84*", clGetDeviceInfo, device);
    SIZES(CL_CONTEXT_REFERENCE_COUNT, "4**4", clGetContextInfo, context);
    SIZES(CL_QUEUE_CONTEXT, "8848-8--*", clGetCommandQueueInfo, queue);
    SIZES(CL_MEM_TYPE, "4888448884*", clGetMemObjectInfo, image);
    SIZES(CL_IMAGE_FORMAT, "88888888844", clGetImageInfo, image);
    SIZES(CL_SAMPLER_REFERENCE_COUNT, "48444---*", clGetSamplerInfo, sampler);
    SIZES(CL_PROGRAM_REFERENCE_COUNT, "484****8**44", clGetProgramInfo, program);
    SIZES(CL_PROGRAM_BUILD_STATUS, "4**48", clGetProgramBuildInfo, program, device);
    SIZES(CL_KERNEL_FUNCTION_NAME, "*4488*", clGetKernelInfo, kernel);
    SIZES(CL_KERNEL_ARG_ADDRESS_QUALIFIER, "44*8*", clGetKernelArgInfo, kernel, 0);
    SIZES(CL_KERNEL_WORK_GROUP_SIZE, "8*888", clGetKernelWorkGroupInfo, kernel, NULL);
    SIZES(CL_EVENT_COMMAND_QUEUE, "84448", clGetEventInfo, event);
    SIZES(CL_PROFILING_COMMAND_QUEUED, "88888", clGetEventProfilingInfo, event);
}
