// Splits a property into cases, and gives each to the search that takes it.
#include "search/ensemble/ensemble.h"

#include "passes/bounds/intervals.h"
#include "passes/proof/trace.h"
#include "search/cases.h"
#include "search/ensemble/query.h"
#include "support/tuning.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Cases cases;
    Box region, inner_region, box;
    EnsembleCase *states; // per case
    bool used_boxes;
} CaseSchedule;

static bool search_case(EnsembleQuery *query, CaseSchedule *schedule, size_t index, Arena *arena) {
    const Cases *cases = &schedule->cases;
    const Case *item = &cases->items[index];
    EnsembleCase *part = &schedule->states[index];
    Error *error = query->error;
    part->count = cases->shared_count + item->count;
    part->conjuncts = NEW(arena, const Formula *, part->count);
    TRY(box_unbounded(&part->inner, schedule->box.size, arena, error) &&
        cases_box(cases, index, &schedule->region, &schedule->box, error) &&
        cases_box(cases, index, &schedule->inner_region, &part->inner, error));
    for (size_t k = 0; k < part->count; k++)
        part->conjuncts[k] =
            cases->formulas[k < item->count ? item->conjuncts[k] : k - item->count];
    const InputBall *ball = query->problem->ball;
    Space *space = &part->space;
    *space = (Space){&query->problem->graph,
                     .center = ball ? ball->center : query->settings->center,
                     .squares = ball && ball->norm == NORM_TWO,
                     .costs = query->settings->costs,
                     .is_proven = query->problem->prover,
                     .in_doubles = query_optimizes(query)};
    Prover *prover = query->problem->prover;
    part->scope = prover ? proof_new_scope(prover) : 0;
    TRY(intervals_over_box(query->problem, &schedule->box, arena, &space->bounds, error));
    part->finished = space->bounds.empty;
    bool additive = true;
    TRY(part->finished || (space_build(space, &part->inner, arena, error) &&
                           search_sums(query, part, arena, &additive)));
    schedule->used_boxes |= !additive;
    TRY(additive || search_boxes(query, part, arena));
    if (prover && part->finished)
        prover_refute_cases(prover, &item->number, 1, part->scope);
    return true;
}

static bool search_cases(EnsembleQuery *query, CaseSchedule *schedule, size_t budget, bool first) {
    for (size_t k = 0; k < schedule->cases.count && !query_is_over(query); k++) {
        if (schedule->states[k].finished || (job_expired(query->job) && (k || !first)))
            continue;
        schedule->states[k].budget = budget;
        Arena arena = {0};
        bool ok = search_case(query, schedule, k, &arena);
        arena_free(&arena);
        TRY(ok);
    }
    return true;
}

static bool travel(EnsembleQuery *query, CaseSchedule *schedule) {
    const Problem *problem = query->problem;
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Error *error = query->error;
    TRY(cases_split(&schedule->cases, &problem->property, error));
    Arena *arena = &schedule->cases.arena;
    schedule->states = NEW(arena, EnsembleCase, schedule->cases.count);
    query->x = NEW(arena, double, inputs);
    TRY(box_of_formula(&schedule->region, &problem->property, inputs, arena, error) &&
        box_inside_formula(&schedule->inner_region, &problem->property, inputs, arena, error) &&
        box_unbounded(&schedule->box, inputs, arena, error));
    double least = -INFINITY;
    double greatest = INFINITY;
    if (query_optimizes(query)) {
        expression_range(&problem->graph, &problem->objective, problem->bounds.lower,
                         problem->bounds.upper, &least, &greatest);
        query->spread = (Spread){-INFINITY, query->settings->spread, 0};
        TRY(query->settings->costs || spread_measure(problem, &query->spread, error));
    }
    for (size_t k = 0; k < schedule->cases.count; k++)
        schedule->states[k].bound = problem->sense == SENSE_MINIMIZE ? -least : greatest;
    bool only_bounds = query->settings->no_branching;
    bool surveys = only_bounds || schedule->cases.count > 1;
    return (!surveys || search_cases(query, schedule, only_bounds ? 1 : SURVEY_BUDGET, true)) &&
           (only_bounds || search_cases(query, schedule, SIZE_MAX, !surveys));
}

static void conclude_optimum(const EnsembleQuery *query, bool finished, double bound,
                             Answer *answer) {
    double sign = -sense_sign(query->problem->sense);
    double allowed = spread_allowance(&query->spread, query->settings->gap, -query->gain);
    bound = greater(greater(bound, query->conceded), query->found ? query->wanted : -INFINITY);
    answer->objective = query->found ? sign * query->gain : NAN;
    answer->bound = isfinite(bound) ? sign * bound : NAN;
    if (query->found && bound - query->gain <= allowed)
        answer->outcome = OUTCOME_SOLVED;
    else if (!finished)
        answer->outcome = OUTCOME_TIMED_OUT;
    else if (query->found)
        answer_give_up(
            answer,
            "a point that fails its replay, or rounding, leaves a gap of %.2g, where %.2g "
            "is allowed; a larger --gap accepts it",
            bound - query->gain, allowed);
    else if (bound > -INFINITY)
        answer_give_up(answer, "the constraints can be met only to within rounding, if at all");
    else
        answer->outcome = OUTCOME_INFEASIBLE;
}

static void conclude(const EnsembleQuery *query, const CaseSchedule *schedule, Answer *answer) {
    bool finished = true;
    double bound = -INFINITY;
    for (const EnsembleCase *part = schedule->states;
         part < schedule->states + schedule->cases.count; part++) {
        finished &= part->finished;
        bound = part->finished ? bound : greater(part->bound, bound);
    }
    answer->method = schedule->used_boxes ? "intervals over trees" : "messages over trees";
    answer->subproblems = query->subproblems;
    answer->obstructed = query->obstructed;
    answer->obstacle = query->obstacle;
    if (query_optimizes(query))
        conclude_optimum(query, finished, bound, answer);
    else if (query->found || !finished)
        answer->outcome = query->found ? OUTCOME_SOLVED : OUTCOME_TIMED_OUT;
    else if (query->obstructed)
        answer_give_up(answer,
                       "the closest point has a margin of %.2g, with rounding of up to %.2g, and "
                       "fails its replay",
                       query->obstacle.margin + 0.0, query->obstacle.rounding);
    else
        answer->outcome = OUTCOME_INFEASIBLE;
}

bool ensemble_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                    Answer *answer, Error *error) {
    *answer = (Answer){.objective = NAN, .bound = NAN};
    EnsembleQuery query = {
        problem,
        settings,
        job,
        error,
        .trial = calloc(problem_stated(problem)->graph.element_count + 1, sizeof(double)),
        .values = calloc(problem_stated(problem)->graph.element_count + 1, sizeof(double)),
        .wanted = -INFINITY,
        .conceded = -INFINITY};
    CaseSchedule schedule = {0};
    bool ok = query.trial && query.values ? travel(&query, &schedule) : FAIL_MEMORY(error);
    if (ok)
        conclude(&query, &schedule, answer);
    if (ok && query.found)
        answer->values = query.values;
    else
        free(query.values);
    free(query.trial);
    arena_free(&schedule.cases.arena);
    return ok;
}

bool ensemble_search_suits(const Graph *graph) {
    bool trees = false;
    bool bends = false;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        trees |= node_has_trees(node);
        bends |= node->kind == OP_ACTIVATION || node->kind == OP_MAX || node_is_smooth(node);
    }
    return graph_find(graph, OP_ENSEMBLE) &&
           (!graph_has_circuit(graph) || ((trees || !bends) && !graph_jumps(graph)));
}
