// target: avx512
// local: 8, 8
// width: 16
// asm: vsqrtps.*%zmm

kernel void roots(global float *m, int n) {
    int x = get_group_id(0) * 8 + get_local_id(0), y = get_group_id(1) * 8 + get_local_id(1);
    m[y * n + x] = sqrt(m[y * n + x]); // remark: contiguous load
}
