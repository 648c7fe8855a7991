// Chooses splits, after GenBaB: each unit loses its coefficient times the gap between its lines.
// That is blamed on its arguments, and theirs on the inputs in proportion to their generators.
#include "passes/bounds/smooth/forms.h"
#include "passes/bounds/smooth/planes.h"
#include "search/branch/smooth/batch.h"

#include <string.h>

// The share of a loss that one split wins back. A ReLU's or a staircase's is all of it.
#define CURVE_GAIN 0.75
#define FACTOR_GAIN 0.5

typedef struct {
    Lanes *blame; // per slot
    Lanes loss, sizes;
    Lanes worst_step; // the greatest loss of a staircase, and which neuron that is
    Lanes staircase;
} Losses;

// One that is still open over a narrow range will stay so, and may cost the units after it more
// than its own loss. It counts as infinite.
static void note_staircase(const LaneRelaxation *relaxation, size_t n, const Lanes *loss,
                           Losses *losses) {
    const Cone *cone = relaxation->cone;
    const ConeNeuron *neuron = &cone->neurons[n];
    Range root = cone->ranges[neuron->neuron];
    for (int l = 0; l < relaxation->lanes; l++) {
        Range x = lane_range(relaxation, neuron->pre, l);
        Range levels = lane_range(relaxation, neuron->out, l);
        bool narrow = levels.lower < levels.upper &&
                      x.upper - x.lower < NARROW_STAIRCASE * (root.upper - root.lower);
        double own = narrow ? INFINITY : loss->at[l];
        if (own > losses->worst_step.at[l]) {
            losses->worst_step.at[l] = own;
            losses->staircase.at[l] = (double)n;
        }
    }
}

VECTORIZED static void blame_lines(const LaneRelaxation *relaxation, const ConeStep *step,
                                   Losses *losses) {
    const Cone *cone = relaxation->cone;
    double gain = step->sort == SORT_CURVE ? CURVE_GAIN : 1;
    double bends = step->sort != SORT_RELU;
    for (size_t n = step->first; n < step->end; n++) {
        const LaneLines *lines = &relaxation->lines[n];
        const LaneRange *x = &relaxation->ranges[cone->neurons[n].pre];
        const double *coefficient = cone->slots[cone->neurons[n].out].at;
        double *blame = losses->blame[cone->neurons[n].pre].at;
        double cancels =
            step->sort == SORT_CURVE && curve_row(smooth_unit(cone, n)->curve)->slope_cancels;
        Lanes loss;
        FOR_LANES(l) {
            double middle = bends * (x->lower.at[l] + x->upper.at[l]) / 2;
            double reach = greater(-x->lower.at[l], x->upper.at[l]);
            double gap = (lines->slope[ABOVE].at[l] - lines->slope[BELOW].at[l]) * middle +
                         lines->offset[ABOVE].at[l] - lines->offset[BELOW].at[l];
            loss.at[l] = fabs(coefficient[l]) * greater(gap, 0);
            blame[l] += gain * loss.at[l];
            losses->loss.at[l] += loss.at[l];
            losses->sizes.at[l] += bends * fabs(coefficient[l]) *
                                   ((fabs(lines->slope[ABOVE].at[l]) + cancels) * reach +
                                    fabs(lines->offset[ABOVE].at[l]));
        }
        if (step->sort == SORT_STAIRS)
            note_staircase(relaxation, n, &loss, losses);
    }
}

VECTORIZED static void blame_factors(const LaneRelaxation *relaxation, size_t n, Losses *losses) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    const double *coefficient = cone->slots[cone->neurons[n].out].at;
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms; pair += 2) {
        Slot a = cone->slot_of[pair[0]];
        Slot b = cone->slot_of[pair[1]];
        Lanes loss;
        FOR_LANES(l) {
            FactorRanges at = factors_at(relaxation, a, b, l);
            loss.at[l] = 2 * fabs(coefficient[l]) * at.a_radius * at.b_radius;
            losses->blame[a].at[l] += FACTOR_GAIN * loss.at[l];
            losses->loss.at[l] += loss.at[l];
        }
        FOR_LANES(l) {
            losses->blame[b].at[l] += FACTOR_GAIN * loss.at[l];
        }
    }
}

