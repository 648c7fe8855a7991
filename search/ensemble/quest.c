#include "search/ensemble/quest.h"

#include "ir/replay.h"

// Keeps the reported gap inside the one asked for, whatever rounds on the way.
#define GAP_SHARE 0.9

void quest_try(Quest *quest, const Errand *errand, const uint32_t *slabs) {
    const Problem *problem = quest->problem;
    for (size_t i = 0; i < errand->space.count; i++)
        quest->x[i] = space_place(&errand->space, i, slabs[i]);
    bool holds = false;
    quest->failed |= !replay_point(problem, errand->inner.lower, errand->inner.upper, quest->x,
                                   quest->trial, &holds, quest->error);
    if (!holds || quest->failed)
        return;
    if (quest_optimizes(quest)) {
        double loss = sense_sign(problem->sense) *
                      expression_value(&problem->graph, &problem->objective, quest->trial);
        quest->spread.worst = greater(loss, quest->spread.worst);
        if (quest->found && -loss <= quest->gain)
            return;
        quest->gain = -loss;
        quest->wanted = greater(
            -loss + GAP_SHARE * spread_allowance(&quest->spread, quest->settings->gap, loss),
            quest->wanted);
    }
    double *previous = quest->values;
    quest->values = quest->trial;
    quest->trial = previous;
    quest->found = true;
}

void quest_obstruct(Quest *quest, Obstacle obstacle) {
    if (!quest->obstructed || obstacle.margin < quest->obstacle.margin)
        quest->obstacle = obstacle;
    quest->obstructed = true;
}
