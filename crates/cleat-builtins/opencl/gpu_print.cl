// A GPU's printf, which leaves records in a buffer for the host to format.
//
// The buffer is made of 64-bit words: the words that records have asked for, the words that they
// may take, then the records and one word more. A record holds:
//
// - its length in words, which is 0 for the first that did not fit, and its number of arguments;
// - for each argument, the first word of its PrintArg, then its data or, for `%s`, its text;
// - the format.
//
// Data is padded to whole words, and so is text, with at least one zero byte.

#include "builtins.h"

typedef struct {
    uint class;
    ushort element_bytes, elements;
    ulong data[16];
} PrintArg;

#define POINTER 2
#define TEXT 3

// Moves past the conversions' next use of an argument, and says whether that prints text.
INLINE bool takes_text(constant char *private *rest, private bool *is_inside) {
    for (char c; (c = **rest) != 0;) {
        ++*rest;
        if (!*is_inside) {
            *is_inside = c == '%';
        } else if (c == '*') {
            return false;
        } else if (c == '%') {
            *is_inside = false;
        } else if (c >= 'A' && c != 'v' && c != 'h' && c != 'l' && c != 'z' && c != 't' && c != 'j') {
            *is_inside = false;
            return c == 's';
        }
    }
    return false;
}

// Each `put_` function returns the words that it takes, and only counts them if `to` is null.
INLINE ulong put_text(global ulong *to, ulong at, constant char *text) {
    ulong len = 0;
    do
        if (to)
            ((global char *)(to + at))[len] = text[len];
    while (text[len++]);
    return (len + 7) / 8;
}

static __attribute__((noinline)) ulong put_record(global ulong *to, constant char *format,
                                                  const private PrintArg *args, uint count) {
    constant char *rest = format;
    bool is_inside = false;
    ulong at = 2;
    for (const private PrintArg *arg = args; arg != args + count; arg++) {
        bool is_text = takes_text(&rest, &is_inside) && arg->class == POINTER && arg->data[0] != 0;
        ulong sizes = (ulong)arg->element_bytes << 32 | (ulong)arg->elements << 48;
        if (to)
            to[at] = (is_text ? TEXT : arg->class) | sizes;
        at++;
        if (is_text)
            at += put_text(to, at, (constant char *)arg->data[0]);
        else
            for (uint word = 0; word * 8 < arg->element_bytes * arg->elements; word++, at++)
                if (to)
                    to[at] = arg->data[word];
    }
    return at + put_text(to, at, format);
}

__attribute__((noinline)) int __cleat_gpu_print(global ulong *buffer, constant char *format,
                                                const private PrintArg *args, uint count) {
    if (!format)
        return -1;
    ulong words = put_record(0, format, args, count), room = buffer[1];
    ulong start = __atomic_fetch_add(buffer, words, __ATOMIC_RELAXED);
    global ulong *record = buffer + 2 + start;
    if (start + words > room) {
        if (start <= room)
            record[0] = 0;
        return -1;
    }
    record[0] = words;
    record[1] = count;
    put_record(record, format, args, count);
    return 0;
}
