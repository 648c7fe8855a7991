// A case whose objective and comparisons are sums over trees, as a forest whose rows have floors.
#include "search/ensemble/additive.h"
#include "search/ensemble/descent.h"
#include "search/ensemble/quest.h"

#include <string.h>

// Of the objective's, at the start.
#define CONSTRAINT_WEIGHT 0.1
// A floor that rises past a failed point does so by this share of the row's error at least.
#define LEAST_RISE 0.125

// The objective, if there is one, is the first row. Every other row must not be negative.
typedef struct {
    Quest *quest;
    Errand *errand;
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
    return additive_row(&search->errand->space, expression, sign, arena,
                        &search->rows[search->count++], additive, search->quest->error);
}

static bool list_rows(SumSearch *search, Arena *arena, bool *additive) {
    const Problem *problem = search->quest->problem;
    const SearchSettings *settings = search->quest->settings;
    const Errand *errand = search->errand;
    if (problem->sense != SENSE_NONE)
        TRY(add_row(search, NULL, &problem->objective, -sense_sign(problem->sense), arena,
                    additive));
    for (size_t k = 0; k < errand->count && *additive; k++) {
        const Formula *formula = errand->conjuncts[k];
        *additive = formula_is_comparison(formula);
        if (!*additive || formula_is_input_bound(formula))
            continue;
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
    Space *space = &search->errand->space;
    for (size_t i = 0; i < space->count; i++) {
        Coordinate *coordinate = &space->coordinates[i];
        bool up = false;
        bool down = false;
        for (const AdditiveRow *row = search->rows; row < search->rows + search->count; row++) {
            up |= row->coefficients[space->graph->variables[ROLE_INPUT][i]] > 0;
            down |= row->coefficients[space->graph->variables[ROLE_INPUT][i]] < 0;
        }
        coordinate->pull = up - down;
        if (!up || !down)
            continue;
        TRY(space_separate(space, i, arena, search->quest->error));
        for (size_t k = 0; k < coordinate->count; k++)
            if (coordinate->slabs[k].lower < coordinate->slabs[k].upper)
                return FAIL(search->quest->error,
                            "the query's linear terms pull X_%zu both ways, which the search over "
                            "trees takes only of an integer with a small range" MILP_ADVICE,
                            i);
    }
    return true;
}

// Below this, the forest's part of a row leaves its true value short of `wanted`.
static double floor_for(const AdditiveRow *row, double wanted) {
    Inexact rest = inexact_add((Inexact){wanted, 0}, inexact_negate(row->constant));
    return round_down(rest.value - rest.error);
}

static double gain_above(const SumSearch *search, double value) {
    Inexact gain = inexact_add((Inexact){value, search->tolerances[0]}, search->rows->constant);
    return round_up(gain.value + gain.error);
}

static void set_floors(SumSearch *search) {
    bool optimizes = quest_optimizes(search->quest);
    for (size_t r = 0; r < search->count; r++) {
        const AdditiveRow *row = &search->rows[r];
        bool strict = !optimizes && search->sources[r] && search->sources[r]->kind == FORMULA_BELOW;
        search->floors[r] = floor_for(row, strict ? row->quantum : 0);
    }
    if (optimizes) // no point is below the size
        search->floors[0] = search->quest->found ? floor_for(search->rows, search->quest->wanted)
                                                 : -2 * search->rows->size;
}

static double just_above(const SumSearch *search, size_t row, double value) {
    return round_up(value + 2 * search->tolerances[row] +
                    LEAST_RISE * search->rows[row].constant.error);
}

static void raise_objective(SumSearch *search, double value) {
    Quest *quest = search->quest;
    double least = quest->found ? floor_for(search->rows, quest->wanted) : -INFINITY;
    double past = just_above(search, 0, value);
    if (past > least) {
        quest->conceded = greater(gain_above(search, past), quest->conceded);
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
    quest_obstruct(search->quest, (Obstacle){-(values[row - search->rows] + row->constant.value),
                                             row->constant.error});
    search->has_missed = true;
    TRY(closest < search->count && !search->has_doubts);
    search->floors[closest] = just_above(search, closest, values[closest]);
    return true;
}

static bool offer(void *listener, const uint32_t *slabs, const double *values) {
    SumSearch *search = listener;
    quest_try(search->quest, search->errand, slabs);
    TRY(!quest_is_over(search->quest));
    if (!quest_optimizes(search->quest))
        return raise_comparison(search, values);
    raise_objective(search, values[0]);
    return true;
}

static bool descend_once(SumSearch *search, Forest *forest) {
    Quest *quest = search->quest;
    Errand *errand = search->errand;
    set_floors(search);
    Descent descent = {search->floors, search->tolerances, offer, search, .budget = errand->budget};
    TRY(descend(&descent, forest, quest->job, quest->error) && !quest->failed);
    quest->subproblems += descent.subproblems;
    errand->finished = descent.finished || descent.stopped;
    if (quest_optimizes(quest) && !descent.finished)
        errand->bound = lesser(gain_above(search, descent.bound), errand->bound);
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
static bool search_forest(SumSearch *search, Forest *forest, Arena *arena) {
    Errand *errand = search->errand;
    bool *doubtful = NEW(arena, bool, forest->size.cells);
    TRY(arena_ok(arena, search->quest->error));
    search->has_doubts = find_doubts(&errand->space, doubtful);
    for (size_t r = 0; r < search->count; r++) {
        double size = search->rows[r].size;
        search->tolerances[r] = forest_tolerance(forest, size);
        forest->multipliers[r] = (r && quest_optimizes(search->quest) ? CONSTRAINT_WEIGHT : 1) /
                                 (size > 1e-100 ? size : 1);
    }
    TRY(descend_once(search, forest));
    if (!errand->finished || !search->has_missed || !search->has_doubts ||
        quest_is_over(search->quest))
        return true;
    search->has_doubts = false;
    for (size_t c = 0; c < forest->size.cells; c++)
        forest->dead_cells[c] |= doubtful[c];
    return descend_once(search, forest);
}

bool search_sums(Quest *quest, Errand *errand, Arena *arena, bool *additive) {
    size_t most = 2 * errand->count + 2;
    SumSearch search = {quest,
                        errand,
                        NEW(arena, AdditiveRow, most),
                        NEW(arena, const Formula *, most),
                        .floors = NEW(arena, double, most),
                        .tolerances = NEW(arena, double, most)};
    *additive = !errand->space.stacked;
    TRY(arena_ok(arena, quest->error) && list_rows(&search, arena, additive));
    if (!*additive)
        return true;
    Forest forest = {0};
    bool ok = choose_ends(&search, arena) &&
              forest_plant(&errand->space, search.rows, search.count, &forest, quest->error) &&
              search_forest(&search, &forest, arena);
    arena_free(&forest.arena);
    return ok;
}
