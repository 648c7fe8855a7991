// A case whose objective and comparisons are sums over trees, as a field whose rows have floors.
#include "search/ensemble/additive.h"
#include "search/ensemble/descent.h"
#include "search/ensemble/query.h"
#include "support/tuning.h"

#include <string.h>

// The objective, if there is one, is the first row. Every other row must not be negative.
typedef struct {
    EnsembleQuery *query;
    EnsembleCase *part;
    AdditiveRow *rows;
    const Formula **sources; // per row; NULL unless it is a comparison
    size_t count;
    double *floors, *tolerances;
    bool has_doubts; // some slab in the search is doubtful
    bool has_missed; // some point has failed its replay
} SumSearch;

static bool add_row(SumSearch *search, const Formula *source, const Expression *expression,
                    double sign, Arena *arena, bool *additive) {
    search->sources[search->count] = source;
    return additive_row(&search->part->space, expression, sign, arena,
                        &search->rows[search->count++], additive, search->query->error);
}

static bool list_rows(SumSearch *search, Arena *arena, bool *additive) {
    const Problem *problem = search->query->problem;
    const SearchSettings *settings = search->query->settings;
    const EnsembleCase *part = search->part;
    if (problem->sense != SENSE_NONE)
        TRY(add_row(search, NULL, &problem->objective, -sense_sign(problem->sense), arena,
                    additive));
    search->rows->distance = settings->costs ? -1 : 0;
    for (size_t k = 0; k < part->count && *additive; k++) {
        const Formula *formula = part->conjuncts[k];
        *additive = formula_is_comparison(formula);
        if (!*additive || formula_is_input_bound(formula))
            continue;
        if (ball_is_stated_by(problem->ball, formula)) {
            TRY(add_row(search, NULL, &(Expression){.constant = -formula->expression.constant}, 1,
                        arena, additive));
            search->rows[search->count - 1].distance = -1;
            continue;
        }
        TRY(add_row(search, formula, &formula->expression, -1, arena, additive));
        TRY(formula->kind != FORMULA_EQUAL ||
            add_row(search, formula, &formula->expression, 1, arena, additive));
    }
    if (settings->within_l1 || !search->count) {
        TRY(add_row(search, NULL, &(Expression){.constant = settings->radius}, 1, arena, additive));
        search->rows[search->count - 1].distance = settings->within_l1 ? -1 : 0;
    }
    return true;
}

// A slab counts as its best end, so the rows must agree on which that is.
static bool choose_ends(SumSearch *search, Arena *arena) {
    Space *space = &search->part->space;
    for (size_t i = 0; i < space->count; i++) {
        Coordinate *coordinate = &space->coordinates[i];
        bool up = false;
        bool down = false;
        for (const AdditiveRow *row = search->rows; row < search->rows + search->count; row++) {
            up |= row->coefficients[space->graph->variables[ROLE_INPUT][i]] > 0;
            down |= row->coefficients[space->graph->variables[ROLE_INPUT][i]] < 0;
        }
        coordinate->pull = up - down;
        bool to_center =
            search->query->problem->ball || (space->costs && space->costs->prices[i] > 0);
        if (up + down + to_center < 2)
            continue;
        TRY(space_separate(space, i, arena, search->query->error));
        for (size_t k = 0; k < coordinate->count; k++)
            if (coordinate->slabs[k].lower < coordinate->slabs[k].upper)
                return FAIL(search->query->error,
                            "the query's linear terms pull X_%zu both ways, which the search over "
                            "trees takes only of an integer with a small range" MILP_ADVICE,
                            i);
    }
    return true;
}

// Below this, the field's part of a row leaves its true value short of `wanted`.
static double floor_for(const AdditiveRow *row, double wanted) {
    Inexact rest = inexact_add((Inexact){wanted, 0}, inexact_negate(row->constant));
    return round_down(rest.value - rest.error);
}

static double gain_above(const SumSearch *search, double value) {
    Inexact gain = inexact_add((Inexact){value, search->tolerances[0]}, search->rows->constant);
    return round_up(gain.value + gain.error);
}

// A checker takes the lattice of all votes, and not of their weighted sums in reach.
static double provable_quantum(const Graph *graph, const AdditiveRow *row) {
    double quantum = row->quantum;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        double of_votes = node->kind == OP_ENSEMBLE ? trees_quantum(node->ensemble.trees) : 0;
        for (Element e = node->first; of_votes > 0 && e < node->first + node->size; e++)
            if (row->coefficients[e] != 0)
                quantum = lesser(of_votes * lowest_bit(row->coefficients[e]), quantum);
    }
    return quantum;
}

static void set_floors(SumSearch *search) {
    bool optimizes = query_optimizes(search->query);
    for (size_t r = 0; r < search->count; r++) {
        const AdditiveRow *row = &search->rows[r];
        bool strict = !optimizes && search->sources[r] && search->sources[r]->kind == FORMULA_BELOW;
        search->floors[r] = floor_for(row, !strict ? 0
                                           : search->part->space.is_proven
                                               ? provable_quantum(search->part->space.graph, row)
                                               : row->quantum);
    }
    if (optimizes) // no point is below the size
        search->floors[0] = search->query->found ? floor_for(search->rows, search->query->wanted)
                                                 : -2 * search->rows->size;
}

