// Reductions and scans over any set of active lanes, made of shuffles.

#include "builtins.h"
#include "sub_group.h"

#define FOLD(type) \
    COLLECTIVE type sub_group_shuffle(type x, uint lane); \
    FOLD_OF(type) { \
        uint lane = LANE, width = __cleat_sub_group_width(); \
        ulong active = ACTIVE_LANES; \
        cluster = min(cluster, width); \
        if (form == REDUCE && active == lanes_below(width)) { \
            for (uint step = 1; step < cluster; step *= 2) \
                x = combine(operation, x, sub_group_shuffle(x, lane ^ step)); \
            return x; \
        } \
        /* Each lane links to the active one before it, and each step doubles the links' reach. */ \
        ulong peers = active & lanes_below(cluster) << (lane & -cluster); \
        int before = last_of(peers & lanes_below(lane)), link = before; \
        for (uint step = 1; step < cluster; step *= 2) { \
            uint source = link < 0 ? lane : link; \
            type earlier = sub_group_shuffle(x, source); \
            x = link < 0 ? x : combine(operation, earlier, x); \
            link = __cleat_sub_group_shuffle(link, source); \
        } \
        if (form == INCLUSIVE) \
            return x; \
        int source = form == REDUCE ? last_of(peers) : before; \
        x = sub_group_shuffle(x, source < 0 ? lane : source); \
        return source < 0 ? identity : x; \
    }

FOLD(uint)
FOLD(ulong)
FOLD(float)
FOLD(double)
