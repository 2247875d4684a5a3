#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__kernel void half_activation(__global const half *in, __global const half *bias,
                              __global half *out, half scale)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    half x = in[i] * scale + bias[get_global_id(0)];
    out[i] = x / (1.0h + exp(-x));
}
