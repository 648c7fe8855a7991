#include "helpers/networks.h"
#include "helpers/suite.h"
#include "ir/census.h"
#include "ir/dump/dump.h"
#include "ir/dump/spelling.h"
#include "passes/passes.h"

#include <jansson.h>
#include <stdlib.h>

static Problem problem;
static Error error;
static char *text;

static void release(void) {
    graph_free(&problem.graph);
    free(text);
    text = NULL;
}

static void enclose(void) {
    Job job = unlimited_job(1);
    ASSERT_OK(pass_intervals(&problem, &job, &error), error);
}

static const char *dump(DumpFormat format) {
    free(text);
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    ASSERT_OK(dump_write(stream, &(Dump){.problem = &problem, .format = format}, &error), error);
    fclose(stream);
    return text;
}

START_TEST(text_shows_the_graph_and_the_property) {
    Graph *graph = &problem.graph;
    Node input = add_input(graph, 2);
    Node relu = add_relu(graph, &input);
    add_output(graph, &relu);
    set_box(&problem, -1, 0.1);
    Term terms[] = {{ROLE_INPUT, 0, 1}, {ROLE_OUTPUT, 1, -0.25}};
    Formula either[] = {{FORMULA_BELOW, .expression = one_term(graph, ROLE_OUTPUT, 0, -1, 3)},
                        {FORMULA_AT_MOST, .expression = {terms, 2, .constant = 0}}};
    require(&problem, (Formula){FORMULA_OR, .children = either, .child_count = 2});
    problem.bounds = (Bounds){.lower = (double[]){-1, 0.05, 0, 0.05},
                              .upper = (double[]){0.1, 0.1, 0.1, 0.1 + 0.2}};
    ck_assert_str_eq(dump(DUMP_TEXT), "%0 = input [2]  from Test \"node0\"\n"
                                      "    bounds [-1, 0.1]\n"
                                      "%1 = relu(%0) [2]  from Test \"node1\"\n"
                                      "    bounds [0, 0.30000000000000004]\n"
                                      "    1 of 2 open\n"
                                      "\n"
                                      "input X_0..X_1 = %0 [2] float64 \"node0\"\n"
                                      "output Y_0..Y_1 = %1 [2] float64 \"node1\"\n"
                                      "assert Y_0 > 3\n"
                                      "     or X_0 - 0.25*Y_1 <= 0\n"
                                      "assert 4 bounds on single inputs\n");
}

static void expect_exact(const json_t *array, const double *values, size_t count) {
    ck_assert_uint_eq(json_array_size(array), count);
    for (size_t i = 0; i < count; i++)
        ck_assert_double_eq(json_real_value(json_array_get(array, i)), values[i]);
}

START_TEST(every_format_takes_every_operator) {
    Random random = {(uint64_t)_i};
    problem = random_dag(&random, 4, 12, 1);
    for (DumpFormat format = DUMP_TEXT; format <= DUMP_HTML; format++)
        ck_assert_ptr_nonnull(strstr(dump(format), "node13"));
    enclose();
    for (DumpFormat format = DUMP_TEXT; format <= DUMP_HTML; format++) {
        char *first = strdup(dump(format));
        ck_assert(strcmp(first, dump(format)) == 0 && !strstr(first, "nan"));
        free(first);
    }
    json_t *root = json_loads(dump(DUMP_JSON), 0, NULL);
    for (size_t n = 0; n < problem.graph.node_count; n++) {
        const Node *node = &problem.graph.nodes[n];
        const json_t *shown = json_array_get(json_object_get(root, "nodes"), n);
        expect_exact(json_object_get(shown, "lower"), problem.bounds.lower + node->first,
                     node->size);
        expect_exact(json_object_get(shown, "upper"), problem.bounds.upper + node->first,
                     node->size);
        const json_t *operands = json_object_get(shown, "operands");
        if (n) // every node reads the one before it
            ck_assert_int_eq(
                json_integer_value(json_array_get(operands, json_array_size(operands) - 1)), n - 1);
    }
    json_decref(root);
}

START_TEST(names_stay_text) {
    Node input = add_input(&problem.graph, 1);
    add_output(&problem.graph, &input);
    problem.graph.nodes->name = "<b>é\"\\N&\n\xff";
    ck_assert_ptr_nonnull(strstr(dump(DUMP_TEXT), "\"<b>é\\\"\\\\N&\\x0a\\xff\"\n"));
    ck_assert_ptr_nonnull(strstr(dump(DUMP_HTML), "&#60;b&#62;é\\&#34;\\\\N&#38;\\x0a\\xff"));
    ck_assert_ptr_nonnull(strstr(dump(DUMP_DOT), "&#60;b&#62;é\\\\&#34;\\\\\\\\N&#38;\\\\x0a"));
    ck_assert_ptr_nonnull(strstr(dump(DUMP_JSON), "\\\\x0a\\\\xff\""));
    problem.graph.nodes->name = "é\"\n";
    ck_assert_ptr_nonnull(strstr(dump(DUMP_JSON), "\"name\":\"é\\\"\\n\""));
}

START_TEST(only_visible_utf8_is_printable) {
    static const char *const CASES[][2] = {{"層 😀", "層 😀"},
                                           {"\xc0\xbc", "\\xc0\\xbc"},
                                           {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
                                           {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
                                           {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
                                           {"\xc2\x9b\x7f", "\\xc2\\x9b\\x7f"},
                                           {"\xe2\x82", "\\xe2\\x82"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        ck_assert_str_eq(printable(&problem.graph.arena, CASES[i][0]), CASES[i][1]);
}

START_TEST(the_census_counts_what_bounds_leave_open) {
    double lower[] = {-1, 0, -1, -1};
    double upper[] = {0, 7, 1, 7};
    bool dominated[] = {true, false, true, false, false, true};
    Bounds bounds = {lower, upper, dominated, .empty = false};
    Node nodes[] = {
        {OP_ACTIVATION, .size = 4},
        {OP_ACTIVATION, .size = 4,
         .activation = {0, ACTIVATION_LEAKY, .slopes = (double[]){0, 0, 1, -1}}},
        {OP_ACTIVATION, .size = 4, .activation = {0, ACTIVATION_CLAMP, .low = 0, .high = 6}},
        {OP_MAX, .size = 2, .max = {(uint32_t[]){0, 2, 5}, .first_candidate = 1}}};
    const size_t open[] = {2, 1, 3, 0};
    const size_t binaries[] = {2, 1, 4, 2};
    for (size_t n = 0; n < 4; n++) {
        Census census = census_of_node(&nodes[n], &bounds);
        ck_assert_uint_eq(census.open, open[n]);
        ck_assert_uint_eq(census_binaries(&census), binaries[n]);
    }
    Graph graph = {.nodes = nodes, .node_count = 4};
    ck_assert_uint_eq(census_of_graph(&graph, &bounds).survivors, 3);
    Census unbounded = census_of_graph(&graph, &(Bounds){0});
    ck_assert_uint_eq(census_binaries(&unbounded), 4 + 3 + 8 + 5);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, every_format_takes_every_operator, 0, 8);
    tcase_add_test(tests, text_shows_the_graph_and_the_property);
    tcase_add_test(tests, names_stay_text);
    tcase_add_test(tests, only_visible_utf8_is_printable);
    tcase_add_test(tests, the_census_counts_what_bounds_leave_open);
}
