/* Random sequences of valid and invalid calls, from several threads. */
#include "random.h"

enum { SIZE = 512, BUFFERS = 6 };

/* What a buffer should hold. A released one has no references. */
struct model { cl_mem handle; unsigned references; size_t size; unsigned char bytes[SIZE]; };

static cl_program program;

static size_t any_size(void) { return below(16) ? below(SIZE / 2) : below(2) ? below(2 * SIZE) : 0 - (size_t)below(SIZE); }

static cl_int range_verdict(const struct model *buffer, size_t offset, size_t size)
{
    return !buffer->references ? CL_INVALID_MEM_OBJECT : offset > buffer->size || size > buffer->size - offset ? CL_INVALID_VALUE : 0;
}

/* Compares a call's code with the model's, and says whether the call took effect. */
#define AS_MODELLED(verdict, call) ({ cl_int code_ = verdict; want(code_, "the model's code", call, #call); !code_; })

static void modelled_step(struct model *a, struct model *b, cl_kernel kernel)
{
    unsigned char host[SIZE], value = below(256);
    size_t offset = any_size(), size = any_size(), target = any_size();
    cl_int verdict = range_verdict(a, offset, size), dead = a->references ? 0 : CL_INVALID_MEM_OBJECT;
    switch (below(9)) {
    case 0:
        if (!a->references) {
            *a = (struct model){.references = 1, .size = 1 + below(SIZE)};
            a->handle = buffer_of(a->size, NULL);
        } else if (below(8) == 0) {
            OK(clRetainMemObject(a->handle));
            TRUE(INFO(cl_uint, clGetMemObjectInfo, a->handle, CL_MEM_REFERENCE_COUNT) == ++a->references);
        }
        break;
    case 1:
        if (below(4) == 0 && AS_MODELLED(dead, driver()->clReleaseMemObject(a->handle)) && !--a->references)
            OK(clFinish(queue)); /* Its commands keep it valid until then. */
        break;
    case 2:
        for (size_t i = 0; i < SIZE; i++)
            host[i] = value + i;
        if (AS_MODELLED(verdict, clEnqueueWriteBuffer(queue, a->handle, CL_TRUE, offset, size, host, NO_EVENTS)))
            memcpy(a->bytes + offset, host, size);
        break;
    case 3:
        if (AS_MODELLED(verdict, clEnqueueFillBuffer(queue, a->handle, &value, 1, offset, size, NO_EVENTS)))
            memset(a->bytes + offset, value, size);
        break;
    case 4:
        verdict = !b->references ? CL_INVALID_MEM_OBJECT : verdict ?: range_verdict(b, target, size);
        if (!verdict && a == b && offset < target + size && target < offset + size)
            verdict = CL_MEM_COPY_OVERLAP;
        if (AS_MODELLED(verdict, clEnqueueCopyBuffer(queue, a->handle, b->handle, offset, target, size, NO_EVENTS)))
            memmove(b->bytes + target, a->bytes + offset, size);
        break;
    case 5:
        if (!AS_MODELLED(dead, clSetKernelArg(kernel, 0, sizeof a->handle, &a->handle)) || verdict)
            break;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, NULL, NO_EVENTS));
        for (size_t i = offset; i < offset + size; i++)
            a->bytes[i] = a->bytes[i] * 3 + i;
        break;
    case 6: {
        cl_int err;
        void *mapped = clEnqueueMapBuffer(queue, a->handle, CL_TRUE, CL_MAP_READ, offset, size, NO_EVENTS, &err);
        if (AS_MODELLED(verdict ?: size ? 0 : CL_INVALID_VALUE, err)) {
            TRUE(!memcmp(mapped, a->bytes + offset, size));
            OK(clEnqueueUnmapMemObject(queue, a->handle, mapped, NO_EVENTS));
        }
        break;
    }
    default:
        if (AS_MODELLED(verdict, clEnqueueReadBuffer(queue, a->handle, CL_TRUE, offset, size, host, NO_EVENTS)))
            TRUE(!memcmp(host, a->bytes + offset, size));
    }
}

/* The threads share one queue. Too few buffers die for a released handle to be given out again. */
static void modelled_calls(void)
{
    struct model buffers[BUFFERS] = {0};
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &err));
    for (int i = 0; i < BUFFERS; i++)
        buffers[i].handle = (cl_mem)kernel;
    for (int i = 0; i < 50000; i++) {
        struct model *first = &buffers[below(BUFFERS)];
        modelled_step(first, &buffers[below(BUFFERS)], kernel);
    }
}

TIMED_CASE(random_calls_match_a_model, CLEAT, 60)
{
    setup();
    program = program_of("kernel void k(global uchar *p) { size_t i = get_global_id(0); p[i] = p[i] * 3 + i; }\n");
    must_build(program, NULL);
    on_every_thread(modelled_calls);
}

enum type { CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT, TYPES };
static void *_Atomic pool[TYPES][4];
static atomic_long succeeded, refused;

/* Usually of that type, though another thread may be releasing it. */
static void *pick(enum type type)
{
    return below(32) ? pool[below(32) ? type : below(TYPES)][below(COUNT(*pool))] : (char *)pool[type][0] + below(64);
}

