// shuffle and shuffle2. With a constant mask, they fold to plain moves once they are inlined.

#ifndef TEMPLATE
#include "builtins.h"

#define PICK(i, size) x[mask[i] & (size - 1)]
#define PICK_OF_TWO(i, size) ({ \
    S from_x = PICK(i, size), from_y = y[mask[i] & (size - 1)]; \
    mask[i] & size ? from_y : from_x; \
})

#define SHUFFLES(size) \
    BUILTIN T shuffle(CAT(S, size) x, U mask) { return (T)(EACH(PICK, size)); } \
    BUILTIN T shuffle2(CAT(S, size) x, CAT(S, size) y, U mask) { \
        return (T)(EACH(PICK_OF_TWO, size)); \
    }

#define TEMPLATE "shuffle.cl"
#include "each_type.h"
#include "each_half_type.h"

#elif WIDTH != 1 && WIDTH != 3

SHUFFLES(2)
SHUFFLES(4)
SHUFFLES(8)
SHUFFLES(16)

#endif
