#include "passes/bounds/smooth/tuning.h"

#include "passes/bounds/crown.h"
#include "passes/bounds/smooth/planes.h"
#include "passes/proof/relaxation.h"

Lagrangian lagrangian_of(const LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    Lagrangian result = {0};
    cone_clear(cone);
    for (int l = 0; l < relaxation->lanes; l++) {
        Restrictions list = relaxation->restrictions[l];
        double size = 0;
        for (const Restriction *at = list.at; at < list.at + list.count; at++) {
            double limit = restriction_limit(at);
            cone->slots[at->slot].at[l] += at->side * at->multiplier;
            result.least.at[l] -= at->side * at->multiplier * limit;
            result.weight.at[l] += at->is_margin ? at->multiplier : 0;
            size += at->multiplier *
                    (fabs(limit) + range_magnitude(lane_range(relaxation, at->slot, l)));
        }
        result.least.at[l] -= (cone->circuit->serial_rounding + 2 * sum_error(list.count)) * size;
    }
    relaxation_backward(relaxation, &result.least, &result.error);
    return result;
}

double lagrangian_bound(const Lagrangian *lagrangian, int lane) {
    double least = lagrangian->least.at[lane];
    double weight = lagrangian->weight.at[lane];
    return weight > 0 ? round_down(least / weight) : least > 0 ? INFINITY : -INFINITY;
}

// Each has a stride of its own, which grows while it keeps its heading.
static void move_multipliers(const LaneRelaxation *relaxation, int lane, double bound) {
    Restrictions list = relaxation->restrictions[lane];
    for (Restriction *at = list.at; at < list.at + list.count; at++) {
        double excess = at->side * (relaxation->values[at->slot].at[lane] -
                                    (at->is_margin ? bound : at->limit));
        int8_t heading = excess > 0 ? 1 : -1;
        if (heading < 0 && at->multiplier == 0)
            continue;
        at->stride *= heading == at->heading ? STRIDE_GROWTH : at->heading ? STRIDE_SHRINKAGE : 1;
        at->heading = heading;
        at->multiplier =
            lesser(greater(at->multiplier + heading * at->stride, 0), LARGEST_MULTIPLIER);
    }
}

VECTORIZED static void move_slopes(const LaneRelaxation *relaxation, const ConeStep *step,
                                   double rate) {
    const Cone *cone = relaxation->cone;
    for (size_t n = step->first; n < step->end; n++) {
        LaneLines *lines = &relaxation->lines[n];
        const double *coefficient = cone->slots[cone->neurons[n].out].at;
        const double *x = relaxation->values[cone->neurons[n].pre].at;
        FOR_LANES(l) {
            double move = coefficient[l] > 0 ? copysign(rate, x[l]) : 0;
            double choice = lesser(greater(lines->choice.at[l] + move, 0), 1);
            double stable = lines->slope[ABOVE].at[l];
            lines->choice.at[l] = (float)choice;
            lines->slope[BELOW].at[l] = lines->offset[ABOVE].at[l] > 0 ? choice : stable;
        }
    }
}

// A tangent is best where the relaxed network has the curve's argument.
static void move_tangent(LaneRelaxation *relaxation, size_t n, const bool *open, double rate) {
    const ConeNeuron *neuron = &relaxation->cone->neurons[n];
    const LaneRange *over = &relaxation->lines[n].over;
    float *choices = relaxation->lines[n].choice.at;
    for (int l = 0; l < relaxation->lanes; l++) {
        double coefficient = relaxation->cone->slots[neuron->out].at[l];
        Range x = {over->lower.at[l], over->upper.at[l]};
        if (!open[l] || coefficient == 0 || x.lower == x.upper)
            continue;
        double wanted = (relaxation->values[neuron->pre].at[l] - x.lower) / (x.upper - x.lower);
        double move =
            lesser(greater(lesser(greater(wanted, 0), 1) - choices[l], -rate / 2), rate / 2);
        choices[l] += (float)move;
        relaxation_redraw(relaxation, n, l, coefficient > 0 ? BELOW : ABOVE);
    }
}

