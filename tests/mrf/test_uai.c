#include "helpers/suite.h"
#include "mrf/dump.h"
#include "mrf/uai.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Field parse(const char *text, bool logarithms) {
    Field field;
    Error error;
    ASSERT_OK(uai_parse(text, strlen(text), logarithms, &field, &error), error);
    return field;
}

static void assert_prints(Field *field, const char *wanted) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    dump_field(field, stream);
    fclose(stream);
    ck_assert_str_eq(strchr(text, '\n') + 1, wanted);
    free(text);
    field_free(field);
}

START_TEST(factors_are_summed_and_transposed_whatever_the_spacing) {
    static const char *const TEXTS[] = {
        "MARKOV\n2\n2 3\n5\n2 0 1\n2 1 0\n1 1\n0\n1 1\n"
        "6\n-1 -2 -3\n-4 -5 -6\n6\n-10 -40\n-20 -50\n-30 -inf\n3\n1 2 3\n1\n-7\n3\n1 1 1\n",
        "\xEF\xBB\xBF\r\n markov 2\t2 3\r\n\r\n5 2 0 1 2 1 0 1 1 0 1 1\r6 -1.0 -2e0 -3 -4 -5 -6 "
        "6 -10 -40 -20 -50 -30 -Infinity 3 +1 2. 3 1 -7 3 1 1 1"};
    Field field = parse(TEXTS[_i], true);
    assert_prints(&field, "constant [7]\nvariable 0 [0 0]\nvariable 1 [-2 -3 -4]\n"
                          "edge 0 1 [11 22 33] [44 55 forbidden]\n");
}
END_TEST

START_TEST(a_potential_costs_its_negative_logarithm) {
    Field field = parse("BAYES 1 3 1 1 0 3 0.25 0.0e5 4", false);
    ck_assert_double_eq(field.node_cost[0], log(4));
    ck_assert(field.node_cost[1] == INFINITY);
    ck_assert_double_eq(field.node_cost[2], -log(4));
    field_free(&field);
}
END_TEST

START_TEST(an_entry_below_the_normal_doubles_keeps_its_digits) {
    Field field = parse("MARKOV 1 4 1 1 0 4 3e-324 1.5e-310 0.1e-399 -0.0", false);
    ck_assert_double_eq_tol(field.node_cost[0], 324 * log(10) - log(3), 1e-12);
    ck_assert_double_eq_tol(field.node_cost[1], 310 * log(10) - log(1.5), 1e-12);
    ck_assert_double_eq_tol(field.node_cost[2], 400 * log(10), 1e-12);
    ck_assert(field.node_cost[3] == INFINITY);
    field_free(&field);
}
END_TEST

START_TEST(a_hyperedge_keeps_the_order_of_its_scope) {
    Field field = parse("MARKOV 3 2 1 3 1 3 2 1 0 6 -1 -2 -3 -inf -5 -6", true);
    ck_assert_double_eq(field_energy(&field, (uint32_t[]){0, 0, 2}), 5);
    assert_prints(&field, "constant [0]\nvariable 0 [0 0]\nvariable 1 [0]\nvariable 2 [0 0 0]\n"
                          "hyperedge 2 1 0 [1 2] [3 forbidden] [5 6]\n");
}
END_TEST

