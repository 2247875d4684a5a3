/* An ordinary OpenCL host program. It draws a Julia set on the first device that the ICD loader
 * finds, checks every pixel against plain C, and writes the picture.
 * Usage: julia julia.cl PICTURE.png */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 1920, HEIGHT = 1080, LIMIT = 1000, REPEATS = 5 };

static const cl_float2 C = {{-0.7269f, 0.1889f}};
static const cl_float SCALE = 3.2f / WIDTH;

static cl_int steps[HEIGHT][WIDTH], expected_steps[HEIGHT][WIDTH];
static cl_uchar4 pixels[HEIGHT][WIDTH], expected_pixels[HEIGHT][WIDTH];

static cl_int status;

static void check(const char *call)
{
    if (status != CL_SUCCESS)
        errx(1, "error %d from %s", status, call);
}
#define CALL(call) (status = (call), check(#call))

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

static cl_device_id first_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_uint units;
    char platform_name[256], device_name[256];
    CALL(clGetPlatformIDs(1, &platform, NULL));
    CALL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CALL(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL));
    CALL(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL));
    CALL(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    printf("Platform      %s\nDevice        %s, %u compute units\n", platform_name, device_name, units);
    return device;
}

static cl_kernel build_kernel(cl_context context, cl_device_id device, const char *path)
{
    char *source = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&source, &size, 0, file) < 0)
        err(1, "cannot read %s", path);
    fclose(file);

    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, &status);
    check("clCreateProgramWithSource");
    free(source);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 20];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        errx(1, "%s does not build:\n%s", path, log);
    }
    cl_kernel kernel = clCreateKernel(program, "julia", &status);
    check("clCreateKernel");
    CALL(clReleaseProgram(program));
    return kernel;
}

static cl_mem output_argument(cl_context context, cl_kernel kernel, cl_uint index, size_t size)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, NULL, &status);
    check("clCreateBuffer");
    CALL(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
    return buffer;
}

/* Fills `steps` and `pixels`, and returns the shortest time of several runs. */
static double draw_on_device(const char *path)
{
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check("clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check("clCreateCommandQueue");
    cl_kernel kernel = build_kernel(context, device, path);

    size_t lanes;
    CALL(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                  sizeof lanes, &lanes, NULL));
    printf("Vector width  %zu work-items\n", lanes);

    cl_mem steps_buffer = output_argument(context, kernel, 0, sizeof steps);
    cl_mem pixels_buffer = output_argument(context, kernel, 1, sizeof pixels);
    CALL(clSetKernelArg(kernel, 2, sizeof C, &C));
    CALL(clSetKernelArg(kernel, 3, sizeof SCALE, &SCALE));
    CALL(clSetKernelArg(kernel, 4, sizeof(cl_int), &(cl_int){LIMIT}));

    double best = INFINITY;
    for (int run = 0; run < REPEATS; run++) {
        size_t range[] = {WIDTH, HEIGHT};
        double start = milliseconds();
        CALL(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL));
        CALL(clFinish(queue));
        best = fmin(best, milliseconds() - start);
    }
    CALL(clEnqueueReadBuffer(queue, steps_buffer, CL_TRUE, 0, sizeof steps, steps, 0, NULL, NULL));
    CALL(clEnqueueReadBuffer(queue, pixels_buffer, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL));

    CALL(clReleaseMemObject(steps_buffer));
    CALL(clReleaseMemObject(pixels_buffer));
    CALL(clReleaseKernel(kernel));
    CALL(clReleaseCommandQueue(queue));
    CALL(clReleaseContext(context));
    return best;
}

static void draw_pixel_on_host(int x, int y)
{
    float re = (x - WIDTH / 2) * SCALE, im = (y - HEIGHT / 2) * SCALE;
    int n = 0;
    for (; n < LIMIT && re * re + im * im < 256.0f; n++) {
        float next = re * re - im * im + C.s[0];
        im = 2.0f * re * im + C.s[1];
        re = next;
    }
    expected_steps[y][x] = n;

    cl_uchar4 colour = {{0, 0, 0, 255}};
    if (n < LIMIT) {
        static const float phase[] = {2.2f, 1.7f, 1.1f};
        float depth = sqrtf(n + 5.0f - log2f(log2f(re * re + im * im)));
        for (int i = 0; i < 3; i++)
            colour.s[i] = lrintf(255.0f * (0.5f + 0.5f * cosf(0.42f * depth + phase[i])));
    }
    expected_pixels[y][x] = colour;
}

static double draw_on_host(void)
{
    double start = milliseconds();
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            draw_pixel_on_host(x, y);
    return milliseconds() - start;
}

/* Steps agree exactly. Math functions may differ in their last bits, and so a colour by one. */
static int wrong_pixels(void)
{
    int count = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int wrong = steps[y][x] != expected_steps[y][x];
            for (int i = 0; i < 4; i++)
                wrong |= abs(pixels[y][x].s[i] - expected_pixels[y][x].s[i]) > 1;
            count += wrong;
        }
    return count;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: julia julia.cl PICTURE.png");

    double device = draw_on_device(argv[1]), host = draw_on_host();
    int wrong = wrong_pixels();
    if (wrong)
        errx(1, "%d of %d pixels are wrong", wrong, WIDTH * HEIGHT);
    printf("Result        all %d x %d pixels agree with plain C\n", WIDTH, HEIGHT);
    printf("Speed         %.1f ms, %.1f times as fast as plain C on one core (%.0f ms)\n", device,
           host / device, host);

    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
    if (!png_image_write_to_file(&image, argv[2], 0, pixels, 0, NULL))
        errx(1, "cannot write %s: %s", argv[2], image.message);
    printf("Picture       %s\n", argv[2]);
    return 0;
}
