#include "helpers/networks.h"
#include "helpers/suite.h"
#include "passes/bounds/condense.h"
#include "passes/bounds/translate.h"
#include "passes/passes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 19, SLOTS = 2 * MOST_ROWS };

START_TEST(the_product_equals_a_plain_loop) {
    Random random = {(uint64_t)_i};
    size_t rows = (size_t)_i;
    size_t columns = random_below(&random, MOST_ROWS);
    Lanes slots[SLOTS];
    Lanes wanted[SLOTS];
    Tap taps[SLOTS];
    double weights[2 * SLOTS];
    for (size_t s = 0; s < SLOTS; s++) {
        for (int l = 0; l < LANES; l++)
            slots[s].at[l] = random_between(&random, -1, 1);
        weights[s] = weights[2 * SLOTS - 1 - s] = random_between(&random, -1, 1);
        // Targets lie in the first half and sources in the second; either may repeat.
        taps[s] = (Tap){(uint32_t)(s / MOST_ROWS * MOST_ROWS + random_below(&random, MOST_ROWS)),
                        (uint32_t)random_below(&random, SLOTS)};
    }
    memcpy(wanted, slots, sizeof slots);
    for (const Tap *t = taps; t < taps + rows; t++)
        for (const Tap *s = taps + MOST_ROWS; s < taps + MOST_ROWS + columns; s++)
            for (int l = 0; l < LANES; l++)
                wanted[t->element].at[l] +=
                    weights[t->weight + s->weight] * slots[s->element].at[l];
    lanes_product(slots, weights, (Taps){taps, rows}, (Taps){taps + MOST_ROWS, columns});
    for (size_t s = 0; s < SLOTS; s++)
        for (int l = 0; l < LANES; l++)
            ck_assert_double_eq_tol(slots[s].at[l], wanted[s].at[l], 1e-12);
}

typedef struct {
    Problem problem;
    Translation translation;
    Job job;
    CircuitBounds bounds;
    Sweep sweep;
    Wire output;
} Fixture;

static void open_fixture(Fixture *f, Problem problem) {
    Error error = {""};
    f->problem = problem;
    f->job = unlimited_job(1);
    ASSERT_OK(pass_intervals(&f->problem, &f->job, &error), error);
    ASSERT_OK(translate_graph(&f->translation, &f->problem, &f->problem.bounds, &error), error);
    f->output = translate_element(&f->translation, f->problem.graph.variables[ROLE_OUTPUT][0]);
    ASSERT_OK(circuit_finish(&f->translation.circuit, 1, &error), error);
    ASSERT_OK(circuit_bounds_open(&f->bounds, &f->translation.circuit, &f->job,
                                  &f->problem.graph.arena, &error),
              error);
    ASSERT_OK(sweep_open(&f->sweep, &f->bounds, &f->job, 0, &error), error);
}

static void set_up(Fixture *f, uint64_t seed, double scale) {
    open_fixture(f, random_dag(&(Random){seed}, 4, 7, scale));
}

static void tear_down(Fixture *f) {
    sweep_close(&f->sweep);
    circuit_free(&f->translation.circuit);
    graph_free(&f->problem.graph);
}

START_TEST(a_circuit_computes_its_graph) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        Fixture f;
        set_up(&f, seed, 1);
        Cone *cone = &f.sweep.workspaces->cone;
        Slot slot = 0;
        crown_cone(cone, f.bounds.ranges, &f.output, 1, &slot);
        double wanted[LANES];
        Random random = {seed};
        for (int l = 0; l < LANES; l++) {
            double *values = sample_values(&f.problem.graph, &random);
            for (size_t i = 0; i < cone->input_count; i++)
                cone->slots[cone->inputs[i].element].at[l] = values[cone->inputs[i].weight];
            wanted[l] = values[f.problem.graph.variables[ROLE_OUTPUT][0]];
            free(values);
        }
        cone_evaluate(cone);
        for (int l = 0; l < LANES; l++)
            ck_assert_double_eq_tol(cone->slots[slot].at[l], wanted[l], 1e-10);
        tear_down(&f);
    }
}

