// Includes TEMPLATE for each arithmetic type, with each element type D that it converts to.

#define D char
#define D_BITS 8
#define D_IS_SIGNED 1
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D uchar
#define D_BITS 8
#define D_IS_SIGNED 0
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D short
#define D_BITS 16
#define D_IS_SIGNED 1
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D ushort
#define D_BITS 16
#define D_IS_SIGNED 0
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D int
#define D_BITS 32
#define D_IS_SIGNED 1
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D uint
#define D_BITS 32
#define D_IS_SIGNED 0
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D long
#define D_BITS 64
#define D_IS_SIGNED 1
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D ulong
#define D_BITS 64
#define D_IS_SIGNED 0
#define D_IS_FLOAT 0
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D float
#define D_BITS 32
#define D_IS_SIGNED 1
#define D_IS_FLOAT 1
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT

#define D double
#define D_BITS 64
#define D_IS_SIGNED 1
#define D_IS_FLOAT 1
#include "each_type.h"
#undef D
#undef D_BITS
#undef D_IS_SIGNED
#undef D_IS_FLOAT
