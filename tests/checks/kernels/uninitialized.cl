// Values that were never written.
#define G (int)get_global_id(0)
#define L (int)get_local_id(0)

typedef struct { char tag; int value; float3 position; } Padded;
typedef struct { int used, unused; } Pair;
typedef struct { union { char small; long large; } u; char name[8]; } Tagged;

int maybe(int x) {
    int result;
    if (x > 3)
        result = x;
    return result;
}
void set_first(Pair *pair) { pair->used = 1; }

kernel void accumulator(global float *out, int n) {
    float sum;
    for (int i = 0; i < n; i++)
        sum += i;
    out[G] = sqrt(sum); // uninitialized
}
kernel void returned(global int *out) {
    out[G] = maybe(G); // uninitialized
}
kernel void branch(global int *out) {
    bool is_found;
    if (G == 5)
        is_found = true;
    if (is_found) // uninitialized
        out[G] = 1;
}
kernel void address(global int *out, global int *in) {
    int index;
    out[G] = in[index & 7]; // uninitialized
}
kernel void array(global int *out) {
    int a[16];
    for (int i = 0; i < 15; i++)
        a[i] = i;
    out[G] = a[G % 16]; // uninitialized
}
kernel void each_iteration_anew(global int *out) {
    for (int i = 0; i < 2; i++) {
        int a[4];
        if (i == 0)
            a[G % 4] = 1;
        out[G] = a[G % 4]; // uninitialized
    }
}
kernel void member(global Pair *out) {
    Pair pair;
    set_first(&pair);
    if (G < 64)
        out[G] = pair; // uninitialized
}
kernel void member_beside_padding(global Padded *out) {
    Padded padded;
    padded.tag = 1;
    padded.position = 0;
    if (G < 16)
        out[G] = padded; // uninitialized
}
kernel void component(global int4 *out) {
    int4 v;
    v.xyz = G;
    if (G < 32)
        out[G] = v; // uninitialized
}
kernel void union_member(global int *out) {
    Tagged tagged;
    tagged.u.small = 1;
    out[G] = tagged.u.large; // uninitialized
}
kernel void left_by_another_group(global int *out, local int *scratch) {
    if (get_group_id(0) == 0)
        scratch[L] = 1;
    out[G] = scratch[L]; // uninitialized
}
kernel void histogram(global int *out) {
    local int bins[4];
    atomic_inc(&bins[L % 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L < 4)
        atomic_add(&out[L], bins[L]); // uninitialized
}
kernel void copied_out(global int *out, local int *scratch) {
    if (L != 9)
        scratch[L] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(out + G - L, scratch, 64, 0); // uninitialized
    wait_group_events(1, &done);
}

kernel void buffer_not_cleared(global int *fresh, global int *in) {
    fresh[G] += in[G]; // uninitialized
}
kernel void counters_not_cleared(global int *fresh) {
    atomic_inc(&fresh[G % 4]); // uninitialized
}
kernel void buffer_half_written(global int *out, constant int *begun) {
    if (begun[G] > 0) // uninitialized
        out[G] = 1;
}
kernel void buffer_through_a_struct(global int *out, global Padded *fresh) {
    Padded padded = fresh[G % 16];
    out[G] = padded.value * 2; // uninitialized
}

kernel void ok_written_half(global int *out, global int *begun) {
    int loaded = begun[G];
    out[G] = G < 64 ? loaded + 1 : 2;
}
kernel void ok_buffer_as_scratch(global int *out, global int *fresh, global int *fresh_back) {
    fresh[G] = G;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = G < 64 ? fresh[G ^ 1] : fresh_back[L ^ 1];
}
kernel void ok_buffer_in_parts(global int *out, global int4 *fresh, global Padded *begun) {
    if (G >= 8)
        return;
    fresh[G].x = G;
    fresh[G].yz = 2;
    begun[8 + G].value = fresh[G].x + fresh[G].z;
    begun[G] = begun[8 + G];
    out[G] = begun[G].value;
}
kernel void ok_buffer_through_a_table(global int *out, global int *fresh) {
    global int *both[2] = {out, fresh};
    for (int i = 0; i < 2; i++)
        both[(G + i) & 1][G] = i;
    out[G] += 2 * fresh[G];
}
kernel void ok_padding(global Padded *out, global Tagged *in) {
    local Padded staged[64];
    staged[L].tag = 1;
    staged[L].value = G;
    staged[L].position = (float3)(1, 2, 3);
    Padded copy = staged[L];
    Tagged tagged;
    tagged.u.small = 1;
    tagged.name[0] = 0;
    if (G < 16)
        out[G] = copy, in[G] = tagged;
}
kernel void ok_three_elements(global float *out, global float3 *in) {
    float3 v;
    v.x = v.y = v.z = G;
    if (G < 32) {
        in[G] = normalize(v + 1);
        out[G] = in[G].z;
    }
}
kernel void ok_parts(global int *out) {
    Pair pair, copies[2];
    set_first(&pair);
    copies[G & 1] = pair;
    int4 v;
    v.xy = G;
    float4 f = fabs(convert_float4(v * 2));
    out[G] = copies[G & 1].used + f.y + shuffle(v, (uint2)(G & 1, 0)).x;
}
kernel void ok_not_chosen(global int *out) {
    int never, bits;
    bits = (bits & ~0xff) | 7;
    out[G] = (G < 0 ? never : 1) + select(never, 2, G >= 0) + (never & 0) + (uchar)bits;
}
kernel void ok_shifted_in(global uint *out) {
    uint word, half_set;
    for (int i = 0; i < 4; i++)
        word = word << 8 | (G + i);
    half_set = (half_set & 0xffff0000) | 5;
    out[G] = word + (rotate(half_set, 8u) & 0xff00);
}
kernel void ok_written_by_built_ins(global float *out) {
    float whole, cosine, a[4];
    float part = modf(G * 0.25f, &whole) + sincos(0.0f, &cosine);
    vstore4((float4)G, 0, a);
    out[G] = whole + part + cosine + a[G % 4];
}
kernel void ok_written_through_a_table(global int *out) {
    local int x[64], y[64];
    local int *shared[2] = {x, y};
    int a, b, *own[2] = {&a, &b};
    for (int i = 0; i < 2; i++)
        *own[(G + i) & 1] = shared[(G + i) & 1][L] = i;
    out[G] = a + 2 * b + x[L] + 2 * y[L];
}
