#include "api/claim.h"

#include "api/enumeration.h"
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
    Problem whole = {graph_borrow(runs ? &opened->executed : &opened->problem.graph),
                     .property = opened->problem.property, .ball = opened->problem.ball};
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

size_t claim_count_parts(const milpc_problem *opened) {
    return opened->enumeration ? assignment_count(opened->enumeration) : 1;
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
    for (size_t index;
         !queue->failed && (index = queue->next++) < claim_count_parts(queue->opened);) {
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

bool claim_visit_parts(ApiCall *call, const milpc_problem *opened, const Claim *claim,
                       VisitPart *visit, void *context) {
    PartQueue queue = {call, opened, claim, visit, context, 0, false};
    if (!opened->enumeration || claim->kind != CLAIM_UNSAT)
        return visit_part(&queue, opened, 0, call);
    job_share(&call->job, visit_assignments, &queue);
    return !queue.failed;
}
