#include "frontend/text.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A significand of 64 bits holds any 19 digits, and the powers of ten up to the 27th.
enum { EXACT_DIGITS = 19, EXACT_POWER = 27, HUGE_EXPONENT = 1 << 30 };

static const long double POWERS_OF_TEN[EXACT_POWER + 1] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
    1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
    1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

// significand·10^exponent, unless `digits` passes EXACT_DIGITS.
typedef struct {
    uint64_t significand;
    int64_t digits, exponent;
} Numeral;

const char *text_skip_mark(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

bool text_begin(const char *data, size_t size, const char **start, Error *error) {
    if (strlen(data) < size)
        return FAIL(error, "not UTF-8 text, as it holds a NUL byte; if it is UTF-16, save it as "
                           "UTF-8");
    *start = text_skip_mark(data);
    return true;
}

static const char *read_digits(const char *at, Numeral *decimal) {
    while (!decimal->digits && *at == '0')
        at++;
    const char *first = at;
    uint64_t significand = decimal->significand;
    for (; text_is_digit(*at); at++)
        significand = 10 * significand + (uint64_t)(*at - '0');
    decimal->significand = significand;
    decimal->digits += at - first;
    return at;
}

static const char *read_exponent(const char *mark, Numeral *decimal) {
    const char *at = mark + 1 + (mark[1] == '-' || mark[1] == '+');
    if (!text_is_digit(*at))
        return mark;
    int64_t exponent = 0;
    for (; text_is_digit(*at); at++)
        exponent = exponent < HUGE_EXPONENT ? 10 * exponent + (*at - '0') : exponent;
    decimal->exponent += mark[1] == '-' ? -exponent : exponent;
    return at;
}

// strtod would take most of the time of reading a property. One operation on exact long doubles
// rounds once; rounding that again is right unless it landed halfway between two doubles.
static bool convert_quickly(const Numeral *decimal, double *value) {
    TRY(LDBL_MANT_DIG >= 64 && decimal->digits <= EXACT_DIGITS &&
        llabs(decimal->exponent) <= EXACT_POWER);
    long double power = POWERS_OF_TEN[llabs(decimal->exponent)];
    long double significand = (long double)decimal->significand;
    long double wide = decimal->exponent < 0 ? significand / power : significand * power;
    *value = (double)wide;
    long double mirrored = wide + (wide - *value);
    return wide == *value || mirrored != (double)mirrored;
}

const char *text_number(const char *at, double *value) {
    const char *digits = at + (*at == '-' || *at == '+');
    if (!text_is_digit(digits[*digits == '.']))
        return NULL;
    Numeral decimal = {0};
    const char *end = read_digits(digits, &decimal);
    if (*end == '.') {
        const char *fraction = end + 1;
        end = read_digits(fraction, &decimal);
        decimal.exponent = fraction - end;
    }
    if (*end == 'e' || *end == 'E')
        end = read_exponent(end, &decimal);
    if (!convert_quickly(&decimal, value))
        *value = strtod(digits, NULL);
    if (!isfinite(*value))
        return NULL;
    *value = *at == '-' ? -*value : *value;
    return end;
}

size_t text_line(const char *start, const char *at) {
    size_t line = 1;
    for (const char *c = start; c < at; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return line;
}

Excerpt text_excerpt(const char *at, size_t length) {
    Excerpt excerpt = {""};
    char *out = excerpt.text;
    for (size_t i = 0; i < length && i < EXCERPT_BYTES; i++) {
        unsigned char byte = (unsigned char)at[i];
        out += snprintf(out, sizeof "\\xff", byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    if (length > EXCERPT_BYTES)
        memcpy(out, "...", sizeof "...");
    return excerpt;
}

Excerpt text_digits(double value) {
    Excerpt excerpt = {""};
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(excerpt.text, sizeof excerpt.text, "%.*g", digits, value);
        if (strtod(excerpt.text, NULL) == value)
            break;
    }
    return excerpt;
}
