// The layout of the floating-point type S, and primitives for writing math functions.

#define BY_PRECISION(single, twice) CAT(BY_PRECISION_, BITS)(single, twice)
#define BY_PRECISION_32(single, twice) single
#define BY_PRECISION_64(single, twice) twice

#define FRACTION_BITS BY_PRECISION(23, 52)
#define BIAS BY_PRECISION(127, 1023)
#define SIGN_BIT ((SU)1 << (BITS - 1))
#define FRACTION_MASK (((SU)1 << FRACTION_BITS) - 1)
#define MIN_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define INF ((S)INFINITY)
#define QUIET_NAN BY_PRECISION(__builtin_nanf(""), __builtin_nan(""))

// Numbers from here up have no fraction.
#define INTEGRAL BY_PRECISION(0x1p23f, 0x1p52)
// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52)

#define TO_BITS(x) AS(U, x)
#define FROM_BITS(x) AS(T, (U)(x))

#define ABS __builtin_elementwise_abs
#define COPYSIGN __builtin_elementwise_copysign
#define SQRT __builtin_elementwise_sqrt
#define FMA __builtin_elementwise_fma
#define FLOOR __builtin_elementwise_floor
#define CEIL __builtin_elementwise_ceil
#define TRUNC __builtin_elementwise_trunc
#define RINT __builtin_elementwise_roundeven

// One instruction each, unlike fmin and fmax. A NaN in `x` is kept. Give these scalars: Clang turns
// a choice between floating-point vectors into integer operations, which hides the pattern.
#define AT_MOST(x, limit) ((limit) < (x) ? (limit) : (x))
#define AT_LEAST(x, limit) ((limit) > (x) ? (limit) : (x))

// `a * b + c`, fused where the processor can. Nothing else is ever contracted.
#define MAD(a, b, c) ({ _Pragma("clang fp contract(on)")(a) * (b) + (c); })

// Vector overloads that apply the scalar one to each element.
#define PER_ELEMENT_X(f) BUILTIN T f(T x) { return (T)(EACH(OF_X, f)); }
#define PER_ELEMENT_XY(f) BUILTIN T f(T x, T y) { return (T)(EACH(OF_XY, f)); }
#define PER_ELEMENT_XN(f) BUILTIN T f(T x, VECTOR(int) y) { return (T)(EACH(OF_XY, f)); }

// The same, for a function that stores a second result of the type `element`.
#define OF_X_STORING(i, f, space, element) f(x[i], (space element *)out + i)
#define PER_ELEMENT_STORING(space, f, element) \
    BUILTIN T f(T x, space VECTOR(element) *out) { \
        return (T)(EACH(OF_X_STORING, f, space, element)); \
    }
