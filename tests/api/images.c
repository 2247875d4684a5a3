/* Images of all six kinds: their creation, their transfers, and how kernels see them. */
#include "harness.h"

enum { PIXELS = 4096 };
static const cl_image_format WORD = {CL_R, CL_UNSIGNED_INT32};
static const size_t ZERO[3];
static cl_uint counted[PIXELS], seen[PIXELS];

/* The sizes are in the order of an origin. */
static const struct kind { cl_mem_object_type type; size_t size[3]; const char *name, *coordinates; } KINDS[] = {
    {CL_MEM_OBJECT_IMAGE1D, {7, 1, 1}, "image1d_t", "5"},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {7, 1, 1}, "image1d_buffer_t", "5"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {7, 5, 1}, "image1d_array_t", "(int2)(5, 3)"},
    {CL_MEM_OBJECT_IMAGE2D, {7, 5, 1}, "image2d_t", "(int2)(5, 3)"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {7, 5, 4}, "image2d_array_t", "(int4)(5, 3, 2, 0)"},
    {CL_MEM_OBJECT_IMAGE3D, {7, 5, 4}, "image3d_t", "(int4)(5, 3, 2, 0)"},
};
#define EACH_KIND for (const struct kind *kind = KINDS; kind < KINDS + COUNT(KINDS); kind++)

/* Pixel (x, y, z) holds x + 10 y + 100 z, so rows and slices have gaps. */
static cl_mem counting_image(const struct kind *kind)
{
    cl_image_desc desc = {kind->type, 7, 5, 4, kind->size[2] > 1 ? 4 : 5, .image_row_pitch = 40};
    for (int i = 0; i < PIXELS; i++)
        counted[i] = i;
    note("%s", kind->name);
    if (kind->type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        desc = (cl_image_desc){kind->type, 7, .buffer = buffer_of(28, counted)};
        return MADE(clCreateImage(context, 0, &WORD, &desc, NULL, &err));
    }
    desc.image_slice_pitch = kind->size[2] > 1 ? 400 : 0;
    return MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &WORD, &desc, counted, &err));
}

/* The image without its first pixel in each dimension that it has. */
static void inner_box(const struct kind *kind, size_t origin[3], size_t region[3])
{
    for (int d = 0; d < 3; d++)
        region[d] = kind->size[d] - (origin[d] = kind->size[d] > 1);
}

static void expect_box(const size_t origin[3], const size_t region[3])
{
    for (size_t i = 0; i < region[0] * region[1] * region[2]; i++) {
        size_t x = i % region[0], y = i / region[0] % region[1], z = i / region[0] / region[1];
        CHECK(seen[i] == origin[0] + x + 10 * (origin[1] + y) + 100 * (origin[2] + z), "pixel %zu is %u", i, seen[i]);
    }
    memset(seen, 0, sizeof seen);
}

CASE(image_transfers, SPEC)
{
    size_t origin[3], region[3], row, slice;
    setup();
    EACH_KIND {
        cl_mem image = counting_image(kind), other = counting_image(kind), buffer = buffer_of(sizeof seen, NULL);
        inner_box(kind, origin, region);
        OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, seen, NO_EVENTS));
        expect_box(origin, region);

        OK(clEnqueueCopyImage(queue, image, other, origin, ZERO, region, NO_EVENTS));
        OK(clEnqueueCopyImageToBuffer(queue, other, buffer, ZERO, region, 8, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, sizeof seen - 8, seen, NO_EVENTS));
        expect_box(origin, region);

        OK(clEnqueueFillImage(queue, image, (cl_uint[4]){999}, origin, region, NO_EVENTS));
        char *mapped = MADE(clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &row, &slice, NO_EVENTS, &err));
        TRUE(*(cl_uint *)(mapped + (region[1] - 1) * row + (region[2] - 1) * slice) == 999 && ((cl_uint *)mapped)[-1] != 999);
        OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
        OK(clEnqueueCopyBufferToImage(queue, buffer, image, 8, origin, region, NO_EVENTS));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, kind->size, 0, 0, seen, NO_EVENTS));
        expect_box(ZERO, kind->size);

        OK(clEnqueueWriteImage(queue, other, CL_FALSE, ZERO, kind->size, 40, kind->size[2] > 1 ? 400 : 0, counted, NO_EVENTS));
        OK(clEnqueueReadImage(queue, other, CL_TRUE, ZERO, kind->size, 0, 0, seen, NO_EVENTS));
        expect_box(ZERO, kind->size);

        WANT(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, CL_TRUE, origin, kind->size, 0, 0, seen, NO_EVENTS));
        WANT(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, kind->size[2]), region, 0, 0, seen, NO_EVENTS));
        WANT(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 4, 0, seen, NO_EVENTS));
        WANT(CL_MEM_COPY_OVERLAP, clEnqueueCopyImage(queue, image, image, origin, ZERO, region, NO_EVENTS));
        WANT(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, seen, NO_EVENTS));
        WANT(CL_INVALID_MEM_OBJECT, clEnqueueReadImage(queue, buffer, CL_TRUE, origin, region, 0, 0, seen, NO_EVENTS));
    }
}

