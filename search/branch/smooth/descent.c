#include "search/branch/smooth/descent.h"

#include "passes/bounds/smooth/relaxation.h"
#include "search/branch/smooth/smooth.h"
#include "support/random.h"

#include <string.h>

// Leaves each unit's derivative as its lower slope. A staircase passes no gradient.
static void evaluate_neuron(LaneRelaxation *relaxation, size_t n, NeuronSort sort, int lanes) {
    const Cone *cone = relaxation->cone;
    const Neuron *neuron = &cone->circuit->neurons[cone->neurons[n].neuron];
    const double *x = relaxation->values[cone->neurons[n].pre].at;
    double *y = relaxation->values[cone->neurons[n].out].at;
    double *slopes = relaxation->lines[n].slope[BELOW].at;
    for (size_t k = 0; sort == SORT_PRODUCTS && k < 2 * neuron->smooth->terms; k += 2) {
        const double *a = relaxation->values[cone->slot_of[neuron->smooth->factors[k]]].at;
        const double *b = relaxation->values[cone->slot_of[neuron->smooth->factors[k + 1]]].at;
        FOR_LANES(l) {
            y[l] += a[l] * b[l];
        }
    }
    if (sort == SORT_RELU)
        FOR_LANES(l) {
            y[l] = greater(0, x[l]);
            slopes[l] = x[l] > 0 ? 1 : 0;
        }
    for (int l = 0; (sort == SORT_STAIRS || sort == SORT_CURVE) && l < lanes; l++) {
        Tangent tangent = sort == SORT_CURVE ? curve_at(neuron->smooth->curve, x[l])
                                             : (Tangent){neuron->stairs->value(NULL, 0, x[l]), 0};
        y[l] = tangent.value;
        slopes[l] = isfinite(tangent.slope) ? tangent.slope : 0;
    }
}

static void judge(LocalSearch *search, int lane) {
    const LaneRelaxation *relaxation = search->brancher->relaxation;
    const Goal *goal = search->goals[lane];
    double worst = 0;
    search->value[lane] = -INFINITY;
    search->steepest[lane] = ZERO_SLOT;
    for (size_t k = 0; k < goal->count; k++) {
        Slot slot = search->slots[lane][k];
        double value = relaxation->values[slot].at[lane];
        double size =
            lesser(range_magnitude(wire_range(search->brancher->root, goal->wires[k])), 1);
        if (k < goal->margin_count ? !(value <= search->value[lane])
                                   : !(value <= greater(worst, MET_CONSTRAINT) * size)) {
            search->value[lane] = k < goal->margin_count && !isnan(value) ? value : INFINITY;
            search->steepest[lane] = slot;
            worst = k < goal->margin_count ? 0 : value / size;
        }
    }
}

void descent_evaluate(LocalSearch *search) {
    LaneRelaxation *relaxation = search->brancher->relaxation;
    const Cone *cone = relaxation->cone;
    for (Slot slot = 1; slot < cone->slot_count; slot++) {
        double *value = relaxation->values[slot].at;
        Wire wire = cone->wire_at[slot];
        double bias = cone->bias[slot];
        if (wire >= cone->circuit->input_count)
            FOR_LANES(l) {
                value[l] = bias;
            }
        else
            for (int l = 0; cone->circuit->sets && l < search->lanes; l++)
                value[l] = input_nearest(cone->circuit, wire, value[l]);
    }
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        if (step->weights)
            lanes_product(relaxation->values, step->weights, step->outputs, step->inputs);
        for (size_t n = step->end; !step->weights && n-- > step->first;)
            evaluate_neuron(relaxation, n, step->sort, search->lanes);
    }
    for (int l = 0; l < search->lanes; l++)
        judge(search, l);
}

