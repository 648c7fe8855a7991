#include "search/ensemble/query.h"

#include "ir/replay.h"
#include "support/tuning.h"

void query_try(EnsembleQuery *query, const EnsembleCase *part, const uint32_t *slabs) {
    const Problem *problem = problem_stated(query->problem);
    for (size_t i = 0; i < part->space.count; i++)
        query->x[i] = space_place(&part->space, i, slabs[i]);
    bool holds = false;
    query->failed |= !replay_point(problem, part->inner.lower, part->inner.upper, query->x,
                                   query->trial, &holds, query->error);
    if (!holds || query->failed)
        return;
    if (query_optimizes(query)) {
        double loss = sense_sign(problem->sense) *
                      expression_value(&problem->graph, &problem->objective, query->trial);
        for (size_t i = 0; part->space.costs && i < part->space.count; i++)
            loss += cost_of(part->space.costs, i, fabs(query->x[i] - part->space.center[i]));
        query->spread.worst = greater(loss, query->spread.worst);
        if (query->found && -loss <= query->gain)
            return;
        query->gain = -loss;
        query->wanted =
            greater(-loss + ENSEMBLE_GAP_SHARE *
                                spread_allowance(&query->spread, query->settings->gap, loss),
                    query->wanted);
    }
    double *previous = query->values;
    query->values = query->trial;
    query->trial = previous;
    query->found = true;
}

void query_obstruct(EnsembleQuery *query, Obstacle obstacle) {
    if (!query->obstructed || obstacle.margin < query->obstacle.margin)
        query->obstacle = obstacle;
    query->obstructed = true;
}
