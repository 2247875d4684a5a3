/* Programs in SPIR-V: the calls, the instructions that OpenCL C never becomes, and malformed modules. */
#include "spirv.h"

/* A module whose kernel `k` takes `%p`, a pointer to integers, and loads the first into `%x`. */
#define MODULE(annotations, declarations, body)                                                                \
    "OpCapability Addresses | OpCapability Kernel | OpCapability Linkage | OpCapability Int64 |"               \
    "OpMemoryModel Physical64 OpenCL | OpEntryPoint Kernel %k \"k\" |" annotations "|"                         \
    "%void = OpTypeVoid | %bool = OpTypeBool | %char = OpTypeInt 8 0 | %int = OpTypeInt 32 0 |"                \
    "%long = OpTypeInt 64 0 | %float = OpTypeFloat 32 | %int2 = OpTypeVector %int 2 |"                         \
    "%ints = OpTypePointer CrossWorkgroup %int | %entry = OpTypeFunction %void %ints |"                        \
    "%i0 = OpConstant %int 0 | %i1 = OpConstant %int 1 | %i3 = OpConstant %int 3 | %i4 = OpConstant %int 4 |"  \
    declarations "| %k = OpFunction %void None %entry | %p = OpFunctionParameter %ints | %start = OpLabel |"   \
    "%x = OpLoad %int %p |" body "| OpStore %p %r | OpReturn | OpFunctionEnd"

static int result_of(const char *text, int x) { return apply(kernel_from(program_from(assembled(text))), x); }

static void refused(const char *text, const char *reason)
{
    cl_program program = program_from(assembled(text));
    WANT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(strstr(log_of(program), reason), "the log lacks '%s': %s", reason, log_of(program));
}

CASE(spirv_programs_answer_queries, SPEC)
{
    static module copy;
    setup();
    TRUE(strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_IL_VERSION), "SPIR-V_1.4"));
    module *il = made_by(TRANSLATOR("-O2 -fno-discard-value-names"), CODE(
        typedef struct { char c; float4 v; } pair;
        kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k(global int *restrict p, pair s, char c, local float2 *l)
        { if (get_local_id(0)) *p = s.c + s.v.y + c; }));
    cl_program (*create)(cl_context, const void *, size_t, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateProgramWithILKHR");
    cl_program program = MADE(create(context, il->words, il->bytes, &err));
    OK(clGetProgramInfo(program, CL_PROGRAM_IL, sizeof copy.words, copy.words, &copy.bytes));
    TRUE(copy.bytes == il->bytes && !memcmp(copy.words, il->words, il->bytes));
    TRUE(!*TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE));
    cl_kernel kernel = kernel_from(program);
    TRUE(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "p"));
    TRUE(!strcmp(TEXT(clGetKernelArgInfo, kernel, 3, CL_KERNEL_ARG_TYPE_NAME), "float2*"));
    TRUE(INFO(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER) == CL_KERNEL_ARG_TYPE_RESTRICT);
    TRUE(INFO(cl_uint, clGetKernelArgInfo, kernel, 3, CL_KERNEL_ARG_ADDRESS_QUALIFIER) == CL_KERNEL_ARG_ADDRESS_LOCAL);

    int result;
    cl_mem buffer = buffer_of(4, NULL);
    struct { cl_char c; cl_float4 v; } pair = {1, {{0, 20}}};
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof pair, &pair));
    OK(clSetKernelArg(kernel, 2, 1, &(cl_char){-5}));
    OK(clSetKernelArg(kernel, 3, 8, NULL));
    WANT(CL_INVALID_WORK_GROUP_SIZE, launch(kernel, 2, 1));
    OK(launch(kernel, 2, 2));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &result, NO_EVENTS));
    TRUE(result == 16);

    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, NULL, 20, &err));
    for (size_t *size = (size_t[]){19, 20, 24, il->bytes - 1, 0}; *size; size++)
        REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, il->words, *size, &err));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, il->words, 0, &err));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, PLUS_ONE, 32, &err));
    il->words[1] = 0x20000;
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, il->words, il->bytes, &err));
}

