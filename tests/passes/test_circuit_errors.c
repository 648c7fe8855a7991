// What a circuit's wires and its backward passes give up for rounding.
#include "helpers/quad.h"
#include "helpers/rows.h"
#include "helpers/suite.h"
#include "passes/bounds/ascent.h"
#include "passes/bounds/translate.h"

static CircuitBounds *finish(Circuit *circuit, Cone *cone) {
    Error error = {""};
    Job job = unlimited_job(1);
    CircuitBounds *bounds = NEW(&circuit->arena, CircuitBounds, 1);
    ASSERT_OK(circuit_finish(circuit, 1, &error) &&
                  circuit_bounds_open(bounds, circuit, &job, &circuit->arena, &error),
              error);
    cone_reserve(cone, bounds, &circuit->arena);
    return bounds;
}

static Wire scale(Circuit *circuit, Wire wire, double weight) {
    return circuit_add_sum(circuit, &wire, &weight, 1, 0);
}

static Range crown(Circuit *circuit, Wire wire) {
    Cone cone;
    Range found;
    CircuitBounds *known = finish(circuit, &cone);
    Range box = wire_range(known, 0);
    crown_bound(&cone, known->ranges, &box, &wire, 1, &found);
    return found;
}

START_TEST(crown_holds_where_coefficients_round_or_underflow) {
    // Of the input and two weights. With a ReLU, the first weight's place is taken by it.
    const int exponents[][3] = {{0, 0, 0}, {1000, -600, -600}, {0, 0, 0}, {-1068, 0, 1000}};
    Random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        Circuit circuit = {0};
        double high = fabs(random_near(&random, exponents[_i][0]));
        double low = _i < 2 ? high : -fabs(random_near(&random, exponents[_i][0]));
        double first = _i < 2 ? random_near(&random, exponents[_i][1]) : 1;
        double second = random_near(&random, exponents[_i][2]);
        Wire x = circuit_add_input(&circuit, (Range){low, high});
        Wire middle = _i < 2 ? scale(&circuit, x, first) : circuit_add_relu(&circuit, x);
        Range found = crown(&circuit, scale(&circuit, middle, second));
        Quad truth = (Quad)high * first * second;
        ck_assert(found.lower <= truth && truth <= found.upper);
        circuit_free(&circuit);
    }
}

// Other wires' shares hide these in any bound, so each is held to what `CircuitBounds` promises.
START_TEST(noise_covers_each_size_that_a_coefficient_meets) {
    Circuit circuit = {0};
    Wire x = circuit_add_input(&circuit, (Range){-1000, 1});
    Wire relu = circuit_add_relu(&circuit, x);
    Wire taps[100] = {0};
    double weights[100] = {1, -1};
    Wire zero = circuit_add_sum(&circuit, taps, weights, 100, 0);
    circuit_assume(&circuit, zero, (Range){0, 0});
    Wire doubtful = scale(&circuit, x, 0);
    circuit.wires[doubtful].slack = 1;
    circuit_assume(&circuit, doubtful, (Range){0, 0});
    CircuitBounds *known = finish(&circuit, &(Cone){0});
    ck_assert(circuit.rounding >= sum_error(100 + circuit.wire_count + 4));
    ck_assert(circuit.serial_rounding >= sum_error(100 + circuit.wire_count + 7) &&
              circuit.serial_rounding > circuit.rounding);
    ck_assert(known->noise[x] >= 1000 * circuit.serial_rounding);
    ck_assert(known->noise[relu] >= 2000 * circuit.serial_rounding);
    ck_assert(known->noise[zero] >= 2000 * circuit.rounding);
    ck_assert(known->noise[doubtful] >= 1 + circuit.rounding);
    probe_aim(known, circuit_probe(&circuit, 0), x);
    ck_assert(known->noise[circuit_probe(&circuit, 0)] >= 2000 * circuit.rounding);
    circuit_free(&circuit);
}

START_TEST(the_readers_of_an_active_neuron_count_for_its_input) {
    Circuit circuit = {0};
    Wire x = circuit_add_input(&circuit, (Range){1, 2});
    Wire relus[] = {circuit_add_relu(&circuit, x), circuit_add_relu(&circuit, x)};
    for (int k = 0; k < 1000; k++)
        scale(&circuit, relus[k % 2], 1);
    finish(&circuit, &(Cone){0});
    ck_assert(circuit.rounding >= sum_error(1000 + BIAS_RUN));
    circuit_free(&circuit);
}

