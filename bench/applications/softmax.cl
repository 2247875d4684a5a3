// As a tensor compiler writes it: sizes are constants, and IDs come from groups.
__kernel void softmax(__global float *data0, __global float *data1)
{
    __attribute__((aligned(16))) __local float temp0[16], temp1[16];
    int gidx0 = get_group_id(0);
    int lidx0 = get_local_id(0);
    int alu0 = (gidx0 << 10) + (lidx0 << 6);

    float acc0 = -INFINITY;
    for (int ridx0 = 0; ridx0 < 64; ridx0++) {
        float val0 = *(data1 + (alu0 + ridx0));
        acc0 = (acc0 < val0) ? val0 : acc0;
    }
    *(temp0 + lidx0) = acc0;
    barrier(CLK_LOCAL_MEM_FENCE);
    float acc1 = -INFINITY;
    for (int ridx1 = 0; ridx1 < 16; ridx1++) {
        float val1 = *(temp0 + ridx1);
        acc1 = (acc1 < val1) ? val1 : acc1;
    }

    float acc2 = 0.0f;
    for (int ridx2 = 0; ridx2 < 16; ridx2++) {
        float4 val2 = *((__global float4 *)(data1 + (alu0 + (ridx2 << 2))));
        acc2 = acc2 + exp2((val2.x - acc1) * 1.442695f) + exp2((val2.y - acc1) * 1.442695f)
             + exp2((val2.z - acc1) * 1.442695f) + exp2((val2.w - acc1) * 1.442695f);
    }
    *(temp1 + lidx0) = acc2;
    barrier(CLK_LOCAL_MEM_FENCE);
    float acc3 = 0.0f;
    for (int ridx3 = 0; ridx3 < 16; ridx3++)
        acc3 = acc3 + *(temp1 + ridx3);

    for (int ridx4 = 0; ridx4 < 16; ridx4++) {
        int alu1 = (gidx0 << 10) + (ridx4 << 6) + (lidx0 << 2);
        float4 val3 = *((__global float4 *)(data1 + alu1));
        *((__global float4 *)(data0 + alu1)) = exp2((val3 - acc1) * 1.442695f) * (1 / acc3);
    }
}