static cl_int release(enum type type, void *handle)
{
    const cl_icd_dispatch *cl = driver();
    void *calls[] = {cl->clReleaseContext, cl->clReleaseCommandQueue, cl->clReleaseMemObject, cl->clReleaseSampler,
                     cl->clReleaseProgram, cl->clReleaseKernel, cl->clReleaseEvent};
    return ((cl_int(*)(void *))calls[type])(handle);
}

static void keep(enum type type, void *made)
{
    if (made)
        release(type, atomic_exchange(&pool[type][below(COUNT(*pool))], made));
}

static cl_int wild_step(void)
{
    static unsigned char host[64 * SIZE];
    static const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_icd_dispatch *cl = driver();
    /* An empty place in the pool is a null handle, which is a valid argument. */
    const char *source = "kernel void k(global int *p) { if (p) *p += 1; }";
    void *memory = pick(MEMORY), *in = below(4) ? context : pick(CONTEXT);
    cl_event after = pick(EVENT), made = NULL;
    cl_uint count = below(2);
    size_t *origin = XYZ(below(8) ? below(4) : any_size(), below(2), 0), *region = XYZ(below(8), below(4), 1), pitch;
    cl_int err = CL_SUCCESS;
#define EVENTS count, count ? &after : NULL, &made
    switch (below(24)) {
    case 0: keep(CONTEXT, cl->clCreateContext(NULL, 1, &device, NULL, NULL, &err)); break;
    case 1: keep(QUEUE, cl->clCreateCommandQueue(in, device, below(5), &err)); break;
    case 2: keep(MEMORY, cl->clCreateBuffer(in, below(8), 4 + any_size() % SIZE, NULL, &err)); break;
    case 3: keep(MEMORY, cl->clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, XYZ(128 * below(2), any_size(), 0), &err)); break;
    case 4: {
        cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D + below(6), below(9), below(5), 2, 2, .buffer = below(2) ? memory : NULL};
        keep(MEMORY, cl->clCreateImage(in, 0, &format, &desc, NULL, &err));
        break;
    }
    case 5: keep(SAMPLER, cl->clCreateSampler(in, below(2), CL_ADDRESS_NONE + below(6), CL_FILTER_NEAREST, &err)); break;
    case 6: keep(PROGRAM, below(8) ? NULL : cl->clCreateProgramWithSource(in, 1, &source, NULL, &err)); break;
    case 7: err = cl->clBuildProgram(pick(PROGRAM), 0, NULL, NULL, NULL, NULL); break;
    case 8: keep(KERNEL, cl->clCreateKernel(pick(PROGRAM), "k", &err)); break;
    case 9: keep(KERNEL, cl->clCloneKernel(pick(KERNEL), &err)); break;
    case 10: case 11: err = cl->clSetKernelArg(pick(KERNEL), 0, sizeof memory, &memory); break;
    case 12: err = cl->clEnqueueTask(pick(QUEUE), pick(KERNEL), EVENTS); break;
    case 13: err = cl->clEnqueueReadBuffer(pick(QUEUE), memory, below(2), any_size(), any_size(), host, EVENTS); break;
    case 14: err = cl->clEnqueueCopyBufferRect(pick(QUEUE), memory, pick(MEMORY), origin, XYZ(any_size(), 0, 0), region, any_size(), 0, any_size(), 0, EVENTS); break;
    case 15: err = cl->clEnqueueWriteImage(pick(QUEUE), memory, below(2), origin, region, below(64), 0, host, EVENTS); break;
    case 16: err = cl->clEnqueueCopyImageToBuffer(pick(QUEUE), memory, pick(MEMORY), origin, region, any_size(), EVENTS); break;
    case 17: err = cl->clEnqueueFillImage(pick(QUEUE), memory, host, origin, region, EVENTS); break;
    case 18: cl->clEnqueueMapImage(pick(QUEUE), memory, below(2), below(5), origin, region, &pitch, &pitch, EVENTS, &err); break;
    case 19: err = cl->clEnqueueBarrierWithWaitList(pick(QUEUE), EVENTS); break;
    case 20: err = below(2) ? cl->clFinish(pick(QUEUE)) : cl->clWaitForEvents(1, &after); break;
    case 21: err = cl->clGetMemObjectInfo(memory, CL_MEM_TYPE + below(12), below(16), host, NULL); break;
    case 22: err = cl->clGetEventInfo(after, CL_EVENT_COMMAND_QUEUE + below(6), below(16), host, NULL); break;
    default: {
        enum type type = QUEUE + below(TYPES - QUEUE);
        err = release(type, pick(type));
    }
    }
    TRUE(!(err && made));
    keep(EVENT, made);
    return err;
}

static void wild_calls(void)
{
    for (int i = 0; i < 200000; i++) {
        cl_int code = wild_step();
        /* A panic in the driver would be CL_OUT_OF_RESOURCES. */
        CHECK(code <= 0 && code >= CL_INVALID_IMAGE_DESCRIPTOR && code != CL_OUT_OF_RESOURCES, "a call gave %d", code);
        ++*(code ? &refused : &succeeded);
    }
}

TIMED_CASE(random_calls_race_on_shared_handles, CLEAT, 120)
{
    setup();
    on_every_thread(wild_calls);
    note("%ld calls succeeded and %ld were refused", succeeded, refused);
    TRUE(succeeded > refused / 10 && refused > succeeded / 10);
    full_use(1);
}
