#include "frontend/vnnlib/vnnlib.h"
#include "helpers/suite.h"

#include <stdio.h>
#include <stdlib.h>

#define HEAD "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)\n"
#define NETWORK_F "(declare-network f (declare-input X real [2,3]) (declare-output Y real []))\n"

static Arena arena;
static Error error;
static Query query;

static void release(void) {
    arena_free(&arena);
}

static bool parse(const char *text) {
    return vnnlib_parse(text, strlen(text), "p", false, &arena, &query, &error);
}

static void expect_bound(const Formula *formula, FormulaKind kind, Term term, double constant) {
    ck_assert_int_eq(formula->kind, kind);
    ck_assert_uint_eq(formula->expression.count, 1);
    ck_assert_int_eq(formula->expression.terms->role, term.role);
    ck_assert_uint_eq(formula->expression.terms->index, term.index);
    ck_assert_double_eq(formula->expression.terms->coefficient, term.coefficient);
    ck_assert_double_eq(formula->expression.constant, constant);
}

static const char *const SPELLINGS[] = {
    HEAD "(assert (>= X_1 -0.1))",
    "\xef\xbb\xbf; Größe (\r\n" HEAD "(assert ; )\r(>=\tX_1\r\n-0.1));end",
    HEAD "(assert(and(or(and(<= (- 0.1) X_1)))true))",
    HEAD "(assert (not (< X_1 -1E-1)))",
    HEAD "(assert (=> (> 2 1) (>= (+ X_1 Y_0 (- Y_0)) (/ -1 10))))",
    "(set-logic QF_LRA)(set-info :source |a ) ; b|)(set-info :note \")\")(declare-fun X_1 () Real)"
    "(assert (>= X_1 -.1))(check-sat)(get-value (X_1))(exit)",
    "(vnnlib-version <2.0>)" NETWORK_F "(assert (>= X [ 0, 1 ] -0.1))",
};

START_TEST(a_bound_comes_out_exact_in_any_spelling) {
    ASSERT_OK(parse(SPELLINGS[_i]), error);
    ck_assert_int_eq(query.property.kind, FORMULA_AND);
    ck_assert_uint_eq(query.property.child_count, 1);
    expect_bound(query.property.children, FORMULA_AT_MOST, (Term){ROLE_INPUT, 1, -1}, -0.1);
}

