// local: 1
// merges: true

kernel void twice(global float *m) {
    m[get_group_id(0) + get_local_id(0)] *= 3; // remark: contiguous load
}
