// Splits a property into cases, and searches those that share a box on one circuit.
#include "search/search.h"

#include "passes/intervals.h"
#include "search/cases.h"
#include "search/forest/forest.h"
#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Problem *problem;
    const SearchSettings *settings;
    Cases cases;
    uint64_t *box_keys; // per case: equal for equal boxes, and 0 once it needs no more search
    Box box, scratch_box;
    Record record;
    Remainder remainder;
} Solve;

typedef struct {
    bool translated;
    Wire wires[2];
    size_t count;
} Conjunct;

// The circuit for the cases that share a box.
typedef struct {
    Translation translation;
    Conjunct *conjuncts; // per formula
    Wire objective;
    Forest forest;
} Group;

static uint64_t box_key(const Box *box) {
    uint64_t key = 0;
    for (size_t i = 0; i < box->size; i++) {
        uint64_t bits[2];
        memcpy(&bits[0], &box->lower[i], sizeof *bits);
        memcpy(&bits[1], &box->upper[i], sizeof *bits);
        key =
            (((key >> 31U) ^ key ^ bits[0]) * 0x9e3779b97f4a7c15U ^ bits[1]) * 0xbf58476d1ce4e5b9U;
    }
    return box->empty ? 0 : key | 1U;
}

// The hull of the boxes with this key, so that two boxes that happen to share one do no harm.
static bool group_box(Solve *solve, size_t first, Error *error) {
    Box *box = &solve->box;
    const Box *other = &solve->scratch_box;
    TRY(cases_box(&solve->cases, first, solve->problem, box, error));
    for (size_t c = first + 1; c < solve->cases.count; c++) {
        if (solve->box_keys[c] != solve->box_keys[first])
            continue;
        TRY(cases_box(&solve->cases, c, solve->problem, &solve->scratch_box, error));
        for (size_t i = 0; i < box->size; i++) {
            box->lower[i] = lesser(other->lower[i], box->lower[i]);
            box->upper[i] = greater(other->upper[i], box->upper[i]);
        }
    }
    return true;
}

static bool is_whole_region(const Problem *problem, const Box *box) {
    for (size_t i = 0; i < box->size; i++) {
        Element input = problem->graph.variables[ROLE_INPUT][i];
        TRY(box->lower[i] == problem->bounds.lower[input] &&
            box->upper[i] == problem->bounds.upper[input]);
    }
    return true;
}

// Appends a conjunct's wires to a list. The box or the circuit may stand for it already.
static void append_wires(const Solve *solve, Group *group, size_t index, Wire *list,
                         size_t *count) {
    const Formula *formula = solve->cases.formulas[index];
    Conjunct *conjunct = &group->conjuncts[index];
    if (!conjunct->translated && !formula_is_input_bound(formula))
        conjunct->count = translate_conjunct(&group->translation, formula, conjunct->wires);
    conjunct->translated = true;
    for (size_t k = 0; k < conjunct->count; k++)
        list[(*count)++] = conjunct->wires[k];
}

// In a verification every inequality is a margin, so that the search prefers points with room to
// be rounded. An equation leaves no room.
static Goal make_goal(Solve *solve, Group *group, const Case *item) {
    const Cases *cases = &solve->cases;
    Circuit *circuit = &group->translation.circuit;
    size_t conjuncts = cases->shared_count + item->count;
    Wire *wires = NEW(&circuit->arena, Wire, 2 * conjuncts + 1);
    Goal goal = {.wires = wires, .incumbent = &solve->record.incumbent};
    for (int margins = 1; wires && margins >= 0; margins--) {
        for (size_t k = 0; k < conjuncts; k++) {
            size_t index = k < item->count ? item->conjuncts[k] : k - item->count;
            if (margins == (solve->problem->sense == SENSE_NONE &&
                            cases->formulas[index]->kind != FORMULA_EQUAL))
                append_wires(solve, group, index, wires, &goal.count);
        }
        if (goal.count == 0)
            wires[goal.count++] = group->objective;
        goal.margin_count = margins ? goal.count : goal.margin_count;
    }
    return goal;
}

static bool mentions_outputs(const Formula *comparison) {
    for (size_t k = 0; k < comparison->expression.count; k++)
        if (comparison->expression.terms[k].role == ROLE_OUTPUT)
            return true;
    return false;
}