// Each small bias is lost beside the first, unless the sum is kept in runs.
START_TEST(a_long_sum_of_biases_stays_within_its_error) {
    enum { COUNT = 100000 };
    Circuit circuit = {0};
    Wire *parts = NEW(&circuit.arena, Wire, COUNT);
    double *ones = NEW(&circuit.arena, double, COUNT);
    circuit_add_input(&circuit, (Range){0, 0});
    for (int k = 0; k < COUNT; k++) {
        double bias = k ? 0x1p-55 : 1;
        parts[k] = circuit_add_constant(&circuit, (Range){bias, bias});
        ones[k] = 1;
    }
    Range found = crown(&circuit, circuit_add_sum(&circuit, parts, ones, COUNT, 0));
    ck_assert(found.upper >= 1 + (COUNT - 1) * 0x1p-55 && found.upper - found.lower < 3e-12);
    circuit_free(&circuit);
}

START_TEST(a_bias_covers_its_range) {
    Random random = {2};
    Circuit circuit = {0};
    for (int trial = 0; trial < 200; trial++) {
        double low = -fabs(random_near(&random, 0));
        Range range = {low, fabs(random_near(&random, 0))};
        Wire wire = circuit_add_constant(&circuit, range);
        Inexact bias = {circuit.wires[wire].bias, circuit.wires[wire].slack};
        ck_assert(covers(bias, range.lower) && covers(bias, range.upper));
    }
    circuit_free(&circuit);
}

START_TEST(a_backward_pass_pays_for_every_slot) {
    Circuit circuit = {0};
    Cone cone;
    Wire last = scale(&circuit, scale(&circuit, circuit_add_input(&circuit, (Range){0, 0}), 2), 4);
    CircuitBounds *known = finish(&circuit, &cone);
    for (Wire wire = 0; wire <= last; wire++)
        known->noise[wire] = _i;
    Slot slot = 0;
    crown_cone(&cone, known->ranges, &last, 1, &slot);
    cone.slots[slot].at[0] = 1;
    Lanes constant;
    crown_backward(&cone, known->ranges, &constant);
    ck_assert(_i ? constant.at[0] <= -(1 + 4 + 8) : constant.at[0] < 0);
    circuit_free(&circuit);
}

START_TEST(single_precision_ranges_round_outwards) {
    Random random = {3};
    for (int trial = 0; trial < 200; trial++) {
        Circuit circuit = {0};
        Cone cone;
        Ascent ascent;
        double end = fabs(random_near(&random, trial % 2 ? 0 : -150));
        Range box = {-end, end};
        Wire relu = circuit_add_relu(&circuit, circuit_add_input(&circuit, box));
        CircuitBounds *known = finish(&circuit, &cone);
        ascent_reserve(&ascent, &cone, 0, &circuit.arena);
        crown_cone(&cone, known->ranges, &relu, 1, &(Slot){0});
        ascent_begin(&ascent, known->ranges, &box);
        for (int l = 0; l < 2; l++)
            ck_assert(ascent.neurons->lower.at[l] <= -end && ascent.neurons->upper.at[l] >= end);
        circuit_free(&circuit);
    }
}

START_TEST(duals_pay_for_rounding_even_where_they_cancel) {
    Circuit circuit = {0};
    Cone cone;
    Ascent ascent;
    Range box = {-1, 1};
    Wire relu = circuit_add_relu(&circuit, circuit_add_input(&circuit, box));
    CircuitBounds *known = finish(&circuit, &cone);
    known->noise[relu] = 100;
    ascent_reserve(&ascent, &cone, 1, &circuit.arena);
    crown_cone(&cone, known->ranges, &relu, 1, ascent.objective + 1);
    Slot slot = ascent.objective[1];
    ascent_begin(&ascent, known->ranges, &box);
    ascent.objective[0] = ascent.constraints->slot = slot;
    ascent.sign[0] = -1;
    ascent.constraint_count = 1;
    ascent.constraints->multiplier.value.at[0] = ascent.neurons->beta.value.at[1] = 1;
    Lanes bounds;
    ascent_evaluate(&ascent, &bounds);
    ck_assert(bounds.at[0] <= -200 && bounds.at[1] <= -100);
    circuit_free(&circuit);
}

// CROWN's bounds on the last element or on an expression, which no interval narrows.
static Range translated(Problem *problem, const Expression *expression) {
    Translation translation;
    Error error = {""};
    find_bounds(problem);
    ASSERT_OK(translate_graph(&translation, problem, &problem->bounds, &error), error);
    Range found = crown(&translation.circuit,
                        expression ? translate_expression(&translation, expression, 1)
                                   : translation.wire_of[problem->graph.element_count - 1]);
    circuit_free(&translation.circuit);
    graph_free(&problem->graph);
    return found;
}

