/* Events, callbacks, and which thread runs a command when. */
#include "harness.h"
#include <pthread.h>
#include <stdatomic.h>

static atomic_int arrived;

static cl_event gate(void) { return MADE(clCreateUserEvent(context, &err)); }
static cl_int status_of(cl_event event) { return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS); }

static void await_arrivals(int count)
{
    while (arrived < count)
        usleep(200);
}

static void CL_CALLBACK arrive(void *unused) { arrived++; }
static void CL_CALLBACK meet(void *unused) { atomic_fetch_add(&arrived, 1); await_arrivals(2); }

static cl_event call(cl_command_queue on, void (*function)(void *), cl_event after)
{
    cl_event event;
    OK(clEnqueueNativeKernel(on, function, NULL, 0, 0, NULL, NULL, !!after, after ? &after : NULL, &event));
    return event;
}

static cl_command_queue queue_with(cl_bitfield properties) { return MADE(clCreateCommandQueue(context, device, properties, &err)); }

CASE(user_event_rules, SPEC)
{
    setup();
    cl_event user = gate(), command = call(queue, arrive, user);
    TRUE(status_of(user) == CL_SUBMITTED && status_of(command) == CL_QUEUED);
    TRUE(!INFO(cl_command_queue, clGetEventInfo, user, CL_EVENT_COMMAND_QUEUE));
    WANT(CL_INVALID_EVENT, clSetUserEventStatus(command, CL_COMPLETE));
    WANT(CL_INVALID_VALUE, clSetUserEventStatus(user, CL_RUNNING));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    WANT(CL_INVALID_OPERATION, clSetUserEventStatus(user, CL_COMPLETE));
    OK(clWaitForEvents(1, &command));
    TRUE(arrived == 1);
    WANT(CL_INVALID_VALUE, driver()->clWaitForEvents(0, &command));
    WANT(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(queue, 0, &user, NULL));
    WANT(CL_INVALID_VALUE, clEnqueueMarker(queue, NULL));
}

CASE(user_event_released_unset_fails_its_commands, CLEAT)
{
    setup();
    cl_event user = gate(), command = call(queue, arrive, user);
    OK(clReleaseEvent(user));
    WANT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &command));
    TRUE(arrived == 0);
}

CASE(failure_does_not_wait_for_the_other_events, CLEAT)
{
    cl_event marker;
    setup();
    cl_event users[] = {gate(), gate()};
    OK(clEnqueueMarkerWithWaitList(queue, 2, users, &marker));
    OK(clSetUserEventStatus(users[0], -9));
    WANT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &marker));
    TRUE(status_of(users[0]) == -9);
}

CASE(commands_run_without_a_flush, CLEAT)
{
    setup();
    for (int round = 1; round <= 30; round++) {
        call(queue, arrive, NULL);
        await_arrivals(round);
        usleep(round * 300); /* from before the background thread falls asleep until after */
    }
}

CASE(out_of_order_commands_overlap, CLEAT)
{
    setup();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    call(queue, meet, NULL), call(queue, meet, NULL);
    OK(clFinish(queue));
    TRUE(arrived == 2);
}

CASE(queues_overlap, CLEAT)
{
    setup();
    call(queue_with(0), meet, NULL), call(queue, meet, NULL);
    OK(clFinish(queue));
}

CASE(waiting_thread_takes_no_unrelated_command, CLEAT)
{
    setup();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    call(queue, meet, NULL);
    cl_event marker, user = gate();
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clEnqueueMarkerWithWaitList(queue, 1, &user, &marker));
    OK(clWaitForEvents(1, &marker));
    arrived++;
    OK(clFinish(queue));
}

CASE(legacy_barriers_hold_commands_back, SPEC)
{
    setup();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event first = gate(), second = gate();
    OK(clEnqueueWaitForEvents(queue, 1, &first));
    cl_event early = call(queue, arrive, NULL);
    call(queue, arrive, second);
    OK(clEnqueueBarrier(queue));
    call(queue, arrive, NULL);
    OK(clFlush(queue));
    usleep(10000);
    TRUE(arrived == 0);
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    OK(clWaitForEvents(1, &early));
    usleep(10000);
    TRUE(arrived == 1);
    OK(clSetUserEventStatus(second, CL_COMPLETE));
    OK(clFinish(queue));
    TRUE(arrived == 3);
}

static void CL_CALLBACK nap(void *unused) { usleep(2000); }

CASE(profiling_times_are_ordered, SPEC)
{
    cl_ulong times[5];
    setup();
    cl_event user = gate(), plain = call(queue, nap, NULL), timed = call(queue_with(CL_QUEUE_PROFILING_ENABLE), nap, user);
    WANT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(timed, CL_PROFILING_COMMAND_QUEUED, 8, times, NULL));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clWaitForEvents(2, (cl_event[]){plain, timed}));
    WANT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(plain, CL_PROFILING_COMMAND_END, 8, times, NULL));
    WANT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(user, CL_PROFILING_COMMAND_END, 8, times, NULL));
    for (int i = 0; i < 5; i++)
        times[i] = INFO(cl_ulong, clGetEventProfilingInfo, timed, CL_PROFILING_COMMAND_QUEUED + i);
    TRUE(times[0] && times[0] <= times[1] && times[1] <= times[2] && times[2] + 2000000 <= times[3] && times[3] == times[4]);
}

