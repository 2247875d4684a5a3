/* Kernels give the same bits from SPIR-V, whoever made it, as they do from source. */
#include "spirv.h"

enum { ITEMS = 64, GROUP = 32, SLOTS = 64 };

/* PUT records a result. The last argument is an image of 16 by 8 pixels. */
#define KERNEL(declarations, ...)                                                                              \
    "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"                                                          \
    "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"                                            \
    "#define PUT(x) *out++ = (x)\n#define PUTF(x) PUT(as_uint((float)(x)))\n" declarations "\n"                \
    "kernel void k(global uint *results, global uint *in, read_only image2d_t image) {\n"                          \
    "  uint id = get_global_id(0), lid = get_local_id(0), a = in[id], b = in[id + 64];\n"                      \
    "  int i = a; float x = (a >> 8) * 0x1p-22f - 2, y = (b >> 8) * 0x1p-23f + 1; global uint *out = results + 64 * id;\n" \
    #__VA_ARGS__ "}\n"

static uint32_t *results_of(cl_kernel kernel)
{
    uint32_t in[4 * ITEMS], *out = calloc(ITEMS * SLOTS, sizeof *out);
    for (uint32_t i = 0, state = 1; i < COUNT(in); i++)
        in[i] = state = state * 1664525 + 1013904223;
    cl_image_desc size = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_mem args[] = {buffer_of(ITEMS * SLOTS * sizeof *out, out), buffer_of(sizeof in, in),
                     MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &size, in, &err))};
    for (cl_uint i = 0; i < COUNT(args); i++)
        OK(clSetKernelArg(kernel, i, sizeof *args, args + i));
    OK(launch(kernel, ITEMS, GROUP));
    OK(clEnqueueReadBuffer(queue, args[0], CL_TRUE, 0, ITEMS * SLOTS * sizeof *out, out, NO_EVENTS));
    return out;
}

static void agrees(const char *source)
{
    const char *makers[] = {TRANSLATOR("-O0 -gline-tables-only"), TRANSLATOR("-O2"), NULL};
    setup();
    uint32_t *wanted = results_of(kernel_of(source, "-cl-std=CL2.0"));
    for (size_t m = 0; m < COUNT(makers); m++) {
        note("from %s", makers[m] ? makers[m] : "cleat build");
        uint32_t *got = results_of(kernel_from(program_from(makers[m] ? made_by(makers[m], source) : written_by_cleat(source))));
        for (int i = 0; i < ITEMS * SLOTS; i++)
            CHECK(got[i] == wanted[i], "maker %zu: result %d of item %d is %#x, not %#x", m, i % SLOTS, i / SLOTS, got[i], wanted[i]);
    }
    note("%s", "");
}

CASE(spirv_integers, CLEAT)
{
    agrees(KERNEL("",
        PUT(i / (int)(b | 2)); PUT(a % (b | 1)); PUT(i >> (b & 31)); PUT(abs(i)); PUT(abs_diff(a, b));
        PUT(add_sat(i, (int)b)); PUT(sub_sat(a, b)); PUT(hadd(i, (int)b)); PUT(rhadd(a, b)); PUT(clz(a >> 9)); PUT(ctz(a));
        PUT(mul_hi(i, (int)b)); PUT(mad_hi(a, b, a)); PUT(mad_sat((short)a, (short)b, (short)9)); PUT(rotate(a, b));
        PUT(popcount(a)); PUT(mad24(i >> 9, 77, i)); PUT(upsample((char)a, (uchar)b)); PUT(upsample(a, b) >> 20);
        PUT(clamp((int4)(i, b, 0, 1), -99, 99).y); PUT(min((uchar3)(a), (uchar3)(b)).z); PUT(bitselect(a, b, id));
        PUT(select((int2)(1), (int2)(2), (int2)(i, b)).y); PUT(any((int4)(i, b, 1, 1))); PUT(all((char2)(a, b)));
        PUT(shuffle2((uint4)(a, b, 1, 2), (uint4)(3, 4, 5, 6), (uint2)(a, b)).x);
        PUT(convert_uchar_sat(i >> 22)); PUT(convert_short_sat(a >> 16)); PUT(convert_int2_sat_rtp((float2)(x, y) * 1e9f).x);
        /* All 64 bits count: llvm-spirv 15 writes a malformed switch on the 33 that LLVM would keep. */
        switch (upsample(a, b >> 8) & 0x8000000000000006) { case 0x8000000000000002: case 4: PUT(1); break; case 6: PUT(2); default: PUT(3); }
    ));
}

