// The errors that reading records, against arithmetic in long double and in the query's own type.
#include "frontend/vnnlib/vnnlib.h"
#include "helpers/suite.h"
#include "support/inexact.h"
#include "support/random.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIALS = 20000, MOST_OPERANDS = 4 };

static Arena arena;
static Error error;
static Query query;

static void release(void) {
    arena_free(&arena);
}

static bool parse(const char *type, bool over_reals, const char *formula) {
    const char *text = arena_format(&arena,
                                    "(declare-network f (declare-input X %s [2]) "
                                    "(declare-output Y %s [])) (assert %s)",
                                    type, type, formula);
    return vnnlib_parse(text, strlen(text), "p", over_reals, &arena, &query, &error);
}

static const Expression *first_expression(void) {
    return &query.property.children->expression;
}

// Whether the first comparison's expression, with its errors, reaches `truth` at `x`.
static bool covers(const double *x, long double truth) {
    const Expression *expression = first_expression();
    long double value = expression->constant;
    long double size = 0;
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        long double product = (long double)term->coefficient * (term->role ? 0 : x[term->index]);
        value += product;
        size += fabsl(product);
    }
    return fabsl(value - truth) <= expression->constant_error + expression->relative_error * size;
}

static bool encloses(Inexact number, long double truth) {
    return fabsl(number.value - truth) <= number.error + LDBL_EPSILON * fabsl(truth);
}

START_TEST(each_operation_encloses_its_corners) {
    const Inexact numbers[] = {{3, 1},      {-7, 2},    {0.1, 0}, {3, 0},
                               {1e-160, 0}, {3e160, 0}, {0.7, 0}};
    size_t count = sizeof numbers / sizeof *numbers;
    for (size_t i = 0; i < count * count * 4; i++) {
        Inexact a = numbers[i / 4 / count];
        Inexact b = numbers[i / 4 % count];
        long double p = a.value + (i & 1U ? a.error : -a.error);
        long double q = b.value + (i & 2U ? b.error : -b.error);
        ck_assert(encloses(inexact_add(a, b), p + q));
        ck_assert(isinf(a.value * b.value) || encloses(inexact_multiply(a, b), p * q));
        ck_assert(isinf(a.value / b.value) || encloses(inexact_divide(a, b), p / q));
    }
}

START_TEST(errors_are_rounded_up_and_never_vanish) {
    ck_assert(add_up(1, 0x1p-60) > 1);
    ck_assert(multiply_up(0x1p-600, 0x1p-600) > 0 && divide_up(0x1p-600, 0x1p600) > 0);
    ck_assert(inexact_least_size((Inexact){1, 0x1p-60}) < 1);
    // The error of 1/b is nearly twice the residual where b's significand is near a half.
    ck_assert(encloses(inexact_divide((Inexact){1, 0}, (Inexact){1.01, 0}), 1.0L / 1.01));
}

START_TEST(folds_over_the_reals_keep_their_errors) {
    const struct {
        const char *formula;
        long double truth; // at X = 1, 1
    } cases[] = {{"(<= (+ Y 1e16 1 -1e16) 0)", 1},
                 {"(<= (+ Y 1e16) -1)", 1e16L + 1},
                 {"(<= (* 3 0.1 X[0]) 0)", 3.0L * 0.1},
                 {"(<= (/ X[0] 3) X[1])", 1.0L / 3 - 1},
                 {"(<= (+ X[0] (* 1e16 X[0])) 0)", 1e16L + 1},
                 {"(<= (* X[0] (+ 1e16 101 -1e16)) 0)", 101}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ASSERT_OK(parse("real", false, cases[i].formula), error);
        ck_assert_msg(covers((double[]){1, 1}, cases[i].truth), "%s", cases[i].formula);
    }
}

