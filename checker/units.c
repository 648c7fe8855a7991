// A pass's way through units. Whatever coefficient p it hands to an operand x, c·f(x) is at least
// p·x plus the least of c·f(x) − p·x over the operand's range. So no slope can make a bound false.
#include "checker/pass.h"
#include "ir/curves/arc.h"
#include "ir/units/unit.h"

#include <fenv.h>

enum { MOST_CORNERS = 6, MOST_BENDS = 8, MOST_HALVINGS = 200 };

// Points whose convex hull holds a unit's graph.
typedef struct {
    double x[MOST_CORNERS], y[MOST_CORNERS];
    int count;
} Corners;

static void add_corner(Corners *corners, double x, double y) {
    corners->x[corners->count] = x;
    corners->y[corners->count++] = y;
}

// Where a staircase climbs to a level. Risers are evenly spaced, so the first and the last suffice.
static void add_riser(Corners *corners, ActivationKind kind, double level) {
    double x = kind == ACTIVATION_FLOOR ? level : kind == ACTIVATION_ROUND ? level - 0.5 : 0;
    add_corner(corners, x, level - 1);
    add_corner(corners, x, level);
}

static void find_corners(const CheckState *state, const Node *node, Element index, Element operand,
                         Corners *corners) {
    const Activation *unit = &node->activation;
    Range x = state_range(state, operand);
    corners->count = 0;
    if (unit->kind == ACTIVATION_RELU || !node_is_staircase(node)) {
        double left =
            unit->kind == ACTIVATION_LEAKY ? unit->slopes[index] : unit->kind == ACTIVATION_WITHIN;
        add_corner(corners, x.lower, x.lower < 0 ? left * x.lower : x.lower);
        add_corner(corners, x.upper, x.upper < 0 ? left * x.upper : x.upper);
        if (x.lower < 0 && x.upper > 0)
            add_corner(corners, 0, 0);
        return;
    }
    Range levels = state_levels(state, unit->kind, operand);
    add_corner(corners, x.lower, levels.lower);
    add_corner(corners, x.upper, levels.upper);
    if (range_magnitude(levels) > 0x1p51) {
        add_corner(corners, x.lower, levels.upper);
        add_corner(corners, x.upper, levels.lower);
    } else if (levels.lower < levels.upper) {
        add_riser(corners, unit->kind, levels.lower + 1);
        add_riser(corners, unit->kind, levels.upper);
    }
}

// The slope of a unit that is linear over its operand's range, and else 0.
static double own_slope(const Activation *unit, Element index, Range x) {
    bool kinks = unit->kind == ACTIVATION_RELU || unit->kind == ACTIVATION_LEAKY;
    if (kinks && x.upper <= 0)
        return unit->kind == ACTIVATION_LEAKY ? unit->slopes[index] : 0;
    return kinks ? x.lower >= 0 : unit->kind == ACTIVATION_WITHIN;
}

INLINED void hand_over(BackwardPass *pass, Element operand, const Lanes *p) {
    Coefficient *sum = pass_coefficient(pass, operand);
    FOR_LANES(l) {
        sum->low.at[l] += p->at[l];
        sum->minus_high.at[l] -= p->at[l];
    }
}

// Where nothing is handed over, the unit's own range may say more.
INLINED void add_least(BackwardPass *pass, Element value, const Lanes *c, const Lanes *p,
                       const Lanes *least) {
    Range y = state_range(pass->state, value);
    FOR_LANES(l) {
        double by_range = least_product(c->at[l], y);
        pass->constant.at[l] += p->at[l] == 0 && by_range > least->at[l] ? by_range : least->at[l];
    }
}

VECTORIZED static void through_activation(BackwardPass *pass, const Node *node, Element index,
                                          const Lanes *c) {
    const CheckState *state = pass->state;
    Name name = first_operand(state, node) + index;
    Element operand = state->wiring->original[node->activation.source + index];
    double own = own_slope(&node->activation, index, state_range(state, operand));
    const DrawnSlopes *drawn = drawn_slopes(state, name);
    if (!drawn && own == 1) {
        hand_over(pass, operand, c);
        return;
    }
    Lanes p;
    if (pass->tuned_at[name]) {
        const TunedSlopes *tuned = &pass->tuned[pass->tuned_at[name] - 1];
        FOR_LANES(l) {
            double below = tuned->below.at[l];
            double above = tuned->above.at[l];
            p.at[l] = c->at[l] * (c->at[l] < 0 ? above : below) + tuned->shift.at[l];
        }
    } else {
        DrawnSlopes slopes = drawn ? *drawn : (DrawnSlopes){own, .above = own};
        FOR_LANES(l) {
            p.at[l] = c->at[l] * (c->at[l] < 0 ? slopes.above : slopes.below);
        }
    }
    Corners corners;
    find_corners(state, node, index, operand, &corners);
    Lanes least;
    FOR_LANES(l) {
        least.at[l] = INFINITY;
    }
    for (int k = 0; k < corners.count; k++)
        FOR_LANES(l) {
            least.at[l] = lesser(c->at[l] * corners.y[k] + -p.at[l] * corners.x[k], least.at[l]);
        }
    hand_over(pass, operand, &p);
    add_least(pass, node->first + index, c, &p, &least);
}

void relax_activation(BackwardPass *pass, const Node *node, Element index, const Lanes *c) {
    through_activation(pass, node, index, c);
}

