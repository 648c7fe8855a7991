// Bounds a batch: by its ranges, by each wire of the goal alone, and by their best combination.
#include "passes/bounds/smooth/planes.h"
#include "passes/proof/relaxation.h"
#include "search/branch/proof.h"
#include "search/branch/smooth/batch.h"

static bool any_open(const SmoothBatch *batch) {
    for (int l = 0; l < LANES; l++)
        if (batch->open[l])
            return true;
    return false;
}

static void raise_bound(SmoothBatch *batch, int lane, double bound) {
    batch->bounds[lane] = greater(bound, batch->bounds[lane]);
    batch->open[lane] &= !brancher_closes(batch->brancher, batch->bounds[lane]);
}

static void close_by_ranges(SmoothBatch *batch) {
    const LaneRelaxation *relaxation = batch->relaxation;
    const Goal *goal = batch->brancher->goal;
    for (int l = 0; l < relaxation->lanes; l++) {
        batch->open[l] &= relaxation->empty.at[l] == 0;
        for (size_t k = 0; k < goal->count; k++) {
            double lower = lane_range(relaxation, batch->brancher->slots[k], l).lower;
            raise_bound(batch, l,
                        k < goal->margin_count ? lower
                        : lower > 0            ? INFINITY
                                               : -INFINITY);
        }
    }
}

// A point that matters lies no further from the corner than the bound leaves room for.
static bool clip(const SmoothBatch *batch, int lane, Range *sides) {
    const LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    double weight = batch->last.weight.at[lane];
    double limit = weight > 0 ? round_up(weight * batch->brancher->goal->incumbent->cutoff) : 0;
    double room = round_up(limit - batch->last.least.at[lane]);
    bool gains = false;
    for (size_t g = 0; g < relaxation->generators; g++) {
        Slot slot = cone->inputs[g].element;
        double coefficient = cone->slots[slot].at[lane];
        Range side = sides[g] = lane_range(relaxation, slot, lane);
        double span = fabs(coefficient) * (side.upper - side.lower);
        if (!(room < span))
            continue;
        double reach = round_up(room / fabs(coefficient));
        sides[g] = coefficient > 0 ? (Range){side.lower, round_up(side.lower + reach)}
                                   : (Range){round_down(side.upper - reach), side.upper};
        gains |= !relaxation->trace || room < PROVEN_CLIP_SHARE * span;
    }
    return gains;
}

// `sides` is NULL unless the box is clipped.
static void prove_pass(const SmoothBatch *batch, int lane, double bound, const Range *sides) {
    LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    trace_enter(relaxation->trace, relaxation->scopes[lane]);
    relaxation_trace_sum(relaxation, lane);
    for (size_t g = 0; sides && g < relaxation->generators; g++)
        trace_clipped_side(relaxation->trace, slot_name(cone, cone->inputs[g].element),
                           lane_range(relaxation, cone->inputs[g].element, lane), sides[g]);
    brancher_end_sum(batch->brancher, bound);
    // A factor may be an input here, and to a checker an active ReLU of that input.
    if (sides && cone->circuit->term_count)
        trace_enclose(relaxation->trace, NO_NAME);
    relaxation->scopes[lane] = trace_leave(relaxation->trace);
}

static void run_pass(SmoothBatch *batch) {
    LaneRelaxation *relaxation = batch->relaxation;
    batch->last = lagrangian_of(relaxation);
    batch->passes++;
    Range sides[MOST_FORM_INPUTS] = {0};
    for (int l = 0; l < relaxation->lanes; l++) {
        double bound = lagrangian_bound(&batch->last, l);
        bool counts =
            batch->open[l] && brancher_must_prove(batch->brancher, bound, batch->bounds[l]);
        raise_bound(batch, l, bound);
        bool clips = batch->open[l] && clip(batch, l, sides);
        if (counts || (clips && relaxation->trace))
            prove_pass(batch, l, counts ? bound : -INFINITY, clips ? sides : NULL);
        for (size_t g = 0; clips && g < relaxation->generators; g++)
            relaxation_narrow(relaxation, l, relaxation->cone->inputs[g].element, sides[g]);
    }
}

