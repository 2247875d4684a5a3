/* Hosts with threads, children and unusual surroundings. Every cache starts empty. */
#include "harness.h"
#include <fcntl.h>
#include <linux/capability.h>
#include <locale.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static pthread_barrier_t start;

static void *build_and_launch(void *argument)
{
    int id = (intptr_t)argument, value = 0;
    char source[80];
    sprintf(source, "kernel void k(global int *p) { *p += %d; }\n", id / 2 + 1); /* pairs share a source */
    pthread_barrier_wait(&start);
    cl_command_queue mine = id % 2 ? queue : MADE(clCreateCommandQueue(context, device, 0, &err));
    cl_kernel kernel = kernel_of(source, NULL);
    cl_mem buffer = buffer_of(sizeof value, &value);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int i = 0; i < 200; i++)
        OK(clEnqueueNDRangeKernel(mine, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(mine, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    CHECK(value == 200 * (id / 2 + 1), "thread %d got %d", id, value);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    return NULL;
}

CASE(process_eight_threads, SPEC)
{
    pthread_t threads[8];
    use_cache("cache");
    setup();
    pthread_barrier_init(&start, NULL, COUNT(threads));
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, build_and_launch, (void *)i), "cannot start a thread");
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

CASE(process_four_share_a_cache, CLEAT)
{
    pid_t children[4];
    use_cache("cache");
    for (size_t i = 0; i < COUNT(children); i++)
        children[i] = spawn(full_use, 1);
    for (size_t i = 0; i < COUNT(children); i++)
        join(children[i]);
    full_use(1); /* what they left behind is sound */
}

/* Also gives up the superuser's right to ignore permissions, for this process and its children. */
static void read_only_folder(const char *name)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct rights[2] = {0};
    prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
    syscall(SYS_capset, &header, rights);
    mkdir(name, 0500);
    use_cache(name);
    if (open(name, O_TMPFILE | O_WRONLY, 0600) >= 0 || errno != EACCES)
        skip("cannot make a read-only folder");
}

CASE(process_home_read_only, CLEAT) { read_only_folder("home"), full_use(1); }

/* As for a service account: the folder is not there and cannot be made. */
CASE(process_home_missing, CLEAT)
{
    char *home;
    read_only_folder("parent");
    CHECK(asprintf(&home, "%s/absent", getenv("HOME")) > 0, "out of memory");
    setenv("HOME", home, 1);
    unsetenv("XDG_CACHE_HOME");
    full_use(1);
}

CASE(process_home_unset, CLEAT) { unsetenv("HOME"), unsetenv("XDG_CACHE_HOME"), full_use(1); }

/* CUDA does not work in a child whose parent has started it. */
static void refused_use(int unused)
{
    setup();
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    cl_mem buffer = buffer_of(4, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    WANT(CL_OUT_OF_RESOURCES, launch(kernel, 1, 1));
}

static void use_in_child(void)
{
    note("in the child");
    join(spawn(device && is_gpu() ? refused_use : full_use, 2));
    note("in the parent, after the child");
    full_use(3);
    note("both worked");
}

CASE(process_fork_after_platform_query, CLEAT)
{
    use_cache("cache");
    OK(clGetPlatformIDs(1, &platform, NULL));
    use_in_child();
}

CASE(process_fork_after_use, CLEAT)
{
    use_cache("cache");
    setup();
    wide_launch(1);
    use_in_child();
}

CASE(process_sigchld_ignored, CLEAT) { use_cache("cache"), signal(SIGCHLD, SIG_IGN), full_use(1); }

static void reap(int number)
{
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

CASE(process_sigchld_reaps_all, CLEAT)
{
    use_cache("cache");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap}, NULL); /* without SA_RESTART */
    full_use(1);
}

/* A long-lived child of the driver would block this loop; a finished one would show up in it. */
CASE(process_wait_for_all_children, CLEAT)
{
    int strangers = 0;
    use_cache("cache");
    setup();
    cl_kernel kernel = kernel_of(PLUS_ONE, NULL);
    apply(kernel, 0);
    while (wait(NULL) > 0)
        strangers++;
    CHECK(errno == ECHILD && !strangers, "wait() returned %d children that the host did not start", strangers);
    CHECK(apply(kernel, 1) == 2, "wrong result");
    full_use(1);
}

/* As a daemon does: close the three, and later put something else in their place. */
CASE(process_standard_files_closed, CLEAT)
{
    use_cache("cache");
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    setup();
    cl_kernel kernel = kernel_of("#warning noise\nkernel void k(global int *p) { printf(\"%d\\n\", ++*p); }\n", NULL);
    CHECK(apply(kernel, 1) == 2, "wrong result");
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    CHECK(apply(kernel, 2) == 3, "wrong result");
    full_use(1);
}

CASE(process_empty_path, CLEAT) { use_cache("cache"), setenv("PATH", "", 1), full_use(1); }

CASE(process_comma_locale, CLEAT)
{
    char line[40] = "";
    setenv("LC_ALL", "de_DE", 1);
    if (!setlocale(LC_ALL, "") || *localeconv()->decimal_point != ',')
        skip("no de_DE locale");
    use_cache("cache");
    stdout_to("printed");
    setup();
    int got = apply(kernel_of("kernel void k(global int *p) { printf(\"%.2f\\n\", *p * 0.375f); *p *= 1.5f + F; }\n", "-DF=0.25f"), 4);
    OK(clFinish(queue));
    fflush(stdout);
    CHECK(got == 7, "result %d, not 7", got);
    CHECK(*localeconv()->decimal_point == ',', "the host's locale was changed");
    CHECK(fgets(line, sizeof line, fopen("printed", "r")) && !strcmp(line, "1.50\n"), "printf wrote %s", line);
}
