typedef struct {
    float4 centre; // w is the radius
    float4 colour; // w is the share of light that it reflects
} Sphere;

typedef struct {
    float3 origin, direction;
} Ray;

// The index of the first sphere that the ray meets, or -1.
int nearest(const Ray *ray, __constant Sphere *spheres, int count, float *distance)
{
    int found = -1;
    *distance = INFINITY;
    for (int i = 0; i < count; i++) {
        float3 to_centre = spheres[i].centre.xyz - ray->origin;
        float along = dot(to_centre, ray->direction), radius = spheres[i].centre.w;
        float inside = along * along - dot(to_centre, to_centre) + radius * radius;
        if (inside < 0.0f)
            continue;
        float t = along - sqrt(inside);
        if (t > 0.01f && t < *distance) {
            *distance = t;
            found = i;
        }
    }
    return found;
}

__kernel void ray_cast(__constant Sphere *spheres, int count, __global float4 *picture, int side)
{
    int id = get_global_id(0);
    float2 point = ((float2)(id % side, id / side) + 0.5f) / side - 0.5f;
    Ray ray = {(float3)(0.0f), normalize((float3)(point, 1.0f))};

    float3 light = 0.0f;
    float weight = 1.0f;
    for (int bounce = 0; bounce < 3; bounce++) {
        float distance;
        int hit = nearest(&ray, spheres, count, &distance);
        if (hit < 0) {
            light += weight * (0.5f + 0.5f * ray.direction.y);
            break;
        }
        Sphere sphere = spheres[hit];
        ray.origin += distance * ray.direction;
        float3 normal = normalize(ray.origin - sphere.centre.xyz);
        light += weight * sphere.colour.xyz * pow(fmax(-normal.z, 0.0f), 1.5f);
        weight *= sphere.colour.w;
        ray.direction -= 2.0f * dot(ray.direction, normal) * normal;
    }
    picture[id] = (float4)(light, 1.0f);
}
