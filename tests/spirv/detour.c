/* Preloaded into a program that builds one source, this gives it kernels from SPIR-V instead.
   SPIRV_MAKER is a shell command that makes "$MODULE" of "$SOURCE" with $OPTIONS. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "detour: not %s\n", #condition), exit(1)))

static cl_program from_spirv;

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data)
{
    static char bytes[1 << 24];
    char in[] = "/tmp/detour-XXXXXX.cl", out[] = "/tmp/detour-XXXXXX.spv";
    int source = mkstemps(in, 3), module = mkstemps(out, 4);
    cl_context context;
    MUST(!clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL));
    MUST(!clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof bytes, bytes, NULL));
    MUST(write(source, bytes, strlen(bytes)) >= 0);
    setenv("SOURCE", in, 1), setenv("MODULE", out, 1);
    setenv("OPTIONS", options ? options : "", 1), unsetenv("LD_PRELOAD");
    int failed = system(getenv("SPIRV_MAKER"));
    close(module);
    FILE *made = fopen(out, "r");
    size_t size = made ? fread(bytes, 1, sizeof bytes, made) : 0;
    unlink(in), unlink(out);
    if (failed) {
        cl_int from_source = REAL(clBuildProgram)(program, count, devices, options, notify, data);
        MUST(from_source != CL_SUCCESS);
        return from_source;
    }
    MUST((from_spirv = clCreateProgramWithIL(context, bytes, size, NULL)));
    if (REAL(clBuildProgram)(from_spirv, count, devices, options, NULL, NULL)) {
        clGetProgramBuildInfo(from_spirv, devices[0], CL_PROGRAM_BUILD_LOG, sizeof bytes, bytes, NULL);
        fprintf(stderr, "detour: %s\n", bytes);
        exit(1);
    }
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    (void)program;
    return REAL(clCreateKernel)(from_spirv, name, error);
}