static bool build_group(Solve *solve, Group *group, size_t first, const Bounds *bounds,
                        Error *error) {
    const Problem *problem = solve->problem;
    const Cases *cases = &solve->cases;
    TRY(translate_graph(&group->translation, problem, bounds, error));
    Circuit *circuit = &group->translation.circuit;
    group->conjuncts = NEW(&circuit->arena, Conjunct, cases->formula_count);
    Goal *goals = NEW(&circuit->arena, Goal, cases->count - first);
    Wire *constraints = NEW(&circuit->arena, Wire, 2 * cases->shared_count);
    TRY(arena_ok(&circuit->arena, error));
    Forest *forest = &group->forest;
    *forest = (Forest){circuit, constraints, 0, goals, 0, &solve->record, solve->settings->attack};
    group->objective = problem->sense == SENSE_NONE
                           ? circuit_add_constant(circuit, (Range){-1, -1})
                           : translate_expression(&group->translation, &problem->objective,
                                                  sense_sign(problem->sense));
    uint64_t key = solve->box_keys[first];
    for (size_t c = first; c < cases->count; c++)
        if (solve->box_keys[c] == key) {
            goals[forest->goal_count++] = make_goal(solve, group, &cases->items[c]);
            solve->box_keys[c] = 0;
        }
    for (size_t k = 0; k < cases->shared_count; k++)
        if (!mentions_outputs(cases->formulas[k]))
            append_wires(solve, group, k, constraints, &forest->constraint_count);
    return circuit_finish(circuit, error);
}

static bool search_group(Solve *solve, size_t first, const Job *job, Error *error) {
    const Problem *problem = solve->problem;
    TRY(group_box(solve, first, error));
    Arena arena = {0};
    Bounds bounds = problem->bounds;
    Group group = {0};
    solve->record.translation = &group.translation;
    bool ok = (is_whole_region(problem, &solve->box) ||
               intervals_over_box(&problem->graph, &solve->box, &arena, &bounds, error)) &&
              build_group(solve, &group, first, &bounds, error) &&
              forest_search(&group.forest, job, &solve->remainder, error);
    solve->record.translation = NULL;
    circuit_free(&group.translation.circuit);
    arena_free(&arena);
    if (solve->record.failed)
        *error = solve->record.error;
    return ok && !solve->record.failed;
}

static bool search_groups(Solve *solve, const Job *job, Error *error) {
    Cases *cases = &solve->cases;
    size_t inputs = solve->problem->graph.variable_count[ROLE_INPUT];
    TRY(cases_split(cases, &solve->problem->property, error));
    solve->box_keys = NEW(&cases->arena, uint64_t, cases->count);
    double *sides = NEW(&cases->arena, double, 4 * inputs);
    TRY(arena_ok(&cases->arena, error));
    solve->box = (Box){sides, sides + inputs, inputs, false};
    solve->scratch_box = (Box){sides + 2 * inputs, sides + 3 * inputs, inputs, false};
    solve->record.box = &solve->box;
    for (size_t c = 0; c < cases->count; c++) {
        TRY(cases_box(cases, c, solve->problem, &solve->box, error));
        solve->box_keys[c] = box_key(&solve->box);
    }
    for (size_t c = 0; c < cases->count && solve->record.incumbent.cutoff > -INFINITY; c++) {
        if (solve->box_keys[c] && c > 0 && job_expired(job)) {
            solve->remainder.interrupted = true;
            solve->remainder.bound = -INFINITY;
            break;
        }
        if (solve->box_keys[c])
            TRY(search_group(solve, c, job, error));
    }
    return true;
}

static void conclude(const Solve *solve, Answer *answer) {
    const Record *record = &solve->record;
    const Remainder *remainder = &solve->remainder;
    double cutoff = record->incumbent.cutoff;
    bool complete =
        remainder->bound > cutoff || remainder->bound == INFINITY || cutoff == -INFINITY;
    if (complete)
        answer->outcome = record->found ? OUTCOME_SOLVED : OUTCOME_INFEASIBLE;
    else
        answer->outcome = remainder->interrupted ? OUTCOME_TIMED_OUT : OUTCOME_UNKNOWN;
    answer->method = remainder->method;
    answer->trusted_cbc = remainder->trusted_cbc;
    answer->subproblems = remainder->processed;
    if (solve->problem->sense == SENSE_NONE)
        return;
    double sign = sense_sign(solve->problem->sense);
    double bound = lesser(remainder->bound, cutoff);
    answer->objective = record->found ? sign * record->objective : NAN;
    answer->bound = isfinite(bound) && answer->outcome != OUTCOME_INFEASIBLE ? sign * bound : NAN;
}

bool search_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                  Answer *answer, Error *error) {
    *answer = (Answer){.objective = NAN, .bound = NAN};
    Solve solve = {problem, settings, .remainder = {.bound = INFINITY, .method = "intervals"}};
    bool ok = record_open(&solve.record, problem, settings->gap, error) &&
              search_groups(&solve, job, error);
    double *values = record_close(&solve.record);
    arena_free(&solve.cases.arena);
    if (!ok) {
        free(values);
        return false;
    }
    answer->values = values;
    conclude(&solve, answer);
    return true;
}
