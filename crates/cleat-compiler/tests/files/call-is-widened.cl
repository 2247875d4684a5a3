// ir: call .*@polynomial\.x\d+\(
// no-ir: @polynomial\(

__attribute__((noinline)) float polynomial(float x, float c) {
    return (x * x + c) * x + 1;
}

kernel void apply(global float *data, float c) {
    data[get_global_id(0)] = polynomial(data[get_global_id(0)], c);
}
