// What every source file starts with.
//
// A file that defines functions for many types includes itself, once for each: it names itself in
// TEMPLATE and includes one of the each_*.h headers. The part that is repeated can use:
//
//   S, BITS, IS_SIGNED, IS_FLOAT   the element type, and what kind it is
//   S_MIN, S_MAX                   an integer element's range
//   WIDTH, N                       the number of elements, and its suffix (none for a scalar)
//   T                              the whole type
//   I, U, SI, SU                   signed and unsigned integers as large as T, and as S

#include <opencl-c.h>

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))
#define INLINE static inline __attribute__((overloadable, always_inline, unused))
// A helper that stays a call, so that a kernel holds one copy of it.
#define SHARED __attribute__((overloadable, noinline))
// The same, for one that few arguments reach.
#define RARE __attribute__((overloadable, noinline, cold, const))

// One that work-items run together, so that it matters which of them reach it.
#define COLLECTIVE __attribute__((overloadable, convergent))

// The back end replaces these by constants.
__attribute__((const)) bool __cleat_has_fma(void);
__attribute__((const)) bool __cleat_relaxed_math(void);

#define PASTE(a, b) a##b
#define CAT(a, b) PASTE(a, b)
#define CAT3(a, b, c) CAT(CAT(a, b), c)

#define INT_8 char
#define INT_16 short
#define INT_32 int
#define INT_64 long

#define VECTOR(element) CAT(element, N)
#define T VECTOR(S)
#define SI CAT(INT_, BITS)
#define SU CAT(u, SI)
#define I VECTOR(SI)
#define U VECTOR(SU)

#define AS(type, x) __builtin_astype((x), type)

// A C cast of each element, to `element`.
#define CAST(element, x) CAT(CAST_, N)(VECTOR(element), x)
#define CAST_(type, x) ((type)(x))
#define CAST_2(type, x) __builtin_convertvector(x, type)
#define CAST_3 CAST_2
#define CAST_4 CAST_2
#define CAST_8 CAST_2
#define CAST_16 CAST_2

// The list `f(0, ...), f(1, ...)`, up to WIDTH.
#define EACH(f, ...) CAT(EACH_, WIDTH)(f, __VA_ARGS__)
#define EACH_2(f, ...) f(0, __VA_ARGS__), f(1, __VA_ARGS__)
#define EACH_3(f, ...) EACH_2(f, __VA_ARGS__), f(2, __VA_ARGS__)
#define EACH_4(f, ...) EACH_3(f, __VA_ARGS__), f(3, __VA_ARGS__)
#define EACH_8(f, ...) \
    EACH_4(f, __VA_ARGS__), f(4, __VA_ARGS__), f(5, __VA_ARGS__), f(6, __VA_ARGS__), \
        f(7, __VA_ARGS__)
#define EACH_16(f, ...) \
    EACH_8(f, __VA_ARGS__), f(8, __VA_ARGS__), f(9, __VA_ARGS__), f(10, __VA_ARGS__), \
        f(11, __VA_ARGS__), f(12, __VA_ARGS__), f(13, __VA_ARGS__), f(14, __VA_ARGS__), \
        f(15, __VA_ARGS__)

// For EACH: the scalar function `f` of element `i` of `x`, or of `x` and `y`.
#define OF_X(i, f) f(x[i])
#define OF_XY(i, f) f(x[i], y[i])

// The generic address space. The sources are compiled without it, so that it is never implied.
#define GENERIC __attribute__((address_space(4)))

// `define(space, ...)` for each address space that a built-in may store to, or load from.
#define EACH_WRITABLE_SPACE(define, ...) \
    define(global, __VA_ARGS__) define(local, __VA_ARGS__) define(private, __VA_ARGS__) \
    define(GENERIC, __VA_ARGS__)
#define EACH_READABLE_SPACE(define, ...) \
    EACH_WRITABLE_SPACE(define, __VA_ARGS__) define(constant, __VA_ARGS__)

// Accesses WIDTH elements that are aligned only as one is. Clang would touch a fourth element with
// a vector of three, so those go one by one.
#define LOAD_ELEMENTS(space, element, p) CAT(LOAD_, N)(space, element, (p))
#define LOAD_(space, element, p) ({ UNALIGNED(element); *(const space unaligned *)p; })
#define LOAD_2 LOAD_
#define LOAD_3(space, element, p) (VECTOR(element))(p[0], p[1], p[2])
#define LOAD_4 LOAD_
#define LOAD_8 LOAD_
#define LOAD_16 LOAD_

#define STORE_ELEMENTS(space, element, p, x) CAT(STORE_, N)(space, element, (p), (x))
#define STORE_(space, element, p, x) ({ UNALIGNED(element); *(space unaligned *)p = x; })
#define STORE_2 STORE_
#define STORE_3(space, element, p, x) p[0] = x.s0, p[1] = x.s1, p[2] = x.s2
#define STORE_4 STORE_
#define STORE_8 STORE_
#define STORE_16 STORE_

#define UNALIGNED(element) \
    typedef VECTOR(element) __attribute__((aligned(sizeof(element)))) unaligned
