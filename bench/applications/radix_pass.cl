#define GROUP 128

// The sum of `value` over the work-items before this one, and over all of them.
uint exclusive_sum(uint value, __local uint *sums, uint *total)
{
    uint id = get_local_id(0);
    sums[id] = 0;
    id += GROUP;
    sums[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint distance = 1; distance < GROUP; distance *= 2) {
        uint before = sums[id - distance];
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    *total = sums[2 * GROUP - 1];
    return sums[id] - value;
}

// Sorts each block of keys by four of their bits, a stable split for each bit.
__kernel void radix_pass(__global const uint4 *in, __global uint4 *out, uint first_bit)
{
    __local uint sums[2 * GROUP], keys[4 * GROUP];
    uint id = get_local_id(0);
    uint4 key = in[get_global_id(0)];

    for (uint bit = first_bit; bit < first_bit + 4; bit++) {
        uint4 low = ~(key >> bit) & 1;
        uint lows;
        uint4 before = exclusive_sum(low.x + low.y + low.z + low.w, sums, &lows);
        before += (uint4)(0, low.x, low.x + low.y, low.x + low.y + low.z);
        uint4 place = select(lows + 4 * id + (uint4)(0, 1, 2, 3) - before, before, low != 0);

        keys[place.x] = key.x;
        keys[place.y] = key.y;
        keys[place.z] = key.z;
        keys[place.w] = key.w;
        barrier(CLK_LOCAL_MEM_FENCE);
        key = vload4(id, keys);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = key;
}
