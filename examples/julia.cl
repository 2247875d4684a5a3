// Rounds each operation by itself, as the host does, so that the two agree exactly.
#pragma OPENCL FP_CONTRACT OFF

// One work-item for each pixel. Neighbours leave the loop at different times.
kernel void julia(global int *steps, global uchar4 *pixels, float2 c, float scale, int limit)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float re = (x - width / 2) * scale, im = (y - height / 2) * scale;

    int n = 0;
    for (; n < limit && re * re + im * im < 256.0f; n++) {
        float next = re * re - im * im + c.x;
        im = 2.0f * re * im + c.y;
        re = next;
    }
    steps[y * width + x] = n;

    float3 colour = 0.0f;
    if (n < limit) {
        float depth = sqrt(n + 5.0f - log2(log2(re * re + im * im)));
        colour = 0.5f + 0.5f * cos(0.42f * depth + (float3)(2.2f, 1.7f, 1.1f));
    }
    pixels[y * width + x] = convert_uchar4_sat_rte(255.0f * (float4)(colour, 1.0f));
}
