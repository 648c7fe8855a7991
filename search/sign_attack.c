#include "search/sign_attack.h"

#include "ir/gradient.h"
#include "ir/operator.h"
#include "ir/replay.h"
#include "ir/units/unit.h"
#include "support/random.h"
#include "support/tuning.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Problem *problem;
    const Box *box;
    const Job *job;
    atomic_size_t restarts;
    size_t most_restarts;
    atomic_bool over;
    double *found; // these two are set by the thread that ends it
    Error *error;
    bool failed;
} SignAttack;

// One thread's point. Its place is from −1 to 1 along each side of the box.
typedef struct {
    double *place, *velocity, *x; // per input
    double *values, *gradient;    // per element
    Error error;
} Walker;

bool sign_attack_suits(const Graph *graph) {
    size_t steps = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        steps +=
            node_is_staircase(node) && isfinite(unit_value(node, 0, INFINITY)) ? node->size : 0;
    return steps >= MANY_STEPS;
}

static void move(const Box *box, const Graph *graph, Walker *walker, double length) {
    double typical = DBL_MIN;
    for (size_t i = 0; i < box->size; i++)
        typical += fabs(walker->gradient[graph->variables[ROLE_INPUT][i]]) / (double)box->size;
    for (size_t i = 0; i < box->size; i++) {
        double slope = walker->gradient[graph->variables[ROLE_INPUT][i]] / typical;
        walker->velocity[i] += (1 - SIGN_ATTACK_MOMENTUM) * (slope - walker->velocity[i]);
        double moved = walker->place[i] - length * walker->velocity[i];
        walker->place[i] = lesser(greater(moved, -1), 1);
    }
}

static bool walk(SignAttack *attack, Walker *walker, size_t restart, bool *holds) {
    const Problem *problem = attack->problem;
    const Graph *graph = &problem->graph;
    const Box *box = attack->box;
    Random random = {restart};
    for (size_t i = 0; i < box->size; i++) {
        walker->place[i] = restart ? random_between(&random, -1, 1) : 0;
        walker->velocity[i] = 0;
    }
    for (int step = 0; step < SIGN_ATTACK_STEPS && !attack->over && !job_expired(attack->job);
         step++) {
        for (size_t i = 0; i < box->size; i++) {
            double share = (walker->place[i] + 1) / 2;
            walker->x[i] = box->lower[i] + share * (box->upper[i] - box->lower[i]);
        }
        TRY(graph_evaluate(graph, walker->x, walker->values, &walker->error));
        Margin margin = property_margin(problem, walker->values, NULL, 0);
        if (margin.margin <= 0)
            TRY(replay_point(problem, box->lower, box->upper, walker->x, walker->gradient, holds,
                             &walker->error));
        if (*holds || !margin.comparison)
            return true;
        double progress = (double)step / SIGN_ATTACK_STEPS;
        TRY(comparison_gradient(graph, margin.comparison, walker->values, RAMP_WIDTH,
                                walker->gradient, &walker->error));
        move(box, graph, walker,
             SIGN_ATTACK_FIRST_STEP *
                 pow(SIGN_ATTACK_LAST_STEP / SIGN_ATTACK_FIRST_STEP, progress));
    }
    return true;
}

static void run_walker(void *shared, int thread) {
    SignAttack *attack = shared;
    size_t inputs = attack->box->size;
    size_t elements = attack->problem->graph.element_count;
    Arena arena = {0};
    Walker walker = {NEW(&arena, double, inputs), NEW(&arena, double, inputs),
                     NEW(&arena, double, inputs), NEW(&arena, double, elements),
                     .gradient = calloc(elements, sizeof(double))};
    bool ok = (walker.gradient && !arena.exhausted) || FAIL_MEMORY(&walker.error);
    bool holds = false;
    for (size_t restart; ok && !holds && !attack->over && !job_expired(attack->job) &&
                         (restart = attack->restarts++) < attack->most_restarts;) {
        if (thread == 0)
            job_report(attack->job, (Progress){"attack", restart, attack->most_restarts, 0, NAN,
                                               .incumbent = NAN});
        ok = walk(attack, &walker, restart, &holds);
    }
    bool ends = (!ok || holds) && !atomic_exchange(&attack->over, true);
    if (ends && ok)
        attack->found = walker.gradient;
    else
        free(walker.gradient);
    if (ends && !ok) {
        attack->failed = true;
        *attack->error = walker.error;
    }
    arena_free(&arena);
}

bool sign_attack(const Problem *problem, const Box *box, const Job *job, double **found,
                 Error *error) {
    double affordable =
        SIGN_ATTACK_WORK / (2 * SIGN_ATTACK_STEPS * graph_products(&problem->graph));
    SignAttack attack = {problem, box, job,
                         .most_restarts = (size_t)lesser(affordable + 1, SIGN_ATTACK_RESTARTS),
                         .error = error};
    job_share(job, run_walker, &attack);
    *found = attack.found;
    return !attack.failed;
}
