// options: -cl-std=CL3.0
// no-ir: atomicrmw
kernel void k(global atomic_float *sum, global const float *values) {
    atomic_fetch_add_explicit(sum, values[get_global_id(0)], memory_order_relaxed); // remark: one atomic
}
