// Any part μ of the coefficients may be charged to the ball, at its dual norm, and the rest to the
// box. The best μ is the coefficients cut off at a level, which is found by bisection.
#include "passes/bounds/cone_ball.h"

// Keeps a point inside once it is rounded to float32.
#define INSIDE_SHARE (1 - 1e-4)

// How far the box lets an input move downhill from the centre.
INLINED double room_for(double coefficient, Range side, double center) {
    return greater(coefficient > 0 ? center - side.lower : side.upper - center, 0);
}

// At the least point for a level.
INLINED double move_of(double coefficient, double room, double inverse_level, bool is_round) {
    double pull = fabs(coefficient) * inverse_level;
    return is_round ? lesser(pull, room) : pull > 1 ? room : 0;
}

// The lengths of those moves, or for L2 their squares.
VECTORIZED static void measure_moves(const Cone *cone, const Range *box, const Lanes *levels,
                                     Lanes *lengths) {
    const InputBall *ball = cone->circuit->ball;
    bool is_round = ball->norm == NORM_TWO;
    Lanes inverse;
    Lanes sum = {{0}};
    FOR_LANES(l) {
        inverse.at[l] = 1 / levels->at[l];
    }
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *c = cone->slots[input->element].at;
        Range side = box[input->weight];
        double center = ball->center[input->weight];
        FOR_LANES(l) {
            double move = move_of(c[l], room_for(c[l], side, center), inverse.at[l], is_round);
            sum.at[l] += is_round ? move * move : move;
        }
    }
    *lengths = sum;
}

// The moves at the level `high` stay in the ball, and those at `low` may not.
VECTORIZED static void find_levels(const Cone *cone, const Range *box, double radius, Lanes *low,
                                   Lanes *high) {
    bool is_round = cone->circuit->ball->norm == NORM_TWO;
    Lanes size = {{0}};
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *c = cone->slots[input->element].at;
        FOR_LANES(l) {
            size.at[l] = is_round ? size.at[l] + c[l] * c[l] : greater(fabs(c[l]), size.at[l]);
        }
    }
    for (int l = 0; l < LANES; l++) {
        high->at[l] =
            (is_round ? sqrt(size.at[l]) / radius : size.at[l]) * (1 + FLT_EPSILON) + FLT_MIN;
        low->at[l] = FLT_EPSILON * high->at[l];
    }
    for (int step = 0; step < BALL_HALVINGS; step++) {
        Lanes middle;
        Lanes lengths;
        FOR_LANES(l) {
            middle.at[l] = (low->at[l] + high->at[l]) / 2;
        }
        measure_moves(cone, box, &middle, &lengths);
        for (int l = 0; l < LANES; l++)
            (lengths.at[l] <= (is_round ? radius * radius : radius) ? high : low)->at[l] =
                middle.at[l];
    }
}

VECTORIZED static void add_least(const Cone *cone, const Range *box, const Lanes *levels,
                                 Lanes *total) {
    const InputBall *ball = cone->circuit->ball;
    bool is_round = ball->norm == NORM_TWO;
    Lanes sum = {{0}};
    Lanes size = sum;
    Lanes norm = sum;
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
        const double *c = cone->slots[input->element].at;
        Range side = box[input->weight];
        double center = ball->center[input->weight];
        double reach = fabs(center) + range_magnitude(side);
        FOR_LANES(l) {
            double most = levels->at[l] * (is_round ? room_for(c[l], side, center) : 1);
            double part = lesser(greater(c[l], -most), most);
            sum.at[l] +=
                part * center + lesser((c[l] - part) * side.lower, (c[l] - part) * side.upper);
            size.at[l] += fabs(c[l]) * reach;
            norm.at[l] = is_round ? norm.at[l] + part * part : greater(fabs(part), norm.at[l]);
        }
    }
    for (int l = 0; l < LANES; l++) {
        double fall = ball->radius * (is_round ? sqrt(norm.at[l] + UNDERFLOW_SLACK) : norm.at[l]);
        total->at[l] += sum.at[l] - fall -
                        4 * sum_error(cone->input_count) * (size.at[l] + fall + fabs(total->at[l]));
    }
}

void ball_minimize(const Cone *cone, const Range *box, Lanes *sum) {
    Lanes levels;
    find_levels(cone, box, cone->circuit->ball->radius, &(Lanes){{0}}, &levels);
    add_least(cone, box, &levels, sum);
}

// Between the points of the two levels, as far as the radius lasts.
void ball_take_minimizer(const Cone *cone, const Range *box) {
    const InputBall *ball = cone->circuit->ball;
    bool is_round = ball->norm == NORM_TWO;
    Lanes levels[2];
    Lanes lengths[2];
    find_levels(cone, box, INSIDE_SHARE * ball->radius, &levels[0], &levels[1]);
    for (int k = 0; k < 2; k++)
        measure_moves(cone, box, &levels[k], &lengths[k]);
    for (int l = 0; l < LANES; l++) {
        double share = is_round ? 0
                                : lesser((INSIDE_SHARE * ball->radius - lengths[1].at[l]) /
                                             (lengths[0].at[l] - lengths[1].at[l]),
                                         1);
        for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++) {
            double *at = &cone->slots[input->element].at[l];
            double room = room_for(*at, box[input->weight], ball->center[input->weight]);
            double move = share * move_of(*at, room, 1 / levels[0].at[l], is_round) +
                          (1 - share) * move_of(*at, room, 1 / levels[1].at[l], is_round);
            *at = ball->center[input->weight] - copysign(move, *at);
        }
    }
}
