#include "backend/solver/solver.h"
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "search/simplex/simplex.h"

#include <math.h>

enum { MOST = 24 };

static Range random_range(Random *random, double width) {
    double lower = random_between(random, -width, width / 8);
    return (Range){lower, lower + random_between(random, 0, 2 * width)};
}

static void make_both(Simplex *simplex, Program *program, Random *random) {
    Error error = {""};
    size_t columns = 1 + random_below(random, MOST);
    ASSERT_OK(simplex_resize(simplex, 1 + random_below(random, MOST / 2), columns, &error), error);
    Column all[MOST];
    for (size_t j = 0; j < columns; j++) {
        Range range = simplex->bounds[j] = random_range(random, 1);
        all[j] = program_add_column(program, range.lower, range.upper, false, NULL);
        program->cost[j] = simplex->cost[j] =
            random_below(random, 3) ? random_between(random, -1, 1) : 0;
    }
    for (size_t i = 0; i < simplex->rows; i++) {
        for (size_t j = 0; j < columns; j++)
            simplex_row(simplex, i)[j] =
                random_below(random, 3) ? random_between(random, -1, 1) : 0;
        Range range = simplex->bounds[columns + i] = random_range(random, 2);
        program_add_row(program, range.lower, range.upper, columns, all, simplex_row(simplex, i),
                        NULL);
    }
}

START_TEST(proven_bounds_equal_clp_as_columns_are_fixed) {
    Random random = {1};
    Job job = unlimited_job(1);
    Error error = {""};
    Solver *solver = solver_new();
    Simplex simplex = {0};
    int feasible = 0;
    int infeasible = 0;
    for (int trial = 0; trial < 150; trial++) {
        Program program = {0};
        make_both(&simplex, &program, &random);
        simplex_start(&simplex);
        solver_load(solver, &program);
        for (int round = 0; round < 4; round++) {
            Solution solution;
            ASSERT_OK(solver_solve_lp(solver, (LpSettings){0}, &job, &solution, &error), error);
            SimplexStatus status = simplex_solve(&simplex, INFINITY, &job);
            if (solution.status == SOLVE_OPTIMAL)
                ck_assert_double_eq_tol(simplex_proven_bound(&simplex), solution.objective, 1e-7);
            else
                ck_assert(status == SIMPLEX_INFEASIBLE &&
                          simplex_proven_bound(&simplex) == INFINITY);
            ++*(solution.status == SOLVE_OPTIMAL ? &feasible : &infeasible);
            size_t j = random_below(&random, simplex.columns);
            program.upper[j] = simplex.bounds[j].upper = simplex.bounds[j].lower;
        }
        program_free(&program);
    }
    ck_assert(feasible > 100 && infeasible > 100);
    simplex_free(&simplex);
    solver_free(solver);
}

// The least x with x ≥ 0.5 is 0.5, whatever the tableau has been made to say.
START_TEST(wrong_duals_prove_nothing_false) {
    Simplex simplex = {0};
    Error error = {""};
    ASSERT_OK(simplex_resize(&simplex, 1, 1, &error), error);
    simplex.matrix[0] = simplex.cost[0] = 1;
    simplex.bounds[0] = (Range){0, 1};
    simplex.bounds[1] = (Range){0.5, 2};
    const double duals[] = {-3, 0, 0.5, 1, 7, NAN};
    for (size_t k = 0; k < 12; k++) {
        simplex.status = k % 2 ? SIMPLEX_INFEASIBLE : SIMPLEX_OPTIMAL;
        simplex.duals[0] = duals[k / 2];
        ck_assert_double_le(simplex_proven_bound(&simplex), 0.5);
    }
    simplex_free(&simplex);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, proven_bounds_equal_clp_as_columns_are_fixed);
    tcase_add_test(tests, wrong_duals_prove_nothing_false);
}
