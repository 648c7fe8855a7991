#include "search/branch/goal.h"

#include "passes/bounds/crown.h"
#include "support/rounding.h"
#include "support/tuning.h"

double goal_value(const Goal *goal, const double *values) {
    double worst = -INFINITY;
    for (size_t k = 0; k < goal->count; k++) {
        if (k < goal->margin_count)
            worst = greater(values[k], worst);
        else if (!(values[k] <= NEARLY_FEASIBLE))
            return INFINITY;
    }
    return worst;
}

void goal_cone(const Goal *goal, Cone *cone, const Range *ranges, Slot *slots) {
    crown_cone(cone, ranges, goal->wires, goal->count, slots);
}

void box_center(const Circuit *circuit, const Range *box, double *point) {
    for (Wire input = 0; input < circuit->input_count; input++)
        point[input] = input_nearest(circuit, input, (box[input].lower + box[input].upper) / 2);
}

void goal_try_lanes(const Goal *goal, const Cone *cone, const Slot *slots, const Range *box,
                    double *scratch) {
    int best = 0;
    double least = INFINITY;
    for (int l = 0; l < LANES; l++) {
        for (size_t k = 0; k < goal->count; k++)
            scratch[k] = cone->slots[slots[k]].at[l];
        double value = goal_value(goal, scratch);
        best = value < least ? l : best;
        least = lesser(value, least);
    }
    if (least > goal->incumbent->cutoff || isinf(least))
        return;
    box_center(cone->circuit, box, scratch);
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
        scratch[input->weight] =
            input_nearest(cone->circuit, input->weight, cone->slots[input->element].at[best]);
    goal->incumbent->offer(goal->incumbent, scratch, least);
}
