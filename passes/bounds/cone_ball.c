#include "passes/bounds/cone_ball.h"

// Keeps a point inside once it is rounded to float32.
#define INSIDE_SHARE (1 - 1e-4)

// An input counts only if the box lets it move downhill from the centre.
INLINED double usable(double coefficient, Range side, double center) {
    return (coefficient > 0 ? side.lower < center : side.upper > center) ? coefficient : 0;
}

// The dual norms of the coefficients that count, and the terms' value and sizes at the centre.
VECTORIZED static void measure(const Cone *cone, const Range *box, Lanes *norm, Lanes *value,
                               Lanes *size) {
    const InputBall *ball = cone->circuit->ball;
    Lanes largest = {{0}};
    Lanes squares = {{0}};
    *value = *size = largest;
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *c = cone->slots[input->element].at;
        Range side = box[input->weight];
        double center = ball->center[input->weight];
        FOR_LANES(l) {
            double counted = usable(c[l], side, center);
            largest.at[l] = greater(fabs(counted), largest.at[l]);
            squares.at[l] += counted * counted;
            value->at[l] += c[l] * center;
            size->at[l] += fabs(c[l] * center);
        }
    }
    FOR_LANES(l) {
        norm->at[l] =
            ball->norm == NORM_ONE ? largest.at[l] : sqrt(squares.at[l] + UNDERFLOW_SLACK);
    }
}

void ball_minimize(const Cone *cone, const Range *box, Lanes *sum) {
    Lanes norm;
    Lanes value;
    Lanes size;
    measure(cone, box, &norm, &value, &size);
    for (int l = 0; l < LANES; l++) {
        double fall = norm.at[l] * cone->circuit->ball->radius;
        sum->at[l] += value.at[l] - fall -
                      2 * sum_error(cone->input_count) * (size.at[l] + fall + fabs(sum->at[l]));
    }
}

// The steepest inputs move first, each as far as the box lets it.
static void spend_radius(const Cone *cone, const Range *box, int lane) {
    const InputBall *ball = cone->circuit->ball;
    const Tap *end = cone->inputs + cone->input_count;
    struct {
        const Tap *input;
        double value;
    } moves[MOST_BALL_MOVES];
    size_t count = 0;
    for (double left = INSIDE_SHARE * ball->radius; left > 0 && count < MOST_BALL_MOVES; count++) {
        const Tap *best = NULL;
        double slope = 0;
        for (const Tap *input = cone->inputs; input < end; input++) {
            double c = usable(cone->slots[input->element].at[lane], box[input->weight],
                              ball->center[input->weight]);
            best = fabs(c) > fabs(slope) ? input : best;
            slope = best == input ? c : slope;
        }
        if (!best)
            break;
        double center = ball->center[best->weight];
        double step = lesser(
            slope > 0 ? center - box[best->weight].lower : box[best->weight].upper - center, left);
        moves[count].input = best;
        moves[count].value = center - copysign(step, slope);
        cone->slots[best->element].at[lane] = 0;
        left -= step;
    }
    for (const Tap *input = cone->inputs; input < end; input++)
        cone->slots[input->element].at[lane] = ball->center[input->weight];
    while (count-- > 0)
        cone->slots[moves[count].input->element].at[lane] = moves[count].value;
}

VECTORIZED static void follow_gradient(const Cone *cone, const Range *box, const Lanes *norm) {
    const InputBall *ball = cone->circuit->ball;
    Lanes step;
    FOR_LANES(l) {
        step.at[l] = INSIDE_SHARE * ball->radius / norm->at[l];
    }
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        double *at = cone->slots[input->element].at;
        Range side = box[input->weight];
        double center = ball->center[input->weight];
        FOR_LANES(l) {
            at[l] = lesser(greater(center - step.at[l] * usable(at[l], side, center), side.lower),
                           side.upper);
        }
    }
}

void ball_take_minimizer(const Cone *cone, const Range *box) {
    if (cone->circuit->ball->norm == NORM_ONE) {
        for (int l = 0; l < LANES; l++)
            spend_radius(cone, box, l);
        return;
    }
    Lanes norm;
    measure(cone, box, &norm, &(Lanes){{0}}, &(Lanes){{0}});
    follow_gradient(cone, box, &norm);
}
