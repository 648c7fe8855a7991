// For any μ, Σ c·x is at least Σ μ·centre, less the radius times the dual norm of μ, plus the least
// of Σ (c − μ)·x over the ranges. So only the last step here need be exact.
#include "checker/pass.h"

enum { HALVINGS = 50 };

static double center_of(const BackwardPass *pass, const PassEnd *end) {
    const Wiring *wiring = pass->state->wiring;
    return wiring->statement->problem.ball->center[graph_input_number(wiring->graph, end->value)];
}

// How far an input can move downhill from the centre.
static double room_of(const BackwardPass *pass, const PassEnd *end, int lane) {
    Range range = state_range(pass->state, end->value);
    return greater(end->coefficient.at[lane] > 0 ? center_of(pass, end) - range.lower
                                                 : range.upper - center_of(pass, end),
                   0);
}

// The best μ is c cut off at the level at which the moves to the least point fill the ball.
static double find_level(const BackwardPass *pass, const InputBall *ball, int lane, double *rooms) {
    bool is_round = ball->norm == NORM_TWO;
    Range level = {0, DBL_MIN};
    for (size_t k = 0; k < pass->end_count; k++) {
        rooms[k] = room_of(pass, &pass->ends[k], lane);
        level.upper += fabs(pass->ends[k].coefficient.at[lane]) * (is_round ? 2 / ball->radius : 2);
    }
    for (int step = 0; step < HALVINGS; step++) {
        double middle = range_middle(level);
        double length = 0;
        for (size_t k = 0; k < pass->end_count; k++) {
            double pull = fabs(pass->ends[k].coefficient.at[lane]) / middle;
            length += is_round   ? lesser(pull, rooms[k]) * lesser(pull, rooms[k])
                      : pull > 1 ? rooms[k]
                                 : 0;
        }
        *(length <= (is_round ? ball->radius * ball->radius : ball->radius) ? &level.upper
                                                                            : &level.lower) =
            middle;
    }
    return level.upper;
}

static double least_in_ball(const BackwardPass *pass, const InputBall *ball, int lane,
                            double *rooms) {
    bool is_round = ball->norm == NORM_TWO;
    double level = find_level(pass, ball, lane, rooms);
    double least = pass->constant.at[lane];
    double minus_size = 0;
    for (size_t k = 0; k < pass->end_count; k++) {
        double c = pass->ends[k].coefficient.at[lane];
        double most = is_round ? level * rooms[k] : level;
        double part = lesser(greater(c, -most), most);
        Range range = state_range(pass->state, pass->ends[k].value);
        least += part * center_of(pass, &pass->ends[k]) +
                 lesser(least_product(c - part, range), least_product(-(part - c), range));
        minus_size = is_round ? minus_size + -part * part : lesser(-fabs(part), minus_size);
    }
    return least +
           -(is_round ? nextafter(sqrt(-minus_size), INFINITY) : -minus_size) * ball->radius;
}

void pass_raise_by_ball(const BackwardPass *pass, Lanes *least) {
    const Wiring *wiring = pass->state->wiring;
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++)
        if (wiring_node(wiring, end->value)->kind != OP_INPUT)
            return;
    for (int l = 0; l < pass->lanes; l++)
        least->at[l] = greater(least_in_ball(pass, wiring->statement->problem.ball, l, pass->rooms),
                               least->at[l]);
}