// The wire that is nearest to closing a lane, for its width, among those not yet taken. The first
// is a margin. NULL if the others cannot close it.
static Restriction *next_wire(const SmoothBatch *batch, int lane, bool first) {
    const Goal *goal = batch->brancher->goal;
    Restriction *wires = batch->relaxation->restrictions[lane].at;
    Restriction *best = first ? wires : NULL;
    double highest = -INFINITY;
    for (size_t k = 0; k < (first ? goal->margin_count : goal->count); k++) {
        Range range = lane_range(batch->relaxation, wires[k].slot, lane);
        double excess = range.upper - goal_limit(goal, k);
        double share = excess / (range.upper - range.lower + UNDERFLOW_SLACK);
        if (!wires[k].heading && (first || excess > 0) && share > highest) {
            highest = share;
            best = &wires[k];
        }
    }
    return best;
}

// The linear bound of the last pass in one lane, less its limit, about the middle of the box.
typedef struct {
    double *slopes; // per input, times its radius
    double middle, spread;
} LinearBound;

static void take_linear_bound(const SmoothBatch *batch, int lane, LinearBound *bound) {
    const Cone *cone = batch->relaxation->cone;
    bound->spread = 0;
    for (size_t i = 0; i < cone->input_count; i++) {
        Range side = lane_range(batch->relaxation, cone->inputs[i].element, lane);
        bound->slopes[i] =
            cone->slots[cone->inputs[i].element].at[lane] * (side.upper - side.lower) / 2;
        bound->spread += fabs(bound->slopes[i]);
    }
    double limit = batch->last.weight.at[lane] > 0 ? batch->brancher->goal->incumbent->cutoff : 0;
    bound->middle = batch->last.least.at[lane] + bound->spread - limit;
}

// Of the least of base + multiplier·other, by that multiplier.
static double rise(const LinearBound *base, const LinearBound *other, double multiplier,
                   size_t count) {
    double sum = other->middle;
    for (size_t i = 0; i < count; i++)
        sum -= copysign(1, base->slopes[i] + multiplier * other->slopes[i]) * other->slopes[i];
    return sum;
}

// Adds the best multiple of `other` to `base`, and returns that multiplier.
static double combine(LinearBound *base, const LinearBound *other, double unit, size_t count) {
    if (!(rise(base, other, 0, count) > 0))
        return 0;
    Range share = {0, 1};
    for (int step = 0; step < MULTIPLIER_HALVINGS; step++) {
        double middle = range_middle(share);
        *(rise(base, other, unit * middle / (1 - middle), count) > 0 ? &share.lower
                                                                     : &share.upper) = middle;
    }
    double multiplier = unit * range_middle(share) / (1 - range_middle(share));
    for (size_t i = 0; i < count; i++)
        base->slopes[i] += multiplier * other->slopes[i];
    return multiplier;
}

// The wires that a lane has taken are marked by a heading, and wait with their multipliers aside.
typedef struct {
    Restriction *wires[MOST_WEIGHED_WIRES];
    double multipliers[MOST_WEIGHED_WIRES], units[MOST_WEIGHED_WIRES];
    LinearBound base;
} Weighing;

static bool aim_lanes(const SmoothBatch *batch, size_t rank, Weighing *lanes) {
    bool any = false;
    for (int l = 0; l < batch->relaxation->lanes; l++) {
        Restriction *wire = lanes[l].wires[rank] =
            batch->open[l] ? next_wire(batch, l, rank == 0) : NULL;
        if (wire) {
            wire->heading = 1;
            wire->multiplier = 1;
        }
        any |= wire != NULL;
    }
    return any;
}