CASE(spirv_conversions, CLEAT)
{
    agrees(KERNEL("#define TO(T, v) PUT(convert_##T##2(v).y); PUT(convert_##T##2_sat(v).y);\n"
                  "#define FROM(T) { T##2 v = (T)(i >> (b & 31)); TO(char, v) TO(uchar, v) TO(int, v) TO(uint, v) "
                  "PUT(convert_ulong2_sat(v).y >> 20); PUT(convert_long2(v).y >> 20); PUTF(convert_float2_rtp(v).y); }",
        FROM(char) FROM(uchar) FROM(int) FROM(uint) FROM(long)
        PUT(convert_uchar2_sat_rte((float2)(x * 200)).y); PUTF(convert_float2((float2)(x)).y); PUTF((bool)(a & 256));
    ));
}

CASE(spirv_floats, CLEAT)
{
    agrees(KERNEL("",
        float whole; int power; float4 v = (float4)(x, y, -y, 1), cosine;
        PUTF(x / y); PUTF(fma(x, y, x)); PUTF(sin(x)); PUTF(pow(y, x)); PUTF(pown(x, 3)); PUTF(ldexp(v, i & 7).y); PUT(ilogb(x));
        PUTF(fract(x, &whole)); PUTF(whole); PUTF(frexp(x, &power)); PUT(power); PUTF(remquo(y, x, &power)); PUT(power);
        PUTF(sincos(v, &cosine).x); PUTF(cosine.y); PUTF(fmod(x, y)); PUTF(fmax(v, 0.5f).x); PUTF(clamp(v, 0.f, 1.f).x);
        PUTF(step(0.f, v).x); PUTF(dot(v, v.wzyx)); PUTF(length(v.xy)); PUTF(cross(v.xyz, v.zyx).x); PUTF(native_sqrt(y));
        PUT(isnan(sqrt(v)).x); PUT(isinf(x * 2e38f)); PUT(isnormal(x * 1e-38f)); PUT(isfinite(x * 2e38f)); PUT(signbit(x));
        PUT(isunordered(sqrt(x), y)); PUT(isnan(nan(a))); PUTF(convert_float_rtz(a)); PUTF(convert_float_rtn(i));
        PUTF(convert_float_rtp(exp((double)x))); PUT(convert_int_rte(x * 100)); PUT((uint)(y * 1000));
        half h = x, g = y; PUTF(h * g); PUTF(exp2(h)); PUTF(fabs((half4)(h, g, h, g)).z); PUT(isnormal(h * g));
        vstore_half_rtz(x, 0, (global half *)out++); vstore_half2((float2)(x, y), 0, (global half *)out++);
        PUTF(vload_half(0, (global half *)(out - 1))); PUTF(vloada_half2(0, (global half *)(out - 2)).x);
        PUT(vloada_half3(lid, (global half *)in).z > 0); PUT(all(v > 0) + 2 * any(isless(v, x)));
    ));
}

/* LLVM makes fills and copies of these loops, whose lengths differ among work-items. */
CASE(spirv_copies_of_unknown_length, CLEAT)
{
    agrees(KERNEL("",
        uint words[32]; uchar bytes[32]; ushort shorts[32];
        for (int k = 0; k < 32; k++) words[k] = a * k, bytes[k] = b * k, shorts[k] = b + k;
        for (uint k = 0; k < (a & 31); k++) words[k] = 0x07070707;
        for (uint k = 0; k < (b & 31); k++) bytes[k] = id;
        for (uint k = 0; k < (a >> 9 & 31); k++) shorts[k] = ((global ushort *)in)[lid + k];
        PUT(words[b & 31] + bytes[a & 31] + shorts[id & 31]);
        for (int k = 0; k < 32; k++) PUT(bytes[k] << 16 | shorts[k]);
        for (uint k = 0; k < (b >> 9 & 31); k++) out[k] = words[k];
    ));
}

