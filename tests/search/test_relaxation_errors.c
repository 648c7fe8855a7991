// Relaxations must hold the true network. The circuit's noise would hide their own rounding, so
// these circuits have exact backward passes and a noise that is set by hand.
#include "helpers/networks.h"
#include "helpers/quad.h"
#include "helpers/suite.h"
#include "search/branch/domain.h"
#include "search/branch/triangle.h"
#include "search/sparse.h"

typedef struct {
    Incumbent incumbent; // first, so that its callback can find the rest
    Circuit circuit;
    CircuitBounds bounds;
    Job job;
    Sweep sweep;
    Brancher brancher;
    Goal goal;
} Fixture;

// Comes right after clipping, and ends the search there.
static void stop(Incumbent *incumbent, const double *point, double value) {
    (void)point, (void)value;
    incumbent->cutoff = -INFINITY;
}

static void set_up(Fixture *f, const Wire *wires, size_t count) {
    Error error = {""};
    f->job = unlimited_job(1);
    f->incumbent.offer = stop;
    f->goal = (Goal){wires, count, 1, .incumbent = &f->incumbent};
    ASSERT_OK(
        circuit_finish(&f->circuit, 0, &error) &&
            circuit_bounds_open(&f->bounds, &f->circuit, &f->job, &f->circuit.arena, &error) &&
            sweep_open(&f->sweep, &f->bounds, &f->job, 0, &error) &&
            brancher_open(&f->brancher, &f->sweep, 0, count, &error),
        error);
    f->brancher.goal = &f->goal;
    f->brancher.job = &f->job;
    for (Wire wire = 0; wire < f->circuit.wire_count; wire++)
        f->bounds.noise[wire] = 0;
}

static void tear_down(Fixture *f) {
    brancher_close(&f->brancher);
    sweep_close(&f->sweep);
    circuit_free(&f->circuit);
}

static Quad wide_least(Quad coefficient, Range range) {
    return coefficient * (coefficient > 0 ? range.lower : range.upper);
}

static bool holds(Range range, Quad value) {
    return range.lower <= value && value <= range.upper;
}

START_TEST(clipping_keeps_every_point_below_the_cutoff) {
    Random random = {1};
    int clipped = 0;
    for (int trial = 0; trial < 1000; trial++) {
        Fixture f = {0};
        double g = random_near(&random, 0);
        double start = random_near(&random, trial % 2 ? 0 : -30);
        const double constants[] = {0, -g * start, g / 3};
        double constant = constants[trial % 3];
        Range side = g > 0 ? (Range){start, 1000} : (Range){-1000, start};
        Wire x = circuit_add_input(&f.circuit, side);
        Wire goal = circuit_add_sum(&f.circuit, &x, &g, 1, constant);
        set_up(&f, &goal, 1);
        double limit = g * start + constant + fabs(random_near(&random, -4));
        // At the constant, the new side lies near zero, where it has little rounding of its own.
        limit = trial % 5 ? limit : fmax(constant, g * start + constant + 1e-9);
        f.incumbent.cutoff = limit;
        ck_assert(domain_search(&f.brancher));
        ck_assert(f.brancher.domain.bound <= (Quad)g * start + constant);
        Range left = f.brancher.domain.box[0];
        ck_assert(holds(left, start + ((Quad)limit - f.brancher.domain.bound) / g));
        clipped += left.upper - left.lower < 500;
        tear_down(&f);
    }
    ck_assert_int_eq(clipped, 1000);
}

// The rows of y = relu(v), and a guard on v, at the ends and the kink of v = weight·x + offset.
static void check_neuron_rows(Triangle *triangle, Range range, double weight, Offset offset) {
    const Simplex *simplex = triangle->simplex;
    const Range *rows = simplex->bounds + simplex->columns;
    const double points[] = {range.lower, 0, range.upper};
    for (int k = 0; k < 6; k++) {
        double v = points[k / 2];
        Quad x = ((Quad)v - offset.constant + (k % 2 ? offset.error : -offset.error)) / weight;
        for (size_t i = 0; i < 3 && holds(simplex->bounds[0], x); i++)
            ck_assert(holds(rows[i], simplex_row(simplex, i)[0] * x +
                                         (Quad)simplex_row(simplex, i)[1] * fmax(v, 0)));
    }
    // Where columns cancel, the chord's rounded entries count over the whole box.
    Quad slope = range_chord(range).slope;
    Quad doubt = offset.error +
                 quad_abs(simplex_row(simplex, 1)[0] + slope * weight) * simplex->bounds[0].upper;
    ck_assert(rows[1].lower <= slope * offset.constant - doubt);
    ck_assert(rows[1].upper >= slope * ((Quad)offset.constant - range.lower) + doubt);
    ck_assert(rows[1].upper >= slope * offset.constant + (1 - slope) * range.upper + doubt);
    ck_assert(*triangle_fix(triangle, 0, true, &(double){0}) >=
              (Quad)offset.constant + offset.error);
}

// The goal is one wire twice, as the margin t and as a constraint.
static void check_goal_rows(const Simplex *simplex, Offset offset) {
    const double *form = simplex_row(simplex, 4);
    const Range *bounds = simplex->bounds;
    const Range *rows = bounds + simplex->columns;
    Quad least = wide_least(form[0], bounds[0]) + wide_least(form[1], bounds[1]);
    Quad greatest = -wide_least(-form[0], bounds[0]) - wide_least(-form[1], bounds[1]);
    ck_assert(rows[4].lower <= least && rows[3].lower <= least - bounds[2].upper);
    ck_assert(bounds[2].upper >= greatest + offset.constant + offset.error);
    ck_assert(rows[3].upper >= (Quad)offset.error - offset.constant);
}