VECTORIZED static void move_tilts(const LaneRelaxation *relaxation, size_t n, double rate) {
    const Cone *cone = relaxation->cone;
    const SmoothUnit *unit = smooth_unit(cone, n);
    const double *coefficient = cone->slots[cone->neurons[n].out].at;
    FloatLanes *tilt = relaxation->tilts + relaxation->first_tilt[n];
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms;
         pair += 2, tilt++) {
        Slot a = cone->slot_of[pair[0]];
        Slot b = cone->slot_of[pair[1]];
        FOR_LANES(l) {
            FactorRanges at = factors_at(relaxation, a, b, l);
            double gain =
                at.b_radius * (relaxation->values[a].at[l] - at.a) +
                copysign(at.a_radius, coefficient[l]) * (relaxation->values[b].at[l] - at.b);
            tilt->at[l] = (float)lesser(greater(tilt->at[l] + copysign(rate, gain), -1), 1);
        }
    }
}

void tuning_step(LaneRelaxation *relaxation, const Lagrangian *lagrangian, const bool *open,
                 float rate) {
    const Cone *cone = relaxation->cone;
    relaxation_forward(relaxation);
    for (int l = 0; l < relaxation->lanes; l++)
        if (open[l])
            move_multipliers(relaxation, l, lagrangian_bound(lagrangian, l));
    for (const ConeStep *step = cone->steps; step < cone->steps + cone->step_count; step++) {
        if (!step->weights && step->sort == SORT_RELU)
            move_slopes(relaxation, step, rate);
        for (size_t n = step->first; step->sort == SORT_CURVE && n < step->end; n++)
            move_tangent(relaxation, n, open, rate);
        for (size_t n = step->first; step->sort == SORT_PRODUCTS && n < step->end; n++)
            move_tilts(relaxation, n, rate);
    }
}

float schedule_rate(Schedule schedule, int step) {
    return schedule.first_rate *
           powf(schedule.last_rate / schedule.first_rate, (float)step / (float)schedule.steps);
}

static void prove_last_pass(const LaneRelaxation *relaxation, const Range *found) {
    const Cone *cone = relaxation->cone;
    for (int l = 0; l < relaxation->lanes; l++) {
        const Restriction *objective = relaxation->restrictions[l].at;
        Range known = wire_range(cone->bounds, cone->wire_at[objective->slot]);
        double least = l % 2 ? -found[l / 2].upper : found[l / 2].lower;
        if (objective->slot == ZERO_SLOT || !(least > (l % 2 ? -known.upper : known.lower)))
            continue;
        relaxation_trace_sum(relaxation, l);
        trace_claim(relaxation->trace, slot_name(cone, objective->slot), objective->side, least);
        trace_end_list(relaxation->trace);
        trace_add_to_chain(relaxation->trace);
    }
}

void tuning_bound(LaneRelaxation *relaxation, const Wire *wires, size_t count, Schedule schedule,
                  const Job *job, Range *found) {
    Cone *cone = relaxation->cone;
    Slot slots[WIRES_PER_PASS];
    Restriction objectives[LANES];
    bool open[LANES] = {0};
    crown_cone(cone, cone->bounds->ranges, wires, count, slots);
    relaxation_open(relaxation, 0);
    relaxation_begin(relaxation, 2 * (int)count);
    for (int l = 0; l < relaxation->lanes; l++) {
        objectives[l] = (Restriction){slots[l / 2], l % 2 ? -1 : 1, true, .multiplier = 1};
        relaxation->restrictions[l] = (Restrictions){&objectives[l], 1};
        open[l] = true;
    }
    relaxation_draw(relaxation);
    for (int step = 0;; step++) {
        Lagrangian lagrangian = lagrangian_of(relaxation);
        bool last = step == schedule.steps || job_expired(job);
        for (int k = 0; (last || !relaxation->trace) && k < (int)count; k++)
            found[k] = range_narrow(found[k], (Range){lagrangian_bound(&lagrangian, 2 * k),
                                                      -lagrangian_bound(&lagrangian, 2 * k + 1)});
        if (last && relaxation->trace)
            prove_last_pass(relaxation, found);
        if (last)
            return;
        tuning_step(relaxation, &lagrangian, open, schedule_rate(schedule, step));
    }
}
