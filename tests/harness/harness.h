/* A case is a function. It passes by returning and ends early through fail() or skip(). */
#ifndef HARNESS_H
#define HARNESS_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Who asks for the result: see ../stress/README.md. */
enum basis { SPEC, LETTER, CLEAT };

#define TIMED_CASE(name, basis, seconds)                                  \
    static void name(void);                                               \
    __attribute__((constructor)) static void add_##name(void)             \
    {                                                                     \
        add_case(#name, basis, seconds, name);                            \
    }                                                                     \
    static void name(void)
#define CASE(name, basis) TIMED_CASE(name, basis, 15)

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define QUOTED(text) #text
#define AT(line) ", at line " QUOTED(line)
#define WANT(code, call) want(code, #code AT(__LINE__), call, #call)
#define OK(call) want(CL_SUCCESS, "CL_SUCCESS" AT(__LINE__), call, #call)
/* For calls that report through a last argument, which must be written as &err. */
#define MADE(call) ({ cl_int err = 1; __auto_type made_ = call; want(0, "CL_SUCCESS" AT(__LINE__), err, #call); made_; })
#define REFUSED(code, call) ({ cl_int err = 1; (void)call; want(code, #code AT(__LINE__), err, #call); })
/* The result of a clGet...Info call, given the arguments up to the query's name. */
#define INFO(type, call, ...) ({ type info_; size_t size_ = 0;                            \
    want(0, "CL_SUCCESS", call(__VA_ARGS__, sizeof info_, &info_, &size_), #call);        \
    CHECK(size_ == sizeof info_, "%s has %zu bytes", #__VA_ARGS__, size_); info_; })
#define TEXT(call, ...) ({ static char text_[4096];                                       \
    want(0, "CL_SUCCESS", call(__VA_ARGS__, sizeof text_, text_, NULL), #call); text_; })
#define TRUE(condition) CHECK(condition, "line %d: not %s", __LINE__, #condition)
#define XYZ(x, y, z) ((size_t[]){x, y, z})
#define NO_EVENTS 0, NULL, NULL
#define PRINTF __attribute__((format(printf, 1, 2)))

/* runner.c */
void add_case(const char *name, enum basis basis, int seconds, void (*body)(void));
PRINTF void note(const char *format, ...); /* The last note is shown, even after a crash. */
PRINTF _Noreturn void fail(const char *format, ...);
PRINTF _Noreturn void skip(const char *format, ...);

/* common.c */
extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern const char PLUS_ONE[]; /* kernel k(global int *p): adds 1 to p[id] */

void want(cl_int code, const char *name, cl_int got, const char *call);
void find_device(void);
int is_gpu(void); /* of the device that was found */
void setup(void); /* find_device, then a new context and queue */
const cl_icd_dispatch *driver(void);
int version_of(const char *text); /* "OpenCL 3.1 ..." gives 31 */
void split_device(cl_device_id parts[2]);
void use_cache(const char *folder);
cl_program program_of(const char *source);
char *log_of(cl_program program);
void must_build(cl_program program, const char *options);
cl_kernel kernel_of(const char *source, const char *options);
cl_mem buffer_of(size_t size, const void *data);
cl_int launch(cl_kernel kernel, size_t global, size_t local); /* waits; the first error or 0 */
int apply(cl_kernel kernel, int value);                       /* p[0] after one work-item */
void wide_launch(int salt); /* build a source that depends on salt, run it, check it */
void full_use(int salt);    /* wide_launch in a context of its own */
pid_t spawn(void (*body)(int), int argument);
void join(pid_t child);
void stdout_to(const char *path);

#endif
