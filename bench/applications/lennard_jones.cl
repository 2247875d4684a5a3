__kernel void lennard_jones(__global const float4 *position, __global const int *neighbours,
                            __global float4 *force, int count, int atoms, float cutoff_squared)
{
    uint id = get_global_id(0);
    float4 own = position[id], total = 0.0f;

    for (int j = 0; j < count; j++) {
        float4 other = position[neighbours[j * atoms + id]];
        float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff_squared) {
            float r2inv = 1.0f / r2, r6inv = r2inv * r2inv * r2inv;
            float strength = r2inv * r6inv * (1.5f * r6inv - 2.0f);
            total.x += dx * strength;
            total.y += dy * strength;
            total.z += dz * strength;
        }
    }
    force[id] = total;
}
