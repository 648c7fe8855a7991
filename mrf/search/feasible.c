#include "mrf/search/feasible.h"

#include "mrf/consistency.h"

enum { FIRST_RESTART = 100 }; // failures
#define RESTART_GROWTH 1.5
// Each failure counts this much more than the last.
#define BLAME_GROWTH 1.01
#define LARGEST_BLAME 1e100

typedef struct {
    uint32_t variable, node;
    size_t trail_length; // before it
} LabelChoice;

typedef struct {
    Propagation propagation;
    LabelChoice *choices;
    size_t depth;
    double *blame, next_blame; // per variable
    uint32_t first_open;       // every earlier variable has one label
} Backtracking;

// The one with the fewest labels for its blame; NO_VARIABLE if all have one.
static uint32_t choose_variable(Backtracking *work) {
    const uint32_t *left = work->propagation.left;
    uint32_t count = work->propagation.field->variable_count;
    while (work->first_open < count && left[work->first_open] == 1)
        work->first_open++;
    if (work->first_open == count)
        return NO_VARIABLE;
    uint32_t best = work->first_open;
    if (work->next_blame == 1) // nothing has failed
        return best;
    for (uint32_t a = best + 1; a < count; a++)
        if (left[a] > 1 && left[a] * work->blame[best] < left[best] * work->blame[a])
            best = a;
    work->propagation.work += (count - work->first_open) / 4;
    return best;
}

static uint32_t choose_node(const Propagation *propagation, uint32_t a, uint32_t wanted) {
    uint32_t node = propagation->field->first_node[a];
    if (!propagation->removed[node + wanted])
        return node + wanted;
    while (propagation->removed[node])
        node++;
    return node;
}

static void choose(Backtracking *work, uint32_t a, uint32_t wanted) {
    Propagation *propagation = &work->propagation;
    uint32_t node = choose_node(propagation, a, wanted);
    work->choices[work->depth++] = (LabelChoice){a, node, propagation->trail_length};
    propagation_fix(propagation, a, node);
}

static void blame_culprit(Backtracking *work) {
    const Factor *culprit = work->propagation.culprit;
    for (uint32_t k = 0; k < culprit->arity; k++)
        work->blame[culprit->scope[k]] += work->next_blame;
    work->next_blame *= BLAME_GROWTH;
    if (work->next_blame < LARGEST_BLAME)
        return;
    for (uint32_t a = 0; a < work->propagation.field->variable_count; a++)
        work->blame[a] /= sqrt(LARGEST_BLAME);
    work->next_blame /= sqrt(LARGEST_BLAME);
}

// Undoes that choice and the later ones.
static LabelChoice retreat(Backtracking *work, size_t depth) {
    work->depth = depth;
    work->first_open = 0;
    propagation_undo(&work->propagation, work->choices[depth].trail_length);
    return work->choices[depth];
}

static Outcome backtrack(Backtracking *work, double most_work, const Job *job,
                         const uint32_t *labels) {
    Propagation *propagation = &work->propagation;
    double patience = FIRST_RESTART;
    for (double failures = 0; (double)propagation->work < most_work && !job_expired(job);) {
        if (propagation_run(propagation) != NO_VARIABLE) {
            if (!work->depth)
                return OUTCOME_INFEASIBLE;
            blame_culprit(work);
            failures++;
            LabelChoice refuted = retreat(work, work->depth - 1);
            propagation_remove(propagation, refuted.variable, refuted.node);
            continue;
        }
        if (failures > patience && work->depth) {
            retreat(work, 0);
            failures = 0;
            patience *= RESTART_GROWTH;
        }
        uint32_t a = choose_variable(work);
        if (a == NO_VARIABLE)
            return OUTCOME_SOLVED;
        choose(work, a, labels[a]);
    }
    return OUTCOME_UNKNOWN;
}

bool labelling_find(const Field *field, double most_work, const Job *job, uint32_t *labels,
                    Outcome *outcome, Error *error) {
    Backtracking work = {.next_blame = 1};
    Arena *arena = &work.propagation.arena;
    bool ok = propagation_begin(field, &work.propagation, error);
    work.choices = NEW(arena, LabelChoice, field->variable_count);
    work.blame = NEW(arena, double, field->variable_count);
    ok = ok && arena_ok(arena, error);
    for (uint32_t a = 0; ok && a < field->variable_count; a++)
        work.blame[a] = 1;
    *outcome = ok ? backtrack(&work, most_work, job, labels) : OUTCOME_UNKNOWN;
    for (uint32_t a = 0; *outcome == OUTCOME_SOLVED && a < field->variable_count; a++)
        labels[a] = choose_node(&work.propagation, a, 0) - field->first_node[a];
    arena_free(arena);
    return ok;
}