static void weigh_last_pass(const SmoothBatch *batch, size_t rank, Weighing *lanes,
                            LinearBound *other) {
    size_t inputs = batch->relaxation->cone->input_count;
    for (int l = 0; l < batch->relaxation->lanes; l++) {
        Weighing *lane = &lanes[l];
        if (!lane->wires[rank])
            continue;
        lane->wires[rank]->multiplier = 0;
        take_linear_bound(batch, l, rank ? other : &lane->base);
        double unit = rank ? lane->base.spread / other->spread : 0;
        lane->units[rank] = unit = unit < LARGEST_MULTIPLIER ? unit : 0;
        lane->multipliers[rank] = rank == 0  ? 1
                                  : unit > 0 ? combine(&lane->base, other, unit, inputs)
                                             : 0;
    }
}

// Sets the multipliers of the goal's wires, each by a line search given those before it.
static void weigh_wires(SmoothBatch *batch) {
    const LaneRelaxation *relaxation = batch->relaxation;
    size_t inputs = relaxation->cone->input_count;
    Weighing lanes[LANES] = {0};
    LinearBound other = {.slopes = NEW(&batch->arena, double, inputs)};
    for (int l = 0; l < LANES; l++)
        lanes[l].base.slopes = NEW(&batch->arena, double, inputs);
    for (size_t rank = 0;
         !batch->arena.exhausted && rank < MOST_WEIGHED_WIRES && aim_lanes(batch, rank, lanes);
         rank++) {
        run_pass(batch);
        weigh_last_pass(batch, rank, lanes, &other);
    }
    for (const Weighing *lane = lanes; lane < lanes + LANES; lane++)
        for (size_t rank = 0; rank < MOST_WEIGHED_WIRES && lane->wires[rank]; rank++) {
            Restriction *wire = lane->wires[rank];
            wire->heading = 0;
            wire->multiplier = lane->multipliers[rank];
            wire->stride =
                rank ? FIRST_STRIDE_SHARE * greater(wire->multiplier, lane->units[rank] / 4) : 0;
        }
}

static Schedule schedule_of(const SmoothBatch *batch) {
    const LaneRelaxation *relaxation = batch->relaxation;
    if (!relaxation->generators && !relaxation->keeps_choices)
        return (Schedule){SMOOTH_ROOT_STEPS, ROOT_FIRST_RATE, CHILD_LAST_RATE};
    bool split = !relaxation->generators;
    for (int l = 0; l < relaxation->lanes; l++)
        split |= batch->open[l] && relaxation->restrictions[l].count > batch->brancher->goal->count;
    return split ? (Schedule){SPLIT_STEPS, CHILD_FIRST_RATE, CHILD_LAST_RATE}
                 : (Schedule){BOX_STEPS, ROOT_FIRST_RATE, ROOT_LAST_RATE};
}

void batch_bound(SmoothBatch *batch) {
    LaneRelaxation *relaxation = batch->relaxation;
    size_t wires = batch->brancher->goal->count;
    close_by_ranges(batch);
    if (wires > 1) {
        // The splits' multipliers are the parent's, and suit only a combination.
        size_t counts[LANES];
        for (int l = 0; l < relaxation->lanes; l++) {
            counts[l] = relaxation->restrictions[l].count;
            relaxation->restrictions[l].count = wires;
        }
        weigh_wires(batch);
        for (int l = 0; l < relaxation->lanes; l++)
            relaxation->restrictions[l].count = counts[l];
    }
    for (int l = 0; wires == 1 && l < relaxation->lanes; l++)
        relaxation->restrictions[l].at->multiplier = 1;
    Schedule schedule = schedule_of(batch);
    for (int step = 0; any_open(batch); step++) {
        run_pass(batch);
        if (step == schedule.steps || !any_open(batch) || job_expired(batch->brancher->job))
            break;
        tuning_step(relaxation, &batch->last, batch->open, schedule_rate(schedule, step));
    }
}