// Also finds the slot with the most blame.
VECTORIZED static void blame_inputs(const LaneRelaxation *relaxation, const Lanes *blame,
                                    Lanes *scores, Lanes *worst, Lanes *culprit) {
    size_t count = relaxation->generators;
    for (Slot slot = 1; slot < relaxation->cone->slot_count; slot++) {
        double total = 0;
        for (int l = 0; l < LANES; l++)
            total += blame[slot].at[l];
        if (total == 0)
            continue;
        double number = slot;
        FOR_LANES(l) {
            culprit->at[l] = blame[slot].at[l] > worst->at[l] ? number : culprit->at[l];
            worst->at[l] = greater(blame[slot].at[l], worst->at[l]);
        }
        const Lanes *form = count ? form_of(relaxation, slot) : NULL;
        Lanes share = {{0}};
        for (size_t g = 0; g < count; g++)
            FOR_LANES(l) {
                share.at[l] += fabs(form[g].at[l]);
            }
        FOR_LANES(l) {
            share.at[l] =
                blame[slot].at[l] / (share.at[l] + UNDERFLOW_SLACK * (1 + blame[slot].at[l]));
        }
        for (size_t g = 0; g < count; g++)
            FOR_LANES(l) {
                scores[g].at[l] += share.at[l] * fabs(form[g].at[l]);
            }
    }
}

static bool can_halve(Range range) {
    return range.upper - range.lower > NARROWEST_SMOOTH_SIDE * range_magnitude(range) + DBL_MIN;
}

bool input_cut(const Circuit *circuit, Wire input, Range side, Cut *cut) {
    const InputSet *set = input_set(circuit, input);
    side = set ? set_snap(set, side) : side; // clipping leaves ends between its values
    TRY(side.lower < side.upper);
    *cut = (Cut){range_middle(side), range_middle(side)};
    return (set && set_cut(set, side, range_middle(side), cut)) ||
           (!(set && set->whole) && can_halve(side));
}

// At the point that a unit which reads the slot chooses; a product's is the middle.
static bool cut_slot(const LaneRelaxation *relaxation, int lane, Slot slot, LaneSplit *split) {
    const Cone *cone = relaxation->cone;
    Range range = lane_range(relaxation, slot, lane);
    TRY(slot != ZERO_SLOT);
    if (cone->wire_at[slot] < cone->circuit->input_count)
        return !relaxation->generators &&
               input_cut(cone->circuit, cone->wire_at[slot], range, &split->cut);
    double point = range_middle(range);
    for (const ConeNeuron *at = cone->neurons; at < cone->neurons + cone->neuron_count; at++) {
        const Neuron *neuron = at->pre == slot ? &cone->circuit->neurons[at->neuron] : NULL;
        if (neuron && neuron->smooth && neuron->smooth->curve)
            point = curve_split_point(neuron->smooth->curve, range);
        if (neuron && !neuron->smooth && !neuron->stairs && range_is_unstable(range)) {
            point = 0;
            break;
        }
    }
    split->cut = (Cut){point, point};
    return can_halve(range);
}

static bool cut_staircase(const LaneRelaxation *relaxation, int lane, size_t n, LaneSplit *split) {
    const ConeNeuron *at = &relaxation->cone->neurons[n];
    const Unit *unit = relaxation->cone->circuit->neurons[at->neuron].stairs;
    Range x = relaxation_steps(relaxation, lane, at->pre);
    split->slot = at->pre;
    return stairs_cut(unit, x, range_middle(x), &split->cut);
}

