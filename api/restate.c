#include "api/restate.h"

#include "checker/pairs/queries.h"
#include "checker/pairs/rename.h"

static bool begin(const milpc_problem *opened, milpc_problem *restated, Error *error) {
    *restated =
        (milpc_problem){.query_path = opened->query_path, .has_region = true, .real = opened->real};
    const milpc_problem *const models[] = {opened, opened->other};
    for (size_t k = 0; k < 2 && models[k]; k++) {
        if (models[k]->refusal)
            return FAIL(error, "%s", models[k]->refusal);
        if (models[k]->execution_refusal)
            return FAIL(error, "%s\n--real asks about the real numbers alone",
                        models[k]->execution_refusal);
    }
    return opened->has_region ||
           FAIL(error, "this needs a region: a VNN-LIB property, a box, or a centre");
}

bool restate_query(const milpc_problem *opened, milpc_problem *restated, const uint32_t **feeds,
                   Error *error) {
    TRY(begin(opened, restated, error));
    const Problem *stated = &opened->problem;
    Problem *problem = &restated->problem;
    Arena *arena = &problem->graph.arena;
    uint32_t *shared = NEW(arena, uint32_t, stated->graph.variable_count[ROLE_INPUT]);
    TRY(arena_ok(arena, error));
    query_share_inputs(stated, shared);
    bool exact = true;
    problem->property = formula_rename(&stated->property, &(Renaming){{shared}}, arena, &exact);
    *feeds = exact ? shared : feeds_in_order(stated->graph.variable_count[ROLE_INPUT], arena);
    problem->property = exact ? problem->property : stated->property;
    problem->first_outputs = opened->first_outputs;
    problem->one_model = opened->has_two_copies;
    restated->signature.hidden_count = opened->signature.hidden_count;
    return arena_ok(arena, error) &&
           graph_append_copy(&problem->graph, &stated->graph, *feeds, NULL, error) &&
           (opened->real ||
            graph_append_copy(&restated->executed, &opened->executed, *feeds, NULL, error));
}

bool restate_query_by_slopes(const milpc_problem *opened, milpc_problem *restated, bool *exists,
                             Error *error) {
    *exists = false;
    return begin(opened, restated, error) &&
           (!opened->real || !opened->has_two_copies ||
            query_by_slopes(&opened->problem, &restated->problem, exists, error));
}

static Subject subject_of(const milpc_problem *opened, bool as_it_runs) {
    const milpc_problem *other = opened->other;
    Subject subject = {as_it_runs ? &opened->executed : &opened->problem.graph,
                       !other       ? NULL
                       : as_it_runs ? &other->executed
                                    : &other->problem.graph,
                       &opened->problem.property, opened->problem.ball};
    subject.other = other && opened->has_two_copies ? subject.graph : subject.other;
    return subject;
}

bool restate_relation(const milpc_problem *opened, const PairRelation *relation, double limit,
                      milpc_problem *restated, Error *error) {
    TRY(begin(opened, restated, error));
    if (opened->first_outputs)
        return FAIL(error, "the region of this question speaks of one network");
    Subject subject = subject_of(opened, false);
    TRY(relation_by_copies(&subject, relation, limit, &restated->problem, error));
    if (opened->real)
        return true;
    Problem executed;
    subject = subject_of(opened, true);
    bool ok = relation_by_copies(&subject, relation, limit, &executed, error);
    restated->executed = executed.graph;
    return ok;
}

// The features of trees keep their rounding, since that may take one into another cell.
bool restate_relation_by_slopes(const milpc_problem *opened, const PairRelation *relation,
                                double limit, milpc_problem *restated, bool *exists, Error *error) {
    TRY(begin(opened, restated, error));
    Subject subject = subject_of(opened, !opened->real && graph_has_trees(&opened->problem.graph));
    TRY(relation_by_slopes(&subject, relation, limit, &restated->problem, exists, error));
    restated->real = true;
    restated->signature.hidden_count = restated->problem.graph.variable_count[ROLE_HIDDEN];
    return true;
}

milpc_problem problem_beside_itself(const milpc_problem *opened, PairRelation *relation) {
    milpc_problem pair = *opened;
    pair.other = (milpc_problem *)opened;
    pair.has_two_copies = true;
    *relation = (PairRelation){ASK_COMPARISON, .outputs = relation->outputs};
    return pair;
}

milpc_problem problem_over_reals(const milpc_problem *opened) {
    milpc_problem real = *opened;
    real.executed = (Graph){0};
    real.execution_refusal = NULL;
    real.real = true;
    return real;
}
