// Branch and bound on boxes of slabs, by interval arithmetic. Its bound is each tree's best leaf,
// which is weak, but it takes anything after the trees, and ends where they are all constant.
#include "search/ensemble/query.h"

#include "ir/operator.h"
#include "search/ensemble/proof.h"

#include <string.h>

enum { MOST_LEVELS = 8192 };

// How many trees have their first open split on an input, and the slab after one such split.
typedef struct {
    uint32_t trees, slab;
} Nomination;

typedef struct {
    EnsembleQuery *query;
    EnsembleCase *part;
    Scratch scratch;
    CellRange *ranges; // per input: the slabs of the box
    uint32_t *middles;
    Nomination *nominations;
    int *pulls;            // per input: bit 0 if the query gains as it falls, and bit 1 as it rises
    double *lower, *upper; // per element
    double *kept_lower, *kept_upper; // per input: its feature's bounds before they were rounded
    size_t subproblems;
    bool stopped;
    Trace trace;
} BoxSearch;

// Trees see a feature rounded into the box's cells. What else reads it does not.
static void swap_features(BoxSearch *search, bool into_cells) {
    const Space *space = &search->part->space;
    for (size_t i = 0; i < space->count; i++) {
        const Coordinate *at = &space->coordinates[i];
        if (!at->axis)
            continue;
        double *lower = &search->lower[at->axis->element];
        double *upper = &search->upper[at->axis->element];
        if (into_cells) {
            search->kept_lower[i] = *lower;
            search->kept_upper[i] = *upper;
        }
        *lower = into_cells ? cell_least(at->axis, at->slabs[search->ranges[i].first].cell)
                            : search->kept_lower[i];
        *upper = into_cells ? cell_greatest(at->axis, at->slabs[search->ranges[i].end - 1].cell)
                            : search->kept_upper[i];
    }
}

// Returns whether some leaf in reach has a value.
static bool nominate(BoxSearch *search, const Ensemble *ensemble, const TreeNode *at) {
    const Space *space = &search->part->space;
    if (at->kind != TREE_SPLIT)
        return at->kind == TREE_LEAF;
    bool first = ensemble_reaches(ensemble, at, 0, search->lower, search->upper);
    if (!first || !ensemble_reaches(ensemble, at, 1, search->lower, search->upper))
        return nominate(search, ensemble, split_child(ensemble->trees, at, !first));
    Element element = ensemble->features[at->feature];
    uint32_t input = space->input_of[space->grid.axis_of[element]];
    if (input == NO_AXIS)
        return true;
    const Coordinate *coordinate = &space->coordinates[input];
    const double *cuts = ensemble->trees->cuts + at->first;
    double cut = cuts[cuts_below(cuts, at->count, search->lower[element])];
    search->nominations[input].trees++;
    search->nominations[input].slab = coordinate->starts[first_cell_past(coordinate->axis, cut)];
    return true;
}

// Returns false if the model fails on the whole box.
static bool enclose(BoxSearch *search) {
    const Space *space = &search->part->space;
    const Graph *graph = space->graph;
    memcpy(search->lower, space->bounds.lower, graph->element_count * sizeof(double));
    memcpy(search->upper, space->bounds.upper, graph->element_count * sizeof(double));
    for (size_t i = 0; i < space->count; i++) {
        const Slab *first = &space->coordinates[i].slabs[search->ranges[i].first];
        const Slab *last = &space->coordinates[i].slabs[search->ranges[i].end - 1];
        search->lower[graph->variables[ROLE_INPUT][i]] =
            lesser(space_end(space, i, first, -1), space_end(space, i, last, -1));
        search->upper[graph->variables[ROLE_INPUT][i]] =
            greater(space_end(space, i, first, 1), space_end(space, i, last, 1));
        search->nominations[i].trees = 0;
    }
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const Trees *trees = node->kind == OP_ENSEMBLE ? node->ensemble.trees : NULL;
        if (trees)
            swap_features(search, true);
        node_enclose(node, &search->scratch, search->lower, search->upper);
        for (size_t t = 0; trees && t < trees->count; t++)
            TRY(nominate(search, &node->ensemble, &trees->nodes[trees->roots[t]]) ||
                space->is_proven);
        if (trees)
            swap_features(search, false);
    }
    return true;
}

