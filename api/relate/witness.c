#include "api/relate/witness.h"

#include "ir/replay.h"
#include "support/random.h"
#include "support/tuning.h"

#include <string.h>

double change_between(const Inquiry *inquiry, const double *y) {
    size_t count = inquiry->copies.problem.first_outputs;
    double most = 0;
    for (size_t j = 0; j < count; j++)
        most = greater(inquiry->relation.kind == ASK_MONOTONE ? y[j] - y[count + j]
                                                              : fabs(y[j] - y[count + j]),
                       most);
    return most;
}

double size_of_outputs(const Inquiry *inquiry, const double *y) {
    double size = 0;
    for (size_t j = 0; j < 2 * inquiry->copies.problem.first_outputs; j++)
        size = greater(fabs(y[j]), size);
    return size;
}

bool witness_keep(Inquiry *inquiry, const double *y, double reached) {
    const size_t *counts = witness_graph(inquiry)->variable_count;
    if (inquiry->x && !(reached > inquiry->reached))
        return true;
    inquiry->x = inquiry->x ? inquiry->x : NEW(&inquiry->arena, double, counts[ROLE_INPUT]);
    inquiry->y = inquiry->y ? inquiry->y : NEW(&inquiry->arena, double, counts[ROLE_OUTPUT]);
    TRY(arena_ok(&inquiry->arena, &inquiry->call->error));
    memcpy(inquiry->x, inquiry->trial, counts[ROLE_INPUT] * sizeof *inquiry->x);
    memcpy(inquiry->y, y, counts[ROLE_OUTPUT] * sizeof *y);
    inquiry->reached = reached;
    return true;
}

double witness_in_box(const Inquiry *inquiry, size_t input, double value) {
    return lesser(greater(value, inquiry->box.lower[input]), inquiry->box.upper[input]);
}

static const double *gather_outputs(Inquiry *inquiry, Arena *arena) {
    return gather_role(witness_graph(inquiry), ROLE_OUTPUT, inquiry->values, arena).values;
}

bool witness_try(Inquiry *inquiry, Arena *arena, const double **y) {
    Error *error = &inquiry->call->error;
    TRY(graph_evaluate(witness_graph(inquiry), inquiry->trial, inquiry->values, error));
    *y = gather_outputs(inquiry, arena);
    return arena_ok(arena, error);
}

static void start_pair(Inquiry *inquiry, const double *x) {
    for (size_t i = 0, second = inquiry->inputs; i < inquiry->inputs; i++) {
        inquiry->trial[i] = x[i];
        if (inquiry->moves[i])
            inquiry->trial[second++] = x[i];
    }
}

// In the model's own types, if they count.
static bool confirm(Inquiry *inquiry, Arena *arena) {
    Problem problem = inquiry->copies.problem;
    Error *error = &inquiry->call->error;
    Box box;
    bool holds = false;
    problem.imported = inquiry->copies.real ? NULL : &inquiry->copies.executed;
    TRY(box_inside_formula(&box, &problem.property, problem.graph.variable_count[ROLE_INPUT], arena,
                           error) &&
        replay_point(&problem, box.lower, box.upper, inquiry->trial, inquiry->values, &holds,
                     error));
    const double *y = gather_outputs(inquiry, arena);
    return arena_ok(arena, error) &&
           (!holds || witness_keep(inquiry, y, change_between(inquiry, y)));
}

// Tries moves of one input of every size, before the point, after it, and across it.
static bool seek_fall(Inquiry *inquiry, const double *x, size_t input, size_t second,
                      Arena *arena) {
    double step = inquiry->moves[input] * (inquiry->box.upper[input] - inquiry->box.lower[input]);
    double best[2] = {0};
    double most = 0;
    start_pair(inquiry, x);
    for (int k = 0; k < 3 * FALL_STEPS && !job_expired(&inquiry->call->job); k++) {
        inquiry->trial[input] = witness_in_box(inquiry, input, x[input] - (k % 3 ? step : 0));
        inquiry->trial[second] = witness_in_box(inquiry, input, x[input] + (k % 3 == 1 ? 0 : step));
        step *= k % 3 == 2 ? FALL_STEP_DECAY : 1;
        const double *y = NULL;
        TRY(witness_try(inquiry, arena, &y));
        if (change_between(inquiry, y) > most) {
            most = change_between(inquiry, y);
            best[0] = inquiry->trial[input];
            best[1] = inquiry->trial[second];
        }
    }
    inquiry->trial[input] = best[0];
    inquiry->trial[second] = best[1];
    return most == 0 || confirm(inquiry, arena);
}

