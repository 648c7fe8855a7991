#include "backend/solver/proof.h"
#include "backend/solver/request.h"
#include "helpers/networks.h"
#include "helpers/suite.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_COLUMNS = 60 };

static Solver *solver_for(Program *program) {
    Solver *solver = solver_new();
    solver_load(solver, program);
    return solver;
}

static Solution solve_lp(Solver *solver, bool primal) {
    Job job = unlimited_job(1);
    Error error = {""};
    Solution solution;
    ASSERT_OK(solver_solve_lp(solver, (LpSettings){.primal = primal}, &job, &solution, &error),
              error);
    return solution;
}

static Solution solve_milp(Solver *solver, MilpSettings settings, Job job) {
    Error error = {""};
    Solution solution;
    ASSERT_OK(solver_solve_milp(solver, settings, &job, &solution, &error), error);
    return solution;
}

static void add_pair(Program *program, double lower, double upper, double a, double b) {
    program_add_row(program, lower, upper, 2, (Column[]){0, 1}, (double[]){a, b}, NULL);
}

// Maximize x + 2y + 10 over [0, 4]², with x + y ≤ 5.
static Program small_lp(void) {
    Program program = {.maximize = true, .constant = 10};
    for (int j = 0; j < 2; j++) {
        program_add_column(&program, 0, 4, false, NULL);
        program.cost[j] = j + 1;
        program.magnitude[j] = j ? 100 : 0.01;
    }
    add_pair(&program, -INFINITY, 5, 1, 1);
    return program;
}

// Maximize a random profit under `rows` random weight limits.
static Program knapsack(Random *random, size_t items, size_t rows) {
    Program program = {.maximize = true, .constant = 3};
    Column columns[MOST_COLUMNS];
    double weights[MOST_COLUMNS];
    for (size_t j = 0; j < items; j++)
        columns[j] = program_add_column(&program, 0, 1, true, NULL);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < items; j++) {
            weights[j] = random_between(random, 1, 9);
            program.cost[j] += weights[j];
        }
        program_add_row(&program, -INFINITY, 2.5 * (double)items, items, columns, weights, NULL);
    }
    return program;
}

static Program endless_milp(void) {
    return knapsack(&(Random){1}, MOST_COLUMNS, 8);
}

static double best_subset(const Program *program) {
    double best = 0;
    for (unsigned set = 0; set < 1U << program->column_count; set++) {
        double profit = program->constant;
        for (size_t j = 0; j < program->column_count; j++)
            profit += (set >> j & 1U) * program->cost[j];
        for (size_t i = 0; i < program->row_count; i++) {
            double weight = 0;
            for (int32_t k = program->starts[i]; k < program->starts[i + 1]; k++)
                weight += (set >> (unsigned)program->columns[k] & 1U) * program->values[k];
            profit = weight > program->row_upper[i] ? 0 : profit;
        }
        best = fmax(best, profit);
    }
    return best;
}

static void expect_optimum(Solver *solver, bool primal, double wanted) {
    Solution solution = solve_lp(solver, primal);
    ck_assert_int_eq(solution.status, SOLVE_OPTIMAL);
    ck_assert_double_eq_tol(solution.objective, wanted, 1e-9);
    ck_assert_double_eq_tol(solution.bound, wanted, 1e-9);
    ck_assert_double_ge(solution.bound, wanted);
}