static Lanes evaluate_at(const CircuitBounds *bounds, Wire wire, const Lanes *inputs,
                         Arena *arena) {
    Cone cone;
    Slot slot = 0;
    cone_reserve(&cone, bounds, arena);
    crown_cone(&cone, bounds->ranges, &wire, 1, &slot);
    for (size_t i = 0; i < cone.input_count; i++)
        cone.slots[cone.inputs[i].element] = inputs[cone.inputs[i].weight];
    cone_evaluate(&cone);
    return cone.slots[slot];
}

START_TEST(a_condensed_circuit_computes_its_graph) {
    size_t shrunk = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Random random = {seed};
        Error error = {""};
        Job job = unlimited_job(1 + (int)(seed % 2));
        Problem problem = seed % 4 ? random_dag(&random, 4, 7, 1)
                                   : random_mlp(&random, (size_t[]){4, 70, 40, 40, 2}, 5, 1);
        Arena *arena = &problem.graph.arena;
        double reach = seed % 3 ? 0.2 : 1;
        set_box(&problem, -reach, reach);
        Translation translation;
        Circuit *circuit = &translation.circuit;
        ASSERT_OK(pass_intervals(&problem, &job, &error) &&
                      translate_graph(&translation, &problem, &problem.bounds, &error),
                  error);
        const Element *outputs = problem.graph.variables[ROLE_OUTPUT];
        Wire wires[] = {translate_element(&translation, outputs[0]),
                        translate_element(&translation, outputs[1])};
        CircuitBounds bounds;
        Sweep sweep;
        Circuit condensed = {0};
        ASSERT_OK(circuit_finish(circuit, 2, &error) &&
                      circuit_bounds_open(&bounds, circuit, &job, arena, &error) &&
                      sweep_open(&sweep, &bounds, &job, 0, &error) &&
                      sweep_neurons(&sweep, crown_bounder(), 0, circuit->stage_count, &error) &&
                      condense(&sweep, 0, wires, 2, &condensed, &error) &&
                      circuit_bounds_open(&bounds, &condensed, &job, arena, &error),
                  error);
        shrunk += condensed.neuron_count < circuit->neuron_count;
        Lanes inputs[4];
        double *values = NEW(arena, double, LANES *problem.graph.element_count);
        for (int l = 0; l < LANES; l++) {
            double x[4];
            for (int i = 0; i < 4; i++)
                inputs[i].at[l] = x[i] = random_between(&random, -reach, reach);
            ASSERT_OK(
                graph_evaluate(&problem.graph, x, values + l * problem.graph.element_count, &error),
                error);
        }
        for (int j = 0; j < 2; j++) {
            Lanes found = evaluate_at(&bounds, wires[j], inputs, arena);
            for (int l = 0; l < LANES; l++)
                ck_assert_double_eq_tol(found.at[l],
                                        values[l * problem.graph.element_count + outputs[j]], 1e-9);
        }
        sweep_close(&sweep);
        circuit_free(&condensed);
        circuit_free(circuit);
        graph_free(&problem.graph);
    }
    ck_assert_uint_gt(shrunk, 50);
}

START_TEST(a_condensed_circuit_keeps_the_errors_of_its_stable_part) {
    Circuit circuit = {0};
    Circuit condensed = {0};
    CircuitBounds bounds;
    Sweep sweep;
    Error error = {""};
    Job job = unlimited_job(1);
    Wire x = circuit_add_input(&circuit, (Range){-1, 1});
    Wire doubtful = circuit_add_sum(&circuit, &x, &(double){1}, 1, 0);
    circuit.wires[doubtful].slack = 0.5;
    Wire wire = circuit_add_sum(&circuit, &doubtful, &(double){-4}, 1, 0);
    ASSERT_OK(circuit_finish(&circuit, 0, &error) &&
                  circuit_bounds_open(&bounds, &circuit, &job, &circuit.arena, &error) &&
                  sweep_open(&sweep, &bounds, &job, 0, &error) &&
                  condense(&sweep, 0, &wire, 1, &condensed, &error),
              error);
    ck_assert(condensed.wire_count == 2 && condensed.wires[wire].slack >= 2);
    sweep_close(&sweep);
    circuit_free(&condensed);
    circuit_free(&circuit);
}

