#include "search/branch/domain.h"

#include "search/branch/dive.h"
#include "search/branch/leaf.h"
#include "search/branch/proof.h"
#include "search/branch/triangle.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <string.h>

static bool splits_inputs(const Brancher *brancher) {
    return brancher->circuit->input_count <= MOST_SPLIT_INPUTS;
}

static void note_influence(Brancher *brancher, uint32_t neuron, size_t lane) {
    const Cone *cone = brancher->cone;
    float *influence = brancher->influence + neuron * brancher->circuit->input_count;
    memset(influence, 0, brancher->circuit->input_count * sizeof *influence);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *at = cone->slots[input->element].at + lane;
        influence[input->weight] = (float)(fabs(at[0]) + fabs(at[1]));
    }
}

// A lane says wire ≥ constant + Σ g·x. This is the least value of that over the box.
static double least_value(const Brancher *brancher, int lane, double constant) {
    const Cone *cone = brancher->cone;
    const Range *box = brancher->domain.box;
    double least = constant;
    double magnitude = fabs(constant);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        double g = cone->slots[input->element].at[lane];
        double term = g * (g > 0 ? box[input->weight].lower : box[input->weight].upper);
        least += term;
        magnitude += fabs(term);
    }
    // The backward pass has paid for these terms' underflow.
    return least - sum_error(cone->input_count) * magnitude;
}

// The lane's wire may pass its least value by `room`, so no input can move further than that from
// its best end.
static void clip(Brancher *brancher, int lane, double room, WireName wire) {
    const Cone *cone = brancher->cone;
    const Tap *end = cone->inputs + cone->input_count;
    bool in_sum = false;
    for (const Tap *input = cone->inputs; input < end && room >= 0; input++) {
        double g = cone->slots[input->element].at[lane];
        double reach = round_up(room / fabs(g)); // which pays for rounding `room` too
        Range *side = &brancher->domain.box[input->weight];
        Range before = *side;
        if (g > 0)
            side->upper = lesser(round_up(side->lower + reach), side->upper);
        else if (g < 0)
            side->lower = greater(round_down(side->upper - reach), side->lower);
        // The end that stays is in the set, so the two cannot cross.
        const InputSet *set = input_set(brancher->circuit, input->weight);
        *side = set ? set_snap(set, *side) : *side;
        if (!brancher->circuit->prover ||
            (side->lower == before.lower && side->upper == before.upper))
            continue;
        if (!in_sum) {
            trace_begin_sum(&brancher->claims);
            trace_multiplier(&brancher->claims, wire, 1);
        }
        in_sum = true;
        trace_clipped_side(&brancher->claims, brancher->circuit->names[input->weight], before,
                           *side);
    }
    if (in_sum)
        trace_end_list(&brancher->claims);
}

// A split staircase is bounded even when it is flat, since its range is a constraint.
static bool needs_bounds(const Brancher *brancher, uint32_t index) {
    const Neuron *neuron = &brancher->circuit->neurons[index];
    if (neuron->is_difference) // it serves only a neuron that is unstable
        return range_is_unstable(brancher->domain.ranges[neuron->twin->neuron]);
    return neuron_is_unstable(neuron, brancher->domain.ranges[index]) ||
           (neuron->stairs && brancher->domain.guarded[index]);
}

static void claim_ranges(Brancher *brancher, const uint32_t *neurons, size_t count, Range *found) {
    ClaimList list = {&brancher->claims, 0};
    for (size_t k = 0; k < count; k++) {
        found[k] =
            brancher->circuit->neurons[neurons[k]].stairs ? found[k] : range_coarsen(found[k]);
        claims_add(&list, operand_name(brancher->circuit, neurons[k]),
                   brancher->domain.ranges[neurons[k]], found[k]);
    }
    claims_flush(&list);
}

// Returns false if the domain is empty.
static bool rebound(Brancher *brancher, const uint32_t *neurons, size_t count) {
    Domain *domain = &brancher->domain;
    Wire wires[WIRES_PER_PASS] = {0};
    Range found[WIRES_PER_PASS];
    for (size_t k = 0; k < count; k++)
        wires[k] = brancher->circuit->neurons[neurons[k]].pre;
    crown_bound(brancher->cone, domain->ranges, domain->box, wires, count, found);
    if (brancher->circuit->prover)
        claim_ranges(brancher, neurons, count, found);
    brancher->work += LANES * cone_cost(brancher->cone);
    for (size_t k = 0; k < count; k++) {
        Range *range = &domain->ranges[neurons[k]];
        *range =
            (Range){greater(found[k].lower, range->lower), lesser(found[k].upper, range->upper)};
        const Neuron *neuron = &brancher->circuit->neurons[neurons[k]];
        *range = range_snap(*range, neuron->quantum);
        TRY(range->lower <= range->upper);
        // Clipping needs the least value over the box, and a ball may have raised that.
        if (neuron->stairs && domain->guarded[neurons[k]] && !brancher->circuit->ball) {
            WireName operand = operand_name(brancher->circuit, neurons[k]);
            clip(brancher, 2 * (int)k, round_up(range->upper) - found[k].lower, operand);
            operand.sign = -1;
            clip(brancher, 2 * (int)k + 1, found[k].upper - round_down(range->lower), operand);
        }
        if (splits_inputs(brancher) && neuron_is_unstable(neuron, *range))
            note_influence(brancher, neurons[k], 2 * k);
    }
    return true;
}

