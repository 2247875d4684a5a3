// Includes TEMPLATE for each floating-point type, scalar and vector.

#define IS_FLOAT 1
#define IS_SIGNED 1

#define S float
#define BITS 32
#include "each_width.h"
#undef S
#undef BITS

#define S double
#define BITS 64
#include "each_width.h"
#undef S
#undef BITS

#undef IS_FLOAT
#undef IS_SIGNED
