// The questions that search: verification, optimization, the robust radius and the cheapest change.
#include "api/solve.h"
#include "api/enumeration.h"
#include "api/pipeline.h"
#include "api/program.h"
#include "api/queries.h"
#include "api/relate/inquiry.h"
#include "ir/curves/curve.h"
#include "search/execution.h"
#include "search/milp.h"
#include "search/screen.h"
#include "search/search.h"

#include <math.h>
#include <stdlib.h>

static const char *describe_stop(const ApiCall *call, bool verifies, Arena *arena) {
    const Progress *last = &call->progress;
    Error words;
    error_set(&words, "%s in the phase '%s'",
              clock_now() < call->job.deadline ? "stopped" : "time ran out",
              last->phase ? last->phase : "start");
    if (last->total)
        error_append(&words, ", at step %zu of %zu", last->done, last->total);
    if (last->cases)
        error_append(&words, ", with %zu case%s open", last->cases, last->cases > 1 ? "s" : "");
    if (last->open)
        error_append(&words, " in %zu subproblem%s", last->open, last->open > 1 ? "s" : "");
    if (verifies && last->cases && isfinite(last->bound))
        error_append(&words, "; the margin is at least %.3g, and a proof needs it above 0",
                     last->bound + 0.0);
    return arena_format(arena, "%s", words.message);
}

bool question_publish(ApiCall *call, const Question *question, const Graph *graph,
                      const Answer *found) {
    milpc_answer *answer = call_result(call, sizeof *answer, NULL);
    TRY(answer);
    *answer = (milpc_answer){.outcome = public_outcome(found->outcome),
                             .method = found->method ? found->method : "none",
                             .objective = found->objective,
                             .bound = found->bound,
                             .subproblems = found->subproblems};
    if (found->outcome == OUTCOME_UNKNOWN)
        answer->reason = arena_format(result_arena(answer), "%s", found->reason);
    if (found->outcome == OUTCOME_TIMED_OUT)
        answer->reason =
            describe_stop(call, question->kind == QUESTION_VERIFY, result_arena(answer));
    if (found->values) {
        Arena *arena = result_arena(answer);
        answer->x = gather_role(graph, ROLE_INPUT, found->values, arena);
        answer->y = gather_role(graph, ROLE_OUTPUT, found->values, arena);
        answer->hidden = gather_role(graph, ROLE_HIDDEN, found->values, arena);
        answer->hidden.count =
            question->opened->signature.hidden_count; // without products of variables
    }
    return true;
}

static SearchSettings search_settings(const milpc_options *options) {
    return (SearchSettings){.attack = options->attack, .gap = options->gap};
}

// Leaves `problem` for `finish` only if it has an answer.
static bool screen(ApiCall *call, const milpc_problem *opened, Problem *problem,
                   Derivation *derivation, Answer *found) {
    // Bounds may fail to keep an argument in its domain, where a run still finds a point.
    bool fragile = graph_has_domains(&opened->problem.graph);
    if (!(fragile || screen_pays(&opened->problem.graph)) || !opened->has_region)
        return true;
    Pipeline pipeline = {
        .last = PASS_PRUNE, .as_it_runs = true, .keep_layers = true, .derivation = derivation};
    SearchSettings settings = search_settings(&call->options);
    TRY(pipeline_run(call, opened, pipeline, problem) &&
        screen_verify(problem, &settings, &call->job, found, &call->error));
    if (found->outcome == OUTCOME_UNKNOWN)
        graph_free(&problem->graph);
    return true;
}

static bool solve(ApiCall *call, const Question *question, Problem *problem, Derivation *derivation,
                  Answer *found) {
    const milpc_problem *opened = question->opened;
    const milpc_objective *objective = question->objective;
    const milpc_options *options = &call->options;
    bool as_milp = options->method == MILPC_METHOD_MILP;
    TRY(objective || as_milp || screen(call, opened, problem, derivation, found));
    if (found->outcome != OUTCOME_UNKNOWN)
        return true;
    // The search tightens bounds as it sees fit, unless the caller asks for a level to start from.
    Pipeline pipeline = {
        .objective = objective,
        .as_it_runs = !objective,
        .proves_over_reals = as_milp,
        .last = as_milp || options->bounds != MILPC_BOUNDS_AUTO ? PASS_TIGHTEN : PASS_INTERVALS,
        .spare_seconds = isfinite(options->timeout) ? options->timeout / 2 : 0,
        .derivation = derivation,
        .lowers = as_milp,
    };
    TRY(pipeline_run(call, opened, pipeline, problem));
    if (as_milp) {
        MilpRoute route = {lower_settings(options), options->gap, options->attack};
        return milp_solve(problem, &route, &call->job, found, &call->error);
    }
    SearchSettings settings = search_settings(options);
    settings.no_branching = question->no_branching;
    return objective ? search_solve(problem, &settings, &call->job, found, &call->error)
                     : execution_verify(problem, &settings, &call->job, found, &call->error);
}

static bool find_radius(ApiCall *call, const milpc_problem *opened, milpc_norm norm,
                        Problem *problem, Derivation *derivation, Answer *found) {
    if (!opened->center || opened->signature.label < 0)
        return FAIL(&call->error, "a radius needs a region with a centre and a label");
    if (opened->problem.ball || (unsigned)norm > MILPC_NORM_1)
        return FAIL(&call->error, "a radius is measured in the norm inf or 1, within a box; verify "
                                  "and certify take the norm 2");
    if (opened->center_refusal)
        return FAIL(&call->error, "%s", opened->center_refusal);
    TRY(pipeline_run(call, opened,
                     (Pipeline){.last = PASS_PRUNE, .as_it_runs = true, .derivation = derivation},
                     problem));
    SearchSettings settings = search_settings(&call->options);
    return search_radius(problem, opened->center, norm == MILPC_NORM_1 ? NORM_ONE : NORM_INFINITY,
                         &settings, &call->job, found, &call->error);
}

