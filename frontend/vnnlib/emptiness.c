#include "frontend/vnnlib/emptiness.h"

#include "frontend/text.h"
#include "support/inexact.h"

enum { LOWER, UPPER, SIDES };

// No query has terms enough to bound more inputs, however many it declares.
enum { MOST_INPUTS = MAX_QUERY_TERMS };

typedef struct {
    const Formula **slot, *before;
} TrailEntry;

typedef struct {
    Arena *arena;
    const Formula **tightest; // by input and side
    TrailEntry *trail;        // undoes the bounds of a branch
    size_t trail_count, trail_capacity;
    const Formula *clash[SIDES];
    bool in_branch; // the clash is between a branch and the bounds around it
} InputEnds;

// Where rounding leaves doubt, the limit is moved outwards.
static double limit_of(const Formula *bound, int side) {
    const Expression *expression = &bound->expression;
    double coefficient = expression->terms->coefficient;
    if (fabs(coefficient) == 1 && expression->constant_error + expression->relative_error == 0)
        return 0 - expression->constant * coefficient;
    Inexact limit = inexact_divide((Inexact){0 - expression->constant, expression->constant_error},
                                   inexact_relative(coefficient, expression->relative_error));
    return limit.value + (side == UPPER ? 2 : -2) * limit.error;
}

static bool is_tighter(const Formula *bound, const Formula *other, int side) {
    double limit = limit_of(bound, side);
    double other_limit = limit_of(other, side);
    if (limit == other_limit)
        return bound->kind == FORMULA_BELOW;
    return side == UPPER ? limit < other_limit : limit > other_limit;
}

static bool clashes(const Formula *lower, const Formula *upper) {
    double least = limit_of(lower, LOWER);
    double greatest = limit_of(upper, UPPER);
    bool strict = lower->kind == FORMULA_BELOW || upper->kind == FORMULA_BELOW;
    return least > greatest || (least == greatest && strict);
}

static bool remember(InputEnds *bounds, const Formula **slot) {
    TrailEntry *trail = arena_grow(bounds->arena, bounds->trail, &bounds->trail_capacity,
                                   bounds->trail_count + 1, sizeof *trail);
    TRY(trail);
    bounds->trail = trail;
    trail[bounds->trail_count++] = (TrailEntry){slot, *slot};
    return true;
}

static void undo(InputEnds *bounds, size_t mark) {
    while (bounds->trail_count > mark) {
        TrailEntry change = bounds->trail[--bounds->trail_count];
        *change.slot = change.before;
    }
}

// Like those below, it fails on a clash, or when the arena is exhausted.
static bool apply(InputEnds *bounds, const Formula *bound, bool for_good) {
    const Term *term = bound->expression.terms;
    if (term->index >= MOST_INPUTS)
        return true;
    const Formula **pair = &bounds->tightest[SIDES * (size_t)term->index];
    for (int side = LOWER; side < SIDES; side++) {
        bool limits = bound->kind == FORMULA_EQUAL || (term->coefficient > 0) == (side == UPPER);
        if (!limits || (pair[side] && !is_tighter(bound, pair[side], side)))
            continue;
        TRY(for_good || remember(bounds, &pair[side]));
        pair[side] = bound;
    }
    if (!pair[LOWER] || !pair[UPPER] || !clashes(pair[LOWER], pair[UPPER]))
        return true;
    bounds->clash[LOWER] = pair[LOWER];
    bounds->clash[UPPER] = pair[UPPER];
    return false;
}

static bool apply_children(InputEnds *bounds, const Formula *conjunction, bool for_good) {
    for (size_t c = 0; c < conjunction->child_count; c++)
        if (formula_is_input_bound(&conjunction->children[c]))
            TRY(apply(bounds, &conjunction->children[c], for_good));
    return true;
}

// Each conjunction below `formula`, by its own bounds alone.
static bool branches_are_consistent(InputEnds *bounds, const Formula *formula) {
    for (size_t c = 0; c < formula->child_count; c++) {
        const Formula *child = &formula->children[c];
        TRY(child->kind != FORMULA_AND || apply_children(bounds, child, false));
        undo(bounds, 0);
        TRY(!child->child_count || branches_are_consistent(bounds, child));
    }
    return true;
}

