#include "support/inexact.h"

// Residuals are taken between significands, where they cannot underflow, and then scaled back.
static double scale_residual(double residual, int exponent) {
    return residual == 0 ? 0 : nextafter(ldexp(fabs(residual), exponent), INFINITY);
}

static double product_rounding(double a, double b) {
    if (a == 0 || fabs(a) == 1)
        return 0;
    if (fabs(a * b) > UNDERFLOW_SLACK)
        return fabs(fma(a, b, -(a * b)));
    int a_exponent = 0;
    int b_exponent = 0;
    double a_digits = frexp(a, &a_exponent);
    double b_digits = frexp(b, &b_exponent);
    int exponent = a_exponent + b_exponent;
    return scale_residual(fma(a_digits, b_digits, -ldexp(a * b, -exponent)), exponent);
}

static double quotient_rounding(double a, double b) {
    int a_exponent = 0;
    int b_exponent = 0;
    double a_digits = frexp(a, &a_exponent);
    double b_digits = frexp(b, &b_exponent);
    int exponent = a_exponent - b_exponent;
    // Doubling stands for the division by `b_digits`, which is at least a half.
    return scale_residual(2 * fma(ldexp(a / b, -exponent), b_digits, -a_digits), exponent);
}

Inexact inexact_multiply(Inexact a, Inexact b) {
    double from_a = multiply_up(a.error, inexact_greatest_size(b));
    double from_b = multiply_up(b.error, fabs(a.value));
    double rounded = product_rounding(a.value, b.value);
    return inexact_of(a.value * b.value, add_up(add_up(from_a, from_b), rounded));
}

Inexact inexact_divide(Inexact a, Inexact b) {
    if (isinf(b.value) || inexact_least_size(b) <= 0)
        return inexact_of(a.value / b.value, isinf(b.value) ? 0 : INFINITY);
    double from_b = multiply_up(b.error, divide_up(fabs(a.value), fabs(b.value)));
    double carried = divide_up(add_up(a.error, from_b), inexact_least_size(b));
    return inexact_of(a.value / b.value, add_up(carried, quotient_rounding(a.value, b.value)));
}

// √a − r = (a − r²) / (√a + r).
Inexact inexact_sqrt(Inexact a) {
    double root = sqrt(a.value);
    Inexact rest = inexact_add(a, inexact_multiply((Inexact){-root, 0}, (Inexact){root, 0}));
    double size = inexact_greatest_size(rest);
    return inexact_of(root, root > 0 ? divide_up(size, root) : error_above(sqrt(size)));
}
