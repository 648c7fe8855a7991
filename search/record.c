#include "search/record.h"

#include "ir/replay.h"
#include "search/answer.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>

static void keep(Record *record) {
    const Problem *problem = record->problem;
    double objective = 0;
    double cutoff = -INFINITY;
    if (problem->sense != SENSE_NONE) {
        objective = sense_sign(problem->sense) *
                    expression_value(&problem->graph, &problem->objective, record->trial);
        record->spread.worst = greater(objective, record->spread.worst);
        cutoff = objective - GAP_SHARE * spread_allowance(&record->spread, record->gap, objective);
    }
    if (record->found && !(objective < record->objective))
        return;
    double *previous = record->values;
    record->values = record->trial;
    record->trial = previous;
    record->found = true;
    record->objective = objective;
    record->incumbent.cutoff = lesser(cutoff, record->incumbent.cutoff);
}

static void offer(Incumbent *incumbent, const double *point, double value) {
    // Points lie on the box's faces, which a strict bound excludes; these pull them inside.
    static const double pulls[] = {0, 1e-6, 1e-3};
    Record *record = (Record *)incumbent;
    const Box *box = record->box;
    (void)value;
    pthread_mutex_lock(&record->lock);
    bool holds = incumbent->cutoff == -INFINITY;
    for (size_t p = 0; p < sizeof pulls / sizeof *pulls && !holds && !record->failed; p++) {
        translation_inputs(record->translation, point, record->x);
        for (size_t i = 0; i < box->size; i++)
            record->x[i] += pulls[p] * ((box->lower[i] + box->upper[i]) / 2 - record->x[i]);
        record->failed = !replay_point(record->problem, box->lower, box->upper, record->x,
                                       record->trial, &holds, &record->error);
        if (holds && !record->failed && record->problem->sense != SENSE_NONE)
            record->failed =
                !replay_keeps_sides(record->problem, record->x, &holds, &record->error);
        if (holds && !record->failed)
            keep(record);
    }
    pthread_mutex_unlock(&record->lock);
}

static void obstruct(Incumbent *incumbent, Obstacle obstacle) {
    Record *record = (Record *)incumbent;
    pthread_mutex_lock(&record->lock);
    if (!record->obstructed || obstacle.margin < record->obstacle.margin)
        record->obstacle = obstacle;
    record->obstructed = true;
    if (record->stops_at_obstacle)
        incumbent->cutoff = -INFINITY;
    pthread_mutex_unlock(&record->lock);
}

// Above every value of the objective, so that a bound can close a part that has no feasible point.
static double first_cutoff(const Problem *problem) {
    if (problem->sense == SENSE_NONE)
        return 0;
    double least = 0;
    double greatest = 0;
    expression_range(&problem->graph, &problem->objective, problem->bounds.lower,
                     problem->bounds.upper, &least, &greatest);
    double worst = problem->sense == SENSE_MAXIMIZE ? -least : greatest;
    return worst + 1e-3 * (1 + fabs(worst));
}

bool record_open(Record *record, const Problem *problem, Error *error) {
    const Graph *graph = &problem->graph;
    *record = (Record){
        .incumbent = {first_cutoff(problem), offer, obstruct},
        .problem = problem,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .x = calloc(graph->variable_count[ROLE_INPUT] + 1, sizeof(double)),
        .trial = calloc(graph->element_count + 1, sizeof(double)),
        .values = calloc(graph->element_count + 1, sizeof(double)),
    };
    return (record->x && record->trial && record->values) || FAIL_MEMORY(error);
}

double *record_close(Record *record) {
    free(record->x);
    free(record->trial);
    if (record->found)
        return record->values;
    free(record->values);
    return NULL;
}
