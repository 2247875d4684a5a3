/* How time and memory grow with the size of the work. Each measurement has its own process and an
 * empty cache, and checks its result. Usage: scaling EMPTY_FOLDER */
#define _GNU_SOURCE
#include "host.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 3 };

static const char BUMP[] = "kernel void k0(global uint *x) { x[0] += 1; }\n";
static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
    cl_device_id device = find_device(CL_DEVICE_TYPE_CPU);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

static cl_program build(const char *source) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_mem new_cell(cl_uint value) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &value, NULL); }

static cl_uint read_cell(cl_mem cell) {
    cl_uint value;
    CHECK(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    return value;
}

/* Launches k0 that many times on a cell that holds 1, after all of them are queued. */
static cl_uint run(cl_program program, int launches) {
    cl_kernel kernel = clCreateKernel(program, "k0", NULL);
    cl_mem cell = new_cell(1);
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof cell, &cell));
    CHECK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (int i = 0; i < launches; i++) CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return read_cell(cell);
}

static void source_lines(int count) {
    char *source;
    size_t size;
    cl_uint expected = 1;
    FILE *text = open_memstream(&source, &size);
    fputs("kernel void k0(global uint *x) {\n    uint v = x[get_global_id(0)];\n", text);
    for (int i = 0; i < count; i++) {
        fprintf(text, "    v = (v ^ v >> %d) * %du;\n", 1 + i % 31, 2 * i + 1);
        expected = (expected ^ expected >> (1 + i % 31)) * (2 * i + 1);
    }
    fputs("    x[get_global_id(0)] = v;\n}\n", text);
    fclose(text);
    require(run(build(source), 1) == expected, "the long kernel's result");
}

/* Creates them all, and runs one. */
static void kernels(int count) {
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    for (int i = 0; i < count; i++) fprintf(text, "kernel void k%d(global uint *x) { x[0] += %d; }\n", i, i + 1);
    fclose(text);
    cl_program program = build(source);
    CHECK(clCreateKernelsInProgram(program, count, calloc(count, sizeof(cl_kernel)), NULL));
    require(run(program, 1) == 2, "the first kernel's result");
}

static void live_buffers(int count) {
    cl_mem *cells = calloc(count, sizeof *cells);
    for (int i = 0; i < count; i++) cells[i] = new_cell(i);
    for (int i = 0; i < count; i++) require(read_cell(cells[i]) == (cl_uint)i, "a buffer's contents");
    for (int i = 0; i < count; i++) CHECK(clReleaseMemObject(cells[i]));
}

static void queued_commands(int count) { require(run(build(BUMP), count) == count + 1u, "counting the launches"); }

struct cost { double seconds, mib; };

static double in_seconds(struct timeval time) { return time.tv_sec + time.tv_usec * 1e-6; }

/* The processor time and the peak memory of the process and of its compiler processes, summed. */
static struct cost measure_once(void (*work)(int), int count, const char *folder) {
    struct cost cost = {0};
    struct rusage usage;
    int status;
    fflush(stdout);
    pid_t child = fork(), ended;
    require(child >= 0, "fork");
    if (child == 0) {
        char *cache;
        require(asprintf(&cache, "%s/%d", folder, getpid()) > 0, "naming the cache");
        setenv("CLEAT_CACHE_DIR", cache, 1);
        open_device();
        work(count);
        exit(0);
    }
    while ((ended = wait4(-1, &status, __WALL, &usage)) > 0) {
        require(ended != child || status == 0, "a measurement");
        cost.seconds += in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
        cost.mib += usage.ru_maxrss / 1024.0;
    }
    return cost;
}

static struct cost measure(void (*work)(int), int count, const char *folder) {
    struct cost best = measure_once(work, count, folder);
    for (int round = 1; round < ROUNDS; round++) {
        struct cost cost = measure_once(work, count, folder);
        if (cost.seconds < best.seconds) best = cost;
    }
    return best;
}

int main(int argc, char **argv) {
    static const struct { const char *name; void (*work)(int); int count; } rows[] = {
        {"source lines in a kernel", source_lines, 1000},
        {"kernels in a program", kernels, 500},
        {"live buffers", live_buffers, 20000},
        {"queued commands", queued_commands, 100000},
    };
    require(argc == 2, "reading the one argument, a folder for caches");
    /* Compiler processes are detached. They become this one's children, so that they are counted. */
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "adopting orphans");
    puts("| | Size | Processor time (s) | Growth | Memory (MiB) | Growth |\n|---|---|---|---|---|---|");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        int count = rows[i].count;
        struct cost a = measure(rows[i].work, count, argv[1]), b = measure(rows[i].work, 10 * count, argv[1]);
        printf("| %s | %d → %d | %.2f → %.2f | %.1f× | %.0f → %.0f | %.1f× |\n", rows[i].name, count, 10 * count,
               a.seconds, b.seconds, b.seconds / a.seconds, a.mib, b.mib, b.mib / a.mib);
    }
    return 0;
}