START_TEST(a_triangle_holds_its_neuron_and_its_goal) {
    // Of the input, its weight, the bias, the neuron's range and the goal's weights.
    const int exponents[][5] = {{16, 0, 0, 0, 0},
                                {16, 0, 0, -20, -40},
                                {1000, -1060, -90, -80, 0},
                                {-530, 0, -550, -550, -540},
                                {-40, 0, 0, 0, 0}};
    const int *exponent = exponents[_i];
    Random random = {2};
    for (int trial = 0; trial < 500; trial++) {
        Fixture f = {0};
        double reach = fabs(random_near(&random, exponent[0]));
        double weight = random_near(&random, exponent[1]);
        Offset offset = {.constant = random_near(&random, exponent[2])};
        offset.error = trial % 3 ? random_error(&random, exponent[2]) : fabs(offset.constant);
        Wire x = circuit_add_input(&f.circuit, (Range){-0x1p1010, 0x1p1010});
        Wire pre = circuit_add_sum(&f.circuit, &x, &weight, 1, offset.constant);
        Wire y = circuit_add_relu(&f.circuit, pre);
        circuit_add_relu(&f.circuit, pre);
        double weights[2];
        for (int k = 0; k < 2; k++)
            weights[k] = random_near(&random, exponent[4]);
        Offset goal = {.constant = random_near(&random, 2 * exponent[4] / 3)};
        goal.error = random_error(&random, 2 * exponent[4] / 3);
        Wire sum = circuit_add_sum(&f.circuit, (Wire[]){x, y}, weights, 2, goal.constant);
        Wire wires[] = {sum, sum};
        set_up(&f, wires, 2);
        f.bounds.noise[pre] = offset.error;
        f.bounds.noise[sum] = goal.error;
        Range range = {.lower = -fabs(random_near(&random, exponent[3]))};
        range.upper = fabs(random_near(&random, exponent[3]));
        range.lower = _i == 4 ? -fabs(offset.constant) : range.lower;
        f.brancher.domain.ranges[0] = f.brancher.domain.ranges[1] = range;
        f.brancher.domain.guarded[1] = true;
        f.brancher.domain.box[0] = (Range){-reach, reach};
        Triangle triangle;
        triangle_size(&f.brancher);
        ck_assert(triangle_build(&triangle, &f.brancher, &f.brancher.arena));
        check_neuron_rows(&triangle, range, weight, offset);
        check_goal_rows(triangle.simplex, goal);
        tear_down(&f);
    }
}

START_TEST(a_sparse_program_holds_its_neuron_and_its_noise) {
    Random random = {3};
    for (int trial = 0; trial < 200; trial++) {
        Fixture f = {0};
        Range range = {.lower = -fabs(random_near(&random, 0))};
        range.upper = fabs(random_near(&random, 0));
        Wire y = circuit_add_relu(&f.circuit, circuit_add_input(&f.circuit, range));
        Wire sum = circuit_add_sum(&f.circuit, &y, &(double){2}, 1, 0);
        set_up(&f, &sum, 1);
        f.bounds.noise[sum] = 5;
        goal_cone(&f.goal, f.brancher.cone, f.bounds.ranges, f.brancher.slots);
        Program program = {0};
        Error error = {""};
        ASSERT_OK(
            sparse_from_cone(&program, f.brancher.cone, &range, f.bounds.ranges, false, &error),
            error);
        Quad slope = range_chord(range).slope;
        ck_assert(program.row_upper[1] >= -slope * range.lower &&
                  program.row_upper[1] >= (1 - slope) * range.upper);
        ck_assert(program.row_error[2] == 5);
        program_free(&program);
        tear_down(&f);
    }
}

START_TEST(a_simplex_bound_is_below_what_its_duals_give_exactly) {
    // Of the dual, the matrix, the column's bounds and the row's.
    const int exponents[][4] = {
        {0, 0, 0, -40}, {0, -40, 0, 0}, {-600, -600, 1000, -400}, {-540, 0, -540, -540}};
    const int *exponent = exponents[_i];
    Random random = {4};
    Simplex simplex = {0};
    Error error = {""};
    for (int trial = 0; trial < 500; trial++) {
        ASSERT_OK(simplex_resize(&simplex, 1, 1, &error), error);
        double dual = simplex.duals[0] = random_near(&random, exponent[0]);
        double entry = simplex.matrix[0] = random_near(&random, exponent[1]);
        const double costs[] = {0, dual * entry, _i < 2 ? 1000.1 : 0};
        double cost = simplex.cost[0] = costs[trial % 3];
        for (int k = 0; k < 2; k++) {
            double end = random_near(&random, exponent[2 + k]);
            simplex.bounds[k] = (Range){end, end};
        }
        ck_assert(simplex_proven_bound(&simplex) <=
                  wide_least(cost - (Quad)dual * entry, simplex.bounds[0]) +
                      wide_least(dual, simplex.bounds[1]));
    }
    simplex_free(&simplex);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, clipping_keeps_every_point_below_the_cutoff);
    tcase_add_loop_test(tests, a_triangle_holds_its_neuron_and_its_goal, 0, 5);
    tcase_add_test(tests, a_sparse_program_holds_its_neuron_and_its_noise);
    tcase_add_loop_test(tests, a_simplex_bound_is_below_what_its_duals_give_exactly, 0, 4);
}