static void differentiate_neuron(const LaneRelaxation *relaxation, size_t n, NeuronSort sort) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    const double *out = cone->slots[cone->neurons[n].out].at;
    for (size_t k = 0; k < (sort == SORT_PRODUCTS ? 2 * unit->terms : 1); k++) {
        bool multiplies = sort == SORT_PRODUCTS;
        double *operand =
            cone->slots[multiplies ? cone->slot_of[unit->factors[k]] : cone->neurons[n].pre].at;
        const double *slopes = multiplies
                                   ? relaxation->values[cone->slot_of[unit->factors[k ^ 1U]]].at
                                   : relaxation->lines[n].slope[BELOW].at;
        FOR_LANES(l) {
            operand[l] += out[l] * slopes[l];
        }
    }
}

// Of each lane's steepest slot, into the cone's slots.
static void differentiate(const LocalSearch *search) {
    const Cone *cone = search->brancher->cone;
    cone_clear(cone);
    for (int l = 0; l < search->lanes; l++)
        cone->slots[search->steepest[l]].at[l] = 1;
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++) {
        if (step->weights)
            lanes_product(cone->slots, step->weights, step->inputs, step->outputs);
        for (size_t n = step->first; !step->weights && n < step->end; n++)
            differentiate_neuron(search->brancher->relaxation, n, step->sort);
    }
}

double descent_offer(const LocalSearch *search) {
    const Brancher *brancher = search->brancher;
    const Cone *cone = brancher->cone;
    int best = 0;
    for (int l = 1; l < search->lanes; l++)
        best = search->value[l] < search->value[best] ? l : best;
    Incumbent *incumbent = search->goals[best]->incumbent;
    if (search->value[best] > incumbent->cutoff || isinf(search->value[best]))
        return search->value[best];
    box_center(cone->circuit, brancher->root_box, brancher->point);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
        brancher->point[input->weight] = brancher->relaxation->values[input->element].at[best];
    incumbent->offer(incumbent, brancher->point, search->value[best]);
    return search->value[best];
}

// The best feasible point of a lane, and the way down from it, in shares of the region's sides.
typedef struct {
    double *point, *gradient;
    double value, share;
    int repairs; // since the last step
} Foothold;

// The gradient in shares of the sides, without what points out of the box.
static double free_slope(const Brancher *brancher, const Tap *input, int lane) {
    Range side = brancher->root_box[input->weight];
    double x = brancher->relaxation->values[input->element].at[lane];
    double slope = brancher->cone->slots[input->element].at[lane] * (side.upper - side.lower);
    return isfinite(slope) && (slope > 0 ? x > side.lower : x < side.upper) ? slope : 0;
}

static void move_input(const Brancher *brancher, const Tap *input, int lane, double from,
                       double share) {
    Range side = brancher->root_box[input->weight];
    brancher->relaxation->values[input->element].at[lane] =
        lesser(greater(from - share * (side.upper - side.lower), side.lower), side.upper);
}

// Onto the linearized constraint. Discrete inputs stay, since they would only be rounded back.
static void repair(const LocalSearch *search, int lane) {
    const Brancher *brancher = search->brancher;
    const Cone *cone = brancher->cone;
    const Lanes *values = brancher->relaxation->values;
    double norm = UNDERFLOW_SLACK;
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        double slope =
            input_set(cone->circuit, input->weight) ? 0 : free_slope(brancher, input, lane);
        norm += slope * slope;
    }
    double length = values[search->steepest[lane]].at[lane] / norm;
    for (const Tap *input = cone->inputs;
         isfinite(length) && input < cone->inputs + cone->input_count; input++)
        if (!input_set(cone->circuit, input->weight))
            move_input(brancher, input, lane, values[input->element].at[lane],
                       length * free_slope(brancher, input, lane));
}

static void take_foothold(const LocalSearch *search, int lane, Foothold *hold) {
    const Brancher *brancher = search->brancher;
    const Cone *cone = brancher->cone;
    double total = 0;
    hold->value = search->value[lane];
    for (size_t i = 0; i < cone->input_count; i++) {
        hold->point[i] = brancher->relaxation->values[cone->inputs[i].element].at[lane];
        total += fabs(hold->gradient[i] = free_slope(brancher, &cone->inputs[i], lane));
    }
    for (size_t i = 0; total > 0 && i < cone->input_count; i++)
        hold->gradient[i] = hold->gradient[i] / total * (double)cone->input_count;
    hold->share = total > 0 ? hold->share : 0;
}