CASE(spirv_constants_are_specialized, SPEC)
{
    setup();
    cl_program program = program_from(assembled(MODULE(
        "OpDecorate %n SpecId 1 | OpDecorate %on SpecId 2 | OpDecorate %wide SpecId 3 | OpDecorate %f SpecId 4",
        "%n = OpSpecConstant %int 2 | %on = OpSpecConstantTrue %bool | %wide = OpSpecConstant %long 0 |"
        "%f = OpSpecConstant %float 1 | %len = OpSpecConstantOp %int IMul %n %i3 | %array = OpTypeArray %char %len |"
        "%arrays = OpTypePointer CrossWorkgroup %array | %none = OpConstantNull %arrays | %i32 = OpConstant %int 32 |"
        "%high = OpSpecConstantOp %long ShiftRightLogical %wide %i32 | %narrow = OpSpecConstantOp %int UConvert %high |"
        "%rest = OpSpecConstantOp %float FRem %f %f | %sum = OpSpecConstantOp %float FAdd %rest %f |"
        "%both = OpSpecConstantComposite %int2 %narrow %i0",
        "%size = OpSizeOf %int %none | %a = OpSelect %int %on %size %x | %b = OpCompositeExtract %int %both 0 |"
        "%c = OpConvertFToS %int %sum | %d = OpIAdd %int %a %b | %r = OpIAdd %int %d %c")));
    cl_kernel kernel = kernel_from(program);
    TRUE(apply(kernel, 0) == 6 + 0 + 1);
    OK(clSetProgramSpecializationConstant(program, 1, 4, &(int){9}));
    OK(clSetProgramSpecializationConstant(program, 1, 4, &(int){10}));
    OK(clSetProgramSpecializationConstant(program, 3, 8, &(cl_ulong){500ul << 32}));
    OK(clSetProgramSpecializationConstant(program, 4, 4, &(float){4000}));
    TRUE(apply(kernel, 0) == 7);
    OK(clReleaseKernel(kernel));
    TRUE(apply(kernel = kernel_from(program), 0) == 4530);
    OK(clReleaseKernel(kernel));
    OK(clSetProgramSpecializationConstant(program, 2, 1, &(char){0}));
    TRUE(apply(kernel_from(program), 1) == 4501);
    WANT(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant(program, 5, 4, &(int){0}));
    WANT(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program, 2, 4, &(int){0}));
    WANT(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program, 1, 4, NULL));
    WANT(CL_INVALID_PROGRAM, clSetProgramSpecializationConstant(program_of(PLUS_ONE), 1, 4, &(int){0}));
}

CASE(spirv_links_with_source, SPEC)
{
    setup();
    const char *caller = "int twice(short); extern constant int extra; kernel void k(global int *p) { *p = twice(*p) + extra; }";
    const char *callee = "constant int extra = 1; int twice(short n) { return 2 * n; }";
    for (int swapped = 0; swapped < 2; swapped++) {
        cl_program parts[] = {program_from(made_by(TRANSLATOR("-O0"), swapped ? callee : caller)), program_of(swapped ? caller : callee)};
        if (!swapped)
            WANT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(parts[0], 0, NULL, NULL, NULL, NULL));
        for (int i = 0; i < 2; i++)
            OK(clCompileProgram(parts[i], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
        cl_program whole = MADE(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &err));
        TRUE(apply(MADE(clCreateKernel(whole, "k", &err)), -4) == -7);
    }
}

CASE(spirv_instructions_of_its_own, SPEC)
{
    setup();
    TRUE(result_of(MODULE("", "", "%r = OpSMod %int %x %i3"), -7) == 2);
    TRUE(result_of(MODULE("", "%f = OpConstant %float -4",
                          "%a = OpConvertSToF %float %x | %b = OpFMod %float %a %f | %r = OpConvertFToS %int %b"), 5) == -3);
    TRUE(result_of(MODULE("", "", "%r = OpBitFieldSExtract %int %x %i4 %i3"), 0x50) == -3);
    TRUE(result_of(MODULE("", "", "%r = OpBitFieldUExtract %int %x %i4 %i0"), -1) == 0);
    TRUE(result_of(MODULE("", "", "%r = OpBitFieldInsert %int %x %i1 %i4 %i3"), 0xfff) == 0xf9f);
    TRUE(result_of(MODULE("", "", "%r = OpSUDot %int %x %x PackedVectorFormat4x8Bit"), 0x03ff) == 9 - 255);
    TRUE(result_of(MODULE("", "", "%r = OpSDotAccSat %int %x %x %x PackedVectorFormat4x8Bit"), INT32_MAX) == INT32_MAX);
    TRUE(result_of(MODULE("", "%pair = OpTypeStruct %int %int",
                          "%a = OpIAddCarry %pair %x %x | %b = OpSMulExtended %pair %x %i4 | %c = OpCompositeExtract %int %a 1 |"
                          "%d = OpCompositeExtract %int %b 1 | %r = OpISub %int %c %d"), INT32_MIN) == 3);
    TRUE(result_of(MODULE("", "%int3 = OpTypeVector %int 3 | %v = OpConstantComposite %int2 %i1 %i3",
                          "%a = OpCompositeConstruct %int3 %x %v | %b = OpVectorShuffle %int2 %v %a 1 2 |"
                          "%c = OpCompositeExtract %int %b 0 | %d = OpCompositeExtract %int %b 1 | %r = OpIMul %int %c %d"), 7) == 21);
    /* Blocks before those that dominate them, two edges from one block, and a block that nothing reaches. */
    TRUE(result_of(MODULE("", "", "OpBranch %first | %second = OpLabel | %b = OpIAdd %int %a %a | OpSwitch %x %last 1 %last |"
                          "%first = OpLabel | %a = OpIAdd %int %x %i1 | OpBranch %second | %dead = OpLabel | OpBranch %last |"
                          "%last = OpLabel | %r = OpPhi %int %b %second %i0 %dead"), 1) == 4);
    /* A built-in variable that is read through a pointer into it. */
    TRUE(result_of(MODULE("OpDecorate %size BuiltIn GlobalSize",
                          "%long3 = OpTypeVector %long 3 | %whole = OpTypePointer Input %long3 | %part = OpTypePointer Input %long |"
                          "%size = OpVariable %whole Input | %y = OpSpecConstantOp %part InBoundsAccessChain %size %i1",
                          "%a = OpLoad %long %y | %r = OpUConvert %int %a"), 9) == 1);
}