CASE(image_copies_between_kinds, SPEC)
{
    setup();
    cl_mem layers = counting_image(&KINDS[2]), flat = counting_image(&KINDS[3]), solid = counting_image(&KINDS[5]);
    OK(clEnqueueCopyImage(queue, solid, flat, XYZ(1, 1, 3), ZERO, XYZ(4, 3, 1), NO_EVENTS));
    OK(clEnqueueCopyImage(queue, flat, layers, ZERO, XYZ(2, 2, 0), XYZ(4, 3, 1), NO_EVENTS));
    OK(clEnqueueReadImage(queue, layers, CL_TRUE, XYZ(2, 2, 0), XYZ(4, 3, 1), 0, 0, seen, NO_EVENTS));
    expect_box(XYZ(1, 1, 3), XYZ(4, 3, 1));
    cl_mem floats = MADE(clCreateImage2D(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, 7, 5, 0, NULL, &err));
    WANT(CL_IMAGE_FORMAT_MISMATCH, clEnqueueCopyImage(queue, flat, floats, ZERO, ZERO, XYZ(1, 1, 1), NO_EVENTS));
}

CASE(image_arguments, SPEC)
{
    char source[200];
    setup();
    EACH_KIND {
        cl_mem image = counting_image(kind), wrong = counting_image(kind == KINDS ? kind + 1 : KINDS);
        sprintf(source, "kernel void k(global int *p, read_only %s image) { *p = read_imageui(image, %s).x; }\n", kind->name, kind->coordinates);
        cl_kernel kernel = kernel_of(source, NULL);
        OK(clSetKernelArg(kernel, 1, sizeof image, &image));
        WANT(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 1, sizeof wrong, &wrong));
        WANT(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof image, &image));
        TRUE(apply(kernel, 0) == 5 + (kind->size[1] > 1) * 30 + (kind->size[2] > 1) * 200);
    }
    cl_mem readable = MADE(clCreateImage2D(context, CL_MEM_READ_ONLY, &WORD, 1, 1, 0, NULL, &err));
    WANT(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel_of("kernel void k(write_only image2d_t i) {}\n", NULL), 0, sizeof readable, &readable));
}

CASE(image_sampler_argument, SPEC)
{
    setup();
    cl_mem image = counting_image(&KINDS[3]);
    cl_kernel kernel = kernel_of("kernel void k(global int *p, image2d_t image, sampler_t sampler) {\n"
                                 "    *p = read_imageui(image, sampler, (float2)(1.3f, 0.5f)).x;\n"
                                 "}\n", NULL);
    cl_sampler repeat = MADE(clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, &err));
    OK(clSetKernelArg(kernel, 1, sizeof image, &image));
    WANT(CL_INVALID_SAMPLER, clSetKernelArg(kernel, 2, sizeof image, &image));
    WANT(CL_INVALID_SAMPLER, clSetKernelArg(kernel, 2, sizeof image, NULL));
    OK(clSetKernelArg(kernel, 2, sizeof repeat, &repeat));
    TRUE(apply(kernel, 0) == 22);
}

