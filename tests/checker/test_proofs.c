// The checker accepts what the search proves, and nothing false, whatever a file says.
#include "helpers/brute_force.h"
#include "helpers/curves.h"
#include "helpers/proofs.h"
#include "helpers/smooth_networks.h"
#include "helpers/suite.h"
#include "passes/passes.h"
#include "search/search.h"

#include <stdlib.h>

static Problem at_least(Problem *problem, double threshold) {
    Formula region = problem->property;
    require(problem, (Formula){FORMULA_AT_MOST, .expression = one_term(&problem->graph, ROLE_OUTPUT,
                                                                       0, -1, threshold)});
    Problem asked = {problem->graph, .property = problem->property};
    problem->property = region;
    return asked;
}

// A value that the first output reaches over the reals, and one that it does not pass.
static Range find_maximum(Problem *problem, double seconds) {
    Problem real = {graph_borrow(&problem->graph), problem->property, SENSE_MAXIMIZE,
                    .objective = one_term(&problem->graph, ROLE_OUTPUT, 0, 1, 0)};
    Job job = unlimited_job(1);
    job.deadline = clock_now() + seconds;
    Error error = {""};
    Answer found;
    ASSERT_OK(graph_keep_to_reals(&real.graph, &error) && pass_intervals(&real, &job, &error) &&
                  search_solve(&real, &(SearchSettings){true, .gap = 1e-5}, &job, &found, &error),
              error);
    free(found.values);
    graph_free(&real.graph);
    return (Range){found.objective, found.bound};
}

// The proof of a true bound must not pass for one that a point breaks, nor may any of its mutants.
static void assert_no_mutant_lies(Problem *problem, Bytes proof, double reached, int mutants,
                                  Random *random) {
    Problem false_claim = at_least(problem, reached);
    Job job = unlimited_job(1);
    Error error = {""};
    ck_assert(!proof_is_valid(&false_claim, proof, &job, &error));
    for (int k = 0; k < mutants; k++) {
        char *byte = &proof.data[random_below(random, proof.size)];
        char kept = *byte;
        *byte = (char)(k % 2 ? random_below(random, 256)
                             : (unsigned char)kept ^ (1U << random_below(random, 8)));
        ck_assert(!proof_is_valid(&false_claim, proof, &job, &error));
        *byte = kept;
    }
}

static void assert_tight_proof(Problem *problem, Range maximum, double margin, int seed) {
    Problem asked = at_least(problem, maximum.upper + margin);
    Job job = unlimited_job(1 + seed % 2);
    Error error = {""};
    Bytes proof;
    ck_assert_int_eq(write_proof(&asked, &job, &proof), OUTCOME_INFEASIBLE);
    ASSERT_OK(proof_is_valid(&asked, proof, &job, &error), error);
    assert_no_mutant_lies(problem, proof, maximum.lower - 1e-9 * (1 + fabs(maximum.lower)),
                          proof.size < 20000 ? 40 : 2, &(Random){seed});
    free(proof.data);
    graph_free(&problem->graph);
}

START_TEST(a_relu_network_has_a_proof_of_just_what_brute_force_finds) {
    Problem problem =
        random_mlp(&(Random){_i}, (size_t[]){2, 8, 8, 8, 1}, 5, SCALES[_i % SCALE_COUNT]);
    double high = true_maximum(&problem, 1);
    assert_tight_proof(&problem, (Range){high, high},
                       1e-7 * (high + true_maximum(&problem, -1)) + 1e-8 * fabs(high), _i);
}

START_TEST(so_has_any_piecewise_linear_graph) {
    Problem problem = random_dag(&(Random){_i}, _i % 4 ? 3 : 30, 6, 1);
    Range maximum = find_maximum(&problem, 0.2);
    assert_tight_proof(&problem, maximum, (_i % 4 ? 1e-6 : 1e-2) * (1 + fabs(maximum.upper)), _i);
}

START_TEST(so_has_a_smooth_network) {
    static const bool WHOLE[SMOOTH_INPUTS] = {true, false, true};
    Problem problem = random_smooth_network(_i, &(Random){_i});
    problem.graph.nodes->whole = _i % 3 == 0 ? WHOLE : NULL;
    Range maximum = find_maximum(&problem, 0.1);
    assert_tight_proof(&problem, maximum, 0.01 * (1 + fabs(maximum.upper)), _i);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_relu_network_has_a_proof_of_just_what_brute_force_finds, 0, 24);
    tcase_add_loop_test(tests, so_has_any_piecewise_linear_graph, 0, 24);
    tcase_add_loop_test(tests, so_has_a_smooth_network, 0, TEST_CURVE_COUNT);
}
