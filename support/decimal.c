#include "support/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

enum { DIGITS = 17, BRIEF_DIGITS = 15 };
enum { MANTISSA_BITS = 53, LARGEST_POWER = 27, LARGEST_EXACT_POWER = 22 };

// digits × 10^exponent
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

static uint64_t power_of_five(int exponent) {
    static const uint64_t small[] = {1, 5, 25, 125, 625, 3125, 15625};
    static const uint64_t large[] = {1, 78125, 6103515625, 476837158203125};
    return large[exponent / 7] * small[exponent % 7];
}

static Decimal decimal_by_printf(double value) {
    char text[NUMBER_CAPACITY];
    int digits = BRIEF_DIGITS;
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, value);
    if (strtod(text, NULL) != value) {
        digits = DIGITS;
        (void)snprintf(text, sizeof text, "%.*e", digits - 1, value);
    }
    Decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            decimal.digits = 10 * decimal.digits + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
    return decimal;
}

// mantissa × 2^(binary − 53) × 10^power, rounded to an integer. 10^power is 5^power × 2^power.
static Decimal scaled_by_ten(uint64_t mantissa, int binary, int power) {
    Wide product = (Wide)mantissa * power_of_five(power);
    unsigned shift = (unsigned)(MANTISSA_BITS - binary - power);
    return (Decimal){(uint64_t)(((product >> (shift - 1)) + 1) >> 1U), -power};
}

// Rounds a positive value to 17 digits, which always read back, or to 15 if those do.
static Decimal decimal_of(double value) {
    int binary = 0;
    uint64_t mantissa = (uint64_t)(frexp(value, &binary) * 0x1p53);
    int power = DIGITS - 1 - (int)floor((binary - 1) * (M_LN2 / M_LN10)); // right, or one too high
    if (power < 3 || power > LARGEST_POWER)
        return decimal_by_printf(value);
    Decimal decimal = scaled_by_ten(mantissa, binary, power);
    if (decimal.digits >= UINT64_C(100000000000000000))
        decimal = scaled_by_ten(mantissa, binary, power - 1);

    Decimal brief = {(decimal.digits + 50) / 100, decimal.exponent + 2};
    if (-brief.exponent > LARGEST_EXACT_POWER)
        return decimal;
    // Both operands are exact, so the quotient is rounded just as a reader rounds.
    double ten_power =
        (double)power_of_five(-brief.exponent) * (double)(UINT64_C(1) << (unsigned)-brief.exponent);
    return (double)brief.digits / ten_power == value ? brief : decimal;
}

// Writes backwards from `end`, and returns the start.
static char *digits_before(char *end, uint64_t number) {
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

static char *append(char *text, const char *start, int length) {
    return mempcpy(text, start, (size_t)length);
}

char *put_decimal(double value, char text[NUMBER_CAPACITY]) {
    static const char zeros[] = "0.0000";
    if (value < 0)
        *text++ = '-';
    value = fabs(value);
    bool whole = value < 1e15 && value == (double)(int64_t)value;
    Decimal decimal = whole ? (Decimal){(uint64_t)value, 0} : decimal_of(value);
    for (; !whole && decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    char buffer[NUMBER_CAPACITY];
    char *end = buffer + sizeof buffer;
    char *digits = digits_before(end, decimal.digits);
    int count = (int)(end - digits);
    int point = count + decimal.exponent; // digits before the decimal point
    if (point <= 0 && 2 - point < (int)sizeof zeros)
        return append(append(text, zeros, 2 - point), digits, count);

    int leading = point > 0 && point <= count ? point : 1;
    text = append(text, digits, leading);
    if (leading < count)
        text = append(append(text, ".", 1), digits + leading, count - leading);
    if (leading == point)
        return text;
    text = append(text, "e-", point > 0 ? 1 : 2);
    digits = digits_before(end, (uint64_t)abs(point - 1));
    return append(text, digits, (int)(end - digits));
}

NumberText number_text(double value) {
    if (isnan(value))
        return (NumberText){"none"};
    if (isinf(value))
        return value < 0 ? (NumberText){"-inf"} : (NumberText){"inf"};
    NumberText number;
    *put_decimal(value, number.text) = '\0';
    return number;
}