static const struct {
    const char *text, *message;
    bool logarithms;
} FAULTS[] = {
    {"", .message = "line 1: the file ends where MARKOV"},
    {"\nMARKOW 1", .message = "line 2: expected MARKOV"},
    {"MARKOV\n-1", .message = "line 2: expected the number of variables, found '-1'"},
    {"MARKOV\n2\n2 0", .message = "line 3: variable 1 has no labels"},
    {"MARKOV\n1\n2.5", .message = "line 3: expected a number of labels"},
    {"MARKOV\n1\n20000000", .message = "line 3: more labels in all than the limit"},
    {"MARKOV\n99999999999", .message = "line 2: 99999999999 is too large"},
    {"MARKOV\n99999999 2\n", .message = "line 2: the file ends"},
    {"MARKOV 2 99999 99999 1\n2 0 1", .message = "line 2: more table entries than the limit"},
    {"MARKOV 3 2 2 2 1\n65 0 1 2", .message = "line 2: factor 0 has 65 variables, more than"},
    {"MARKOV 4 65536 65536 65536 65536 1\n4 0 1 2 3", .message = "line 2: more table entries"},
    {"MARKOV 3 2 2 2 1\n3 1 2 1", .message = "line 2: factor 0 names variable 1 twice"},
    {"MARKOV 2 2 2 1\n2 1 2", .message = "line 2: there is no variable 2"},
    {"MARKOV 2 2 2 1\n2 1 1", .message = "line 2: factor 0 names variable 1 twice"},
    {"MARKOV 1 2 1 1 0\n3 1 1 1", .message = "line 2: factor 0 has a table of 3 entries"},
    {"MARKOV 1 2 1 1 0\n2\n1\n\n", .message = "line 3: the file ends where a table entry"},
    {"MARKOV 1 2 1 1 0\n2\n1 -0.5", .message = "line 3: negative entry -0.5"},
    {"MARKOV 1 2 1 1 0\n2\n1 0,5", .message = "line 3: expected a table entry, found '0,5'"},
    {"MARKOV 1 2 1 1 0\n2\n1 nan", .message = "line 3: expected a table entry"},
    {"MARKOV 1 2 1 1 0\n2\n1 1e-9999", .message = "line 3: the entry 1e-9999 is too small"},
    {"MARKOV 1 2 1 1 0\n2\n1 -1e-400", .message = "line 3: negative entry -1e-400"},
    {"MARKOV 1 2 1 1 0\n2 1 1\n1", .message = "line 3: expected the end of the file"},
    {"MARKOV 1 2 1 1 0\n2 1 inf", "line 2: expected a table entry", true},
    {"MARKOV 1 2 1 1 0\n2 1 -1e30", "line 2: the entry -1e30 is beyond the limit", true},
};

START_TEST(a_fault_is_named_with_its_line) {
    Field field;
    Error error;
    const char *text = FAULTS[_i].text;
    ck_assert(!uai_parse(text, strlen(text), FAULTS[_i].logarithms, &field, &error));
    ck_assert_msg(strstr(error.message, FAULTS[_i].message), "%s", error.message);
    field_free(&field);
}
END_TEST

START_TEST(evidence_forbids_the_other_labels) {
    static const char *const TEXTS[] = {"1 1 2", "1\n1 1 2\n", "2\r\n1 2\r\n1 2\r\n"};
    Field field = parse("MARKOV 2 2 3 0", false);
    Error error;
    ASSERT_OK(uai_parse_evidence(TEXTS[_i], strlen(TEXTS[_i]), &field, &error), error);
    assert_prints(&field, "constant [0]\nvariable 0 [0 0]\nvariable 1 [forbidden forbidden 0]\n");
}
END_TEST

START_TEST(faulty_evidence_is_named_with_its_line) {
    static const char *const CASES[][2] = {{"1\n2 0", "line 2: there is no variable 2"},
                                           {"1\n0 2", "line 2: variable 0 has no label 2"},
                                           {"2\n0 1\n1", "line 3: the file ends where a label"},
                                           {"1 0 1\n1 0", "line 2: expected the end"}};
    Field field = parse("MARKOV 2 2 3 0", false);
    Error error;
    ck_assert(!uai_parse_evidence(CASES[_i][0], strlen(CASES[_i][0]), &field, &error));
    ck_assert_msg(strstr(error.message, CASES[_i][1]), "%s", error.message);
    field_free(&field);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, factors_are_summed_and_transposed_whatever_the_spacing, 0, 2);
    tcase_add_test(tests, a_potential_costs_its_negative_logarithm);
    tcase_add_test(tests, an_entry_below_the_normal_doubles_keeps_its_digits);
    tcase_add_test(tests, a_hyperedge_keeps_the_order_of_its_scope);
    tcase_add_loop_test(tests, a_fault_is_named_with_its_line, 0, sizeof FAULTS / sizeof *FAULTS);
    tcase_add_loop_test(tests, evidence_forbids_the_other_labels, 0, 3);
    tcase_add_loop_test(tests, faulty_evidence_is_named_with_its_line, 0, 4);
}
