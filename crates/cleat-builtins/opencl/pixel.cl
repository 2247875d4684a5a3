// Pixel formats. An image's format is the same for all work-items, so branches on it stay branches.

#include "builtins.h"
#include "half.h"
#include "image.h"

INLINE bool is_inside(Image image, uint x, uint y, uint z) {
    return (x < (uint)image->width) & (y < (uint)image->height) & (z < (uint)image->depth);
}

INLINE global uchar *address(Image image, uint x, uint y, uint z) {
    return image->data + (ulong)x * image->pixel_bytes + y * image->row_pitch +
           z * image->slice_pitch;
}

INLINE int channel_bits(Image image) {
    switch (image->channel_type) {
    case CLK_SNORM_INT8:
    case CLK_UNORM_INT8:
    case CLK_SIGNED_INT8:
    case CLK_UNSIGNED_INT8:
        return 8;
    case CLK_SIGNED_INT32:
    case CLK_UNSIGNED_INT32:
    case CLK_FLOAT:
        return 32;
    default:
        return 16;
    }
}

INLINE bool is_signed(Image image) {
    uint type = image->channel_type;
    return (type == CLK_SNORM_INT8) | (type == CLK_SNORM_INT16) |
           ((type >= CLK_SIGNED_INT8) & (type <= CLK_SIGNED_INT32));
}

// The largest value of a channel of 8 or 16 bits.
INLINE int channel_max(Image image) { return (1 << (channel_bits(image) - is_signed(image))) - 1; }

// The channels in the order that they are stored, each extended to 32 bits. Absent ones are 0, as
// are all of them outside the image.
INLINE int4 load_channels(Image image, int x, int y, int z) {
    uint4 words = 0;
    if (is_inside(image, x, y, z)) {
        const global uchar *p = address(image, x, y, z);
        uint size = image->pixel_bytes;
        if (size == 1) {
            words.x = *p;
        } else if (size == 2) {
            words.x = *(const global ushort *)p;
        } else {
            words.x = ((const global uint *)p)[0];
            if (size >= 8)
                words.y = ((const global uint *)p)[1];
            if (size == 16)
                words.zw = (uint2)(((const global uint *)p)[2], ((const global uint *)p)[3]);
        }
    }

    int bits = channel_bits(image);
    if (bits == 32)
        return as_int4(words);
    uint4 at_top = bits == 8 ? words.xxxx << (uint4)(24, 16, 8, 0)
                             : words.xxyy << (uint4)(16, 0, 16, 0);
    return is_signed(image) ? as_int4(at_top) >> (32 - bits) : as_int4(at_top >> (32 - bits));
}

INLINE void store_channels(Image image, int x, int y, int z, int4 channels) {
    uint4 words = as_uint4(channels);
    int bits = channel_bits(image);
    if (bits == 8) {
        words = (words & 0xff) << (uint4)(0, 8, 16, 24);
        words.x |= words.y | words.z | words.w;
    } else if (bits == 16) {
        words.xy = (words.xz & 0xffff) | words.yw << 16;
    }

    if (!is_inside(image, x, y, z))
        return;
    global uchar *p = address(image, x, y, z);
    uint size = image->pixel_bytes;
    if (size == 1) {
        *p = words.x;
    } else if (size == 2) {
        *(global ushort *)p = words.x;
    } else {
        ((global uint *)p)[0] = words.x;
        if (size >= 8)
            ((global uint *)p)[1] = words.y;
        if (size == 16) {
            ((global uint *)p)[2] = words.z;
            ((global uint *)p)[3] = words.w;
        }
    }
}

// `one` holds the bits of an opaque alpha.
INLINE int4 channels_to_color(Image image, int4 c, int one) {
    switch (image->channel_order) {
    case CLK_RGBA:
        return c;
    case CLK_BGRA:
        return c.zyxw;
    case CLK_ARGB:
        return c.yzwx;
    case CLK_A:
        return (int4)(0, 0, 0, c.x);
    case CLK_RA:
        return (int4)(c.x, 0, 0, c.y);
    case CLK_INTENSITY:
        return c.xxxx;
    case CLK_LUMINANCE:
        return (int4)(c.xxx, one);
    default:
        return (int4)(c.xy, 0, one);
    }
}

INLINE int4 color_to_channels(Image image, int4 color) {
    switch (image->channel_order) {
    case CLK_BGRA:
        return color.zyxw;
    case CLK_ARGB:
    case CLK_A:
        return color.wxyz;
    case CLK_RA:
        return color.xwyz;
    default:
        return color;
    }
}

SHARED float4 __cleat_read_float(Image image, int x, int y, int z) {
    int4 c = load_channels(image, x, y, z);
    if (image->channel_type == CLK_HALF_FLOAT)
        c = as_int4((float4)(from_half(c.x), from_half(c.y), from_half(c.z), from_half(c.w)));
    else if (image->channel_type != CLK_FLOAT)
        c = as_int4(convert_float4(max(c, -channel_max(image))) / channel_max(image));
    return as_float4(channels_to_color(image, c, as_int(1.0f)));
}

SHARED int4 __cleat_read_integer(Image image, int x, int y, int z) {
    return channels_to_color(image, load_channels(image, x, y, z), 1);
}

INLINE int4 saturate(Image image, int4 c) {
    int high = channel_max(image);
    return clamp(c, is_signed(image) ? ~high : 0, high);
}

SHARED void __cleat_write_pixel(Image image, int x, int y, int z, float4 color) {
    int4 c = color_to_channels(image, as_int4(color));
    float4 f = as_float4(c);
    if (image->channel_type == CLK_HALF_FLOAT)
        c = (int4)(to_half(f.x), to_half(f.y), to_half(f.z), to_half(f.w));
    else if (image->channel_type != CLK_FLOAT)
        c = saturate(image, convert_int4_sat_rte(f * channel_max(image)));
    store_channels(image, x, y, z, c);
}

SHARED void __cleat_write_pixel(Image image, int x, int y, int z, int4 color) {
    int4 c = color_to_channels(image, color);
    if (channel_bits(image) < 32)
        c = is_signed(image) ? saturate(image, c) : as_int4(min(as_uint4(c), channel_max(image)));
    store_channels(image, x, y, z, c);
}