bool witness_fall(Inquiry *inquiry, const double *x) {
    bool ok = true;
    for (size_t i = 0, second = inquiry->inputs; ok && !inquiry->x && i < inquiry->inputs; i++) {
        Arena arena = {0};
        ok = !inquiry->moves[i] || seek_fall(inquiry, x, i, second++, &arena);
        arena_free(&arena);
    }
    return ok;
}

double length_between(const Inquiry *inquiry) {
    double length = 0;
    for (size_t i = 0, second = inquiry->inputs; i < inquiry->inputs; i++) {
        double move = inquiry->moves[i] ? fabs(inquiry->trial[second++] - inquiry->trial[i]) : 0;
        length = inquiry->relation.norm == NORM_TWO   ? hypot(length, move)
                 : inquiry->relation.norm == NORM_ONE ? length + move
                                                      : greater(move, length);
    }
    return length;
}

static bool varies(const Inquiry *inquiry, size_t input) {
    return inquiry->moves[input] && inquiry->box.lower[input] < inquiry->box.upper[input];
}

// A short move from near `x`, the steepest way for one output's gradient.
static void place_pair(Inquiry *inquiry, const double *x, const double *gradient, size_t count,
                       double nudge, Random *random) {
    size_t steepest = 0;
    double shortest = INFINITY;
    for (size_t k = 0; k < count; k++)
        steepest = fabs(gradient[k]) > fabs(gradient[steepest]) ? k : steepest;
    for (size_t i = 0; i < inquiry->inputs; i++)
        shortest = varies(inquiry, i)
                       ? lesser(inquiry->box.upper[i] - inquiry->box.lower[i], shortest)
                       : shortest;
    double step = SLOPE_STEP * shortest;
    for (size_t i = 0, k = 0, second = inquiry->inputs; i < inquiry->inputs;
         second += inquiry->moves[i++] != 0) {
        double from = x[i];
        double way = 0;
        if (varies(inquiry, i)) {
            Range side = {inquiry->box.lower[i] + step, inquiry->box.upper[i] - step};
            from = lesser(
                greater(from + nudge * (side.upper - side.lower) * random_between(random, -1, 1),
                        side.lower),
                side.upper);
            way = inquiry->relation.norm == NORM_TWO
                      ? gradient[k] / (fabs(gradient[steepest]) + DBL_MIN)
                  : inquiry->relation.norm == NORM_ONE ? k == steepest
                                                       : copysign(1, gradient[k]);
            k++;
        }
        inquiry->trial[i] = from;
        if (inquiry->moves[i])
            inquiry->trial[second] = witness_in_box(inquiry, i, from + step * way);
    }
}

// The search's points lie on kinks, so others nearby are tried too.
bool witness_slope(Inquiry *inquiry, const double *x, const double *gradient) {
    size_t count = 0;
    for (size_t i = 0; i < inquiry->inputs; i++)
        count += varies(inquiry, i);
    Random random = {0};
    Arena arena = {0};
    bool ok = true;
    for (size_t k = 0; ok && k < SLOPE_TRIALS * inquiry->copies.problem.first_outputs &&
                       !job_expired(&inquiry->call->job);
         k++) {
        const double *y = NULL;
        place_pair(inquiry, x, gradient + k / SLOPE_TRIALS * count, count,
                   k % SLOPE_TRIALS ? SLOPE_NUDGE * (k % 2 ? 1 : 100) : 0, &random);
        ok = witness_try(inquiry, &arena, &y);
        double length = length_between(inquiry);
        ok = ok &&
             (length == 0 || witness_keep(inquiry, y,
                                          greater(change_between(inquiry, y) -
                                                      SLOPE_NOISE * size_of_outputs(inquiry, y),
                                                  0) /
                                              length));
    }
    arena_free(&arena);
    return ok;
}
