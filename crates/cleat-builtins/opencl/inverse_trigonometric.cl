// Inverse trigonometric functions.
//
// The helpers measure angles in a unit of which `half_turn` make a half turn: pi for radians, and 1
// for the functions whose names end in pi. That keeps the latter exact at the axes.

#ifndef TEMPLATE
#include "approximation.h"
#define TEMPLATE "inverse_trigonometric.cl"
#include "each_float_type.h"

#elif WIDTH == 1

INLINE T from_radians(T angle, double half_turn) { return angle * (T)(half_turn / M_PI); }

// For |x| < 1/2 this is asin(|x|), and beyond that acos(|x|) / 2.
INLINE T folded_asin(T x, double half_turn) {
    T a = ABS(x), z = a < (T)0.5 ? a * a : MAD(a, (T)-0.5, (T)0.5);
    T root = SQRT(z), s = a < (T)0.5 ? a : root;
    return from_radians(MAD(z * POLYNOMIAL(ASIN, z), s, s), half_turn);
}

INLINE T arcsine(T x, double half_turn) {
    T angle = folded_asin(x, half_turn);
    return COPYSIGN(ABS(x) < (T)0.5 ? angle : MAD(angle, (T)-2, (T)(half_turn / 2)), x);
}

INLINE T arccosine(T x, double half_turn) {
    T angle = folded_asin(x, half_turn);
    T near_an_end = x < 0 ? (T)half_turn - 2 * angle : 2 * angle;
    return ABS(x) < (T)0.5 ? (T)(half_turn / 2) - COPYSIGN(angle, x) : near_an_end;
}

// The angle of the point (x, y) of the first quadrant.
INLINE T first_quadrant_angle(T y, T x, double half_turn) {
    bool is_steep = y > x;
    T t = (is_steep ? x : y) / (is_steep ? y : x), z = t * t;
    T angle = from_radians(MAD(z * POLYNOMIAL(ATAN, z), t, t), half_turn);
    angle = is_steep ? (T)(half_turn / 2) - angle : angle;
    return x == y ? (x == 0 ? 0 : (T)(half_turn / 4)) : angle;
}

INLINE T arctangent(T x, double half_turn) {
    return COPYSIGN(first_quadrant_angle(ABS(x), (T)1, half_turn), x);
}

INLINE T angle_of(T y, T x, double half_turn) {
    T angle = first_quadrant_angle(ABS(y), ABS(x), half_turn);
    return COPYSIGN(AS(I, x) < 0 ? (T)half_turn - angle : angle, y);
}

BUILTIN T asin(T x) { return arcsine(x, M_PI); }
BUILTIN T acos(T x) { return arccosine(x, M_PI); }
BUILTIN T atan(T x) { return arctangent(x, M_PI); }
BUILTIN T atan2(T y, T x) { return angle_of(y, x, M_PI); }

BUILTIN T asinpi(T x) { return arcsine(x, 1.0); }
BUILTIN T acospi(T x) { return arccosine(x, 1.0); }
BUILTIN T atanpi(T x) { return arctangent(x, 1.0); }
BUILTIN T atan2pi(T y, T x) { return angle_of(y, x, 1.0); }

#else

PER_ELEMENT_X(asin)
PER_ELEMENT_X(acos)
PER_ELEMENT_X(atan)
PER_ELEMENT_XY(atan2)
PER_ELEMENT_X(asinpi)
PER_ELEMENT_X(acospi)
PER_ELEMENT_X(atanpi)
PER_ELEMENT_XY(atan2pi)

#endif
