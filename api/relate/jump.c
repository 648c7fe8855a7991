#include "api/relate/jump.h"

#include "api/relate/witness.h"
#include "support/tuning.h"

#include <string.h>

static void copy_pair(const Inquiry *inquiry, double *to, const double *from) {
    memcpy(to, from, witness_graph(inquiry)->variable_count[ROLE_INPUT] * sizeof *to);
}

// A move along which rounding is still small beside a slope.
static double short_move(const Inquiry *inquiry, size_t input) {
    return JUMP_NEIGHBOURHOOD *
           range_magnitude((Range){inquiry->box.lower[input], inquiry->box.upper[input]});
}

// Makes `trial` one half of the pair. Returns false if no point lies between the two. Points that
// are to be shown keep their type, and stay a short move apart.
static bool halve(Inquiry *inquiry, const double *pair, bool moves_second, bool is_shown) {
    const Graph *graph = witness_graph(inquiry);
    bool is_new = false;
    copy_pair(inquiry, inquiry->trial, pair);
    for (size_t i = 0, second = inquiry->inputs; i < inquiry->inputs;
         second += inquiry->moves[i++] != 0) {
        if (!inquiry->moves[i])
            continue;
        Element input = graph->variables[ROLE_INPUT][i];
        FloatType type = is_shown ? graph_port_of(graph, ROLE_INPUT, input)->type : FLOAT_64;
        double middle = format_round(float_format(type), pair[i] / 2 + pair[second] / 2);
        middle = is_shown && graph_is_whole(graph, input) ? floor(middle) : middle;
        is_new |= middle != pair[i] && middle != pair[second] &&
                  !(is_shown && fabs(pair[i] - middle) < short_move(inquiry, i));
        inquiry->trial[moves_second ? second : i] = middle;
    }
    return is_new;
}

// Keeps the half with the greater change, over and over. `y` follows the pair.
static bool bisect(Inquiry *inquiry, double *pair, const double **y, bool is_shown, Arena *arena) {
    for (int step = 0; step < JUMP_HALVINGS && halve(inquiry, pair, true, is_shown); step++) {
        double whole = change_between(inquiry, *y);
        TRY(witness_try(inquiry, arena, y));
        if (change_between(inquiry, *y) < whole / 2) {
            halve(inquiry, pair, false, is_shown);
            TRY(witness_try(inquiry, arena, y));
        }
        copy_pair(inquiry, pair, inquiry->trial);
    }
    copy_pair(inquiry, inquiry->trial, pair);
    return true;
}

// Makes `trial` a far longer move, from one of the pair's points away from the other.
static void step_aside(Inquiry *inquiry, const double *pair, bool from_second) {
    copy_pair(inquiry, inquiry->trial, pair);
    for (size_t i = 0, second = inquiry->inputs; i < inquiry->inputs;
         second += inquiry->moves[i++] != 0) {
        if (!inquiry->moves[i])
            continue;
        double from = pair[from_second ? second : i];
        double other = pair[from_second ? i : second];
        inquiry->trial[i] = from;
        inquiry->trial[second] = witness_in_box(
            inquiry, i, from + ((from > other) - (from < other)) * short_move(inquiry, i));
    }
}

// A jump between neighbouring doubles exceeds what far longer moves beside it change.
static bool is_jump(Inquiry *inquiry, double *pair, const double *y, Arena *arena) {
    TRY(bisect(inquiry, pair, &y, false, arena));
    double change = change_between(inquiry, y);
    for (size_t j = 0; j < 2 * inquiry->copies.problem.first_outputs; j++)
        TRY(change > JUMP_NOISE * fabs(y[j]));
    for (int side = 0; side < 2; side++) {
        step_aside(inquiry, pair, side);
        TRY(witness_try(inquiry, arena, &y) && change > change_between(inquiry, y));
    }
    return true;
}

// Without a jump, the points must show a slope that is not just rounding.
static double sure_slope(const Inquiry *inquiry) {
    double length = length_between(inquiry);
    for (size_t i = 0; i < inquiry->inputs; i++)
        length = inquiry->moves[i] ? greater(short_move(inquiry, i), length) : length;
    double noise = JUMP_NOISE * size_of_outputs(inquiry, inquiry->y);
    return greater(change_between(inquiry, inquiry->y) - noise, 0) / length;
}

bool jump_locate(Inquiry *inquiry, bool *jumps) {
    const size_t *counts = witness_graph(inquiry)->variable_count;
    Arena arena = {0};
    double *pair = COPY(&arena, double, inquiry->x, counts[ROLE_INPUT]);
    const double *y = COPY(&arena, double, inquiry->y, counts[ROLE_OUTPUT]);
    inquiry->reached = -1;
    bool ok = arena_ok(&arena, &inquiry->call->error) && bisect(inquiry, pair, &y, true, &arena) &&
              witness_keep(inquiry, y, 0);
    *jumps = ok && is_jump(inquiry, pair, y, &arena);
    arena_free(&arena);
    copy_pair(inquiry, inquiry->trial, inquiry->x);
    inquiry->reached = *jumps ? change_between(inquiry, inquiry->y) / length_between(inquiry)
                              : sure_slope(inquiry);
    return ok;
}
