// For any μ, Σ c·x is at least Σ μ·centre, less the radius times the dual norm of μ, plus the least
// of Σ (c − μ)·x over the ranges. So only the last step here need be exact.
#include "checker/pass.h"

enum { HALVINGS = 50 };

// Of an L2 radius, which the search for a level divides by.
#define LEAST_SHARE 0x1p-26

static double center_of(const BackwardPass *pass, const PassEnd *end) {
    const Wiring *wiring = pass->state->wiring;
    return wiring->statement->problem.ball->center[graph_input_number(wiring->graph, end->value)];
}

// Where an input may move to, from the centre. That lies outside a range that has been narrowed.
static Range room_of(const BackwardPass *pass, const PassEnd *end) {
    Range range = state_range(pass->state, end->value);
    return (Range){range.lower - center_of(pass, end), range.upper - center_of(pass, end)};
}

// The move that minimizes c·x plus the level times the move's length, or for L2 half its square.
static double best_move(double c, Range room, double level, bool is_round) {
    double free_move = is_round ? -c / level : fabs(c) > level ? copysign(INFINITY, -c) : 0;
    return lesser(greater(free_move, room.lower), room.upper);
}

// The best μ belongs to the level at which those moves fill the ball.
static double find_level(const BackwardPass *pass, const InputBall *ball, int lane) {
    bool is_round = ball->norm == NORM_TWO;
    Range level = {0, DBL_MIN};
    for (size_t k = 0; k < pass->end_count; k++)
        level.upper += fabs(pass->ends[k].coefficient.at[lane]) * (is_round ? 2 / ball->radius : 2);
    for (int step = 0; step < HALVINGS; step++) {
        double middle = range_middle(level);
        double length = 0;
        for (size_t k = 0; k < pass->end_count; k++) {
            double move =
                best_move(pass->ends[k].coefficient.at[lane], pass->rooms[k], middle, is_round);
            length += is_round ? move * move : fabs(move);
        }
        *(length <= (is_round ? ball->radius * ball->radius : ball->radius) ? &level.upper
                                                                            : &level.lower) =
            middle;
    }
    return level.upper;
}

static double least_in_ball(const BackwardPass *pass, const InputBall *ball, int lane) {
    bool is_round = ball->norm == NORM_TWO;
    double level = find_level(pass, ball, lane);
    double least = pass->constant.at[lane];
    double minus_size = 0;
    for (size_t k = 0; k < pass->end_count; k++) {
        double c = pass->ends[k].coefficient.at[lane];
        double move = best_move(c, pass->rooms[k], level, is_round);
        double part = is_round    ? -level * move
                      : move != 0 ? copysign(level, -move)
                                  : lesser(greater(c, -level), level);
        Range range = state_range(pass->state, pass->ends[k].value);
        least += part * center_of(pass, &pass->ends[k]) +
                 lesser(least_product(c - part, range), least_product(-(part - c), range));
        minus_size = is_round ? minus_size + -part * part : lesser(-fabs(part), minus_size);
    }
    return least +
           -(is_round ? nextafter(sqrt(-minus_size), INFINITY) : -minus_size) * ball->radius;
}

// Inputs that are no ends still use up some of the radius, if their ranges miss the centre.
static double radius_left(const BackwardPass *pass, const InputBall *ball) {
    const Graph *graph = pass->state->wiring->graph;
    bool is_round = ball->norm == NORM_TWO;
    const PassEnd *end = pass->ends + pass->end_count;
    double used = 0;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        if (end > pass->ends && end[-1].value == input) {
            end--;
            continue;
        }
        Range range = state_range(pass->state, input);
        double move =
            greater(greater(range.lower - ball->center[i], ball->center[i] - range.upper), 0);
        used += is_round ? move * move : move;
    }
    // Where the inputs are in another order than the values, the ends were not told apart.
    if (used == 0 || end > pass->ends)
        return ball->radius;
    double left = greater(-(used + -ball->radius * (is_round ? ball->radius : 1)), 0);
    return is_round ? greater(nextafter(sqrt(left), INFINITY), LEAST_SHARE * ball->radius) : left;
}

void pass_raise_by_ball(const BackwardPass *pass, Lanes *least) {
    const Wiring *wiring = pass->state->wiring;
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++)
        if (wiring_node(wiring, end->value)->kind != OP_INPUT)
            return;
    InputBall ball = *wiring->statement->problem.ball;
    ball.radius = radius_left(pass, &ball);
    for (size_t k = 0; k < pass->end_count; k++)
        pass->rooms[k] = room_of(pass, &pass->ends[k]);
    for (int l = 0; l < pass->lanes; l++)
        least->at[l] = greater(least_in_ball(pass, &ball, l), least->at[l]);
}
