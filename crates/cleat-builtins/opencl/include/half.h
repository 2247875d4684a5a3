// Conversions between float and the bits of a half, in integer and float operations that widen.

INLINE float soft_from_half(ushort bits) {
    uint magnitude = bits & 0x7fff, rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    float normal = as_float((magnitude << 13) + (rebias << 23));
    float value = magnitude < 0x400 ? (int)magnitude * 0x1p-24f : normal;
    return as_float(as_uint(value) | (uint)(bits & 0x8000) << 16);
}

// Rounds to nearest even.
INLINE ushort soft_to_half(float x) {
    float a = __builtin_fabsf(x);
    uint bits = as_uint(a);
    // The sum's last place is a subnormal half's, so the addition does the rounding.
    uint subnormal = as_uint(a + 0.5f) - as_uint(0.5f);
    uint normal = (bits - ((127 - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    uint magnitude = a < 0x1p-14f ? subnormal : __builtin_elementwise_min(normal, 0x7c00U);
    return (a == a ? magnitude : 0x7e00) | (as_uint(x) >> 16 & 0x8000);
}

// Rounds to odd, after which any rounding to half gives what it would have given for `x`.
INLINE float to_odd_float(double x) {
    float nearest = x;
    uint truncated = as_uint(nearest) - (__builtin_fabs(nearest) > __builtin_fabs(x));
    return as_float(truncated | (nearest != x));
}

INLINE float to_odd_float(float x) { return x; }

// Without the instructions, LLVM would call the functions above once for each lane.
INLINE float from_half(ushort bits) {
    return __cleat_has_fma() ? (float)AS(half, bits) : soft_from_half(bits);
}

INLINE ushort to_half(float x) { return __cleat_has_fma() ? AS(ushort, (half)x) : soft_to_half(x); }
