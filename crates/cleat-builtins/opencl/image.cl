// Image reads, writes and queries: coordinates, addressing and filtering. Formats are in pixel.cl.
//
// Addressing is inlined, since most samplers are constants that it folds with.

#include "builtins.h"
#include "image.h"

// Images and samplers are pointers, but OpenCL C has no cast that says so. Every overload of
// `pointer` is this one function, whose type they have once the build has replaced opaque types.
__attribute__((always_inline)) Image __cleat_pointer(Image image) { return image; }
#define DECLARE_POINTER(type) \
    BUILTIN __attribute__((const)) Image pointer(type) __asm__("__cleat_pointer");

DECLARE_POINTER(sampler_t)

Image __translate_sampler_initializer(int bits) { return (Image)(ulong)bits; }
INLINE uint bits_of(sampler_t sampler) { return (ulong)pointer(sampler); }

INLINE uint addressing(uint sampler) { return sampler & 0xe; }

// The coordinate in pixels, brought into the image if that repeats.
INLINE float unnormalize(float s, int size, uint sampler) {
    if (!(sampler & CLK_NORMALIZED_COORDS_TRUE))
        return s;
    if (addressing(sampler) == CLK_ADDRESS_REPEAT)
        s -= floor(s);
    else if (addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT)
        s = fabs(s - 2 * rint(0.5f * s));
    return s * size;
}

// Far enough for any image, and leaves room to add one.
INLINE int to_index(float whole) { return clamp(whole, -0x1p30f, 0x1p30f); }

// An index that is left outside the image reads the border color.
INLINE int address(int i, int size, uint sampler) {
    if (addressing(sampler) == CLK_ADDRESS_REPEAT)
        return i < 0 ? i + size : i >= size ? i - size : i;
    bool has_border = (addressing(sampler) == CLK_ADDRESS_CLAMP) |
                      (addressing(sampler) == CLK_ADDRESS_NONE);
    return has_border ? i : clamp(i, 0, size - 1);
}

INLINE int nearest(int i, int size, uint sampler) { return address(i, size, sampler); }

INLINE int nearest(float s, int size, uint sampler) {
    return address(to_index(floor(unnormalize(s, size, sampler))), size, sampler);
}

INLINE int layer(Image image, int z) { return clamp(z, 0, image->depth - 1); }
INLINE int layer(Image image, float z) { return layer(image, to_index(rint(z))); }

// The two pixels that a linear filter mixes along one axis. Returns the second one's weight.
INLINE float neighbors(float s, int size, uint sampler, private int2 *indices) {
    float u = unnormalize(s, size, sampler) - 0.5f;
    int i = to_index(floor(u));
    *indices = (int2)(address(i, size, sampler), address(i + 1, size, sampler));
    return u - floor(u);
}

// Filters along the first `axes` axes. With fewer than three, `r` is the layer.
SHARED __attribute__((pure)) float4 __cleat_read_linear(Image image, uint sampler, int axes,
                                                        float s, float t, float r) {
    int2 x, y = 0, z = layer(image, r);
    float a = neighbors(s, image->width, sampler, &x);
    float b = axes > 1 ? neighbors(t, image->height, sampler, &y) : 0;
    float c = axes > 2 ? neighbors(r, image->depth, sampler, &z) : 0;

    float4 sum = 0;
    for (int corner = 0; corner < 1 << axes; corner++) {
        bool right = corner & 1, below = corner & 2, behind = corner & 4;
        float weight = (right ? a : 1 - a) * (below ? b : 1 - b) * (behind ? c : 1 - c);
        sum += weight * __cleat_read_float(image, right ? x.s1 : x.s0, below ? y.s1 : y.s0,
                                           behind ? z.s1 : z.s0);
    }
    return sum;
}

// The pixel nearest to `p`, whose z is a layer unless the image has three axes.
#define NEAREST_PIXEL(image, sampler, axes, is_array, p) \
    image, nearest((p).x, image->width, sampler), \
        axes > 1 ? nearest((p).y, image->height, sampler) : 0, \
        axes > 2 ? nearest((p).z, image->depth, sampler) : is_array ? layer(image, (p).z) : 0

INLINE float4 sample_float(Image image, uint sampler, int axes, bool is_array, int3 p) {
    return __cleat_read_float(NEAREST_PIXEL(image, sampler, axes, is_array, p));
}

INLINE float4 sample_float(Image image, uint sampler, int axes, bool is_array, float3 p) {
    if (sampler & CLK_FILTER_LINEAR)
        return __cleat_read_linear(image, sampler, axes, p.x, p.y, p.z);
    return __cleat_read_float(NEAREST_PIXEL(image, sampler, axes, is_array, p));
}

// Each kind of image has a macro `xyz`, which spreads its coordinate `p` over three axes.
#define XYZ_1D(type) (type##3)(p, 0, 0)
#define XYZ_1D_ARRAY(type) (type##3)(p.x, 0, p.y)
#define XYZ_2D(type) (type##3)(p, 0)
#define XYZ_3D(type) p.xyz

