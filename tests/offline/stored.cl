// The source of stored-abi-N.bin: cleat build stored.cl --target x86-64 -o stored-abi-N.bin

kernel void scale(global int *out, global const int *in, int factor) {
    out[get_global_id(0)] = in[get_global_id(0)] * factor + get_global_size(0);
}

kernel void mirror(global int *data, local int *tile) {
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] + get_group_id(0);
}