static void finish(Solver *solver, Program *program) {
    solver_free(solver);
    program_free(program);
    ck_assert(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

START_TEST(follows_changes_to_the_program) {
    Program program = small_lp();
    Solver *solver = solver_for(&program);
    expect_optimum(solver, _i, 19);
    ck_assert_double_eq_tol(solve_lp(solver, _i).duals[0], 1, 1e-9);
    program.upper[1] = 3;
    expect_optimum(solver, _i, 18);
    program.cost[0] = 5;
    expect_optimum(solver, _i, 32);
    add_pair(&program, -1, 1, 1, -1);
    add_pair(&program, -INFINITY, 5, 2, 0);
    expect_optimum(solver, _i, 27.5);
    add_pair(&program, -INFINITY, 0, 0, 1);
    solver_delete_rows(solver, (bool[]){true, false, false, false});
    solver_delete_rows(solver, (bool[]){false, true, true});
    expect_optimum(solver, _i, 36);
    finish(solver, &program);
}

START_TEST(proves_infeasibility_by_a_ray) {
    Program program = small_lp();
    add_pair(&program, 9.5, INFINITY, 1, 2);
    Solver *solver = solver_for(&program);
    Solution solution = solve_lp(solver, _i);
    ck_assert_int_eq(solution.status, SOLVE_INFEASIBLE);
    ck_assert(solution.bound == -INFINITY && !solution.values);
    finish(solver, &program);
}

START_TEST(no_multipliers_prove_a_falsehood) {
    Program program = small_lp();
    add_pair(&program, 9, INFINITY, 1, 2); // leaves the one point (1, 4)
    Random random = {2};
    double scratch[2];
    for (int trial = 0; trial < 2000; trial++) {
        double size = exp(random_between(&random, -30, 30));
        double duals[] = {trial % 2 ? size : random_between(&random, -3, 3), -size};
        ck_assert_double_ge(proven_bound(&program, duals, scratch), 19);
        ck_assert(!proves_infeasible(&program, duals, scratch));
    }
    ck_assert_double_ge(proven_bound(&program, (double[]){NAN, INFINITY}, scratch), 19);
    program.row_error[0] = 0.5;
    ck_assert_double_ge(proven_bound(&program, (double[]){1, 0}, scratch), 19.5);
    program_free(&program);
}

START_TEST(solves_programs_without_rows_or_columns) {
    Program program = {.maximize = true, .constant = 2};
    Solver *solver = solver_for(&program);
    ck_assert_double_eq(solve_milp(solver, (MilpSettings){0}, unlimited_job(1)).objective, 2);
    program_add_column(&program, 0, 1, true, NULL);
    program.cost[0] = 3;
    solver_load(solver, &program);
    expect_optimum(solver, false, 5);
    ck_assert_double_eq(solve_milp(solver, (MilpSettings){0}, unlimited_job(1)).objective, 5);
    finish(solver, &program);
}

START_TEST(milp_matches_enumeration) {
    Program program = knapsack(&(Random){(uint64_t)_i}, 12, 2);
    double best = best_subset(&program);
    Solver *solver = solver_for(&program);
    MilpSettings variants[] = {{.gap = 1e-9}, {.has_cutoff = true, .cutoff = best - 1e-3}};
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        Solution solution = solve_milp(solver, variants[i], unlimited_job(1));
        ck_assert_int_eq(solution.status, SOLVE_OPTIMAL);
        ck_assert_double_eq_tol(solution.objective, best, 1e-6);
        ck_assert_double_eq_tol(solution.bound, best, 1e-6);
    }
    MilpSettings beyond = {.has_cutoff = true, .cutoff = best + 1e-3};
    Solution solution = solve_milp(solver, beyond, unlimited_job(1));
    ck_assert_int_eq(solution.status, SOLVE_INFEASIBLE);
    ck_assert_double_eq(solution.bound, beyond.cutoff);
    MilpSettings early[] = {{.gap = 0.2}, {.first_point = true}};
    for (size_t i = 0; i < sizeof early / sizeof *early; i++)
        ck_assert_double_ge(solve_milp(solver, early[i], unlimited_job(1)).bound, best - 1e-6);
    finish(solver, &program);
}

START_TEST(a_deadline_leaves_the_best_so_far) {
    Program program = endless_milp();
    Solver *solver = solver_for(&program);
    double relaxed = solve_lp(solver, false).bound;
    Job job = unlimited_job(1);
    Solution solution = {0};
    // A busy machine may need longer to find a point.
    for (int tenths = 2; !solution.values && tenths < 100; tenths *= 2) {
        solution = solve_milp(solver, (MilpSettings){0}, job_slice(&job, 0.1 * tenths));
        ck_assert_int_eq(solution.status, SOLVE_STOPPED);
    }
    ck_assert(solution.objective < solution.bound && solution.bound <= relaxed + 1e-6);
    ck_assert_int_eq(solve_lp(solver, false).status, SOLVE_OPTIMAL);
    finish(solver, &program);
}

static size_t open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static pid_t worker_of(Solver *solver) {
    Job job = unlimited_job(1);
    Error error = {""};
    Channel *channel = request_begin(solver, REQUEST_LP, &job, &error);
    ASSERT_OK(channel, error);
    SEND(channel, &(LpSettings){0}, 1);
    ASSERT_OK(request_solution(solver, &(Solution){0}, &error), error);
    return channel->worker;
}

START_TEST(survives_a_worker_that_aborts_or_hangs) {
    size_t descriptors = open_descriptors();
    Program program = small_lp();
    Solver *solver = solver_for(&program);
    pid_t worker = worker_of(solver);
    kill(worker, _i ? SIGSTOP : SIGABRT);
    waitid(P_PID, (id_t)worker, &(siginfo_t){0}, WEXITED | WSTOPPED | WNOWAIT);
    Job job = unlimited_job(1);
    Solution solution = solve_milp(solver, (MilpSettings){0}, _i ? job_slice(&job, 0.05) : job);
    ck_assert_int_eq(solution.status, _i ? SOLVE_STOPPED : SOLVE_FAILED);
    ck_assert(!solution.values && solution.bound == INFINITY);
    expect_optimum(solver, false, 19);
    finish(solver, &program);
    ck_assert_uint_eq(open_descriptors(), descriptors);
}

static void *start_worker(void *solver) {
    solve_lp(solver, false);
    return NULL;
}

START_TEST(the_worker_outlives_the_thread_that_started_it) {
    Program program = small_lp();
    Solver *solver = solver_for(&program);
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, start_worker, solver) && !pthread_join(thread, NULL));
    expect_optimum(solver, false, 19);
    finish(solver, &program);
}

START_TEST(a_busy_worker_dies_with_its_parent) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t parent = fork();
    if (!parent) {
        Program program = endless_milp();
        Solver *solver = solver_for(&program);
        Job job = unlimited_job(1);
        Channel *channel = request_begin(solver, REQUEST_MILP, &job, &(Error){""});
        SEND(channel, &(MilpSettings){0}, 1);
        _exit(poll(NULL, 0, 50));
    }
    ck_assert_int_eq(waitpid(parent, NULL, 0), parent);
    ck_assert_int_gt(wait(NULL), 0); // the orphaned worker
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, follows_changes_to_the_program, 0, 2);
    tcase_add_loop_test(tests, proves_infeasibility_by_a_ray, 0, 2);
    tcase_add_test(tests, no_multipliers_prove_a_falsehood);
    tcase_add_test(tests, solves_programs_without_rows_or_columns);
    tcase_add_loop_test(tests, milp_matches_enumeration, 0, 4);
    tcase_add_test(tests, a_deadline_leaves_the_best_so_far);
    tcase_add_loop_test(tests, survives_a_worker_that_aborts_or_hangs, 0, 2);
    tcase_add_test(tests, the_worker_outlives_the_thread_that_started_it);
    tcase_add_test(tests, a_busy_worker_dies_with_its_parent);
}
