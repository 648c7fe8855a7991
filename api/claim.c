#include "api/claim.h"

#include "api/enumeration.h"
#include "api/restate.h"
#include "frontend/ball.h"
#include "frontend/objective.h"

#include <stdatomic.h>

// Asserts that the objective is no worse than the bound.
static bool add_bound(Problem *problem, const Claim *claim, Error *error) {
    Arena *arena = &problem->graph.arena;
    Expression objective;
    TRY(objective_parse(claim->objective, &problem->graph, &objective, error));
    Formula *parts = NEW(arena, Formula, 2);
    Term *terms = COPY(arena, Term, objective.terms, objective.count);
    TRY(arena_ok(arena, error));
    double sign = claim->kind == CLAIM_MAXIMUM ? -1 : 1;
    if (sign * claim->bound == DBL_MAX)
        return true;
    for (size_t k = 0; k < objective.count; k++)
        terms[k].coefficient *= sign;
    Inexact constant = inexact_add((Inexact){objective.constant, objective.constant_error},
                                   (Inexact){-claim->bound, 0});
    objective.terms = terms;
    objective.constant = sign * constant.value;
    objective.constant_error = constant.error;
    parts[0] = problem->property;
    parts[1] = (Formula){FORMULA_AT_MOST, .expression = objective};
    problem->property = (Formula){FORMULA_AND, .children = parts, .child_count = 2};
    return true;
}

// Free its graph, even after a failure.
static bool state_claim(const milpc_problem *opened, const Claim *claim, Problem *problem,
                        Error *error) {
    if (opened->refusal || !opened->has_region)
        return FAIL(error, "%s", opened->refusal ? opened->refusal : "a proof needs a region");
    bool runs = claim->covers_execution && !opened->real;
    if (runs && opened->execution_refusal)
        return FAIL(error, "%s", opened->execution_refusal);
    Problem whole = opened->problem;
    whole.graph = graph_borrow(runs ? &opened->executed : &opened->problem.graph);
    *problem = whole;
    if (claim->kind == CLAIM_MINIMUM || claim->kind == CLAIM_MAXIMUM)
        return add_bound(problem, claim, error);
    if (claim->kind != CLAIM_UNSAT && (!opened->center || opened->signature.label < 0))
        return FAIL(error, "the proof is of a radius, which needs a centre and a label");
    Ball ball = {opened->center, claim->kind == CLAIM_RADIUS_ONE ? NORM_ONE : NORM_INFINITY,
                 .radius = claim->bound};
    return claim->kind == CLAIM_UNSAT || claim->bound == DBL_MAX ||
           ball_problem(&whole, &ball, problem, error);
}

// Slopes speak of the reals, so the executions of a monotone model need a second part.
size_t claim_count_parts(const milpc_problem *opened, const Claim *claim) {
    if (claim->kind == CLAIM_RELATION)
        return 1 + (claim->restatement == BY_SLOPES && claim->relation.kind == ASK_MONOTONE &&
                    claim->covers_execution);
    return opened->enumeration ? assignment_count(opened->enumeration) : 1;
}

static bool restate_part(const milpc_problem *opened, const Claim *claim, size_t index,
                         milpc_problem *restated, Error *error) {
    milpc_problem model = claim->covers_execution ? *opened : problem_over_reals(opened);
    PairRelation relation = claim->relation;
    bool exists = true;
    if (index) {
        milpc_problem pair = problem_beside_itself(&model, &relation);
        return restate_relation(&pair, &relation, claim->bound, restated, error);
    }
    // Monotone means with no margin, and two copies show a constant of 0 or none.
    bool by_slopes = claim->restatement == BY_SLOPES;
    double limit = relation.kind == ASK_MONOTONE || (relation.kind == ASK_LIPSCHITZ && !by_slopes)
                       ? 0
                       : claim->bound;
    if (claim->kind == CLAIM_RELATION)
        TRY(by_slopes
                ? restate_relation_by_slopes(&model, &relation, limit, restated, &exists, error)
                : restate_relation(&model, &relation, limit, restated, error));
    else
        TRY(by_slopes ? restate_query_by_slopes(&model, restated, &exists, error)
                      : restate_query(&model, restated, &(const uint32_t *){0}, error));
    return exists || FAIL(error, "the model's slopes cannot stand for this question");
}

typedef struct {
    ApiCall *call;
    const milpc_problem *opened;
    const Claim *claim;
    VisitPart *visit;
    void *context;
    atomic_size_t next;
    atomic_bool failed;
} PartQueue;

static bool visit_part(const PartQueue *queue, const milpc_problem *opened, size_t index,
                       ApiCall *call) {
    Problem problem = {0};
    bool ok = state_claim(opened, queue->claim, &problem, &call->error) &&
              queue->visit(queue->context, index, &problem, &call->job, &call->error);
    graph_free(&problem.graph);
    return ok;
}

static void visit_assignments(void *shared, int thread) {
    (void)thread;
    PartQueue *queue = shared;
    ApiCall call = {.options = queue->call->options, .job = job_alone(&queue->call->job)};
    for (size_t index; !queue->failed &&
                       (index = queue->next++) < claim_count_parts(queue->opened, queue->claim);) {
        milpc_problem one;
        bool ok = assignment_open(&call, queue->opened, index, &one) &&
                  visit_part(queue, &one, index, &call);
        problem_release(&one);
        if (!ok && !atomic_exchange(&queue->failed, true)) {
            assignment_blame(queue->opened->enumeration, index, &call.error);
            queue->call->error = call.error;
        }
    }
}

static bool visit_restated(PartQueue *queue) {
    const Claim *claim = queue->claim;
    queue->claim = &(Claim){CLAIM_UNSAT, .covers_execution = claim->covers_execution};
    bool ok = true;
    for (size_t index = 0; ok && index < claim_count_parts(queue->opened, claim); index++) {
        milpc_problem restated;
        ok = restate_part(queue->opened, claim, index, &restated, &queue->call->error) &&
             visit_part(queue, &restated, index, queue->call);
        problem_release(&restated);
    }
    queue->claim = claim;
    return ok;
}

bool claim_visit_parts(ApiCall *call, const milpc_problem *opened, const Claim *claim,
                       VisitPart *visit, void *context) {
    PartQueue queue = {call, opened, claim, visit, context, 0, false};
    if (claim->kind == CLAIM_RELATION || claim->restatement != AS_STATED)
        return visit_restated(&queue);
    if (!opened->enumeration || claim->kind != CLAIM_UNSAT)
        return visit_part(&queue, opened, 0, call);
    job_share(&call->job, visit_assignments, &queue);
    return !queue.failed;
}