static const char *const EXACT[][2] = {
    {"real", "(<= X[0] 0.1)"},
    {"real", "(<= (+ (* 0.1 X[0]) (/ X[1] 4) (* 3 5 Y)) (- 7 0.5))"},
    {"real", "(<= (+ X[0] X[0] Y) (+ Y 0.1))"},
    {"real", "(<= (* 3 5e-324 X[0]) 0)"},
    {"float16", "(<= X[0] Y)"},
    {"float32", "(> (- Y) (- 0.1))"},
    {"float32", "(<= (* 2 X[0]) (+ Y 0))"},
    {"float32", "(<= (* -1 X[0]) (+ 1 2 (* 3 5) (/ 1 4)))"},
    {"float64", "(<= X[0] 0.1)"},
};

START_TEST(what_is_exact_has_no_error) {
    ASSERT_OK(parse(EXACT[_i][0], false, EXACT[_i][1]), error);
    ck_assert_double_eq(first_expression()->constant_error, 0);
    ck_assert_double_eq(first_expression()->relative_error, 0);
    ck_assert(query.over_reals == (strcmp(EXACT[_i][0], "real") == 0));
}

START_TEST(a_literal_beside_a_variable_is_a_value_of_its_type) {
    ASSERT_OK(parse("float32", false, "(== X[0] 0.1)"), error);
    ck_assert_double_eq(first_expression()->constant, -(double)0.1F);
    ASSERT_OK(parse("float16", false, "(<= 0.1 Y 1e9)"), error);
    ck_assert_double_eq(first_expression()->constant, 1638.0 / 16384);
    ASSERT_OK(parse("float32", true, "(<= (+ X[0] X[1]) 0.1)"), error);
    ck_assert_double_eq(first_expression()->constant, -0.1);
    ck_assert(first_expression()->relative_error == 0 && !query.over_reals);
    ASSERT_OK(parse("float32", false, "(<= (* 2 X[0]) 0.1)"), error);
    ck_assert(covers((double[]){0, 0}, -0.1F) && covers((double[]){0, 0}, -0.1));
}

START_TEST(underflow_in_the_type_is_covered) {
    const double x[] = {FLT_TRUE_MIN, 0};
    ASSERT_OK(parse("float32", false, "(<= (* 0.5 X[0]) 0)"), error);
    ck_assert(covers(x, 0));
    ASSERT_OK(parse("float32", false, "(<= (* X[0] 0.5 1024) 0)"), error);
    ck_assert(covers(x, 0));
}

START_TEST(roundings_compound) {
    double twice = (1 + 0x1p-24) * (1 + 0x1p-24) - 1;
    ASSERT_OK(parse("float32", false, "(<= (* 0.75 0.75 Y) 0)"), error);
    ck_assert_double_ge(first_expression()->relative_error, twice);
    ASSERT_OK(parse("float32", false, "(<= (* 0.75 (* 0.75 Y)) 0)"), error);
    ck_assert_double_ge(first_expression()->relative_error, twice);
}

static const char *const REFUSED[][3] = {
    {"real", "(<= (* 3 0.1 X[0]) (* 0.30000000000000004 X[0]))", "input 0 cancels"},
    {"real", "(<= (* (+ 1e16 1 -1e16) Y) 1)", "output 0 cancels"},
    {"real", "(<= (/ Y (+ 1e16 3 -1e16 -3)) 1)", "rounding cannot tell"},
    {"real", "(< (+ 0.1 0.2) 0.30000000000000004)", "too close to call"},
    {"float32", "(<= (+ X[0] Y) (+ X[0] 1))", "input 0 cancels"},
    {"float32", "(<= (* 2 Y) 1e39)", "range of float32"},
    {"float32", "(<= (* 1e-30 1e-30 1e15 Y) 1)", "range of float32"},
    {"float16", "(<= (* 0.001 (* 1000 Y)) 100)", "range of float16"},
    {"float16", "(<= (* 0.001 1000 Y) 100)", "range of float16"},
    {"float16", "(< (* 2 X[0]) (* 4 Y))", "pass --real"},
};