CASE(spirv_memory, CLEAT)
{
    agrees(KERNEL(CODE(
        typedef struct { char tag; float4 v; short list[5]; } record;
        typedef struct __attribute__((packed)) { char tag; uint4 v; } packed;
        constant int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
        constant int *constant rows[] = {&table[1][1], &table[0][0]};
        global uint counter = 5;
        __attribute__((noinline)) record changed(record r, uint n) { r.list[n % 5] += r.tag; return r; }
        uint space(uint *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }
        ),
        local uint shared[64]; uint own[40] = {0};
        own[a % 40] = b; PUT(own[b % 40] + own[a % 40]); PUT(rows[a & 1][b & 1]); PUT(counter);
        record r = changed((record){a, x, {1, 2, 3, 4, 5}}, b); PUT(r.list[id % 5]); PUTF(r.v.w);
        PUT(((global packed *)in)[lid].v.z); PUT(vload3(lid, in).z); PUT(vload16(0, (global uchar *)in + id).sf);
        event_t copied = async_work_group_copy(shared, in, 32, 0);
        copied = async_work_group_strided_copy(shared + 32, in, 32, 3, copied);
        wait_group_events(1, &copied);
        uint *any[] = {in, shared, own}; PUT(space(any[id % 3])); PUT(any[id % 3][lid + 7]);
        PUT(get_work_dim() + get_num_groups(0) * 8 + get_local_size(id & 3) * 64 + get_global_linear_id() * 4096);
        const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        PUTF(read_imagef(image, smooth, (float2)(x, y)).y); PUTF(read_imagef(image, (int2)(id & 15, a & 7)).w);
        PUT(get_image_width(image) * 100 + get_image_height(image));
        PUT(get_image_channel_order(image)); PUT(get_image_channel_data_type(image));
    ));
}

CASE(spirv_atomics_and_groups, CLEAT)
{
    agrees(KERNEL("",
        local atomic_int total; local uint most; global atomic_uint *own = (global atomic_uint *)(results + 64 * id + 62);
        if (lid == 0) { atomic_store(&total, 0); most = 0; }
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add_explicit(&total, i, memory_order_relaxed, memory_scope_work_group); atomic_max(&most, a);
        work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
        PUT(atomic_load(&total)); PUT(most); PUT(atomic_exchange(own, a)); PUT(atomic_fetch_xor(own, b));
        uint expected = a & 1 ? a ^ b : 0; PUT(atomic_compare_exchange_strong(own, &expected, 9)); PUT(expected);
        PUT(atomic_cmpxchg((global uint *)own, 9, 10)); PUT(atomic_inc((global uint *)own));
        PUT(atomic_min((global int *)own, i)); PUT(atom_add((global ulong *)own, (ulong)b << 20));
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
        PUT(work_group_reduce_min(i)); PUT(work_group_scan_inclusive_max(a)); PUT(work_group_scan_exclusive_add(a));
        PUTF(work_group_broadcast(x, 3)); PUT(work_group_any(a % 40 == 0) != 0); PUT(work_group_all(a > 99) != 0);
    ));
}

CASE(spirv_sub_groups, CLEAT)
{
    agrees(KERNEL("__attribute__((intel_reqd_sub_group_size(8)))",
        uint lane = get_sub_group_local_id();
        PUT(get_sub_group_id() + 16 * get_sub_group_size() + 256 * get_num_sub_groups() + 4096 * lane);
        PUT(sub_group_reduce_add(a)); PUT(sub_group_scan_exclusive_min(i)); PUT(sub_group_scan_inclusive_max((uchar)a));
        PUTF(sub_group_broadcast(x, 2)); PUT(sub_group_any(a % 9 == 0) != 0); sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        PUT(sub_group_shuffle(a, b & 7)); PUT(sub_group_shuffle_xor((short)a, 5));
        uint up = sub_group_shuffle_up(a, 2); PUT(lane < 2 ? 0 : up);
        uint4 ballot = sub_group_ballot(a >> 9 & 1); PUT(ballot.x); PUT(sub_group_ballot_bit_count(ballot));
        PUT(sub_group_ballot_exclusive_scan(ballot)); PUT(sub_group_ballot_bit_extract(ballot, 3) != 0);
        PUT(get_sub_group_lt_mask().x); PUT(sub_group_clustered_reduce_xor(a, 4));
        if (a >> 20 & 1) {
            PUT(sub_group_elect() != 0); PUT(sub_group_broadcast_first(a)); PUT(sub_group_non_uniform_reduce_mul(a));
            PUT(sub_group_non_uniform_scan_inclusive_logical_or(b >> 9 & 1) != 0); PUT(sub_group_non_uniform_all_equal(b >> 31) != 0);
        }
    ));
}

CASE(spirv_prints, CLEAT)
{
    const char *source = CODE(kernel void k(global int *p) { printf("%s %d %.1f %v2hhx\n", "text", *p, 1.5f, (uchar2)(10, 11)); });
    char line[64];
    setup();
    stdout_to("printed");
    apply(kernel_from(program_from(made_by(TRANSLATOR("-O2"), source))), -3);
    apply(kernel_from(program_from(written_by_cleat(source))), -3);
    fflush(stdout);
    FILE *printed = fopen("printed", "r");
    for (int i = 0; i < 2; i++)
        TRUE(fgets(line, sizeof line, printed) && !strcmp(line, "text -3 1.5 a,b\n"));
}
