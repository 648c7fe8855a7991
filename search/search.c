// Splits a property into cases, and searches those that share a box on one circuit.
#include "search/search.h"

#include "passes/bounds/intervals.h"
#include "passes/bounds/strict.h"
#include "passes/proof/trace.h"
#include "search/ensemble/ensemble.h"
#include "search/groups.h"
#include "search/portfolio/portfolio.h"
#include "search/sieve.h"
#include "support/rounding.h"

#include <stdlib.h>

typedef struct {
    size_t circuit; // that its wires belong to, counted from 1
    Wire wires[2];
    size_t count;
} Conjunct;

typedef struct {
    const Problem *problem;
    const SearchSettings *settings;
    TranslationHints hints;
    Cases cases;
    Conjunct *conjuncts; // per formula
    size_t circuit_count;
    Box region, box, scratch_box; // of the property, and of the group in hand
    Box inner_region, inner_box;
    Record record;
    Remainder remainder;
} Solve;

// The circuit of a group, and what is asked of it.
typedef struct {
    Translation translation;
    Wire objective;
    Portfolio portfolio;
} GroupSearch;

static bool is_whole_region(const Box *region, const Box *box) {
    for (size_t i = 0; i < box->size; i++)
        TRY(box->lower[i] == region->lower[i] && box->upper[i] == region->upper[i]);
    return true;
}

// The box stands for a bound on an input, unless it has only that strict end left.
static bool needs_wires(const Solve *solve, const GroupSearch *query, const Formula *formula) {
    TRY(!(solve->hints.omits_distance && ball_is_stated_by(solve->problem->ball, formula)));
    return !formula_is_input_bound(formula) ||
           (formula->kind == FORMULA_BELOW && solve->problem->sense == SENSE_NONE &&
            strict_is_refuted(&solve->problem->graph, query->translation.bounds,
                              &formula->expression));
}

// Appends a conjunct's wires to a list. The box or the circuit may stand for it already.
static void append_wires(Solve *solve, GroupSearch *query, size_t index, Wire *list,
                         size_t *count) {
    const Formula *formula = solve->cases.formulas[index];
    Conjunct *conjunct = &solve->conjuncts[index];
    if (conjunct->circuit != solve->circuit_count)
        conjunct->count = needs_wires(solve, query, formula)
                              ? translate_conjunct(&query->translation, formula, conjunct->wires)
                              : 0;
    conjunct->circuit = solve->circuit_count;
    for (size_t k = 0; k < conjunct->count; k++)
        list[(*count)++] = conjunct->wires[k];
}

// In a verification every inequality is a margin, so that the search prefers points with room to
// be rounded. An equation leaves no room.
static Goal make_goal(Solve *solve, GroupSearch *query, const Case *item) {
    const Cases *cases = &solve->cases;
    Circuit *circuit = &query->translation.circuit;
    size_t conjuncts = cases->shared_count + item->count;
    Wire *wires = NEW(&circuit->arena, Wire, 2 * conjuncts + 2);
    Goal goal = {
        .wires = wires, .incumbent = &solve->record.incumbent, .case_number = item->number};
    for (int margins = 1; wires && margins >= 0; margins--) {
        for (size_t k = 0; k < conjuncts; k++) {
            size_t index = k < item->count ? item->conjuncts[k] : k - item->count;
            if (margins == (solve->problem->sense == SENSE_NONE &&
                            cases->formulas[index]->kind != FORMULA_EQUAL))
                append_wires(solve, query, index, wires, &goal.count);
        }
        if (goal.count == 0)
            wires[goal.count++] = query->objective;
        goal.margin_count = margins ? goal.count : goal.margin_count;
    }
    if (wires && query->translation.failure != NO_WIRE)
        wires[goal.count++] = query->translation.failure;
    return goal;
}

static bool mentions_outputs(const Formula *comparison) {
    for (size_t k = 0; k < comparison->expression.count; k++)
        if (comparison->expression.terms[k].role == ROLE_OUTPUT)
            return true;
    return false;
}

