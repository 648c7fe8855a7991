// A search that finds its optimum early hides any part that it loses. So these trees are told of no
// point, and must keep the optimum under their bound however far they go.
#include "helpers/curves.h"
#include "helpers/smooth_networks.h"
#include "helpers/suite.h"
#include "passes/bounds/translate.h"
#include "passes/passes.h"
#include "search/branch/tree.h"
#include "search/search.h"

#include <stdlib.h>

enum { TREE_WORK = 20000000 };

static void ignore(Incumbent *incumbent, const double *point, double value) {
    (void)incumbent, (void)point, (void)value;
}

static double blind_bound(const Problem *problem, const Formula *constraint, double cutoff) {
    Error error = {""};
    Job job = unlimited_job(1);
    Translation translation;
    CircuitBounds bounds;
    Sweep sweep;
    Brancher brancher;
    Arena arena = {0};
    ASSERT_OK(translate_graph(&translation, problem, &problem->bounds, &error), error);
    Wire wires[3] = {translate_expression(&translation, &problem->objective, 1)};
    size_t count = 1 + (constraint ? translate_conjunct(&translation, constraint, wires + 1) : 0);
    Incumbent incumbent = {cutoff, ignore, NULL};
    Tree tree = tree_new((Goal){wires, count, 1, .incumbent = &incumbent}, -INFINITY, 1 << 20);
    ASSERT_OK(circuit_finish(&translation.circuit, 1, &error) &&
                  circuit_bounds_open(&bounds, &translation.circuit, &job, &arena, &error) &&
                  sweep_open(&sweep, &bounds, &job, count, &error) &&
                  brancher_open(&brancher, &sweep, 0, count, &error) &&
                  tree_run(&tree, &brancher, (Turn){INFINITY, TREE_WORK}, &job, &error),
              error);
    double bound = tree_bound(&tree);
    tree_free(&tree);
    brancher_close(&brancher);
    sweep_close(&sweep);
    arena_free(&arena);
    circuit_free(&translation.circuit);
    return bound;
}

START_TEST(no_split_or_clip_loses_the_optimum) {
    static const bool WHOLE[SMOOTH_INPUTS] = {true, false, true};
    static const Term SUM[] = {{ROLE_INPUT, 0, 1}, {ROLE_INPUT, 1, -2}};
    Error error = {""};
    Problem problem = random_smooth_network(_i, &(Random){_i});
    Formula constraint = {FORMULA_AT_MOST, .expression = {SUM, 2, 0.25}};
    problem.graph.nodes->whole = _i % 3 == 0 ? WHOLE : NULL;
    set_box(&problem, -2, 2);
    if (_i % 4 == 1)
        require(&problem, constraint);
    problem.sense = SENSE_MINIMIZE;
    problem.objective = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, 0);
    Job job = unlimited_job(1 + _i % 2);
    job.deadline = clock_now() + 0.1;
    Answer found;
    ASSERT_OK(
        graph_keep_to_reals(&problem.graph, &error) && pass_intervals(&problem, &job, &error) &&
            search_solve(&problem, &(SearchSettings){true, .gap = 1e-4}, &job, &found, &error),
        error);
    double cutoff = found.objective + 1e-7 * (1 + fabs(found.objective));
    if (found.values)
        ck_assert_double_le(blind_bound(&problem, _i % 4 == 1 ? &constraint : NULL, cutoff),
                            cutoff);
    else
        ck_assert_int_eq(found.outcome, OUTCOME_TIMED_OUT);
    free(found.values);
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, no_split_or_clip_loses_the_optimum, 0, 3 * TEST_CURVE_COUNT);
}
