// Includes TEMPLATE for each integer type, scalar and vector.

#define IS_FLOAT 0
#define S_MAX ((S)((SU)-1 >> IS_SIGNED))
#define S_MIN ((S)~S_MAX)

#define S char
#define BITS 8
#define IS_SIGNED 1
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S uchar
#define BITS 8
#define IS_SIGNED 0
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S short
#define BITS 16
#define IS_SIGNED 1
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S ushort
#define BITS 16
#define IS_SIGNED 0
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S int
#define BITS 32
#define IS_SIGNED 1
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S uint
#define BITS 32
#define IS_SIGNED 0
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S long
#define BITS 64
#define IS_SIGNED 1
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#define S ulong
#define BITS 64
#define IS_SIGNED 0
#include "each_width.h"
#undef S
#undef BITS
#undef IS_SIGNED

#undef IS_FLOAT
#undef S_MAX
#undef S_MIN