static bool build_query(Solve *solve, const Group *group, const Bounds *bounds, GroupSearch *query,
                        Error *error) {
    const Problem *problem = solve->problem;
    const Cases *cases = &solve->cases;
    TRY(translate_with_hints(&query->translation, problem, bounds, solve->hints, error));
    solve->circuit_count++;
    Circuit *circuit = &query->translation.circuit;
    Goal *goals = NEW(&circuit->arena, Goal, group->count);
    Wire *constraints = NEW(&circuit->arena, Wire, 2 * cases->shared_count);
    TRY(arena_ok(&circuit->arena, error));
    Portfolio *portfolio = &query->portfolio;
    *portfolio = (Portfolio){circuit,
                             constraints,
                             0,
                             goals,
                             group->count,
                             &solve->record,
                             .attack = solve->settings->attack,
                             .covers_execution = graph_covers_execution(&problem->graph)};
    query->objective = problem->sense == SENSE_NONE
                           ? circuit_add_constant(circuit, (Range){-1, -1})
                           : translate_expression(&query->translation, &problem->objective,
                                                  sense_sign(problem->sense));
    for (size_t k = 0; k < group->count; k++)
        goals[k] = make_goal(solve, query, &cases->items[group->members[k]]);
    for (size_t k = 0; k < cases->shared_count; k++)
        if (!mentions_outputs(cases->formulas[k]) &&
            !(problem->prover && cases->formulas[k]->kind == FORMULA_BELOW))
            append_wires(solve, query, k, constraints, &portfolio->constraint_count);
    return true;
}

// The group's own chain, from `start`, becomes the scope of its cases if it has closed them all.
static bool prove_group(Solve *solve, const Group *group, ProofScope outer, ProofScope start,
                        Arena *arena, Error *error) {
    Prover *prover = solve->problem->prover;
    size_t *numbers = NEW(arena, size_t, group->count);
    TRY(arena_ok(arena, error));
    for (size_t k = 0; k < group->count; k++)
        numbers[k] = solve->cases.items[group->members[k]].number;
    prover->chain = outer;
    if (group->open_count == 0)
        prover_refute_cases(prover, numbers, group->count, start);
    return true;
}

// Those that are in no group have an empty box.
static bool prove_empty_cases(Solve *solve, const Group *groups, size_t count, Error *error) {
    Cases *cases = &solve->cases;
    bool *grouped = NEW(&cases->arena, bool, cases->count);
    TRY(arena_ok(&cases->arena, error));
    for (const Group *group = groups; group < groups + count; group++)
        for (size_t k = 0; k < group->count; k++)
            grouped[group->members[k]] = true;
    for (size_t k = 0; k < cases->count; k++)
        if (!grouped[k])
            prover_refute_cases(solve->problem->prover, &cases->items[k].number, 1, 0);
    return true;
}

static bool search_group(Solve *solve, Group *group, bool branch, const Job *job, Error *error) {
    const Problem *problem = solve->problem;
    Box *scratch = &solve->scratch_box;
    TRY(group_box(&solve->cases, group, &solve->region, &solve->box, scratch, error) &&
        group_box(&solve->cases, group, &solve->inner_region, &solve->inner_box, scratch, error));
    Arena arena = {0};
    Bounds bounds = problem->bounds;
    GroupSearch query = {0};
    solve->record.translation = &query.translation;
    ProofScope start = problem->prover ? proof_new_scope(problem->prover) : 0;
    ProofScope outer = problem->prover ? atomic_exchange(&problem->prover->chain, start) : 0;
    solve->remainder.waiting_cases -= group->open_count;
    bool ok = (is_whole_region(&solve->region, &solve->box) ||
               intervals_over_box(problem, &solve->box, &arena, &bounds, error)) &&
              build_query(solve, group, &bounds, &query, error) &&
              circuit_finish(&query.translation.circuit, (size_t)job->threads, error) &&
              portfolio_search(&query.portfolio, branch, job, &solve->remainder, error);
    solve->remainder.waiting_cases += group->open_count = solve->remainder.open_cases;
    solve->record.translation = NULL;
    ok = ok && (!problem->prover || prove_group(solve, group, outer, start, &arena, error));
    circuit_free(&query.translation.circuit);
    arena_free(&arena);
    if (solve->record.failed)
        *error = solve->record.error;
    return ok && !solve->record.failed;
}

static bool is_over(const Solve *solve, const Job *job) {
    return solve->record.incumbent.cutoff == -INFINITY ||
           (solve->circuit_count && job_expired(job));
}

static int compare_bounds(const void *first, const void *second) {
    const Group *a = first;
    const Group *b = second;
    return (a->bound > b->bound) - (a->bound < b->bound);
}