static const char *const FAULTS[][2] = {
    {"", "p: the property declares no input"},
    {"%PDF", "p:1: expected a VNN-LIB command"},
    {HEAD "(assert (<= X_0 1)\n(assert (<= X_1 1))", "p:2: a '(' of this command is never closed"},
    {HEAD "(assert (<= X_0 1)))", "p:2: expected a VNN-LIB command"},
    {HEAD "(assert (<= X_0 1) (<= X_1 1))", "p:2: expected ')'"},
    {HEAD "(assert (<= X_0\n\nY_7))", "p:4: 'Y_7' is neither"},
    {"(declare-const X_1 Real)(assert (<= X_0 1))", "'X_0' is neither"},
    {HEAD "(assert (<= X_0))", "expected a number"},
    {HEAD "(assert (<= X_0 2,9))", "'2,9' is not a number"},
    {HEAD "(assert (<= X_0 nan))", "'nan'"},
    {HEAD "(assert (<= X_0 1e999))", "'1e999'"},
    {HEAD "(assert (<= (* X_0 2 Y_0) 1))", "not linear"},
    {HEAD "(assert (<= (/ 1 X_0) 1))", "not linear"},
    {HEAD "(assert (<= (/ X_0 (- 1 1)) 1))", "division by zero"},
    {HEAD "(assert (<= (/ X_0) 1))", "a divisor"},
    {HEAD "(assert (<= (* X_0 1e200 1e200) 1))", "range of double"},
    {HEAD "(assert (< (* X_0 1e-200 1e-200) 0))", "range of double"},
    {HEAD "(assert (<= (/ 1 (+ 1e308 1e308)) X_0))", "range of double"},
    {HEAD "(assert (<= -1e308 (+ X_0 1e308)))", "range of double"},
    {HEAD "(assert (>= X_0 1))\n(assert (<= X_0 0))\n(assert (<= X_1 0))",
     "p:3: the bounds leave X_0 no value: it must be at least 1 and at most 0"},
    {HEAD "(assert (and (<= X_1 0.3) (and true (and (>= X_1 0.30000000000000004)))))",
     "X_1 no value: it must be at least 0.30000000000000004 and at most 0.3"},
    {HEAD "(assert (or (<= 0 X_0 1)\n(and (<= 3 X_0 2) (> Y_0 0))))", "p:3: the bounds leave X_0"},
    {HEAD "(assert (<= 1 X_0 1))(assert (< X_0 1))", "at least 1 and below 1"},
    {HEAD "(assert (= X_0 1))(assert (= 2 X_0))", "at least 2 and at most 1"},
    {HEAD "(assert (<= (* -2 X_0) -4))(assert (not (>= (/ X_0 3) 0.5)))",
     "at least 2 and below 1.5"},
    {HEAD "(assert (<= 0 X_0 1))(assert (or (< X_0 0) (<= 2 X_0 3)))", "no other branch"},
    {NETWORK_F "(assert (<= 1 X[1,2] -1))", "p:2: the bounds leave X_5 (X[1,2]) no value"},
    {HEAD "(assert (<= (abs X_0) 1))", "found 'abs'"},
    {HEAD "(assert (xor true false))", "found 'xor'"},
    {HEAD "(assert X_0)", "expected a formula"},
    {HEAD "(assert (=> true))", "expected a formula"},
    {HEAD "(assert (=> true true true))", "two sides"},
    {HEAD "(push 1)", "'push' is not supported"},
    {HEAD "(check-sat)(assert true)", "one query"},
    {HEAD "(echo \"a)", "never closed"},
    {"(declare-const x Real)", "'x' is neither an input"},
    {"(declare-const X_01 Real)", "'X_01' is neither an input"},
    {"(declare-const X_0 Int)", "must be Real, not 'Int'"},
    {"(vnnlib-version <3.0>)", "found '<3.0>'"},
    {HEAD NETWORK_F, "cannot be mixed"},
    {NETWORK_F HEAD, "cannot be mixed"},
    {NETWORK_F NETWORK_F, "p:2: 'f' is declared twice"},
    {NETWORK_F "(assert (<= X[2,0] 1))", "X[2,0] is not an element of X, whose shape is [2,3]"},
    {NETWORK_F "(assert (<= X[1] 1))", "X[1] is not an element"},
    {NETWORK_F "(assert (<= X 1))", "X is not an element"},
    {NETWORK_F "(assert (<= X[-1,0] 1))", "a whole number"},
    {NETWORK_F "(assert (<= f 1))", "not a variable"},
    {"(declare-network f (declare-input X int64 [1]))", "'int64' is not one of"},
    {"(declare-network f (declare-input X real [1]))", "and an output"},
    {"(declare-network f (declare-input X real [99999,99999]))", "limit"},
    {"(declare-network f (declare-input X real [1,1,1,1,1,1,1,1,1]))", "at most 8 axes"},
    {"(declare-network f (declare-hidden H real [1]))", "double quotes"},
    {"(declare-network f<b>)", "is not a name"},
    {"(declare-network f (equal-to f))", "no network 'f' is declared before"},
    {NETWORK_F "(declare-network g (equal-to f) (isomorphic-to f))", "at most one"},
    {NETWORK_F "(declare-network g (equal-to f) (declare-input A real [3,2])"
               "(declare-output B real []))",
     "p:2: network 'g' must declare the same inputs and outputs as 'f'"},
    {NETWORK_F "(declare-network g (equal-to f) (declare-input A real [2,3])"
               "(declare-output B real []))(declare-network h (equal-to g))",
     "'g' itself refers to 'f'"},
};

START_TEST(a_fault_is_named_with_its_line) {
    ASSERT_REFUSED(parse(FAULTS[_i][0]), error, FAULTS[_i][1]);
}

