// no-ir: masked\.gather
// ir: load <\d+ x i32>
// no-ir: load <\d+ x i8>

kernel void grey(global float *out, global const uchar4 *pixels) {
    uchar4 p = pixels[get_global_id(0)];
    out[get_global_id(0)] = 0.3f * p.x + 0.6f * p.y + 0.1f * p.z * p.w;
}
