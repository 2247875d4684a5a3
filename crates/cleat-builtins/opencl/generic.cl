// The functions that ask where a generic pointer leads.

#include "builtins.h"

// The number of a named address space in spir64.
enum { PRIVATE_SPACE = 0, GLOBAL_SPACE = 1, LOCAL_SPACE = 3 };
__attribute__((const)) uint __cleat_address_space(const GENERIC void *p);

// Clang calls these for `to_global` and its like.
#define CONVERSION(space, number) \
    space void *__to_##space(GENERIC void *p) { \
        return __cleat_address_space(p) == number ? AS(space void *, p) : 0; \
    }

CONVERSION(global, GLOBAL_SPACE)
CONVERSION(local, LOCAL_SPACE)
CONVERSION(private, PRIVATE_SPACE)

BUILTIN cl_mem_fence_flags get_fence(const GENERIC void *p) {
    return __cleat_address_space(p) == LOCAL_SPACE ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(GENERIC void *p) { return get_fence((const GENERIC void *)p); }