CASE(spirv_errors_have_reasons, CLEAT)
{
    setup();
    refused(MODULE("", "", "%r = OpIAdd %int %x %nowhere"), "OpIAdd at byte 0x");
    refused(MODULE("", "", "%r = OpFAdd %int %x %x"), "must be a floating-point number");
    refused(MODULE("", "", "%r = OpDPdx %int %x"), "not supported");
    refused(MODULE("", "", "%r = OpCompositeExtract %int %x 0"), "is not a vector");
    refused(MODULE("", "%pipe = OpTypePipe ReadOnly", "%r = OpCopyObject %int %x"), "no pipes");
    refused(MODULE("OpCapability Shader", "", "%r = OpCopyObject %int %x"), "Vulkan");
    refused(MODULE("", "", "%v = OpFunctionCall %void %k %p | %r = OpCopyObject %int %x"), "recursive");
    refused(MODULE("%file = OpString \"one.cl\"", "", "%c = OpIEqual %bool %x %i0 | OpLine %file 3 1 | OpBranchConditional %c %a %b |"
                   "%a = OpLabel | %r = OpIAdd %int %x %x | OpBranch %b | %b = OpLabel"), "dominate");
    refused(MODULE("%file = OpString \"one.cl\" | OpDecorate %f LinkageAttributes \"absent\" Import",
                   "%call = OpTypeFunction %int | %f = OpFunction %int None %call | OpFunctionEnd",
                   "OpLine %file 12 5 | %r = OpFunctionCall %int %f"), "one.cl:12:5: error: the function 'absent' is not defined");
}

/* SPIRV_MUTATIONS makes the run longer. */
TIMED_CASE(spirv_mutations_never_crash_the_compiler, CLEAT, 600)
{
    static module changed;
    int built = 0, rounds = atoi(getenv("SPIRV_MUTATIONS") ?: "600");
    use_cache("cache");
    setup();
    module *il = made_by(TRANSLATOR("-O1 -gline-tables-only"), CODE(
        typedef struct { char c; float4 v[2]; } pair;
        constant pair pairs[] = {{1, {2, 3}}, {4}};
        __attribute__((noinline)) float pick(pair s, int i) { return s.v[i & 1].y + sin(s.v[0]).z; }
        kernel void k(global int *p, read_only image2d_t image, sampler_t sampler) {
            local int shared[8];
            for (int i = get_local_id(0); i < p[1]; i++)
                switch (p[i]) { case 1: shared[i] = pick(pairs[i], i); break; case 7: atomic_inc(p); break; case 9: printf("%d", i); }
            barrier(CLK_LOCAL_MEM_FENCE);
            *p = sub_group_reduce_add(shared[2]) + convert_char_sat(read_imagef(image, sampler, vload2(1, p)).x);
        }));
    srand(1);
    for (int round = 0; round < rounds; round++) {
        size_t count = il->bytes / 4;
        changed = *il;
        for (int edits = 1 + rand() % 3; edits--;) {
            uint32_t *word = changed.words + 5 + rand() % (count - 5), kind = rand() % 4;
            *word = kind == 0 ? *word ^ 1u << rand() % 32 : kind == 1 ? *word + rand() % 7 - 3
                  : (*word & 0xffff0000) | rand() % (*word >> 16 ? 400 : il->words[3]);
        }
        cl_int err;
        cl_program program = clCreateProgramWithIL(context, changed.words, changed.bytes, &err);
        if (!program) {
            WANT(CL_INVALID_VALUE, err);
            continue;
        }
        err = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
        char *log = log_of(program);
        built += !err;
        CHECK(!err || (err == CL_BUILD_PROGRAM_FAILURE && strstr(log, "error: ") && !strstr(log, "cleat replay") && !strstr(log, "panic")),
              "round %d gave %d: %s", round, err, log);
        OK(clReleaseProgram(program));
    }
    TRUE(built > 0 && built < rounds);
}
