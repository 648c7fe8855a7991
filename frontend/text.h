// What the readers of text formats share: encoding, numbers, and places for messages.
#ifndef MILPC_FRONTEND_TEXT_H
#define MILPC_FRONTEND_TEXT_H

#include "support/error.h"

#include <stddef.h>

enum { EXCERPT_BYTES = 40 };

typedef struct {
    char text[4 * EXCERPT_BYTES + 4];
} Excerpt;

// Skips a byte-order mark, if there is one.
const char *text_skip_mark(const char *text);

// `data` has a NUL after its `size` bytes. Refuses any other NUL, so that the last one can end
// every scan, and sets `start` past a byte-order mark.
bool text_begin(const char *data, size_t size, const char **start, Error *error);
// Reads a decimal number to the nearest double, and returns where it ends.
// NULL if none starts at `at` (nan and inf are none), or if it is too large for a double.
const char *text_number(const char *at, double *value);
// The line of `at`, counted from 1. It scans from `start`, so call it only for a message.
size_t text_line(const char *start, const char *at);
// The start of some untrusted bytes, in printable ASCII.
Excerpt text_excerpt(const char *at, size_t length);

static inline bool text_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool text_is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline const char *text_skip_spaces(const char *at) {
    while (text_is_space(*at))
        at++;
    return at;
}

// For a "%s" in a message: enough digits to tell the number from its neighbours.
Excerpt text_digits(double value);

#endif