// Returns whether the lane may still gain.
static bool advance(const LocalSearch *search, int lane, Foothold *hold) {
    const Cone *cone = search->brancher->cone;
    if (isinf(search->value[lane]) && (++hold->repairs <= MOST_REPAIRS || isinf(hold->value))) {
        repair(search, lane);
        return hold->repairs <= MOST_REPAIRS;
    }
    bool better = search->value[lane] < hold->value;
    hold->repairs = 0;
    hold->share *= isinf(hold->value) ? 1 : better ? DESCENT_GROWTH : DESCENT_SHRINKAGE;
    if (better)
        take_foothold(search, lane, hold);
    for (size_t i = 0; i < cone->input_count; i++)
        move_input(search->brancher, &cone->inputs[i], lane, hold->point[i],
                   hold->share * hold->gradient[i]);
    return hold->share > SHORTEST_DESCENT;
}

static double offer_footholds(LocalSearch *search, const Foothold *holds) {
    const Cone *cone = search->brancher->cone;
    for (int l = 0; l < search->lanes; l++) {
        if (!(holds[l].value < search->value[l]))
            continue;
        search->value[l] = holds[l].value;
        for (size_t i = 0; i < cone->input_count; i++)
            search->brancher->relaxation->values[cone->inputs[i].element].at[l] = holds[l].point[i];
    }
    return descent_offer(search);
}

double descent_run(LocalSearch *search, int steps, double first_share, Arena *arena) {
    Brancher *brancher = search->brancher;
    size_t inputs = brancher->cone->input_count;
    Foothold holds[LANES];
    for (int l = 0; l < search->lanes; l++)
        holds[l] = (Foothold){NEW(arena, double, inputs), NEW(arena, double, inputs), INFINITY,
                              first_share, 0};
    if (arena->exhausted)
        return INFINITY;
    const Incumbent *incumbent = search->goals[0]->incumbent;
    for (int step = 1;
         step <= steps && incumbent->cutoff > -INFINITY && !job_expired(brancher->job); step++) {
        differentiate(search);
        bool gains = false;
        for (int l = 0; l < search->lanes; l++)
            gains |= advance(search, l, &holds[l]);
        descent_evaluate(search);
        brancher->work += 2 * (size_t)LANES * cone_cost(brancher->cone);
        if (!gains)
            break;
        // A counterexample ends the search, but each offer costs a replay.
        if (step % OFFERING_STEPS == 0 && incumbent->cutoff == 0)
            descent_offer(search);
    }
    return offer_footholds(search, holds);
}

bool smooth_attack(Brancher *brancher, const Goal *const *goals, size_t count, int steps,
                   uint64_t seed) {
    Cone *cone = brancher->cone;
    LocalSearch search = {brancher, .lanes = LANES};
    Arena arena = {0};
    cone_begin(cone, brancher->root->ranges);
    for (size_t l = 0; l < LANES; l++) {
        const Goal *goal = search.goals[l] = goals[l % count];
        Slot *slots = NEW(&arena, Slot, goal->count);
        for (size_t k = 0; slots && k < goal->count; k++)
            slots[k] = cone_need(cone, goal->wires[k]);
        search.slots[l] = slots;
    }
    cone_finish(cone);
    brancher->relaxed_goal = NULL;
    Random random = {seed};
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        Range side = brancher->root_box[input->weight];
        for (size_t l = 0; l < LANES; l++)
            brancher->relaxation->values[input->element].at[l] =
                seed == 0 && l < count ? range_middle(side)
                                       : random_between(&random, side.lower, side.upper);
    }
    if (!arena.exhausted) {
        descent_evaluate(&search);
        descent_run(&search, steps, ATTACK_FIRST_STEP, &arena);
    }
    bool ok = arena_ok(&arena, brancher->error);
    arena_free(&arena);
    return ok;
}
