// ir: vector\.reduce\.add

kernel void total(global int *sum, global const int *values) {
    atomic_add(sum, values[get_global_id(0)]);
}
