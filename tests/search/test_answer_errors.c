// What a search adds to its bounds afterwards, and what it asks before it trusts a proof.
#include "frontend/ball.h"
#include "helpers/quad.h"
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "search/execution.h"

#include <stdlib.h>

static Answer prove(Problem *problem) {
    Job job = unlimited_job(1);
    Error error = {""};
    Answer answer;
    find_bounds(problem);
    ASSERT_OK(execution_prove(problem, &(SearchSettings){.gap = 1e-6}, &job, &answer, &error),
              error);
    free(answer.values);
    answer.values = NULL;
    graph_free(&problem->graph);
    return answer;
}

START_TEST(a_bound_stays_true_when_its_offset_returns) {
    Random random = {1};
    for (int trial = 0; trial < 60; trial++) {
        double bias = trial % 2 ? random_near(&random, 40) : 0;
        Problem problem = line_problem(1, bias, (Rounding){0}, 0.1, 0.1 + 0.5);
        double constant = random_error(&random, 40);
        problem.objective = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, constant);
        double error = problem.objective.constant_error = random_error(&random, 4);
        double relative = problem.objective.relative_error = random_error(&random, -10);
        problem.sense = SENSE_MINIMIZE;
        Quad y = (Quad)0.1 + bias;
        ck_assert(prove(&problem).bound <= y - relative * quad_abs(y) + constant - error);
    }
}

START_TEST(no_proof_stands_where_a_value_may_overflow) {
    Rounding rounding = {.run = {float_format(FLOAT_16), .products = 1}};
    Problem problem = line_problem(_i == 1 ? 1000 : 2, 0, rounding, 1, 100);
    Expression negative = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, 1000);
    negative.largest_variable = _i == 2 ? 150 : 0;
    require(&problem, (Formula){FORMULA_AT_MOST, .expression = negative});
    ck_assert(prove(&problem).outcome == (_i ? OUTCOME_UNKNOWN : OUTCOME_INFEASIBLE));
}

START_TEST(a_ball_rounds_outwards) {
    Problem problem = line_problem(1, 0, (Rounding){0}, 0, 2);
    Problem ball;
    Error error = {""};
    ASSERT_OK(ball_problem(&problem, &(Ball){&(double){1}, .radius = 0x1p-60}, &ball, &error),
              error);
    find_bounds(&ball);
    ck_assert(ball.bounds.lower[0] < 1 && ball.bounds.upper[0] > 1);
    graph_free(&ball.graph);
    graph_free(&problem.graph);
}

// The distance to that end rounds down to 1.
START_TEST(a_radius_search_reaches_the_far_end_of_its_box) {
    Problem problem = line_problem(1, 0, (Rounding){0}, 0x1p-62, 0x1p-60);
    require(&problem,
            (Formula){.expression = one_term(&problem.graph, ROLE_OUTPUT, 0, -1, 0x1p-61)});
    Job job = unlimited_job(1);
    Error error = {""};
    Answer answer;
    ASSERT_OK(search_radius(&problem, &(double){-1}, NORM_INFINITY, &(SearchSettings){.gap = 1e-6},
                            &job, &answer, &error),
              error);
    ck_assert(answer.outcome != OUTCOME_INFEASIBLE);
    free(answer.values);
    graph_free(&problem.graph);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_bound_stays_true_when_its_offset_returns);
    tcase_add_loop_test(tests, no_proof_stands_where_a_value_may_overflow, 0, 3);
    tcase_add_test(tests, a_ball_rounds_outwards);
    tcase_add_test(tests, a_radius_search_reaches_the_far_end_of_its_box);
}
