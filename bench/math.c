/* Nanoseconds for one element of each math function, on one core. Prints "name<TAB>value" lines.
 * Usage: math opencl|relaxed|sleef */
#define _GNU_SOURCE
#include "host.h"
#include <dlfcn.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#if defined __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined __AVX2__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* The three arrays fit in a second-level cache, and a launch is long beside its fixed cost. */
enum { COUNT = 1 << 14, PASSES = 64 };

static const struct function {
    const char *name;
    double (*unary)(double), (*binary)(double, double);
    double low, high;
} FUNCTIONS[] = {
    {"exp", exp, NULL, -20, 20},     {"exp2", exp2, NULL, -20, 20},   {"expm1", expm1, NULL, -5, 5},
    {"log", log, NULL, 0.01, 1000},  {"log10", log10, NULL, 0.01, 1000},
    {"log1p", log1p, NULL, 0.1, 100}, {"pow", NULL, pow, 0.1, 10},    {"cbrt", cbrt, NULL, -100, 100},
    {"hypot", NULL, hypot, -9, 9},   {"sin", sin, NULL, -30, 30},     {"cos", cos, NULL, -30, 30},
    {"tan", tan, NULL, -1.5, 1.5},   {"asin", asin, NULL, -1, 1},     {"acos", acos, NULL, -1, 1},
    {"atan", atan, NULL, -9, 9},     {"atan2", NULL, atan2, -9, 9},   {"sinh", sinh, NULL, -9, 9},
    {"tanh", tanh, NULL, -5, 5},     {"asinh", asinh, NULL, -9, 9},   {"erf", erf, NULL, -3, 3},
    {"erfc", erfc, NULL, -3, 5},     {"tgamma", tgamma, NULL, 0.1, 20},
    {"lgamma", lgamma, NULL, 0.1, 50}, {"fmod", NULL, fmod, 0.1, 100},
};

static _Alignas(128) char arrays[3][COUNT * sizeof(double)];
static const struct function *function;
static size_t element_bytes;
static cl_command_queue queue;
static cl_kernel kernel;
static void *sleef;

static double get(int array, int i) {
    return element_bytes == 4 ? ((float *)arrays[array])[i] : ((double *)arrays[array])[i];
}

static void fill(int array) {
    for (int i = 0; i < COUNT; i++) {
        double value = function->low + drand48() * (function->high - function->low);
        if (element_bytes == 4) ((float *)arrays[array])[i] = value;
        else ((double *)arrays[array])[i] = value;
    }
}

/* Only so close as to show that the function ran: accuracy has its own tests. */
static void check_results(void) {
    for (int i = 0; i < COUNT; i++) {
        double x = get(0, i), wanted = function->unary ? function->unary(x) : function->binary(x, get(1, i));
        require(fabs(get(2, i) - wanted) <= 2e-3 * (1 + fabs(wanted)), function->name);
    }
}

static void run_kernel(void) {
    size_t size[] = {COUNT, PASSES};
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

static double time_opencl(cl_context context, const char *options) {
    const char *type = element_bytes == 4 ? "float" : "double";
    char source[512];
    /* `zero` keeps a compiler from seeing that the passes are alike. */
    snprintf(source, sizeof source,
             "kernel void k(global const %s *a, global const %s *b, global %s *c, int zero) {\n"
             "    size_t i = get_global_id(0) + zero * get_global_id(1);\n"
             "    c[i] = %s(a[i]%s);\n"
             "}\n",
             type, type, type, function->name, function->unary ? "" : ", b[i]");
    kernel = build_kernel(context, source, options);
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof arrays[i], arrays[i], NULL);
        CHECK(clSetKernelArg(kernel, i, sizeof *buffers, &buffers[i]));
    }
    CHECK(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){0}));
    double time = median_seconds(run_kernel, 2, 9);
    CHECK(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof arrays[2], arrays[2], 0, NULL, NULL));
    for (int i = 0; i < 3; i++) CHECK(clReleaseMemObject(buffers[i]));
    return time;
}

/* Vectors of either element type are passed alike, and a function may ignore its second. */
typedef float vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

static void run_sleef(void) {
    vector (*call)(vector, vector) = sleef, *a = (vector *)arrays[0], *b = (vector *)arrays[1];
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t i = 0; i < COUNT * element_bytes / VECTOR_BYTES; i++)
            ((vector *)arrays[2])[i] = call(a[i], b[i]);
}

/* Takes SLEEF's least accurate form that is within OpenCL's bounds. */
static double time_sleef(void *library) {
    const char *bounds[] = {"_u35", "_u15", "_u10", ""};
    sleef = NULL;
    for (int i = 0; i < 4 && !sleef; i++) {
        char name[64];
        snprintf(name, sizeof name, "Sleef_%s%c%zu%s", function->name, element_bytes == 4 ? 'f' : 'd',
                 VECTOR_BYTES / element_bytes, bounds[i]);
        sleef = dlsym(library, name);
    }
    require(sleef != NULL, function->name);
    return median_seconds(run_sleef, 2, 9);
}

int main(int argc, char **argv) {
    require(argc == 2, "reading the arguments: math opencl|relaxed|sleef");
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "keeping to one core");

    void *library = NULL;
    cl_context context = NULL;
    if (strcmp(argv[1], "sleef") == 0) {
        require((library = dlopen("libsleef.so.3", RTLD_NOW)) != NULL, "loading SLEEF");
    } else {
        cl_device_id device = find_device(CL_DEVICE_TYPE_CPU);
        context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queue = clCreateCommandQueue(context, device, 0, NULL);
    }
    const char *options = strcmp(argv[1], "relaxed") == 0 ? "-cl-fast-relaxed-math" : "";
    for (element_bytes = 4; element_bytes <= 8; element_bytes += 4) {
        for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
            function = &FUNCTIONS[i];
            fill(0), fill(1);
            double time = library ? time_sleef(library) : time_opencl(context, options);
            check_results();
            printf("%s %s\t%f\n", element_bytes == 4 ? "float" : "double", function->name,
                   1e9 * time / (COUNT * PASSES));
        }
    }
    return 0;
}
