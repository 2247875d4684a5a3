// What each back end provides for sub-groups, and what is built on that for reductions and scans.

// The work-items in a full sub-group: a constant, and a power of two up to MAX_LANES.
__attribute__((const)) uint __cleat_sub_group_width(void);
// A sub-group is a run of linear local IDs. These are that ID's remainder and quotient by the width.
__attribute__((const)) uint __cleat_sub_group_lane(void);
__attribute__((const)) uint __cleat_sub_group_id(void);

// These concern the active lanes: those that reach the call together.
// Another lane's `x`, or any value if that is not active. `lane` is taken modulo the width.
__attribute__((convergent)) uint __cleat_sub_group_shuffle(uint x, uint lane);
// A bit for each active lane in which `holds` is true.
__attribute__((convergent)) ulong __cleat_sub_group_ballot(bool holds);
// Makes the lanes' earlier stores visible to each other.
__attribute__((convergent)) void __cleat_sub_group_barrier(void);

#define MAX_LANES 64
#define LANE __cleat_sub_group_lane()
#define ACTIVE_LANES __cleat_sub_group_ballot(true)

INLINE ulong lanes_below(uint lane) { return lane < MAX_LANES ? (1UL << lane) - 1 : ~0UL; }
// -1 if there is none.
INLINE int last_of(ulong lanes) { return MAX_LANES - 1 - (int)clz(lanes); }

// cleat-spmd's `Operation` and `Form` have the same numbers.
enum { ADD, MUL, MIN, MAX, UNSIGNED_MIN, UNSIGNED_MAX, AND, OR, XOR };
enum { REDUCE, INCLUSIVE, EXCLUSIVE };

// Combines the `x` of the active lanes, apart in each aligned run of `cluster` lanes. It is defined
// in fold.cl, and a back end that has a better way may replace it.
#define FOLD_OF(type) \
    COLLECTIVE type __cleat_sub_group_fold(type x, type identity, int operation, int form, \
                                           uint cluster)

FOLD_OF(uint);
FOLD_OF(ulong);
FOLD_OF(float);
FOLD_OF(double);

#define INTEGER_COMBINATION(type, signed_type) \
    INLINE type combine(int operation, type a, type b) { \
        switch (operation) { \
        case ADD: return a + b; \
        case MUL: return a * b; \
        case MIN: return min((signed_type)a, (signed_type)b); \
        case MAX: return max((signed_type)a, (signed_type)b); \
        case UNSIGNED_MIN: return min(a, b); \
        case UNSIGNED_MAX: return max(a, b); \
        case AND: return a & b; \
        case OR: return a | b; \
        default: return a ^ b; \
        } \
    }

#define FLOAT_COMBINATION(type) \
    INLINE type combine(int operation, type a, type b) { \
        switch (operation) { \
        case ADD: return a + b; \
        case MUL: return a * b; \
        case MIN: return fmin(a, b); \
        default: return fmax(a, b); \
        } \
    }

INTEGER_COMBINATION(uint, int)
INTEGER_COMBINATION(ulong, long)
FLOAT_COMBINATION(float)
FLOAT_COMBINATION(double)

// For templates: the type in which S is folded, and `define(name, value, operation, identity)`
// for each operation that all types have.
#define FOLDED CAT(FOLDED_, CAT(IS_FLOAT, BITS))
#define FOLDED_08 uint
#define FOLDED_016 uint
#define FOLDED_032 uint
#define FOLDED_064 ulong
#define FOLDED_116 float
#define FOLDED_132 float
#define FOLDED_164 double

#define LEAST CAT(LEAST_, IS_FLOAT)()
#define LEAST_0() S_MIN
#define LEAST_1() -INFINITY
#define GREATEST CAT(GREATEST_, IS_FLOAT)()
#define GREATEST_0() S_MAX
#define GREATEST_1() INFINITY

#define EACH_COMMON_OPERATION(define) \
    define(add, x, ADD, 0) \
    define(min, x, IS_SIGNED ? MIN : UNSIGNED_MIN, GREATEST) \
    define(max, x, IS_SIGNED ? MAX : UNSIGNED_MAX, LEAST)

// The same for the operations that extensions add.
#define EACH_BITWISE_OPERATION(define) \
    define(and, x, AND, -1) define(or, x, OR, 0) define(xor, x, XOR, 0)

#define EACH_LOGICAL_OPERATION(define) \
    define(logical_and, x != 0, AND, 1) \
    define(logical_or, x != 0, OR, 0) \
    define(logical_xor, x != 0, XOR, 0)
