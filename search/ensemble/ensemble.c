// Splits a property into cases, and gives each to the search that takes it.
#include "search/ensemble/ensemble.h"

#include "passes/bounds/intervals.h"
#include "search/cases.h"
#include "search/ensemble/quest.h"

#include <stdlib.h>
#include <string.h>

// Every case gets this many subproblems first, so that a hard one hides no easy answer in another.
enum { SURVEY_BUDGET = 32 };

typedef struct {
    Cases cases;
    Box region, inner_region, box;
    Errand *errands; // per case
    bool used_boxes;
} Itinerary;

static bool run_errand(Quest *quest, Itinerary *plan, size_t index, Arena *arena) {
    const Cases *cases = &plan->cases;
    const Case *item = &cases->items[index];
    Errand *errand = &plan->errands[index];
    Error *error = quest->error;
    errand->count = cases->shared_count + item->count;
    errand->conjuncts = NEW(arena, const Formula *, errand->count);
    TRY(box_unbounded(&errand->inner, plan->box.size, arena, error) &&
        cases_box(cases, index, &plan->region, &plan->box, error) &&
        cases_box(cases, index, &plan->inner_region, &errand->inner, error));
    for (size_t k = 0; k < errand->count; k++)
        errand->conjuncts[k] =
            cases->formulas[k < item->count ? item->conjuncts[k] : k - item->count];
    Space *space = &errand->space;
    *space = (Space){&quest->problem->graph, .center = quest->settings->center,
                     .in_doubles = quest_optimizes(quest)};
    TRY(intervals_over_box(quest->problem, &plan->box, arena, &space->bounds, error));
    errand->finished = space->bounds.empty;
    bool additive = true;
    TRY(errand->finished || (space_build(space, &errand->inner, arena, error) &&
                             search_sums(quest, errand, arena, &additive)));
    plan->used_boxes |= !additive;
    return additive || search_boxes(quest, errand, arena);
}

static bool run_errands(Quest *quest, Itinerary *plan, size_t budget, bool first) {
    for (size_t k = 0; k < plan->cases.count && !quest_is_over(quest); k++) {
        if (plan->errands[k].finished || (job_expired(quest->job) && (k || !first)))
            continue;
        plan->errands[k].budget = budget;
        Arena arena = {0};
        bool ok = run_errand(quest, plan, k, &arena);
        arena_free(&arena);
        TRY(ok);
    }
    return true;
}

static bool travel(Quest *quest, Itinerary *plan) {
    const Problem *problem = quest->problem;
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Error *error = quest->error;
    TRY(cases_split(&plan->cases, &problem->property, error));
    Arena *arena = &plan->cases.arena;
    plan->errands = NEW(arena, Errand, plan->cases.count);
    quest->x = NEW(arena, double, inputs);
    TRY(box_of_formula(&plan->region, &problem->property, inputs, arena, error) &&
        box_inside_formula(&plan->inner_region, &problem->property, inputs, arena, error) &&
        box_unbounded(&plan->box, inputs, arena, error));
    double least = -INFINITY;
    double greatest = INFINITY;
    if (quest_optimizes(quest)) {
        expression_range(&problem->graph, &problem->objective, problem->bounds.lower,
                         problem->bounds.upper, &least, &greatest);
        TRY(spread_measure(problem, &quest->spread, error));
    }
    for (size_t k = 0; k < plan->cases.count; k++)
        plan->errands[k].bound = problem->sense == SENSE_MINIMIZE ? -least : greatest;
    bool only_bounds = quest->settings->no_branching;
    bool surveys = only_bounds || plan->cases.count > 1;
    return (!surveys || run_errands(quest, plan, only_bounds ? 1 : SURVEY_BUDGET, true)) &&
           (only_bounds || run_errands(quest, plan, SIZE_MAX, !surveys));
}

static void conclude_optimum(const Quest *quest, bool finished, double bound, Answer *answer) {
    double sign = -sense_sign(quest->problem->sense);
    double allowed = spread_allowance(&quest->spread, quest->settings->gap, -quest->gain);
    bound = greater(greater(bound, quest->conceded), quest->found ? quest->wanted : -INFINITY);
    answer->objective = quest->found ? sign * quest->gain : NAN;
    answer->bound = isfinite(bound) ? sign * bound : NAN;
    if (quest->found && bound - quest->gain <= allowed)
        answer->outcome = OUTCOME_SOLVED;
    else if (!finished)
        answer->outcome = OUTCOME_TIMED_OUT;
    else if (quest->found)
        answer_give_up(
            answer,
            "a point that fails its replay, or rounding, leaves a gap of %.2g, where %.2g "
            "is allowed; a larger --gap accepts it",
            bound - quest->gain, allowed);
    else if (bound > -INFINITY)
        answer_give_up(answer, "the constraints can be met only to within rounding, if at all");
    else
        answer->outcome = OUTCOME_INFEASIBLE;
}

static void conclude(const Quest *quest, const Itinerary *plan, Answer *answer) {
    bool finished = true;
    double bound = -INFINITY;
    for (const Errand *errand = plan->errands; errand < plan->errands + plan->cases.count;
         errand++) {
        finished &= errand->finished;
        bound = errand->finished ? bound : greater(errand->bound, bound);
    }
    answer->method = plan->used_boxes ? "intervals over trees" : "messages over trees";
    answer->subproblems = quest->subproblems;
    answer->obstructed = quest->obstructed;
    answer->obstacle = quest->obstacle;
    if (quest_optimizes(quest))
        conclude_optimum(quest, finished, bound, answer);
    else if (quest->found || !finished)
        answer->outcome = quest->found ? OUTCOME_SOLVED : OUTCOME_TIMED_OUT;
    else if (quest->obstructed)
        answer_give_up(answer,
                       "the closest point has a margin of %.2g, with rounding of up to %.2g, and "
                       "fails its replay",
                       quest->obstacle.margin + 0.0, quest->obstacle.rounding);
    else
        answer->outcome = OUTCOME_INFEASIBLE;
}

bool ensemble_solve(const Problem *problem, const SearchSettings *settings, const Job *job,
                    Answer *answer, Error *error) {
    *answer = (Answer){.objective = NAN, .bound = NAN};
    Quest quest = {problem,
                   settings,
                   job,
                   error,
                   .trial = calloc(problem->graph.element_count + 1, sizeof(double)),
                   .values = calloc(problem->graph.element_count + 1, sizeof(double)),
                   .wanted = -INFINITY,
                   .conceded = -INFINITY};
    Itinerary plan = {0};
    bool ok = quest.trial && quest.values ? travel(&quest, &plan) : FAIL_MEMORY(error);
    if (ok)
        conclude(&quest, &plan, answer);
    if (ok && quest.found)
        answer->values = quest.values;
    else
        free(quest.values);
    free(quest.trial);
    arena_free(&plan.cases.arena);
    return ok;
}

bool ensemble_search_suits(const Graph *graph) {
    bool trees = false;
    bool bends = false;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        trees |= node->kind == OP_ENSEMBLE && !node->ensemble.trees->table_width;
        bends |= node->kind == OP_ACTIVATION || node->kind == OP_MAX;
    }
    return graph_find(graph, OP_ENSEMBLE) &&
           (!graph_has_circuit(graph) || ((trees || !bends) && !graph_jumps(graph)));
}
