// A value that moves in steps often lies right on a threshold, which solvers' tolerances would let
// it cross. Rows that name its neighbouring values instead leave a whole step between the sides.
#include "backend/lowering/lowering.h"

// weight·input + constant, as it is after rounding to a type.
typedef struct {
    double lower, step, weight, constant;
    FloatType type;
} SteppedValue;

static double step_of(const Lowering *lowering, size_t input) {
    const double *steps = lowering->settings->steps;
    return steps && input < lowering->problem->graph.variable_count[ROLE_INPUT] ? steps[input] : 0;
}

static double value_at(const SteppedValue *values, double steps) {
    return values->weight * (values->lower + steps * values->step) + values->constant;
}

// The last value that is at most the limit, and the one after it.
static Range straddle(const SteppedValue *values, double limit) {
    double up = values->weight > 0 ? 1 : -1;
    double steps =
        round(((limit - values->constant) / values->weight - values->lower) / values->step);
    if (format_round(float_format(values->type), value_at(values, steps)) > limit)
        steps -= up;
    return (Range){value_at(values, steps), value_at(values, steps + up)};
}

Range sides_of_cut(const Lowering *lowering, const Axis *axis, size_t cut) {
    const Graph *graph = &lowering->problem->graph;
    Range sides = {axis->cuts[cut], cell_least(axis, cut + 1)};
    SteppedValue values = {0, quantum_of(&lowering->problem->bounds, axis->element), 1, 0,
                           axis->type};
    if (graph_owner(graph, axis->element)->kind == OP_INPUT) {
        values.lower = lowering->lower[axis->element];
        values.step = step_of(lowering, graph_input_number(graph, axis->element));
    }
    // A lattice that is finer than the type adds nothing to it.
    return values.step > sides.upper - sides.lower && isfinite(values.step)
               ? straddle(&values, sides.lower)
               : sides;
}

Range sides_of_zero(const Lowering *lowering, Element element, bool strict, Range sides) {
    const Form *form = &lowering->forms[element];
    double step = form->count == 1 ? step_of(lowering, (size_t)*form->columns) : 0;
    if (!(step > 0))
        return sides;
    Element input = lowering->problem->graph.variables[ROLE_INPUT][*form->columns];
    SteppedValue values = {lowering->lower[input], step, *form->values, form->constant, FLOAT_64};
    return straddle(&values, strict ? 0 : -DBL_TRUE_MIN);
}