// Returns false if the domain is empty.
static bool rebound_unstable_neurons(Brancher *brancher) {
    const uint32_t *stage_end = brancher->circuit->stage_ends;
    uint32_t batch[WIRES_PER_PASS];
    size_t count = 0;
    for (size_t k = 0; k < brancher->unstable_count; k++) {
        uint32_t neuron = brancher->unstable[k];
        if (!needs_bounds(brancher, neuron))
            continue;
        if (count == WIRES_PER_PASS || (count && neuron >= *stage_end)) {
            if (job_expired(brancher->job))
                return true;
            TRY(rebound(brancher, batch, count));
            count = 0;
        }
        while (neuron >= *stage_end)
            stage_end++;
        batch[count++] = neuron;
    }
    return count == 0 || rebound(brancher, batch, count);
}

static double relaxation_gap(const Brancher *brancher, size_t n) {
    uint32_t index = brancher->cone->neurons[n].neuron;
    Range range = brancher->domain.ranges[index];
    if (brancher->cone->twins && brancher->cone->twins[n].scale > 0)
        return range_magnitude(
            brancher->domain.ranges[brancher->circuit->neurons[index].twin->difference]);
    if (!brancher->circuit->neurons[index].stairs)
        return -range.lower * range.upper / (range.upper - range.lower);
    Lines lines = brancher->cone->lines[n];
    return (lines.slopes.upper - lines.slopes.lower) * range_middle(range) + lines.offsets.upper -
           lines.offsets.lower;
}

// Shares what each unstable neuron costs a lane's bound among the inputs that widen its range.
static void add_blame(const Brancher *brancher, int lane, double weight, double *blame) {
    const Cone *cone = brancher->cone;
    const Range *box = brancher->domain.box;
    size_t inputs = brancher->circuit->input_count;
    for (size_t n = 0; n < cone->neuron_count; n++) {
        const float *influence = brancher->influence + cone->neurons[n].neuron * inputs;
        double coefficient = cone->slots[cone->neurons[n].out].at[lane];
        double loss = fabs(coefficient) * relaxation_gap(brancher, n);
        double total = DBL_MIN;
        for (size_t i = 0; i < inputs; i++)
            total += influence[i] * (box[i].upper - box[i].lower);
        for (size_t i = 0; i < inputs; i++)
            blame[i] += weight * loss * influence[i] * (box[i].upper - box[i].lower) / total;
    }
}

static void prove_goal_wire(Brancher *brancher, WireName name, double least, bool closes,
                            bool is_margin) {
    if (!brancher->circuit->prover ||
        !(closes || (is_margin && brancher_must_prove(brancher, least, brancher->domain.bound))))
        return;
    trace_begin_sum(&brancher->claims);
    trace_multiplier(&brancher->claims, name, 1);
    if (!closes)
        trace_claim(&brancher->claims, name, 1, least);
    trace_end_list(&brancher->claims);
}

// Bounds the goal's wires and clips the box by each. Returns false if that closes the domain.
static bool bound_goal(Brancher *brancher, double *blame) {
    const Goal *goal = brancher->goal;
    Cone *cone = brancher->cone;
    goal_cone(goal, cone, brancher->domain.ranges, brancher->slots);
    for (size_t first = 0; first < goal->count; first += LANES) {
        int count = goal->count - first < LANES ? (int)(goal->count - first) : LANES;
        cone_clear(cone);
        for (int l = 0; l < count; l++)
            cone->slots[brancher->slots[first + l]].at[l] = 1;
        Lanes constant;
        crown_backward(cone, brancher->domain.ranges, &constant);
        brancher->work += LANES * cone_cost(cone);
        for (int l = 0; l < count; l++) {
            double limit = goal_limit(goal, first + l);
            double least = least_value(brancher, l, constant.at[l]);
            WireName name = wire_name(brancher->root, goal->wires[first + l]);
            prove_goal_wire(brancher, name, least, least > limit, first + l < goal->margin_count);
            TRY(!(least > limit));
            clip(brancher, l, limit - least, name);
            if (first + l < goal->margin_count)
                brancher->domain.bound = greater(least, brancher->domain.bound);
            // The wire nearest to closing the domain has the most say.
            double distance = isfinite(limit) ? limit - least + FLT_MIN : 1;
            if (splits_inputs(brancher))
                add_blame(brancher, l, 1 / distance, blame);
        }
    }
    cone_take_corner(cone, brancher->domain.box);
    cone_evaluate(cone);
    goal_try_lanes(goal, cone, brancher->slots, brancher->domain.box, brancher->scratch);
    return !brancher_closes(brancher, brancher->domain.bound);
}

