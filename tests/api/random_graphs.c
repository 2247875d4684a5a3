/* Random graphs of commands and user events over several queues, checked against a model:
   a command fails exactly if an event in its list does, and otherwise runs once, after all that
   its list and its queue put before it. */
#include "random.h"

enum { NODES = 48, QUEUES = 3, GRAPHS = 400 };
enum kind { GATE, MARKER, BARRIER, WORK };

struct node {
    enum kind kind;
    int queue, fails;
    uint64_t before; /* the nodes that must end before this one does */
    cl_event event;
    atomic_long start, end;
    atomic_int runs, calls, told;
};

static atomic_long moment;

static void CL_CALLBACK work(void *args)
{
    struct node *node = *(struct node **)args;
    node->start = ++moment;
    if (node->start % 16 == 0)
        sched_yield();
    node->runs++;
    node->end = ++moment;
}

static void CL_CALLBACK ended(cl_event event, cl_int status, void *data)
{
    struct node *node = data;
    node->told = status;
    node->calls++;
}

static void add_node(struct node *nodes, int at, const cl_command_queue *queues, const int *in_order)
{
    struct node *node = &nodes[at];
    cl_event list[3];
    uint64_t listed = 0;
    node->kind = below(2) ? WORK : below(WORK + 1);
    node->queue = below(QUEUES);
    if (node->kind == GATE) {
        node->fails = below(4) == 0;
        node->event = MADE(clCreateUserEvent(context, &err));
        return;
    }
    cl_uint count = at && below(2) ? 1 + below(COUNT(list)) : 0;
    for (cl_uint i = 0; i < count; i++) {
        int other = below(at);
        list[i] = nodes[other].event;
        node->fails |= nodes[other].fails;
        listed |= 1ull << other | nodes[other].before;
    }
    node->before = node->fails ? 0 : listed;
    for (int other = 0; other < at; other++) {
        int ordered = in_order[node->queue] || nodes[other].kind == BARRIER || (node->kind != WORK && !count);
        if (nodes[other].kind != GATE && nodes[other].queue == node->queue && ordered)
            node->before |= 1ull << other | nodes[other].before;
    }
    cl_command_queue on = queues[node->queue];
    cl_event *events = count ? list : NULL;
    OK(node->kind == MARKER    ? clEnqueueMarkerWithWaitList(on, count, events, &node->event)
       : node->kind == BARRIER ? clEnqueueBarrierWithWaitList(on, count, events, &node->event)
                               : clEnqueueNativeKernel(on, work, &node, sizeof node, 0, NULL, NULL, count, events, &node->event));
    if (below(8) == 0)
        OK(clFlush(on));
}

static void open_gate(struct node *node)
{
    if (node->kind == GATE && !node->end) {
        node->end = ++moment;
        OK(clSetUserEventStatus(node->event, node->fails ? -1 : CL_COMPLETE));
    }
}

static void *open_the_rest(void *nodes)
{
    for (int i = 0; i < NODES; i++)
        open_gate((struct node *)nodes + i * 29 % NODES);
    return NULL;
}

static void check_node(const struct node *nodes, const struct node *node)
{
    cl_int status = INFO(cl_int, clGetEventInfo, node->event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    TRUE(node->fails ? status < 0 : status == CL_COMPLETE);
    TRUE(node->runs == (node->kind == WORK && !node->fails));
    for (int other = 0; other < NODES; other++) {
        if (!(node->before >> other & 1))
            continue;
        TRUE(INFO(cl_int, clGetEventInfo, nodes[other].event, CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE);
        TRUE(!node->runs || nodes[other].end < node->start);
    }
}

static void one_graph(void)
{
    struct node nodes[NODES] = {0};
    cl_command_queue queues[QUEUES];
    int in_order[QUEUES];
    pthread_t opener;
    for (int i = 0; i < QUEUES; i++) {
        in_order[i] = below(2);
        queues[i] = MADE(clCreateCommandQueue(context, device, in_order[i] ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err));
    }
    for (int at = 0; at < NODES; at++) {
        add_node(nodes, at, queues, in_order);
        OK(clSetEventCallback(nodes[at].event, CL_COMPLETE, ended, &nodes[at]));
        open_gate(&nodes[below(at + 1)]);
    }
    TRUE(!pthread_create(&opener, NULL, open_the_rest, nodes));
    for (int waits = below(4); waits; waits--) {
        struct node *node = &nodes[below(NODES)];
        TRUE(clWaitForEvents(1, &node->event) == (node->fails ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : 0));
        check_node(nodes, node);
    }
    for (int i = 0; i < QUEUES; i++) {
        OK(clFinish(queues[i]));
        for (struct node *node = nodes; node < nodes + NODES; node++)
            if (node->kind != GATE && node->queue == i)
                check_node(nodes, node);
        OK(clReleaseCommandQueue(queues[i]));
    }
    pthread_join(opener, NULL);
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        while (!node->calls)
            usleep(100);
        TRUE(node->calls == 1 && (node->told < 0) == node->fails);
        OK(clReleaseEvent(node->event));
    }
}

static void many_graphs(void)
{
    for (int i = 0; i < GRAPHS; i++)
        one_graph();
}

TIMED_CASE(random_event_graphs, CLEAT, 60) { setup(), on_every_thread(many_graphs); }