static const char *const NO_SLIPS[] = {
    HEAD "(assert (<= 1 X_0 1))(assert (= X_0 1))",
    HEAD "(assert (<= 0 X_0 1))(assert (or (<= 2 X_0 3) (<= 0.5 X_0 2)))",
    HEAD "(assert (or (<= 0 X_0 1) (<= 2 X_0 3)))(assert (or (<= 2 X_0 3) (> Y_0 0)))",
    HEAD "(assert (<= 0 X_0 1))(assert (=> (<= X_0 1) (<= 1 Y_0 0)))",
    HEAD "(assert (>= (+ X_0 1e16) (+ 1e16 3)))(assert (<= X_0 3))",
    HEAD "(assert false)",
};

START_TEST(bounds_that_leave_room_are_read) {
    ASSERT_OK(parse(NO_SLIPS[_i]), error);
    ck_assert(!query.over_reals);
}

START_TEST(utf16_is_named) {
    ASSERT_REFUSED(vnnlib_parse("\xff\xfe(\0", 4, "p", false, &arena, &query, &error), error,
                   "UTF-16");
}

// Parses `before`, `open` × count, `middle`, `close` × count and `after`.
static bool parse_repeated(const char *before, const char *open, const char *middle,
                           const char *close, const char *after, size_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    fputs(before, stream);
    for (size_t i = 0; i < count; i++)
        fputs(open, stream);
    fputs(middle, stream);
    for (size_t i = 0; i < count; i++)
        fputs(close, stream);
    fputs(after, stream);
    fclose(stream);
    bool ok = parse(text);
    free(text);
    return ok;
}

START_TEST(deep_chains_flatten_up_to_the_limit) {
    size_t most = MAX_QUERY_NESTING - 2;
    ASSERT_OK(parse_repeated(HEAD "(assert ", "(or (< X_0 1)", "(< Y_0 1)", ")", ")", most), error);
    ck_assert_uint_eq(query.property.children->child_count, most + 1);
    ASSERT_OK(parse_repeated(HEAD "(assert (<= ", "(+ ", "X_0", " X_0)", " 1))", most), error);
    expect_bound(query.property.children, FORMULA_AT_MOST, (Term){ROLE_INPUT, 0, (double)most + 1},
                 -1);
    ASSERT_REFUSED(parse_repeated(HEAD "(assert ", "(not ", "(< Y_0 1)", ")", ")", most + 1), error,
                   "nest deeper than the limit");
}

START_TEST(alternation_has_a_limit) {
    const char *pair = "(or (< X_0 1) (and (< X_1 1) ";
    size_t half = MAX_FORMULA_DEPTH / 2;
    ASSERT_OK(parse_repeated(HEAD "(assert ", pair, "(< Y_0 1)", "))", ")", half - 1), error);
    ASSERT_REFUSED(parse_repeated(HEAD "(assert ", pair, "(< Y_0 1)", "))", ")", half), error,
                   "alternate deeper than the limit");
}

START_TEST(distinct_cannot_blow_up) {
    ASSERT_REFUSED(parse_repeated(HEAD "(assert (distinct ", "X_0 ", "", "", "))", 5000), error,
                   "than the limit");
}

static const char PAIR[] =
    "(vnnlib-version <2.0>)\n"
    "(declare-network f\n"
    "  (declare-input A float32 [2,3]) (declare-input K real [9] initialized)\n"
    "  (declare-hidden H float32 [4] \"a \\\"b\\\"\\n\")\n"
    "  (declare-output B float32 []))\n"
    "(declare-network g-copy (equal-to f)\n"
    "  (declare-input C float32 [2,3]) (declare-output D float32 []))\n"
    "(assert (== C[1,2] 1)) (assert (< H[3] 2)) (assert (> D 3))";

static void parse_pair(void) {
    ASSERT_OK(vnnlib_parse(PAIR, strlen(PAIR), "p", true, &arena, &query, &error), error);
}