static void CL_CALLBACK expect_status(cl_event event, cl_int status, void *wanted)
{
    TRUE(status == (intptr_t)wanted && status_of(event) <= status);
    arrived++;
}

CASE(callbacks_hear_each_status_once, SPEC)
{
    setup();
    cl_event user = gate(), command = call(queue, nap, user);
    WANT(CL_INVALID_VALUE, clSetEventCallback(command, CL_QUEUED, expect_status, NULL));
    WANT(CL_INVALID_VALUE, clSetEventCallback(command, CL_COMPLETE, NULL, NULL));
    for (intptr_t status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(command, status, expect_status, (void *)status));
    TRUE(arrived == 0);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    await_arrivals(3);
    for (intptr_t status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        OK(clSetEventCallback(command, status, expect_status, (void *)status));
    await_arrivals(6);
    OK(clFinish(queue));
    TRUE(arrived == 6);
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;

static void CL_CALLBACK take_lock(cl_event event, cl_int status, void *unused)
{
    pthread_mutex_lock(&host_lock);
    arrived++;
    pthread_mutex_unlock(&host_lock);
}

CASE(callback_may_need_the_waiting_threads_lock, CLEAT)
{
    setup();
    cl_event user = gate();
    OK(clSetEventCallback(call(queue, nap, user), CL_COMPLETE, take_lock, NULL));
    pthread_mutex_lock(&host_lock);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clFinish(queue));
    pthread_mutex_unlock(&host_lock);
    await_arrivals(1);
}

static void CL_CALLBACK wait_for(cl_event event, cl_int status, void *other) { OK(clWaitForEvents(1, (cl_event *)&other)), arrived++; }
static void CL_CALLBACK open_up(cl_event event, cl_int status, void *other) { OK(clSetUserEventStatus(other, CL_COMPLETE)); }

CASE(callback_may_wait_for_a_later_callback, CLEAT)
{
    setup();
    cl_event start = gate(), between = gate();
    OK(clSetEventCallback(call(queue, nap, start), CL_COMPLETE, wait_for, between));
    OK(clSetEventCallback(call(queue, nap, NULL), CL_COMPLETE, open_up, between));
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    await_arrivals(1);
}

static void CL_CALLBACK finish_queue(cl_mem gone, void *unused) { OK(clFinish(queue)), arrived++; }

CASE(destructor_may_finish_the_queue, CLEAT)
{
    setup();
    cl_mem buffer = buffer_of(4, NULL);
    cl_event user = gate();
    OK(clSetMemObjectDestructorCallback(buffer, finish_queue, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 4, 1, &user, NULL));
    OK(clReleaseMemObject(buffer));
    TRUE(arrived == 0);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    await_arrivals(1);
}

static cl_event inherited;

static void use_inherited_queue(int unused)
{
    WANT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &inherited));
    call(queue, arrive, NULL);
    await_arrivals(2);
}

CASE(fork_fails_the_running_command_in_the_child, CLEAT)
{
    setup();
    inherited = call(queue, meet, NULL);
    await_arrivals(1);
    join(spawn(use_inherited_queue, 0));
    arrived++;
    OK(clWaitForEvents(1, &inherited));
}

static void *keep_busy(void *unused)
{
    while (!arrived) {
        cl_event marker;
        OK(clEnqueueMarker(queue, &marker));
        OK(clFlush(queue));
        OK(clWaitForEvents(1, &marker));
        OK(clReleaseEvent(marker));
    }
    return NULL;
}

static void use_new_queue(int unused)
{
    setup();
    call(queue, arrive, NULL);
    await_arrivals(1);
}

CASE(fork_while_another_thread_enqueues, CLEAT)
{
    pthread_t thread;
    setup();
    TRUE(!pthread_create(&thread, NULL, keep_busy, NULL));
    for (int i = 0; i < 100; i++)
        join(spawn(use_new_queue, 0));
    arrived = 1;
    pthread_join(thread, NULL);
}

static long resident_kib(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    TRUE(file && fscanf(file, "%*d %ld", &pages) == 1 && !fclose(file));
    return pages * getpagesize() / 1024;
}

TIMED_CASE(leak_100000_cycles, CLEAT, 120)
{
    long before = 0;
    setup();
    cl_program program = program_of(PLUS_ONE);
    must_build(program, NULL);
    for (int i = -5000; i < 100000; i++) {
        if (i == 0)
            before = resident_kib();
        cl_context other = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &err));
        cl_kernel kernel = MADE(clCreateKernel(program, "k", &err));
        queue = queue_with(i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        TRUE(apply(kernel, i) == i + 1);
        OK(clReleaseCommandQueue(queue));
        OK(clReleaseKernel(kernel));
        OK(clReleaseContext(other));
    }
    long growth = resident_kib() - before;
    note("%+ld KiB", growth);
    TRUE(growth < 1024); /* 16 bytes a cycle would pass this */
}
