// target: avx2, avx512
// no-asm: unpck

kernel void blend(global float4 *a, global const float4 *b) {
    size_t i = get_global_id(0);
    a[i] = a[i] * b[i] + b[i]; // remark: contiguous load
}