START_TEST(a_translation_keeps_every_error) {
    const double one = 1;
    const Rounding roundings[] = {{.stored = {.relative = 0.5}}, {.stored = {.biases = &one}}};
    Problem problem = line_problem(1, 0, roundings[_i], 1, 2);
    ck_assert(translated(&problem, NULL).upper >= 3);

    problem = line_problem(1, 0, (Rounding){0}, 1, 2);
    Expression expression = one_term(&problem.graph, ROLE_OUTPUT, 0, 1, 0);
    *(_i ? &expression.relative_error : &expression.constant_error) = _i ? 0.5 : 1;
    ck_assert(translated(&problem, &expression).upper >= 3);

    problem = line_problem(1, 0, (Rounding){0}, -2, -1);
    Activation leaky = {.kind = ACTIVATION_LEAKY, .slopes = &one};
    add_node(&problem.graph,
             (Node){.kind = OP_ACTIVATION, .rounding = roundings[0], .activation = leaky}, 1);
    ck_assert(translated(&problem, NULL).lower <= -3);
}

START_TEST(constants_that_a_translation_folds_keep_their_rounding) {
    Problem problem = {0};
    Node input = add_input(&problem.graph, 2);
    add_row(&problem.graph, &input, (double[]){0.1, 1}, -0.1 * 3, (Rounding){0});
    Activation clamp = {.source = 1, .kind = ACTIVATION_CLAMP, .low = 0x1p-60, .high = 1};
    add_node(&problem.graph, (Node){.kind = OP_ACTIVATION, .activation = clamp}, 1);
    set_box(&problem, -3, 3);
    require(&problem, (Formula){.expression = one_term(&problem.graph, ROLE_INPUT, 0, -1, 3)});
    find_bounds(&problem);
    Translation translation;
    Error error = {""};
    ASSERT_OK(translate_graph(&translation, &problem, &problem.bounds, &error), error);
    const Circuit *circuit = &translation.circuit;
    const WireInfo *sum = &circuit->wires[translation.wire_of[2]];
    ck_assert(covers((Inexact){sum->bias, sum->slack}, (Quad)0.1 * 3 - 0.1 * 3));
    const WireInfo *room = &circuit->wires[circuit->neurons[1].pre];
    ck_assert(covers((Inexact){room->bias, room->slack}, (Quad)clamp.high - clamp.low));
    circuit_free(&translation.circuit);
    graph_free(&problem.graph);
}

START_TEST(an_interval_covers_the_slack_of_its_wire) {
    Circuit circuit = {0};
    Wire sum = scale(&circuit, circuit_add_input(&circuit, (Range){0, 1}), 1);
    circuit.wires[sum].slack = 1;
    CircuitBounds *known = finish(&circuit, &(Cone){0});
    ck_assert(known->lower[sum] <= -1 && known->upper[sum] >= 2);
    circuit_free(&circuit);
}

START_TEST(inputs_share_a_wire_only_if_exactly_equal) {
    for (size_t inexact = 0; inexact < 2; inexact++) {
        Problem problem = {0};
        add_input(&problem.graph, 2);
        set_box(&problem, 0, 1);
        const Term terms[] = {{ROLE_INPUT, 0, 1}, {ROLE_INPUT, 1, -1}};
        require(&problem,
                (Formula){FORMULA_EQUAL,
                          .expression = {terms, 2, .constant_error = inexact ? 1e-20 : 0}});
        find_bounds(&problem);
        Translation translation;
        Error error = {""};
        ASSERT_OK(translate_graph(&translation, &problem, &problem.bounds, &error), error);
        ck_assert_uint_eq(translation.circuit.input_count, 1 + inexact);
        circuit_free(&translation.circuit);
        graph_free(&problem.graph);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, crown_holds_where_coefficients_round_or_underflow, 0, 4);
    tcase_add_test(tests, noise_covers_each_size_that_a_coefficient_meets);
    tcase_add_test(tests, the_readers_of_an_active_neuron_count_for_its_input);
    tcase_add_test(tests, a_long_sum_of_biases_stays_within_its_error);
    tcase_add_test(tests, a_bias_covers_its_range);
    tcase_add_loop_test(tests, a_backward_pass_pays_for_every_slot, 0, 2);
    tcase_add_test(tests, single_precision_ranges_round_outwards);
    tcase_add_test(tests, duals_pay_for_rounding_even_where_they_cancel);
    tcase_add_loop_test(tests, a_translation_keeps_every_error, 0, 2);
    tcase_add_test(tests, constants_that_a_translation_folds_keep_their_rounding);
    tcase_add_test(tests, an_interval_covers_the_slack_of_its_wire);
    tcase_add_test(tests, inputs_share_a_wire_only_if_exactly_equal);
}