// The greatest value of sign·expression on the box. It is exact where a label makes it so.
static double greatest_value(const BoxSearch *search, const Expression *expression, double sign) {
    Inexact sum = {sign * expression->constant, expression->constant_error};
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        Inexact factor = inexact_relative(sign * term->coefficient, expression->relative_error);
        Element element = term_element(search->part->space.graph, term);
        double end = (factor.value > 0 ? search->upper : search->lower)[element];
        sum = inexact_add(sum, inexact_multiply(factor, (Inexact){end, 0}));
    }
    return isnan(sum.value) ? INFINITY
           : sum.error > 0  ? round_up(sum.value + sum.error)
                            : sum.value;
}

// Bounds how far inside the formula a point of the box can be. It is negative if none is.
static double greatest_room(const BoxSearch *search, const Formula *formula) {
    if (formula_is_comparison(formula)) {
        double room = greatest_value(search, &formula->expression, -1);
        if (formula->kind == FORMULA_EQUAL)
            return lesser(greatest_value(search, &formula->expression, 1), room);
        return room == 0 && formula->kind == FORMULA_BELOW && !query_optimizes(search->query)
                   ? -DBL_MIN
                   : room;
    }
    double room = formula->kind == FORMULA_AND ? INFINITY : -INFINITY;
    for (size_t i = 0; i < formula->child_count; i++) {
        double child = greatest_room(search, &formula->children[i]);
        room = formula->kind == FORMULA_AND ? lesser(child, room) : greater(child, room);
    }
    return room;
}

// A bound on the gain, or in a verification on the room. −INFINITY if the box has no point.
static double promise(BoxSearch *search) {
    const Problem *problem = search->query->problem;
    double room = enclose(search) ? INFINITY : -INFINITY;
    for (size_t k = 0; k < search->part->count && room >= 0; k++)
        room = lesser(greatest_room(search, search->part->conjuncts[k]), room);
    if (room < 0 || problem->sense == SENSE_NONE)
        return room < 0 ? -INFINITY : room;
    return greatest_value(search, &problem->objective, -sense_sign(problem->sense));
}

static bool is_wanted(const EnsembleQuery *query, double bound) {
    return bound > -INFINITY && !query_is_over(query) && !(query->found && bound < query->wanted);
}

static void settle(BoxSearch *search, double bound) {
    EnsembleQuery *query = search->query;
    if (!is_wanted(query, bound))
        return;
    if (query_optimizes(query))
        query->conceded = greater(bound, query->conceded);
    else
        query_obstruct(query, (Obstacle){0, lesser(bound, DBL_MAX)});
}

// Once the trees are constant, the query may still tell an input's slabs apart.
static void nominate_mentioned(BoxSearch *search, size_t *input) {
    for (size_t i = 0; i < search->part->space.count && !search->nominations[*input].trees; i++)
        if (search->pulls[i] && search->ranges[i].first + 1 < search->ranges[i].end) {
            *input = i;
            search->nominations[i] = (Nomination){1, search->middles[i] + 1};
        }
}