START_TEST(bounds_leave_their_circuit_as_it_was) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        Fixture f;
        Error error = {""};
        set_up(&f, seed, 1);
        const Circuit *circuit = &f.translation.circuit;
        Arena *arena = &f.problem.graph.arena;
        CircuitBounds other;
        ASSERT_OK(circuit_bounds_open(&other, circuit, &f.job, arena, &error) &&
                      sweep_neurons(&f.sweep, alpha_bounder(5), 0, circuit->stage_count, &error),
                  error);
        probe_aim(&f.bounds, circuit_probe(circuit, 0), f.output);
        CircuitBounds later;
        ASSERT_OK(circuit_bounds_open(&later, circuit, &f.job, arena, &error), error);
        ck_assert_mem_eq(later.lower, other.lower, circuit->wire_count * sizeof(double));
        ck_assert_mem_eq(later.noise, other.noise, circuit->wire_count * sizeof(double));
        tear_down(&f);
    }
}

START_TEST(the_check_names_each_fault) {
    const char *const faults[] = {"out of order",  "not an output of its gate",
                                  "its own stage", "not the output of its neuron",
                                  "empty range",   "in no layer",
                                  "wrong kind",    "out of order"};
    Circuit circuit = {0};
    Error error = {""};
    Wire first = circuit_add_relu(&circuit, circuit_add_input(&circuit, (Range){-1, 1}));
    circuit_end_stage(&circuit);
    Wire sum = circuit_add_sum(&circuit, &first, &(double){2}, 1, -1);
    Wire last = circuit_add_relu(&circuit, sum);
    ASSERT_OK(circuit_finish(&circuit, 2, &error), error);
    circuit.gates->block.inputs->element = _i == 0 ? last : first;
    circuit.wires[sum].source += _i == 1;
    circuit.stage_ends[0] += _i == 2;
    circuit.neurons[1].out -= _i == 3;
    circuit.known[first].upper = _i == 4 ? -1 : 1;
    circuit.layers->end -= _i == 5;
    circuit.input_count += _i == 6;
    circuit.neurons->pre = _i == 7 ? sum : 0;
    ck_assert(!circuit_check(&circuit, &error));
    ck_assert_msg(strstr(error.message, faults[_i]), "%s", error.message);
    circuit_free(&circuit);
}

// Over a box of one point the bound has no slack but its error term, so rounding would show.
START_TEST(a_bound_at_a_point_encloses_extended_precision) {
    Problem problem = random_mlp(&(Random){(uint64_t)_i}, (size_t[]){40, 40, 40, 8}, 4, SCALES[_i]);
    Job job = unlimited_job(1);
    Error error = {""};
    set_box(&problem, 0.3, nextafter(0.3, 1));
    long double values[5 * 40 + 8] = {0};
    for (size_t n = 0; n < problem.graph.node_count; n++) {
        const Node *node = &problem.graph.nodes[n];
        for (size_t r = 0; r < node->size; r++) {
            long double sum = node->kind == OP_DENSE ? node->dense.bias[r] : 0.3;
            for (size_t c = 0; node->kind == OP_DENSE && c < 40; c++)
                sum += node->dense.weights[r * 40 + c] * values[node->dense.source + c];
            values[node->first + r] =
                node->kind == OP_ACTIVATION ? fmaxl(values[node->activation.source + r], 0) : sum;
        }
    }
    Translation translation;
    CircuitBounds bounds;
    Sweep sweep;
    ASSERT_OK(pass_intervals(&problem, &job, &error), error);
    ASSERT_OK(translate_graph(&translation, &problem, &problem.bounds, &error), error);
    ASSERT_OK(circuit_finish(&translation.circuit, 0, &error), error);
    ASSERT_OK(
        circuit_bounds_open(&bounds, &translation.circuit, &job, &problem.graph.arena, &error),
        error);
    ASSERT_OK(sweep_open(&sweep, &bounds, &job, 0, &error), error);
    Element first = problem.graph.variables[ROLE_OUTPUT][0];
    Range found[WIRES_PER_PASS];
    crown_bound(&sweep.workspaces->cone, bounds.ranges, sweep.box, translation.wire_of + first,
                WIRES_PER_PASS, found);
    for (size_t j = 0; j < WIRES_PER_PASS; j++) {
        long double y = values[first + j];
        ck_assert(found[j].lower <= y && y <= found[j].upper);
        ck_assert(problem.bounds.lower[first + j] <= y && y <= problem.bounds.upper[first + j]);
        ck_assert(found[j].upper - found[j].lower < 1e-6 * fabsl(y));
    }
    sweep_close(&sweep);
    circuit_free(&translation.circuit);
    graph_free(&problem.graph);
}

