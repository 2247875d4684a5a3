// Includes TEMPLATE for half, scalar and vector. Few functions compute in half precision, so
// each_type.h and each_float_type.h leave it out.

#define IS_FLOAT 1
#define IS_SIGNED 1
#define S half
#define BITS 16
#include "each_width.h"
#undef S
#undef BITS
#undef IS_FLOAT
#undef IS_SIGNED