/* The runtime and the built-ins each have their own conversion of a colour. */
CASE(image_fill_matches_write_image, SPEC)
{
    static const cl_float4 floats = {{0.3f, -0.7f, 1.5f, 0.5f}};
    static const cl_int4 integers = {{100, 70000, 3, 200}};
    cl_image_format formats[256];
    cl_uint count;
    setup();
    cl_kernel writers[] = {
        kernel_of("kernel void k(write_only image2d_t i, float4 c) { write_imagef(i, (int2)(1, 0), c); }\n", NULL),
        kernel_of("kernel void k(write_only image2d_t i, int4 c) { write_imagei(i, (int2)(1, 0), c); }\n", NULL),
        kernel_of("kernel void k(write_only image2d_t i, uint4 c) { write_imageui(i, (int2)(1, 0), c); }\n", NULL),
    };
    OK(clGetSupportedImageFormats(context, CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE2D, COUNT(formats), formats, &count));
    TRUE(count >= 11);
    for (cl_image_format *format = formats; format < formats + count; format++) {
        cl_channel_type type = format->image_channel_data_type;
        int writer = type < CL_SIGNED_INT8 || type > CL_UNSIGNED_INT32 ? 0 : type < CL_UNSIGNED_INT8 ? 1 : 2;
        const void *color = writer ? (const void *)&integers : &floats;
        cl_mem image = MADE(clCreateImage2D(context, 0, format, 2, 1, 0, NULL, &err));
        size_t pixel = INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
        OK(clEnqueueFillImage(queue, image, color, ZERO, XYZ(1, 1, 1), NO_EVENTS));
        OK(clSetKernelArg(writers[writer], 0, sizeof image, &image));
        OK(clSetKernelArg(writers[writer], 1, 16, color));
        OK(launch(writers[writer], 1, 1));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, XYZ(2, 1, 1), 0, 0, seen, NO_EVENTS));
        CHECK(!memcmp(seen, (char *)seen + pixel, pixel), "order %#x and type %#x differ", format->image_channel_order, type);
    }
}

#define IMAGE(flags, format, host, ...) clCreateImage(context, flags, format, &(cl_image_desc){__VA_ARGS__}, host, &err)
#define FLAT CL_MEM_OBJECT_IMAGE2D

CASE(image_creation_errors, SPEC)
{
    setup();
    size_t widest = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, IMAGE(0, NULL, NULL, FLAT, 4, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, IMAGE(0, (&(cl_image_format){CL_R, CL_UNORM_SHORT_565}), NULL, FLAT, 4, 4, .buffer = NULL));
    REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, IMAGE(0, (&(cl_image_format){CL_RGx, CL_FLOAT}), NULL, FLAT, 4, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage(context, 0, &WORD, NULL, NULL, &err));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(0, &WORD, NULL, CL_MEM_OBJECT_BUFFER, 4, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(0, &WORD, NULL, CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(0, &WORD, NULL, FLAT, 4, 4, .num_mip_levels = 2));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(0, &WORD, NULL, FLAT, 4, 4, .image_row_pitch = 16));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(CL_MEM_USE_HOST_PTR, &WORD, seen, FLAT, 4, 4, .image_row_pitch = 18));
    REFUSED(CL_INVALID_IMAGE_SIZE, IMAGE(CL_MEM_USE_HOST_PTR, &WORD, seen, FLAT, 4, 4, .image_row_pitch = SIZE_MAX / 2 + 1));
    REFUSED(CL_INVALID_IMAGE_SIZE, IMAGE(0, &WORD, NULL, FLAT, widest + 1, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_SIZE, IMAGE(0, &WORD, NULL, FLAT, 4, 0, .buffer = NULL));
    REFUSED(CL_INVALID_HOST_PTR, IMAGE(0, &WORD, seen, FLAT, 4, 4, .buffer = NULL));
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage3D(context, 0, &WORD, 4, 4, 1, 0, 0, NULL, &err));
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D(context, CL_MEM_USE_HOST_PTR, &WORD, 4, 4, 12, seen, &err));
}

CASE(image_shares_a_buffer, SPEC)
{
    setup();
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_READ_ONLY, 200, NULL, &err));
    cl_mem image = MADE(IMAGE(0, &WORD, NULL, FLAT, 7, 5, .image_row_pitch = 40, .buffer = buffer));
    TRUE(INFO(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER) == buffer);
    TRUE(INFO(cl_mem_flags, clGetMemObjectInfo, image, CL_MEM_FLAGS) == CL_MEM_READ_ONLY);
    REFUSED(CL_INVALID_VALUE, IMAGE(CL_MEM_WRITE_ONLY, &WORD, NULL, FLAT, 7, 5, .buffer = buffer));
    REFUSED(CL_INVALID_IMAGE_SIZE, IMAGE(0, &WORD, NULL, FLAT, 7, 6, .image_row_pitch = 40, .buffer = buffer));
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, IMAGE(0, &WORD, NULL, CL_MEM_OBJECT_IMAGE3D, 2, 2, 2, .buffer = buffer));
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 2 * 40 + 3 * 4, 4, &(cl_uint){77}, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(3, 2, 0), XYZ(1, 1, 1), 0, 0, seen, NO_EVENTS));
    TRUE(seen[0] == 77);
}
