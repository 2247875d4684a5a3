// Includes TEMPLATE for a scalar S and for each vector of it.

#define WIDTH 1
#define N
#include TEMPLATE
#undef WIDTH
#undef N

#define WIDTH 2
#define N 2
#include TEMPLATE
#undef WIDTH
#undef N

#define WIDTH 3
#define N 3
#include TEMPLATE
#undef WIDTH
#undef N

#define WIDTH 4
#define N 4
#include TEMPLATE
#undef WIDTH
#undef N

#define WIDTH 8
#define N 8
#include TEMPLATE
#undef WIDTH
#undef N

#define WIDTH 16
#define N 16
#include TEMPLATE
#undef WIDTH
#undef N
