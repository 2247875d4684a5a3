
// The built-in functions that Cleat has and Clang does not declare.

#if defined(cl_khr_work_group_uniform_arithmetic) && \
    defined(__opencl_c_work_group_collective_functions)

#define __CLEAT_FOLDS(type, operation) \
    __attribute__((overloadable, convergent)) type work_group_reduce_##operation(type); \
    __attribute__((overloadable, convergent)) type work_group_scan_inclusive_##operation(type); \
    __attribute__((overloadable, convergent)) type work_group_scan_exclusive_##operation(type);

#define __CLEAT_INTEGER_FOLDS(type) \
    __CLEAT_FOLDS(type, mul) __CLEAT_FOLDS(type, and) __CLEAT_FOLDS(type, or) __CLEAT_FOLDS(type, xor)

__CLEAT_INTEGER_FOLDS(int)
__CLEAT_INTEGER_FOLDS(uint)
__CLEAT_INTEGER_FOLDS(long)
__CLEAT_INTEGER_FOLDS(ulong)
__CLEAT_FOLDS(int, logical_and)
__CLEAT_FOLDS(int, logical_or)
__CLEAT_FOLDS(int, logical_xor)
__CLEAT_FOLDS(float, mul)
__CLEAT_FOLDS(double, mul)

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__CLEAT_FOLDS(half, mul)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

#undef __CLEAT_INTEGER_FOLDS
#undef __CLEAT_FOLDS
#endif