#define SAMPLED_READS_AT(type, kind, size, xyz, axes, is_array) \
    BUILTIN float4 read_imagef(read_only kind image, sampler_t sampler, type##size p) { \
        return sample_float(pointer(image), bits_of(sampler), axes, is_array, xyz(type)); \
    } \
    BUILTIN int4 read_imagei(read_only kind image, sampler_t sampler, type##size p) { \
        return __cleat_read_integer( \
            NEAREST_PIXEL(pointer(image), bits_of(sampler), axes, is_array, xyz(type))); \
    } \
    BUILTIN uint4 read_imageui(read_only kind image, sampler_t sampler, type##size p) { \
        return as_uint4(read_imagei(image, sampler, p)); \
    } \
    BUILTIN half4 read_imageh(read_only kind image, sampler_t sampler, type##size p) { \
        return convert_half4(read_imagef(image, sampler, p)); \
    }

#define SAMPLED_READS(...) SAMPLED_READS_AT(int, __VA_ARGS__) SAMPLED_READS_AT(float, __VA_ARGS__)

#define PIXEL(xyz) pointer(image), (xyz(int)).x, (xyz(int)).y, (xyz(int)).z

#define READS(access, kind, size, xyz) \
    BUILTIN float4 read_imagef(access kind image, int##size p) { \
        return __cleat_read_float(PIXEL(xyz)); \
    } \
    BUILTIN int4 read_imagei(access kind image, int##size p) { \
        return __cleat_read_integer(PIXEL(xyz)); \
    } \
    BUILTIN uint4 read_imageui(access kind image, int##size p) { \
        return as_uint4(__cleat_read_integer(PIXEL(xyz))); \
    } \
    BUILTIN half4 read_imageh(access kind image, int##size p) { \
        return convert_half4(read_imagef(image, p)); \
    }

#define WRITES(access, kind, size, xyz) \
    BUILTIN void write_imagef(access kind image, int##size p, float4 color) { \
        __cleat_write_pixel(PIXEL(xyz), color); \
    } \
    BUILTIN void write_imagei(access kind image, int##size p, int4 color) { \
        __cleat_write_pixel(PIXEL(xyz), color); \
    } \
    BUILTIN void write_imageui(access kind image, int##size p, uint4 color) { \
        __cleat_write_pixel(PIXEL(xyz), as_int4(color)); \
    } \
    BUILTIN void write_imageh(access kind image, int##size p, half4 color) { \
        write_imagef(image, p, convert_float4(color)); \
    }

#define FIELD(name) pointer(image)->name
#define QUERY(kind, result, name, value) \
    BUILTIN result get_image_##name(read_only kind image) { return value; } \
    BUILTIN result get_image_##name(write_only kind image) { return value; } \
    BUILTIN result get_image_##name(read_write kind image) { return value; }

#define EVERY_IMAGE(kind, size, xyz) \
    DECLARE_POINTER(read_only kind) \
    DECLARE_POINTER(write_only kind) \
    DECLARE_POINTER(read_write kind) \
    READS(read_only, kind, size, xyz) \
    READS(read_write, kind, size, xyz) \
    WRITES(write_only, kind, size, xyz) \
    WRITES(read_write, kind, size, xyz) \
    QUERY(kind, int, width, FIELD(width)) \
    QUERY(kind, int, channel_order, FIELD(channel_order)) \
    QUERY(kind, int, channel_data_type, FIELD(channel_type))

EVERY_IMAGE(image1d_buffer_t, , XYZ_1D)

EVERY_IMAGE(image1d_t, , XYZ_1D)
SAMPLED_READS(image1d_t, , XYZ_1D, 1, false)

EVERY_IMAGE(image1d_array_t, 2, XYZ_1D_ARRAY)
SAMPLED_READS(image1d_array_t, 2, XYZ_1D_ARRAY, 1, true)
QUERY(image1d_array_t, size_t, array_size, FIELD(depth))

EVERY_IMAGE(image2d_t, 2, XYZ_2D)
SAMPLED_READS(image2d_t, 2, XYZ_2D, 2, false)
QUERY(image2d_t, int, height, FIELD(height))
QUERY(image2d_t, int2, dim, (int2)(FIELD(width), FIELD(height)))

EVERY_IMAGE(image2d_array_t, 4, XYZ_3D)
SAMPLED_READS(image2d_array_t, 4, XYZ_3D, 2, true)
QUERY(image2d_array_t, int, height, FIELD(height))
QUERY(image2d_array_t, int2, dim, (int2)(FIELD(width), FIELD(height)))
QUERY(image2d_array_t, size_t, array_size, FIELD(depth))

EVERY_IMAGE(image3d_t, 4, XYZ_3D)
SAMPLED_READS(image3d_t, 4, XYZ_3D, 3, false)
QUERY(image3d_t, int, height, FIELD(height))
QUERY(image3d_t, int, depth, FIELD(depth))
QUERY(image3d_t, int4, dim, (int4)(FIELD(width), FIELD(height), FIELD(depth), 0))
