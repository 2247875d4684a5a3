// Accesses outside an object, by every way that a pointer can travel.
#define G (int)get_global_id(0)
#define L (int)get_local_id(0)

constant int TABLE[4] = {1, 2, 3, 4};
typedef struct { global int *data; int count; } View;
typedef struct { int values[4]; } Four;
typedef struct { int key; float3 position; } Record;

__attribute__((noinline)) int fetch(global const int *p, int i) {
    return p[i]; // out-of-bounds
}
void poke(int *p, int i) {
    p[i] = 1; // out-of-bounds
}
int through_view(View *view, int i) {
    return view->data[i]; // out-of-bounds
}

kernel void before_start(global int *out, global int *in) {
    out[G] = in[G - 1]; // out-of-bounds
}
kernel void far_away(global int *out, int n) {
    out[G + ((long)n << 34)] = 1; // out-of-bounds
}
kernel void wraps_32_bits(global int *out, global int *in) {
    out[G] = in[(uint)G - 1]; // out-of-bounds
}
kernel void in_a_call(global int *out, global int *in) { out[G] = fetch(in + 1, G); }
kernel void in_a_struct(global int *out, global int *in) {
    View view = {in, 128};
    out[G] = through_view(&view, 2 * G);
}
kernel void private_in_a_call(global int *out) {
    int a[3] = {0}, b[3] = {0};
    poke(a, 3);
    out[G] = a[0] + b[0];
}
kernel void constant_index(global int *out) {
    int a[4] = {1, 2, 3, 4};
    out[G] = a[4]; // out-of-bounds
    out[G] += TABLE[4]; // out-of-bounds
}
kernel void last_iteration(global int *out) {
    int sum = 0;
    for (int i = 0; i <= 4; i++)
        sum += TABLE[i]; // out-of-bounds
    out[G] = sum;
}
kernel void walks_off(global int *out, constant int *frozen, int n) {
    int sum = 0;
    for (constant int *p = frozen + G; n--; p++)
        sum += *p; // out-of-bounds
    out[G] = sum;
}
kernel void selected(global int *out, local int *scratch) {
    local int small[8];
    local int *p = G & 1 ? small : scratch;
    p[L] = 1; // out-of-bounds
}
kernel void table_of_pointers(global int *out, global int *in, global int *frozen) {
    global int *sources[2] = {in, frozen + 1};
    out[G] = sources[G & 1][G]; // out-of-bounds
    int a[2] = {0}, b[8] = {0}, *own[2] = {a, b};
    out[G] += own[G & 1][5]; // out-of-bounds
}
kernel void through_an_integer(global int *out) {
    *(global int *)((size_t)out + 4 * G + 512) = 1; // out-of-bounds
}
kernel void sub_buffer(global int *front) {
    front[G] = 1; // out-of-bounds
}
kernel void vectors(global int *out, global int *in) {
    int4 v = vload4(0, in + G); // out-of-bounds
    if (G < 43)
        vstore3(v.xyz, G, out); // out-of-bounds
}
kernel void whole_struct(global Record *out, global Record *in) {
    Record record = in[G]; // out-of-bounds
    out[G] = record; // out-of-bounds
}
kernel void by_value(global int *out, Four four) {
    out[G] = four.values[G % 5]; // out-of-bounds
}
kernel void atomics(global int *out) {
    atomic_inc(&out[G + 1]); // out-of-bounds
}
kernel void second_result(global float *out) {
    fract(1.5f * G, out + G + 1); // out-of-bounds
}
kernel void asynchronous(global int *in, local int *scratch, int n) {
    event_t done = async_work_group_copy(scratch, in, n + 1, 0); // out-of-bounds
    wait_group_events(1, &done);
}
kernel void rows_2d(global int *out) {
    local int tile[4][8];
    tile[get_local_id(1) + 1][L] = 1; // out-of-bounds
}
kernel void pixels_2d(read_only image2d_t picture, write_only image2d_t canvas) {
    int2 at = (int2)(G, get_global_id(1));
    int4 color = read_imagei(picture, at - 1); // out-of-bounds
    write_imagei(canvas, at + (int2)(0, 1), color); // out-of-bounds
}
kernel void misaligned(global int *out, global char *in) {
    out[G] = *(global int *)(in + G); // misaligned
    out[G] += (*(global int4 *)(in + 4)).x; // misaligned
}
kernel void misaligned_in_arrays(global int *out) {
    local int tile[68];
    char bytes[8] = {0};
    *(local int4 *)&tile[1] = 1; // misaligned
    out[G] = *(int *)(bytes + G % 4); // misaligned
}
kernel void dead_accesses(global int *in) {
    int a[4], unused = in[G + 128]; // out-of-bounds
    a[4] = 1; // out-of-bounds
}
kernel void wider_than_the_variable(global int *out) {
    int x = G;
    out[G] = *(long *)&x; // out-of-bounds
}
kernel void null(global int *out, global int *none, int n) {
    none[G] = 1; // null-pointer
    global int *p = n < 0 ? out : 0;
    out[G] = *p; // null-pointer
}
kernel void frozen_buffer(global int *frozen) {
    frozen[G] = 1; // read-only
}

kernel void ok_strays_and_returns(global int *out, global int *in, int n) {
    global int *one_based = in - 1, *end = in + 128;
    int a[4] = {1, 2, 3, 4}, *ends[2] = {a + 4, a + 2};
    out[G] = one_based[G + 1] + end[-1 - G] + ends[G & 1][-1] + (G + n < 128 ? in[G + n] : 0);
}
kernel void ok_adjacent(global int *front, global int *back) {
    global int *ends[2] = {front + 64, back + 64};
    ends[G >> 6][-1 - L] = G;
}
kernel void ok_optional(global int *out, global int *none, global int *frozen) {
    out[G] = none ? none[G] : frozen[G];
}
kernel void ok_vectors(global int *out, global int *in) {
    int3 last = vload3(0, in + 125);
    out[G] = last.z + vload4(0, in + G % 125).w + vload_half(255, (global half *)in);
}
kernel void ok_aligns_itself(global int *out, global char *in) {
    global int *p = (global int *)(((size_t)(in + G) + 3) & ~3UL);
    out[G] = *p;
}
kernel void ok_casts_in_arrays(global int *out, global char *in) {
    typedef struct __attribute__((packed)) { char tag; int value; } Packed;
    char bytes[16] = {0};
    ((Packed *)bytes)[G % 3].value = G;
    out[G] = *(int *)(bytes + 4) + vload4(0, bytes + 1).y + ((global Packed *)in)[G % 100].value;
}
kernel void ok_beyond_a_member(global int *out, global int *in) {
    typedef struct { int count, items[1]; } List;
    local int tile[8][8];
    tile[L / 8][L % 8] = L;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = ((global List *)in)->items[G % 127] + (&tile[0][0])[63 - L];
}
kernel void ok_samples_2d(global int *out, read_only image2d_t picture) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    out[get_global_id(1) * 16 + G] = read_imagei(picture, edge, (int2)(G - 5, 100)).x;
}
