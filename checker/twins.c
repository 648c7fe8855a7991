// Two like units differ by one of their slopes times the difference of their operands. That bounds
// y' − κ·y far better than lines at each do, where v' − κ·v is small.
#include "checker/pass.h"
#include "ir/curves/arc.h"
#include "ir/equal.h"

#include <fenv.h>

static const TwinDifference *difference_of(const Statement *statement, Name name) {
    size_t first = statement->name_count - statement->defined_count;
    return name >= first ? &statement->differences[name - first] : NULL;
}

bool are_twins(const Wiring *wiring, Name operand, Name difference) {
    const TwinDifference *of = difference_of(wiring->statement, difference);
    Element own = 0;
    Element other = 0;
    TRY(of && of->own == operand && of->scale > 0 &&
        statement_unit(wiring->statement, operand, &own) &&
        statement_unit(wiring->statement, of->other, &other) && other < own);
    return units_are_alike(wiring_node(wiring, own), own, wiring_node(wiring, other), other) &&
           (of->scale == 1 || wiring_node(wiring, own)->kind != OP_CURVE);
}

static Range slopes_between(const CheckState *state, Element value, const TwinDifference *of) {
    const Node *node = wiring_node(state->wiring, value);
    if (node->kind == OP_ACTIVATION) {
        double left = node->activation.kind == ACTIVATION_LEAKY
                          ? node->activation.slopes[value - node->first]
                          : 0;
        return (Range){lesser(left, 1), greater(left, 1)};
    }
    fesetround(FE_TONEAREST);
    Range slopes = curve_slopes(
        &node->curve, range_hull(state_range(state, wiring_value(state->wiring, of->own)),
                                 state_range(state, wiring_value(state->wiring, of->other))));
    fesetround(FE_DOWNWARD);
    return slopes;
}

static void hand_over(BackwardPass *pass, Element value, double scale, const Lanes *p) {
    Coefficient *sum = pass_coefficient(pass, value);
    FOR_LANES(l) {
        sum->low.at[l] += scale * p->at[l];
        sum->minus_high.at[l] += -scale * p->at[l];
    }
}

// c·y' is c·κ·y + p·Δ, plus (c·s − p)·Δ for some slope s.
void relax_twin(BackwardPass *pass, Element value, const DrawnSlopes *drawn, const Lanes *c) {
    const CheckState *state = pass->state;
    const Wiring *wiring = state->wiring;
    const TwinDifference *of = difference_of(wiring->statement, (Name)drawn->difference);
    Range gap = state_range(state, wiring_value(wiring, (Name)drawn->difference));
    Range slopes = range_is_finite(gap) ? slopes_between(state, value, of) : gap;
    Element twin = 0;
    statement_unit(wiring->statement, of->other, &twin);
    Lanes p;
    for (int l = 0; l < LANES; l++) {
        p.at[l] = c->at[l] * (c->at[l] < 0 ? drawn->above : drawn->below);
        Range excess = {least_product(c->at[l], slopes) + -p.at[l],
                        -(least_product(-c->at[l], slopes) + p.at[l])};
        double least = lesser(least_product(gap.lower, excess), least_product(gap.upper, excess));
        pass->constant.at[l] += range_is_finite(slopes) && range_is_finite(excess)
                                    ? least + -fabs(c->at[l]) * of->scale * state->noise[twin]
                                    : -INFINITY;
    }
    hand_over(pass, twin, of->scale, c);
    hand_over(pass, wiring_value(wiring, of->own), 1, &p);
    hand_over(pass, wiring_value(wiring, of->other), -of->scale, &p);
}