// Attacks and bounds every group before any branches, so that a hard one hides no easy answer in
// another. Keeps those that stay open, least bound first.
static bool survey_groups(Solve *solve, Group *groups, size_t *count, const Job *job,
                          Error *error) {
    Remainder *remainder = &solve->remainder;
    double settled = INFINITY;
    size_t open = 0;
    for (Group *group = groups; group < groups + *count; group++) {
        remainder->interrupted = is_over(solve, job);
        remainder->bound = remainder->interrupted ? group->bound : INFINITY;
        TRY(remainder->interrupted || search_group(solve, group, false, job, error));
        group->bound = remainder->bound;
        if (remainder->interrupted)
            groups[open++] = *group;
        else
            settled = lesser(group->bound, settled);
    }
    remainder->interrupted = false;
    remainder->bound = settled;
    *count = open;
    qsort(groups, open, sizeof *groups, compare_bounds);
    return true;
}

static bool open_boxes(Solve *solve, Error *error) {
    const Problem *problem = solve->problem;
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Arena *arena = &solve->cases.arena;
    solve->record.box = &solve->inner_box;
    return box_of_formula(&solve->region, &problem->property, inputs, arena, error) &&
           box_inside_formula(&solve->inner_region, &problem->property, inputs, arena, error) &&
           box_unbounded(&solve->box, inputs, arena, error) &&
           box_unbounded(&solve->inner_box, inputs, arena, error) &&
           box_unbounded(&solve->scratch_box, inputs, arena, error);
}

static bool search_groups(Solve *solve, const Job *job, Error *error) {
    Cases *cases = &solve->cases;
    Group *groups = NULL;
    size_t count = 0;
    TRY(cases_split(cases, &solve->problem->property, error) &&
        twins_match(solve->problem, &cases->arena, &solve->hints.matches, error));
    solve->conjuncts = NEW(&cases->arena, Conjunct, cases->formula_count);
    size_t stated = cases->count;
    TRY(open_boxes(solve, error) && (solve->problem->sense != SENSE_NONE ||
                                     sieve_cases(solve->problem, cases, &solve->region, job,
                                                 &solve->remainder.processed, error)));
    if (cases->count < stated)
        solve->remainder.method = "crown";
    TRY(groups_find(cases, &solve->region, &solve->box, &groups, &count, error) &&
        (!solve->problem->prover || prove_empty_cases(solve, groups, count, error)));
    bool branch = !solve->settings->no_branching;
    Remainder *remainder = &solve->remainder;
    for (Group *group = groups; group < groups + count; group++)
        remainder->waiting_cases += group->open_count = group->count;
    remainder->waiting_bound = -INFINITY;
    TRY((branch && count < 2) || survey_groups(solve, groups, &count, job, error));
    for (Group *group = groups; group < groups + count; group++) {
        remainder->waiting_bound = group + 1 < groups + count ? group[1].bound : INFINITY;
        bool beaten = group->bound > solve->record.incumbent.cutoff;
        if (branch && !beaten && !is_over(solve, job)) {
            TRY(search_group(solve, group, true, job, error));
            continue;
        }
        remainder->bound = lesser(group->bound, remainder->bound);
        remainder->interrupted |= !beaten;
    }
    return true;
}

static void explain(const Solve *solve, Answer *answer) {
    const Record *record = &solve->record;
    if (solve->problem->sense == SENSE_NONE)
        answer_give_up(answer, "the closest point has a margin of %.2g, and %s for %.2g there",
                       record->obstacle.margin + 0.0,
                       graph_jumps(&solve->problem->graph)
                           ? "may lie on either side of a jump; that and rounding account"
                           : "double precision's own rounding accounts",
                       record->obstacle.rounding);
    else if (record->found)
        answer_give_up(answer,
                       "%s leaves a gap of %.2g, where %.2g is allowed; a larger --gap accepts it",
                       graph_jumps(&solve->problem->graph)
                           ? "keeping the point clear of a jump in the model's types"
                           : "rounding in double precision",
                       record->objective - solve->remainder.bound,
                       spread_allowance(&record->spread, record->gap, record->objective));
    else
        answer_give_up(answer, "the constraints can be met only to within rounding, if at all");
}