START_TEST(networks_share_one_numbering) {
    parse_pair();
    ck_assert_uint_eq(query.network_count, 2);
    ck_assert_str_eq(query.networks[1].name, "g-copy");
    ck_assert_int_eq(query.networks[1].relation, RELATION_EQUAL);
    ck_assert_uint_eq(query.networks[0].tensor_count, 3);
    ck_assert_str_eq(network_tensor(query.networks, ROLE_HIDDEN, 0)->onnx_name, "a \"b\"\n");
    const Formula *parts = query.property.children;
    expect_bound(&parts[0], FORMULA_EQUAL, (Term){ROLE_INPUT, 11, 1}, -1);
    expect_bound(&parts[1], FORMULA_BELOW, (Term){ROLE_HIDDEN, 3, 1}, -2);
    expect_bound(&parts[2], FORMULA_BELOW, (Term){ROLE_OUTPUT, 1, -1}, 3);
}

static bool bind(const Port *ports, size_t count) {
    Graph graph = {0};
    for (size_t p = 0; p < count; p++)
        ASSERT_OK(graph_add_port(&graph, ports[p], &error), error);
    Formula property = {0};
    bool ok = vnnlib_bind(&query, &graph, &property, &error);
    graph_free(&graph);
    return ok && property.children == query.property.children;
}

START_TEST(each_model_must_fit_its_declaration) {
    parse_pair();
    Port x = {ROLE_INPUT, "x", .shape = {3, {1, 2, 3}}};
    Port y = {ROLE_OUTPUT, "y", .shape = {1, {1}}};
    Port h = {ROLE_HIDDEN, "h", .shape = {1, {4}}};
    Port turned = {ROLE_INPUT, "x", .shape = {2, {3, 2}}};
    Port wide = {ROLE_OUTPUT, "y", .type = FLOAT_64};
    ASSERT_OK(bind((Port[]){x, y, h, x, y}, 5), error);
    ASSERT_REFUSED(bind((Port[]){x, y, h}, 3), error, "p:6: network 'g-copy' has no model");
    ASSERT_REFUSED(bind((Port[]){x, y, h, x, y, x, y}, 7), error, "more models");
    ASSERT_REFUSED(bind((Port[]){x, x, y, h}, 4), error, "1 input tensor, but its model has 2");
    ASSERT_REFUSED(bind((Port[]){x, y, h, turned, y}, 5), error, "p:7: C has the shape [2,3], but");
    ASSERT_REFUSED(bind((Port[]){x, wide, h, x, y}, 5), error, "p:5: B is float32, but");
}

START_TEST(a_first_version_property_must_have_the_models_size) {
    Port x = {ROLE_INPUT, "x", .shape = {1, {2}}};
    Port y = {ROLE_OUTPUT, "y", .shape = {1, {1}}};
    ASSERT_OK(parse(HEAD), error);
    ASSERT_OK(bind((Port[]){x, y}, 2), error);
    ASSERT_REFUSED(bind((Port[]){x, x, y}, 3), error, "up to X_1, but the model has 4 inputs");
    ASSERT_REFUSED(bind((Port[]){x, y, y}, 3), error, "up to Y_0, but the model has 2 outputs");
    ASSERT_OK(parse("(declare-const X_1 Real)"), error);
    ASSERT_OK(bind((Port[]){x, y, y}, 3), error);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_bound_comes_out_exact_in_any_spelling, 0,
                        sizeof SPELLINGS / sizeof *SPELLINGS);
    tcase_add_loop_test(tests, a_fault_is_named_with_its_line, 0, sizeof FAULTS / sizeof *FAULTS);
    tcase_add_loop_test(tests, bounds_that_leave_room_are_read, 0,
                        sizeof NO_SLIPS / sizeof *NO_SLIPS);
    tcase_add_test(tests, utf16_is_named);
    tcase_add_test(tests, deep_chains_flatten_up_to_the_limit);
    tcase_add_test(tests, alternation_has_a_limit);
    tcase_add_test(tests, distinct_cannot_blow_up);
    tcase_add_test(tests, networks_share_one_numbering);
    tcase_add_test(tests, each_model_must_fit_its_declaration);
    tcase_add_test(tests, a_first_version_property_must_have_the_models_size);
}