// The next three round to nearest, and allow CURVE_ERROR for that and for the C library.
static double residual_at(const Curve *curve, const CurveOffset *line, int side, double x) {
    double y = curve_at(curve, x).value;
    double reach = range_magnitude(line->x);
    double size = fabs(y) + (fabs(line->slope) + curve_row(curve)->slope_cancels) * reach / 2;
    double residual =
        side * (y - line->slope * x) - CURVE_ERROR * size - UNDERFLOW_SLACK * (1 + reach);
    return isnan(residual) ? -INFINITY : residual;
}

// Where the residual is convex, it lies above its tangent. Halving keeps its least value in `part`.
static double least_inside(const Curve *curve, const CurveOffset *line, int side, Range part) {
    double least = -INFINITY;
    for (int step = 0; step < MOST_HALVINGS; step++) {
        double x = range_middle(part);
        Tangent tangent = curve_at(curve, x);
        double tilt = side * (tangent.slope - line->slope);
        *(tilt > 0 ? &part.upper : &part.lower) = x;
        double drop = fabs(tilt) * (part.upper - part.lower);
        if (step + 1 == MOST_HALVINGS ||
            !(drop > CURVE_ERROR / 64 * (fabs(tangent.value) + fabs(line->slope * x)))) {
            least = residual_at(curve, line, side, x) - drop;
            break;
        }
    }
    return isnan(least) ? -INFINITY : least;
}

// The least of side·(f(x) − slope·x).
static double least_residual(const Curve *curve, const CurveOffset *line, int side) {
    if (line->slope == 0) {
        Range y = arc_of(curve, line->x).values;
        return side > 0 ? y.lower : -y.upper;
    }
    double x = line->x.lower;
    double least = residual_at(curve, line, side, x);
    for (int bends = 0; x < line->x.upper; bends++) {
        CurveStretch stretch = curve_row(curve)->stretch(curve, x);
        if (!(stretch.end > x) || bends == MOST_BENDS)
            return -INFINITY;
        Range part = {x, lesser(stretch.end, line->x.upper)};
        least = lesser(residual_at(curve, line, side, part.upper), least);
        if ((int)stretch.bend == side)
            least = lesser(least_inside(curve, line, side, part), least);
        x = part.upper;
    }
    return least;
}

static double curve_offset(const Curve *curve, CurveOffset *line, Range x, double slope, int side) {
    if (!line->known || line->slope != slope || line->x.lower != x.lower ||
        line->x.upper != x.upper) {
        *line = (CurveOffset){x, slope, 0, true};
        fesetround(FE_TONEAREST);
        line->offset = least_residual(curve, line, side);
        fesetround(FE_DOWNWARD);
    }
    return line->offset;
}

void relax_curve(BackwardPass *pass, const Node *node, Element index, const Lanes *c) {
    const CheckState *state = pass->state;
    Element value = node->first + index;
    Element operand = state->wiring->original[node->curve.source + index];
    const DrawnSlopes *drawn = drawn_slopes(state, first_operand(state, node) + index);
    Coefficient *sum = pass_coefficient(pass, operand);
    Lanes slopes = {{0}};
    Lanes least = {{0}};
    for (int l = 0; l < pass->lanes; l++) {
        bool above = c->at[l] < 0;
        if (c->at[l] == 0)
            continue;
        double slope = slopes.at[l] = !drawn ? 0 : above ? drawn->above : drawn->below;
        sum->low.at[l] += c->at[l] * slope;
        sum->minus_high.at[l] += -c->at[l] * slope;
        least.at[l] =
            fabs(c->at[l]) * curve_offset(&node->curve, &pass->offsets[2 * (size_t)value + above],
                                          state_range(state, operand), slope, above ? -1 : 1);
    }
    add_least(pass, value, c, &slopes, &least);
}

// Without lines, a factor's slope is the middle of the other's range.
INLINED void hand_to_factor(BackwardPass *pass, Name name, Range other, const Lanes *c, Lanes *p) {
    const DrawnSlopes *drawn = drawn_slopes(pass->state, name);
    DrawnSlopes slopes =
        drawn ? *drawn : (DrawnSlopes){range_middle(other), .above = range_middle(other)};
    FOR_LANES(l) {
        p->at[l] = c->at[l] * (c->at[l] < 0 ? slopes.above : slopes.below);
    }
    hand_over(pass, wiring_value(pass->state->wiring, name), p);
}

// c·x·y − p·x − q·y is least at a corner of the factors' box.
VECTORIZED static void through_products(BackwardPass *pass, const Node *node, Element index,
                                        const Lanes *c) {
    const CheckState *state = pass->state;
    Name name = first_operand(state, node) + (Name)(2 * node->product.terms * index);
    for (size_t k = 0; k < node->product.terms; k++, name += 2) {
        Range left = state_range(state, wiring_value(state->wiring, name));
        Range right = state_range(state, wiring_value(state->wiring, name + 1));
        Lanes p;
        Lanes q;
        Lanes least;
        hand_to_factor(pass, name, right, c, &p);
        hand_to_factor(pass, name + 1, left, c, &q);
        FOR_LANES(l) {
            least.at[l] = INFINITY;
        }
        for (unsigned corner = 0; corner < 4; corner++) {
            double x = corner & 1U ? left.upper : left.lower;
            double y = corner & 2U ? right.upper : right.lower;
            Range product = {x * y, -(-x * y)};
            FOR_LANES(l) {
                least.at[l] = lesser(least_product(c->at[l], product) + -p.at[l] * x + -q.at[l] * y,
                                     least.at[l]);
            }
        }
        FOR_LANES(l) {
            pass->constant.at[l] += least.at[l];
        }
    }
}

void relax_products(BackwardPass *pass, const Node *node, Element index, const Lanes *c) {
    through_products(pass, node, index, c);
}