static void conclude(const Solve *solve, Answer *answer) {
    const Record *record = &solve->record;
    const Remainder *remainder = &solve->remainder;
    double cutoff = record->incumbent.cutoff;
    bool stopped = cutoff == -INFINITY;
    if (stopped ? record->found : remainder->bound > cutoff || remainder->bound == INFINITY)
        answer->outcome = record->found ? OUTCOME_SOLVED : OUTCOME_INFEASIBLE;
    else if (remainder->interrupted && !stopped)
        answer->outcome = OUTCOME_TIMED_OUT;
    else
        explain(solve, answer);
    answer->method = remainder->method;
    answer->subproblems = remainder->processed;
    answer->obstructed = record->obstructed;
    answer->obstacle = record->obstacle;
    if (solve->problem->sense == SENSE_NONE)
        return;
    double sign = sense_sign(solve->problem->sense);
    double bound = lesser(remainder->bound, cutoff);
    answer->objective = record->found ? sign * record->objective : NAN;
    answer->bound = isfinite(bound) && answer->outcome != OUTCOME_INFEASIBLE ? sign * bound : NAN;
}

// With many inputs, the wires of a ball's distance cost much and tell a pass nothing more. Only
// β-CROWN can do without them.
static bool can_omit_distance(const Problem *problem) {
    const Graph *graph = &problem->graph;
    size_t varying = 0;
    for (size_t i = 0; problem->ball && i < graph->variable_count[ROLE_INPUT]; i++)
        varying += problem->bounds.lower[graph->variables[ROLE_INPUT][i]] <
                   problem->bounds.upper[graph->variables[ROLE_INPUT][i]];
    TRY(varying > MOST_SPLIT_INPUTS);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        TRY(node->measures_ball || !node_is_smooth(node));
    return graph_is_network(graph) && !graph_jumps(graph) && !graph_has_whole_input(graph);
}

static bool search_as_it_is(const Problem *problem, const SearchSettings *settings, Spread spread,
                            bool omits_distance, const Job *job, Answer *answer, Error *error) {
    Solve solve = {problem,
                   settings,
                   {NULL, true, omits_distance},
                   .remainder = {.bound = INFINITY, .method = "intervals"}};
    bool ok = record_open(&solve.record, problem_stated(problem), error);
    solve.record.gap = settings->gap;
    solve.record.spread = spread;
    solve.record.stops_at_obstacle = graph_covers_execution(&problem->graph) || problem->prover;
    ok = ok && search_groups(&solve, job, error);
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

static bool optimize(const Problem *problem, const SearchSettings *settings, const Job *job,
                     Answer *answer, Error *error) {
    double sign = sense_sign(problem->sense);
    Spread spread = {-INFINITY, settings->spread, 0};
    TRY(settings->spread > 0 || spread_measure(problem, &spread, error));
    Problem centered;
    Inexact offset = {0};
    bool ok = spread_without_offset(problem, &spread, &centered, &offset, error);
    // Less the digits that the offset cost the samples.
    spread.worst -= sign * offset.value + 4 * DBL_EPSILON * fabs(offset.value);
    ok = ok && search_as_it_is(&centered, settings, spread, false, job, answer, error);
    graph_free(&centered.graph);
    TRY(ok);
    if (answer->values)
        answer->objective = expression_value(&problem->graph, &problem->objective, answer->values);
    Inexact bound = inexact_add((Inexact){answer->bound, 0}, offset);
    answer->bound = bound.error > 0 ? nextafter(bound.value - sign * bound.error, -sign * INFINITY)
                                    : bound.value;
    return true;
}

bool search_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                  Answer *answer, Error *error) {
    *answer = (Answer){.objective = NAN, .bound = NAN};
    if (problem->prover ? graph_find(&problem->graph, OP_ENSEMBLE) != NULL
                        : ensemble_search_suits(&problem->graph)) {
        // What it refuses, the circuit takes, though far more slowly.
        if (ensemble_solve(problem, settings, job, answer, error))
            return true;
        TRY(graph_has_circuit(&problem->graph) && !settings->center && !problem->prover);
    }
    if (problem->sense != SENSE_NONE)
        return optimize(problem, settings, job, answer, error);
    if (can_omit_distance(problem)) {
        TRY(search_as_it_is(problem, settings, (Spread){0}, true, job, answer, error));
        if (answer->outcome != OUTCOME_UNKNOWN)
            return true;
    }
    return search_as_it_is(problem, settings, (Spread){0}, false, job, answer, error);
}