static bool depends_only_on(const Brancher *brancher, uint32_t neuron, size_t input) {
    size_t inputs = brancher->circuit->input_count;
    for (size_t i = 0; i < inputs; i++)
        TRY((brancher->influence[neuron * inputs + i] != 0) == (i == input));
    return true;
}

// Halving never clears a box of a riser. So a staircase on the input alone, such as the one that
// quantizes it, is split in its place.
static bool split_input(Brancher *brancher, size_t input) {
    const Circuit *circuit = brancher->circuit;
    const Domain *domain = &brancher->domain;
    DomainSplit split = {0};
    for (size_t k = 0; circuit->stairs_count && !input_set(circuit, (Wire)input) && !split.kind &&
                       k < brancher->unstable_count;
         k++) {
        uint32_t neuron = brancher->unstable[k];
        if (circuit->neurons[neuron].stairs && depends_only_on(brancher, neuron, input))
            split = split_of_neuron(brancher, neuron, range_middle(domain->ranges[neuron]));
    }
    if (!split.kind)
        split = split_of_input(brancher, (Wire)input, range_middle(domain->box[input]));
    return brancher_store_domain(brancher, split);
}

// The input to split, or `input_count` if none is worth it.
static size_t choose_input(const Brancher *brancher, const double *blame) {
    size_t inputs = brancher->circuit->input_count;
    size_t chosen = inputs;
    for (size_t i = 0; i < inputs && splits_inputs(brancher); i++) {
        Range side = brancher->domain.box[i];
        double scale = brancher->root_box[i].upper - brancher->root_box[i].lower + fabs(side.upper);
        if (side.upper - side.lower > NARROWEST_SIDE * scale && blame[i] > 0 &&
            (chosen == inputs || blame[i] > blame[chosen]))
            chosen = i;
    }
    return chosen;
}

// Returns false if the domain is empty.
static bool snap_box(Brancher *brancher) {
    for (Wire input = 0; brancher->circuit->sets && input < brancher->circuit->input_count;
         input++) {
        Range *side = &brancher->domain.box[input];
        *side = set_snap(&brancher->circuit->sets[input], *side);
        TRY(side->lower <= side->upper);
    }
    return true;
}

static bool bound_and_split(Brancher *brancher) {
    double blame[MOST_SPLIT_INPUTS] = {0};
    brancher->processed++;
    bool is_open =
        snap_box(brancher) && rebound_unstable_neurons(brancher) && bound_goal(brancher, blame);
    brancher_prove_lines(brancher);
    if (!is_open)
        return true;
    size_t inputs = brancher->circuit->input_count;
    size_t input = choose_input(brancher, blame);
    bool few_unstable = brancher->cone->neuron_count <= UNSTABLE_PER_INPUT * inputs;
    if (input < inputs && !few_unstable)
        return split_input(brancher, input);
    if (triangle_size(brancher) <= LARGEST_TABLEAU)
        return dive_domain(brancher);
    return input < inputs ? split_input(brancher, input) : leaf_solve(brancher);
}

bool domain_search(Brancher *brancher) {
    if (!brancher->weighs_rounding || !splits_inputs(brancher))
        return bound_and_split(brancher);
    if (!brancher->local.circuit)
        circuit_bounds_reserve(&brancher->local, brancher->circuit, &brancher->arena);
    TRY(arena_ok(&brancher->arena, brancher->error));
    circuit_bounds_localize(&brancher->local, brancher->root, brancher->domain.box,
                            brancher->domain.ranges);
    if (brancher->circuit->prover)
        trace_enclose(brancher->trace, NO_NAME);
    brancher->cone->bounds = &brancher->local;
    bool ok = bound_and_split(brancher);
    brancher->cone->bounds = brancher->root;
    return ok;
}

bool domain_search_children(Brancher *brancher, const Subproblem *parent) {
    for (int side = 0;
         !brancher_closes(brancher, parent->bound) && brancher_load_domain(brancher, parent, side);
         side++)
        TRY(domain_search(brancher));
    return true;
}