// `open` gains the bounds of the boxes that are left unsearched.
static void search_box(BoxSearch *search, int level, double *open) {
    EnsembleQuery *query = search->query;
    const Space *space = &search->part->space;
    double bound = promise(search);
    size_t input = 0;
    for (size_t i = 0; i < space->count; i++) {
        search->middles[i] = (search->ranges[i].first + search->ranges[i].end - 1) / 2;
        input = search->nominations[i].trees > search->nominations[input].trees ? i : input;
    }
    nominate_mentioned(search, &input);
    if (is_wanted(query, bound))
        query_try(query, search->part, search->middles);
    if (!is_wanted(query, bound) || !search->nominations[input].trees) {
        settle(search, bound);
        return;
    }
    if (level == MOST_LEVELS)
        query->failed = !FAIL(
            query->error, "the search over the trees passes its limit of %d levels", MOST_LEVELS);
    CellRange whole = search->ranges[input];
    uint32_t cut = search->nominations[input].slab;
    CellRange sides[] = {{whole.first, cut}, {cut, whole.end}};
    double bounds[2];
    ProofScope scopes[2] = {0};
    if (space->is_proven)
        space_prove_split(space, &search->trace, input, cut, scopes);
    for (int side = 0; side < 2; side++) {
        search->ranges[input] = sides[side];
        bounds[side] = promise(search);
    }
    for (int k = 0, side = bounds[1] > bounds[0]; k < 2; k++, side = !side) {
        trace_enter(&search->trace, scopes[side]);
        if (space->is_proven && bounds[side] == -INFINITY) {
            trace_enclose(&search->trace, NO_NAME);
            trace_leave_for(&search->trace, 0);
        }
        if (!is_wanted(query, bounds[side]))
            continue;
        search->ranges[input] = sides[side];
        search->stopped |= search->subproblems >= search->part->budget || job_expired(query->job);
        if (search->stopped) {
            *open = greater(bounds[side], *open);
            continue;
        }
        search->subproblems++;
        search_box(search, level + 1, open);
    }
    search->ranges[input] = whole;
}

static void note_pulls(BoxSearch *search, const Expression *expression, double sign) {
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        if (term->role == ROLE_INPUT)
            search->pulls[term->index] |= sign * term->coefficient > 0 ? 2 : 1;
}

static void note_formula(BoxSearch *search, const Formula *formula) {
    note_pulls(search, &formula->expression, -1);
    if (formula->kind == FORMULA_EQUAL)
        note_pulls(search, &formula->expression, 1);
    for (size_t i = 0; i < formula->child_count; i++)
        note_formula(search, &formula->children[i]);
}

static bool follow_pulls(BoxSearch *search, Arena *arena) {
    const Problem *problem = search->query->problem;
    EnsembleCase *part = search->part;
    note_pulls(search, &problem->objective, -sense_sign(problem->sense));
    for (size_t k = 0; k < part->count; k++)
        if (!formula_is_input_bound(part->conjuncts[k]))
            note_formula(search, part->conjuncts[k]);
    for (size_t i = 0; i < part->space.count; i++) {
        part->space.coordinates[i].pull = (search->pulls[i] == 2) - (search->pulls[i] == 1);
        TRY(search->pulls[i] != 3 || space_separate(&part->space, i, arena, search->query->error));
    }
    return true;
}

bool search_boxes(EnsembleQuery *query, EnsembleCase *part, Arena *arena) {
    const Space *space = &part->space;
    if (query->settings->within_l1 || query->settings->costs)
        return FAIL(query->error,
                    "an L1 distance to trees needs scores that are sums of their votes");
    size_t elements = space->graph->element_count;
    BoxSearch search = {query,
                        part,
                        .ranges = NEW(arena, CellRange, space->count),
                        .middles = NEW(arena, uint32_t, space->count),
                        .nominations = NEW(arena, Nomination, space->count),
                        .pulls = NEW(arena, int, space->count),
                        .lower = NEW(arena, double, elements),
                        .upper = NEW(arena, double, elements),
                        .kept_lower = NEW(arena, double, space->count),
                        .kept_upper = NEW(arena, double, space->count),
                        .subproblems = 1,
                        .trace = {query->problem->prover, .scope = part->scope}};
    TRY(scratch_reserve(space->graph, arena, &search.scratch, query->error) &&
        follow_pulls(&search, arena));
    bool empty = false;
    for (size_t i = 0; i < space->count; i++) {
        search.ranges[i].end = (uint32_t)space->coordinates[i].count;
        empty |= !search.ranges[i].end;
    }
    double open = -INFINITY;
    if (!empty)
        search_box(&search, 0, &open);
    trace_free(&search.trace);
    query->subproblems += search.subproblems;
    part->finished = !search.stopped;
    part->bound = lesser(open, part->bound);
    return !query->failed;
}