START_TEST(any_duals_give_a_true_bound) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        Fixture f;
        set_up(&f, seed, SCALES[_i]);
        Ascent *ascent = &f.sweep.workspaces->ascent;
        Range found;
        ascent_bound(ascent, f.sweep.box, &f.output, 1, NULL, 0, (Schedule){5, 0.5F, 0.1F}, &f.job,
                     &found);
        Random random = {seed};
        for (size_t n = 0; n < ascent->cone->neuron_count; n++)
            for (int l = 0; l < 2; l++) {
                AscentNeuron *neuron = &ascent->neurons[n];
                neuron->alpha.value.at[l] = (float)random_between(&random, 0, 1);
                neuron->beta.value.at[l] =
                    neuron->coefficient.at[l] * (float)random_between(&random, -0.1, 0.1);
            }
        Lanes bounds;
        ascent_evaluate(ascent, &bounds);
        for (int sample = 0; sample < 50; sample++) {
            double *values = sample_values(&f.problem.graph, &random);
            double y = values[f.problem.graph.variables[ROLE_OUTPUT][0]];
            ck_assert(found.lower <= y && y <= found.upper && bounds.at[0] <= y &&
                      bounds.at[1] <= -y);
            free(values);
        }
        tear_down(&f);
    }
}

START_TEST(tilted_facets_give_a_true_bound_and_mostly_a_better_one) {
    int gains = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        Fixture f;
        Random random = {seed};
        open_fixture(&f,
                     random_mlp(&random, (size_t[]){8, 10, 6, 1}, 4, SCALES[seed % SCALE_COUNT]));
        Ascent *ascent = &f.sweep.workspaces->ascent;
        Facets facets;
        double bounds[2];
        for (int tilts = 0; tilts < 2; tilts++) {
            crown_cone(ascent->cone, f.bounds.ranges, &f.output, 1, &ascent->objective[0]);
            Slot slot = ascent->objective[0];
            facets_open(&facets, ascent->cone, &f.problem.graph.arena);
            ascent_begin(ascent, f.bounds.ranges, f.sweep.box);
            ascent->objective[0] = slot;
            ascent->sign[0] = 1;
            ascent->enough.at[0] = INFINITY;
            ascent->facets = tilts ? &facets : NULL;
            ascent->tilts_facets = tilts;
            ascent_run(ascent, (Schedule){FACET_STEPS, FACET_FIRST_RATE, FACET_LAST_RATE}, &f.job);
            bounds[tilts] = ascent->bound.at[0];
        }
        gains += bounds[1] > bounds[0];
        for (int sample = 0; sample < 500; sample++) {
            double *values = sample_values(&f.problem.graph, &random);
            ck_assert_double_le(bounds[1], values[f.problem.graph.variables[ROLE_OUTPUT][0]]);
            free(values);
        }
        tear_down(&f);
    }
    ck_assert_int_gt(gains, 50);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, tilted_facets_give_a_true_bound_and_mostly_a_better_one);
    tcase_add_loop_test(tests, the_product_equals_a_plain_loop, 0, MOST_ROWS + 1);
    tcase_add_test(tests, a_circuit_computes_its_graph);
    tcase_add_test(tests, a_condensed_circuit_computes_its_graph);
    tcase_add_test(tests, a_condensed_circuit_keeps_the_errors_of_its_stable_part);
    tcase_add_test(tests, bounds_leave_their_circuit_as_it_was);
    tcase_add_loop_test(tests, the_check_names_each_fault, 0, 8);
    tcase_add_loop_test(tests, a_bound_at_a_point_encloses_extended_precision, 0, SCALE_COUNT);
    tcase_add_loop_test(tests, any_duals_give_a_true_bound, 0, SCALE_COUNT);
}