static bool find_cheapest(ApiCall *call, const milpc_problem *opened, const milpc_costs *costs,
                          Problem *problem, Answer *found) {
    Error *error = &call->error;
    const Graph *graph = &opened->problem.graph;
    TRY(check_inputs(graph, &costs->center, error));
    for (size_t i = 0; i < costs->center.count; i++) {
        double x = costs->center.values[i];
        if (!(costs->prices[i] >= 0) || isinf(costs->prices[i]))
            return FAIL(error, "the price of X_%zu must be finite and at least 0", i);
        if (costs->is_category && costs->is_category[i] &&
            !(graph_is_whole(graph, graph->variables[ROLE_INPUT][i]) && x == floor(x)))
            return FAIL(error, "the category X_%zu and its centre must be whole numbers", i);
    }
    SearchSettings settings = search_settings(&call->options);
    Pipeline pipeline = {.last = PASS_INTERVALS, .expands_links = true};
    return pipeline_run(call, opened, pipeline, problem) &&
           search_cheapest(problem, costs->center.values,
                           &(Costs){costs->prices, costs->is_category}, &settings, &call->job,
                           found, error);
}

bool question_answer(ApiCall *call, const Question *question) {
    const milpc_problem *opened = question->opened;
    if (question->kind == QUESTION_RELATE)
        return relation_answer(call, question);
    if (question->kind == QUESTION_VERIFY && opened->enumeration)
        return enumeration_verify(call, opened);
    if (question->kind == QUESTION_VERIFY && opened->first_outputs &&
        call->options.method == MILPC_METHOD_AUTO)
        return query_verify(call, question);
    Problem problem = {0};
    Derivation derivation = {0};
    Answer found = {0};
    bool ok =
        (question->kind == QUESTION_RADIUS
             ? find_radius(call, opened, question->norm, &problem, &derivation, &found)
         : question->kind == QUESTION_CHEAPEST
             ? find_cheapest(call, opened, question->costs, &problem, &found)
             : solve(call, question, &problem, &derivation, &found)) &&
        classifier_restore(&problem, &derivation, &found, &call->error) &&
        question_publish(call, question,
                         derivation.derived ? &derivation.stated.graph : &problem.graph, &found);
    free(found.values);
    graph_free(&problem.graph);
    return ok;
}

bool question_ask(ApiCall *call, Question question, double seconds, milpc_answer **answer) {
    Job job = call->job;
    void *result = call->result;
    call->job = job_slice(&job, seconds);
    call->result = NULL;
    bool ok = question_answer(call, &question);
    *answer = ok ? call->result : NULL;
    milpc_free(ok ? NULL : call->result);
    call->job = job;
    call->result = result;
    return ok;
}

static milpc_status ask(Question question, const milpc_options *options, milpc_answer **answer,
                        milpc_error *error) {
    ApiCall call;
    bool has_objective = question.objective && question.objective->sense != MILPC_NO_OBJECTIVE;
    bool ok = call_begin(&call, options, error) &&
              (question.kind != QUESTION_OPTIMIZE || has_objective ||
               FAIL(&call.error, "optimizing needs an objective")) &&
              (question.kind != QUESTION_CHEAPEST ||
               (!call.options.proof && call.options.method == MILPC_METHOD_AUTO) ||
               FAIL(&call.error, "the cheapest change has no proof, and no other method")) &&
              (call.options.proof ? question_prove : question_answer)(&call, &question);
    return call_end(&call, ok, answer);
}

milpc_status milpc_verify(const milpc_problem *problem, const milpc_options *options,
                          milpc_answer **answer, milpc_error *error) {
    return ask((Question){QUESTION_VERIFY, .opened = problem}, options, answer, error);
}

milpc_status milpc_optimize(const milpc_problem *problem, const milpc_objective *objective,
                            const milpc_options *options, milpc_answer **answer,
                            milpc_error *error) {
    return ask((Question){QUESTION_OPTIMIZE, problem, .objective = objective}, options, answer,
               error);
}

milpc_status milpc_radius(const milpc_problem *problem, milpc_norm norm,
                          const milpc_options *options, milpc_answer **answer, milpc_error *error) {
    return ask((Question){QUESTION_RADIUS, problem, .norm = norm}, options, answer, error);
}

milpc_status milpc_cheapest(const milpc_problem *problem, const milpc_costs *costs,
                            const milpc_options *options, milpc_answer **answer,
                            milpc_error *error) {
    return ask((Question){QUESTION_CHEAPEST, problem, .costs = costs}, options, answer, error);
}

milpc_status milpc_relate(const milpc_problem *problem, const milpc_relation *relation,
                          double limit, const milpc_options *options, milpc_answer **answer,
                          milpc_error *error) {
    PairRelation own = {(RelationKind)relation->kind,
                        relation->by_class,
                        relation->norm,
                        {relation->inputs.values, relation->inputs.count},
                        {relation->falling.values, relation->falling.count},
                        {relation->outputs.values, relation->outputs.count}};
    return ask((Question){QUESTION_RELATE, problem, .relation = &own, .limit = limit}, options,
               answer, error);
}