START_TEST(what_no_error_can_state_is_refused) {
    ASSERT_REFUSED(parse(REFUSED[_i][0], false, REFUSED[_i][1]), error, REFUSED[_i][2]);
}

typedef struct {
    float forwards, backwards; // the orders in which the operands are taken
    long double real;
} Readings;

static long double apply(char symbol, long double a, long double b) {
    return symbol == '+' ? a + b : symbol == '-' ? a - b : symbol == '*' ? a * b : a / b;
}

static Readings write_term(FILE *text, Random *random, const double *x, int depth) {
    static const double LITERALS[] = {1, 3, -0.5, 0.1, 0.7, 4097, 16777216, 1.25, -33.3, 8};
    if (!depth && x) {
        size_t index = random_below(random, 2);
        fprintf(text, " X[%zu]", index);
        return (Readings){(float)x[index], (float)x[index], x[index]};
    }
    if (!depth) {
        double literal = LITERALS[random_below(random, sizeof LITERALS / sizeof *LITERALS)];
        fprintf(text, " %.17g", literal);
        return (Readings){(float)literal, (float)literal, literal};
    }
    char symbol = "+-*/"[random_below(random, 4)];
    size_t count = 2 + random_below(random, MOST_OPERANDS - 1);
    Readings parts[MOST_OPERANDS] = {0};
    fprintf(text, "(%c", symbol);
    for (size_t i = 0; i < count; i++) {
        bool varies = i == 0 || (strchr("+-", symbol) && random_below(random, 2));
        parts[i] = write_term(text, random, varies ? x : NULL, (int)random_below(random, depth));
    }
    fputc(')', text);
    Readings all = parts[0];
    float rest = parts[count - 1].backwards;
    for (size_t i = 1; i < count; i++) {
        all.forwards = (float)apply(symbol, all.forwards, parts[i].forwards);
        all.real = apply(symbol, all.real, parts[i].real);
        if (symbol == '/')
            all.backwards /= parts[i].backwards;
        else if (i > 1)
            rest = (float)apply(symbol == '*' ? '*' : '+', parts[count - i].backwards, rest);
    }
    all.backwards = symbol == '/' ? all.backwards : (float)apply(symbol, all.backwards, rest);
    return all;
}

START_TEST(arithmetic_in_the_type_stays_within_the_errors) {
    Random random = {11};
    size_t read = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double x[] = {(float)random_below(&random, 2001) / 999 - 1,
                            (float)random_below(&random, 2001) / 77};
        char *formula = NULL;
        size_t size = 0;
        FILE *text = open_memstream(&formula, &size);
        fputs("(<= ", text);
        Readings left = write_term(text, &random, trial % 3 ? x : NULL, 1 + trial % 2);
        fputs(" Y)", text);
        fclose(text);
        if (parse("float32", false, formula)) {
            read++;
            if (!covers(x, left.forwards) || !covers(x, left.backwards) || !covers(x, left.real))
                ck_abort_msg("trial %d: %s", trial, formula);
        }
        free(formula);
        arena_free(&arena);
    }
    ck_assert_uint_gt(read, TRIALS * 3 / 4);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, each_operation_encloses_its_corners);
    tcase_add_test(tests, errors_are_rounded_up_and_never_vanish);
    tcase_add_test(tests, folds_over_the_reals_keep_their_errors);
    tcase_add_loop_test(tests, what_is_exact_has_no_error, 0, sizeof EXACT / sizeof *EXACT);
    tcase_add_test(tests, a_literal_beside_a_variable_is_a_value_of_its_type);
    tcase_add_test(tests, roundings_compound);
    tcase_add_test(tests, underflow_in_the_type_is_covered);
    tcase_add_loop_test(tests, what_no_error_can_state_is_refused, 0,
                        sizeof REFUSED / sizeof *REFUSED);
    tcase_add_test(tests, arithmetic_in_the_type_stays_within_the_errors);
}