// Where the losses do not explain why a lane is open, the widest input goes first.
static void score_by_width(const SmoothBatch *batch, int lane, LaneSplit *split) {
    const Cone *cone = batch->relaxation->cone;
    double widest = 0;
    for (size_t i = 0; i < cone->input_count; i++) {
        const Tap *input = &cone->inputs[i];
        Range side = lane_range(batch->relaxation, input->element, lane);
        Range root = batch->brancher->root_box[input->weight];
        Cut cut;
        double share = input_cut(cone->circuit, input->weight, side, &cut)
                           ? (side.upper - side.lower) / (root.upper - root.lower)
                           : 0;
        if (batch->relaxation->generators) {
            split->scores[i] = share;
        } else if (share > widest) {
            split->slot = input->element;
            split->cut = cut;
        }
        widest = greater(share, widest);
    }
}

static void choose(const SmoothBatch *batch, int lane, const Losses *losses, double worst,
                   Slot culprit, LaneSplit *split) {
    const LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    const Goal *goal = batch->brancher->goal;
    double best = 0;
    for (size_t g = 0; g < relaxation->generators; g++) {
        Range side = lane_range(relaxation, cone->inputs[g].element, lane);
        if (!input_cut(cone->circuit, cone->inputs[g].weight, side, &(Cut){0}))
            split->scores[g] = 0;
        best = greater(split->scores[g], best);
    }
    double shortfall =
        goal->incumbent->cutoff * batch->last.weight.at[lane] - batch->last.least.at[lane];
    bool mixed = goal->count > 1 || cone->circuit->sets;
    bool explained = split->loss > split->floor && (!mixed || !relaxation->generators ||
                                                    split->loss > EXPLAINED_SHARE * shortfall);
    double before = batch->before_unit_split[lane];
    bool stalled = best > 0 && batch->bounds[lane] - before <
                                   UNIT_SPLIT_PROGRESS * (goal->incumbent->cutoff - before);
    double step = losses->worst_step.at[lane];
    split->at_riser = (explained || isinf(step)) && step > STAIRCASE_SHARE * greater(best, worst) &&
                      cut_staircase(relaxation, lane, (size_t)losses->staircase.at[lane], split);
    if (!split->at_riser)
        split->slot = explained && !stalled && UNIT_SPLIT_WORTH * worst > best &&
                              cut_slot(relaxation, lane, culprit, split)
                          ? culprit
                          : ZERO_SLOT;
    Range range = lane_range(relaxation, split->slot, lane);
    if (split->slot != ZERO_SLOT)
        split->stride = worst / (range.upper - range.lower + UNDERFLOW_SLACK);
    else if (!explained || best < STALLED_SHARE * split->loss)
        score_by_width(batch, lane, split);
}

void batch_score(SmoothBatch *batch, LaneSplit *splits) {
    const LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    Losses losses = {.blame = memset(relaxation->values, 0, cone->slot_count * sizeof(Lanes))};
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++) {
        if (!step->weights && step->sort != SORT_PRODUCTS)
            blame_lines(relaxation, step, &losses);
        for (size_t n = step->first; step->sort == SORT_PRODUCTS && n < step->end; n++)
            blame_factors(relaxation, n, &losses);
    }
    Lanes *scores = NEW(&batch->arena, Lanes, relaxation->generators);
    double *by_lane = NEW(&batch->arena, double, LANES * relaxation->generators);
    Lanes worst = {{0}};
    Lanes culprit = {{0}};
    if (!batch->arena.exhausted)
        blame_inputs(relaxation, losses.blame, scores, &worst, &culprit);
    relaxation->values[ZERO_SLOT] = (Lanes){{0}};
    for (int l = 0; l < relaxation->lanes && !batch->arena.exhausted; l++) {
        double floor = batch->last.error.at[l] +
                       16 * (CURVE_ERROR + cone->circuit->serial_rounding) * losses.sizes.at[l];
        splits[l] = (LaneSplit){losses.loss.at[l], floor,
                                .scores = by_lane + (size_t)l * relaxation->generators};
        for (size_t g = 0; g < relaxation->generators; g++)
            splits[l].scores[g] = scores[g].at[l];
        if (batch->open[l])
            choose(batch, l, &losses, worst.at[l], (Slot)culprit.at[l], &splits[l]);
    }
}
