// Includes TEMPLATE for each arithmetic type, scalar and vector.

#include "each_float_type.h"
#include "each_integer_type.h"