static bool has_room(InputEnds *bounds, const Formula *formula);

static bool groups_have_room(InputEnds *bounds, const Formula *conjunction) {
    for (size_t c = 0; c < conjunction->child_count; c++)
        TRY(!conjunction->children[c].child_count || has_room(bounds, &conjunction->children[c]));
    return true;
}

// A `false` is meant, so it passes.
static bool has_room(InputEnds *bounds, const Formula *formula) {
    size_t mark = bounds->trail_count;
    bool room = !formula->child_count;
    if (formula_is_input_bound(formula))
        room = apply(bounds, formula, false);
    else if (formula->kind == FORMULA_AND)
        room = apply_children(bounds, formula, false) && groups_have_room(bounds, formula);
    else
        for (size_t c = 0; c < formula->child_count && !room; c++)
            room = has_room(bounds, &formula->children[c]);
    undo(bounds, mark);
    return room;
}

static void find_later_bound(const InputEnds *bounds, const Formula *formula, size_t *seen,
                             size_t *later) {
    *seen += formula_is_comparison(formula);
    if (formula == bounds->clash[LOWER] || formula == bounds->clash[UPPER])
        *later = *seen;
    for (size_t c = 0; c < formula->child_count; c++)
        find_later_bound(bounds, &formula->children[c], seen, later);
}

// A 2.0 query has its own name for the input.
static void append_element(const Query *query, size_t input, Error *error) {
    for (size_t n = 0; n < query->network_count; n++) {
        for (size_t t = 0; t < query->networks[n].tensor_count; t++) {
            const DeclaredTensor *tensor = &query->networks[n].tensors[t];
            size_t offset = input - tensor->first;
            if (tensor->role != ROLE_INPUT || offset >= shape_size(&tensor->shape))
                continue;
            Shape indices = tensor->shape;
            for (int axis = indices.rank - 1; axis >= 0; axis--) {
                indices.dims[axis] = (int64_t)(offset % (size_t)tensor->shape.dims[axis]);
                offset /= (size_t)tensor->shape.dims[axis];
            }
            error_append(error, " (%s%s)", tensor->name,
                         indices.rank ? shape_text(&indices).text : "");
        }
    }
}

static bool fail_clash(const Query *query, const InputEnds *bounds, Error *error) {
    const Formula *lower = bounds->clash[LOWER];
    const Formula *upper = bounds->clash[UPPER];
    size_t input = lower->expression.terms->index;
    error_set(error, "the bounds leave X_%zu", input);
    append_element(query, input, error);
    error_append(error, " no value: it must be %s %s and %s %s",
                 lower->kind == FORMULA_BELOW ? "above" : "at least",
                 text_digits(limit_of(lower, LOWER)).text,
                 upper->kind == FORMULA_BELOW ? "below" : "at most",
                 text_digits(limit_of(upper, UPPER)).text);
    error_append(error, bounds->in_branch ? ", and no other branch of the 'or' has room either"
                                          : "; are they swapped?");
    return false;
}

bool check_input_bounds(const Query *query, Arena *scratch, size_t *blamed, Error *error) {
    const Formula *root = &query->property;
    size_t inputs = query->variable_count[ROLE_INPUT];
    inputs = inputs < MOST_INPUTS ? inputs : MOST_INPUTS;
    InputEnds bounds = {scratch, .tightest = NEW(scratch, const Formula *, SIDES *inputs)};
    TRY(arena_ok(scratch, error));
    if (branches_are_consistent(&bounds, root) && apply_children(&bounds, root, true)) {
        bounds.in_branch = true;
        if (groups_have_room(&bounds, root))
            return true;
    }
    TRY(arena_ok(scratch, error));
    size_t seen = 0;
    find_later_bound(&bounds, root, &seen, blamed);
    return fail_clash(query, &bounds, error);
}