static double just_above(const SumSearch *search, size_t row, double value) {
    return round_up(value + 2 * search->tolerances[row] +
                    LEAST_RISE * search->rows[row].constant.error);
}

static void raise_objective(SumSearch *search, double value) {
    EnsembleQuery *query = search->query;
    double least = query->found ? floor_for(search->rows, query->wanted) : -INFINITY;
    double past = just_above(search, 0, value);
    if (past > least) {
        query->conceded = greater(gain_above(search, past), query->conceded);
        search->has_missed = true;
    }
    search->floors[0] = greater(greater(least, past), search->floors[0]);
}

// No proof gets past a point that fails its replay, but a point with more room may still be found.
static bool raise_comparison(SumSearch *search, const double *values) {
    size_t closest = search->count;
    double least = INFINITY;
    for (size_t r = 0; r < search->count; r++) {
        const Formula *source = search->sources[r];
        double room = (values[r] - search->floors[r]) /
                      (search->rows[r].constant.error + search->tolerances[r]);
        if (source && source->kind != FORMULA_EQUAL && !formula_compares_inputs(source) &&
            room < least) {
            closest = r;
            least = room;
        }
    }
    const AdditiveRow *row = &search->rows[closest < search->count ? closest : 0];
    query_obstruct(search->query, (Obstacle){-(values[row - search->rows] + row->constant.value),
                                             row->constant.error});
    search->has_missed = true;
    TRY(closest < search->count && !search->has_doubts && !search->part->space.is_proven);
    search->floors[closest] = just_above(search, closest, values[closest]);
    return true;
}

static bool offer(void *listener, const uint32_t *slabs, const double *values) {
    SumSearch *search = listener;
    query_try(search->query, search->part, slabs);
    TRY(!query_is_over(search->query));
    if (!query_optimizes(search->query))
        return raise_comparison(search, values);
    raise_objective(search, values[0]);
    return true;
}

static bool descend_once(SumSearch *search, TreeField *field) {
    EnsembleQuery *query = search->query;
    EnsembleCase *part = search->part;
    set_floors(search);
    Descent descent = {search->floors, search->tolerances, offer, search, .budget = part->budget};
    DescentProof proof = {
        {query->problem->prover, .scope = part->scope}, &part->space, search->sources};
    descent.proof = query->problem->prover ? &proof : NULL;
    bool ok = descend(&descent, field, query->job, query->error);
    trace_free(&proof.trace);
    TRY(ok && !query->failed);
    query->subproblems += descent.subproblems;
    part->finished = descent.finished || descent.stopped;
    if (query_optimizes(query) && !descent.finished)
        part->bound = lesser(gain_above(search, descent.bound), part->bound);
    return true;
}

// Returns whether there are any.
static bool find_doubts(const Space *space, bool *doubtful) {
    bool any = false;
    for (size_t i = 0; i < space->count; i++)
        for (size_t k = 0; k < space->coordinates[i].count; k++)
            any |= *doubtful++ = space->coordinates[i].slabs[k].doubtful;
    return any;
}

// If a doubtful slab may be why a point has failed, the others are searched again for points.
static bool search_field(SumSearch *search, TreeField *field, Arena *arena) {
    EnsembleCase *part = search->part;
    bool *doubtful = NEW(arena, bool, field->size.cells);
    TRY(arena_ok(arena, search->query->error));
    search->has_doubts = find_doubts(&part->space, doubtful);
    for (size_t r = 0; r < search->count; r++) {
        double size = search->rows[r].size;
        search->tolerances[r] = tree_field_tolerance(field, size);
        field->multipliers[r] = (r && query_optimizes(search->query) ? CONSTRAINT_WEIGHT : 1) /
                                (size > 1e-100 ? size : 1);
    }
    TRY(descend_once(search, field));
    if (!part->finished || !search->has_missed || !search->has_doubts || part->space.is_proven ||
        query_is_over(search->query))
        return true;
    search->has_doubts = false;
    for (size_t c = 0; c < field->size.cells; c++)
        field->dead_cells[c] |= doubtful[c];
    return descend_once(search, field);
}

bool search_sums(EnsembleQuery *query, EnsembleCase *part, Arena *arena, bool *additive) {
    size_t most = 2 * part->count + 2;
    SumSearch search = {query,
                        part,
                        NEW(arena, AdditiveRow, most),
                        NEW(arena, const Formula *, most),
                        .floors = NEW(arena, double, most),
                        .tolerances = NEW(arena, double, most)};
    *additive = !part->space.stacked;
    TRY(arena_ok(arena, query->error) && list_rows(&search, arena, additive));
    if (!*additive)
        return true;
    TreeField field = {0};
    bool ok = choose_ends(&search, arena) &&
              tree_field_build(&part->space, search.rows, search.count, &field, query->error) &&
              search_field(&search, &field, arena);
    arena_free(&field.arena);
    return ok;
}
