// Nothing here rounds.
#include "checker/state.h"

bool state_open(CheckState *state, const Wiring *wiring) {
    const Graph *graph = wiring->graph;
    size_t cases = wiring->statement->cases->child_count;
    *state = (CheckState){wiring, .edition = 1, .editions = 1, .cases_left = (double)cases,
                          .refuted = wiring->box.empty || cases == 0};
    Arena *arena = &state->arena;
    double **arrays[] = {&state->lower,         &state->upper,        &state->open_lower,
                         &state->open_upper,    &state->noise,        &state->quantum,
                         &state->feature_lower, &state->feature_upper};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        *arrays[k] = NEW(arena, double, graph->element_count);
    state->slopes = NEW(arena, DrawnSlopes, wiring->statement->name_count);
    state->case_editions = NEW(arena, double, cases);
    Scratch scratch;
    TRY(scratch_reserve(graph, arena, &scratch, &state->error));
    state->tallies = scratch.tallies;
    for (Element e = 0; e < graph->element_count; e++) {
        const Node *node = wiring_node(wiring, e);
        state->lower[e] = -INFINITY;
        state->upper[e] = INFINITY;
        state->quantum[e] = node->kind == OP_INPUT && graph_is_whole(graph, e);
    }
    state_assume_box(state, &wiring->box);
    return true;
}

// Without memory the change is not made, and the next step fails.
void state_set(CheckState *state, double *address, double value) {
    if (*address == value || state->arena.exhausted)
        return;
    if (state->depth && state->undo_count == state->undo_capacity) {
        Undo *grown = arena_grow(&state->arena, state->undo, &state->undo_capacity,
                                 state->undo_count + 1, sizeof *grown);
        if (!grown)
            return;
        state->undo = grown;
    }
    if (state->depth)
        state->undo[state->undo_count++] = (Undo){address, *address};
    *address = value;
}

void state_undo(CheckState *state, size_t count) {
    for (; state->undo_count > count; state->undo_count--)
        *state->undo[state->undo_count - 1].address = state->undo[state->undo_count - 1].value;
    state->refuted = false;
}

// The same limit for the multiples of a quantum.
static Limit on_lattice(Limit limit, double quantum) {
    if (quantum == 0 || !(fabs(limit.at) < 0x1p52 * quantum))
        return limit;
    double side = limit.is_upper ? -1 : 1;
    double rest = fmod(side * limit.at, quantum);
    double at = side * limit.at - rest + (rest > 0 || (rest == 0 && limit.strict) ? quantum : 0);
    return (Limit){side * at, limit.is_upper, false};
}

Range state_within(const CheckState *state, Element value, Limit limit) {
    Range range = state_range(state, value);
    limit = on_lattice(limit, state->quantum[value]);
    double far = limit.is_upper ? range.lower : range.upper;
    if (limit.at == far &&
        (limit.strict || (limit.is_upper ? state->open_lower : state->open_upper)[value] != 0))
        return (Range){1, 0};
    return limit.is_upper ? (Range){range.lower, lesser(limit.at, range.upper)}
                          : (Range){greater(limit.at, range.lower), range.upper};
}

void state_assume(CheckState *state, Element value, Limit limit) {
    Range range = state_within(state, value, limit);
    limit = on_lattice(limit, state->quantum[value]);
    double *end = &(limit.is_upper ? state->upper : state->lower)[value];
    double *open = &(limit.is_upper ? state->open_upper : state->open_lower)[value];
    state->refuted |= range.lower > range.upper;
    bool gains = limit.at == *end ? limit.strict
                 : limit.is_upper ? limit.at < *end
                                  : limit.at > *end;
    if (state->refuted || !gains)
        return;
    state_set(state, end, limit.at);
    state_set(state, open, limit.strict);
    state_set(state, &state->fresh, lesser(state->wiring->node_of[value] + 1, state->fresh));
}

void state_assume_box(CheckState *state, const Box *box) {
    const Graph *graph = state->wiring->graph;
    for (size_t i = 0; i < box->size; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        Range side = graph_is_whole(graph, input) ? (Range){box->lower[i], box->upper[i]}
                                                  : box_as_run(graph, box, i);
        state_assume(state, input, (Limit){side.lower, false, false});
        state_assume(state, input, (Limit){side.upper, true, false});
    }
}

bool state_value(CheckState *state, Name name, Element *value) {
    *value = wiring_value(state->wiring, name);
    return (isfinite(state->lower[*value]) && isfinite(state->upper[*value])) ||
           FAIL(&state->error, "value %u has no finite range yet", name);
}

// Over the reals, float64 compares exactly.
Range state_feature_range(const CheckState *state, Element feature, FloatType type) {
    Range x = state_range(state, feature);
    return (Range){state->open_lower[feature] != 0 ? nextafter(x.lower, INFINITY) : x.lower,
                   state->open_upper[feature] != 0 && type != FLOAT_64
                       ? nextafter(x.upper, -INFINITY)
                       : x.upper};
}

// At x, or just beside it: on the left if `beside` is negative, and on the right if it is positive.
static double level_at(ActivationKind kind, double x, double beside) {
    double sign = x != 0 ? x : beside;
    if (kind == ACTIVATION_STEP || kind == ACTIVATION_ABOVE)
        return kind == ACTIVATION_STEP ? sign >= 0 : sign > 0;
    if (kind == ACTIVATION_SIGN)
        return (sign > 0) - (sign < 0);
    double whole = floor(x);
    if (kind == ACTIVATION_FLOOR)
        return whole - (whole == x && beside < 0);
    if (fabs(x - trunc(x)) != 0.5)
        return round(x);
    return whole + (beside != 0 ? beside > 0 : fmod(whole, 2) != 0);
}

Range state_levels(const CheckState *state, ActivationKind kind, Element operand) {
    return (Range){level_at(kind, state->lower[operand], state->open_lower[operand]),
                   level_at(kind, state->upper[operand], -state->open_upper[operand])};
}
