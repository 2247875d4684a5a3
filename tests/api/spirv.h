/* Makes SPIR-V modules with the tools that people use, and programs of them. */
#include "harness.h"
#include <dlfcn.h>
#include <libgen.h>

#define CODE(...) #__VA_ARGS__

typedef struct {
    uint32_t words[1 << 16];
    size_t bytes;
} module;

/* `command` reads in.cl and writes out.spv. The module lasts until the next call. */
static inline module *made_by(const char *command, const char *text)
{
    static module made;
    if (device && is_gpu() && system("command -v llvm-spirv-15 spirv-as > /dev/null"))
        skip("the bundle for GPUs carries no tools for SPIR-V");
    FILE *file = fopen("in.cl", "w");
    TRUE(file && fputs(text, file) >= 0 && !fclose(file));
    CHECK(!system(command), "%s failed", command);
    TRUE((file = fopen("out.spv", "r")));
    made.bytes = fread(made.words, 1, sizeof made.words, file);
    TRUE(feof(file) && !fclose(file));
    return &made;
}

/* Instructions end with a line feed or a `|`. */
static inline module *assembled(const char *text)
{
    return made_by("tr '|' '\\n' < in.cl | spirv-as --target-env spv1.4 -o out.spv -", text);
}

#define TRANSLATOR(options)                                                                          \
    "clang-15 --target=spir64 -cl-std=CL2.0 -Xclang -no-opaque-pointers -c -emit-llvm -w " options   \
    " in.cl -o in.bc && llvm-spirv-15 --spirv-ext=+all in.bc -o out.spv"

static inline module *written_by_cleat(const char *source)
{
    char command[4200];
    Dl_info library;
    TRUE(dladdr(driver(), &library));
    snprintf(command, sizeof command, "'%s/cleat' build in.cl --options=-cl-std=CL2.0 --emit spirv -o out.spv && spirv-val out.spv",
             dirname(strdup(library.dli_fname)));
    return made_by(command, source);
}

static inline cl_program program_from(const module *il)
{
    return MADE(clCreateProgramWithIL(context, il->words, il->bytes, &err));
}

static inline cl_kernel kernel_from(cl_program program)
{
    must_build(program, NULL);
    return MADE(clCreateKernel(program, "k", &err));
}
