// What image functions share.

// cleat-abi's `ImageDescriptor`.
typedef struct {
    global uchar *data;
    ulong row_pitch, slice_pitch;
    int width, height, depth;
    uint pixel_bytes, channel_order, channel_type;
} Descriptor;

typedef const global Descriptor *Image;

// Convert between a pixel and a color. A read outside the image gives the border color, and a
// write there is dropped. An array's layer is z.
SHARED __attribute__((pure)) float4 __cleat_read_float(Image image, int x, int y, int z);
SHARED __attribute__((pure)) int4 __cleat_read_integer(Image image, int x, int y, int z);
SHARED void __cleat_write_pixel(Image image, int x, int y, int z, float4 color);
SHARED void __cleat_write_pixel(Image image, int x, int y, int z, int4 color);
