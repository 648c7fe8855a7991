#include "search/branch/tree.h"

#include "search/branch/domain.h"
#include "search/branch/leaf.h"
#include "search/branch/phases.h"
#include "search/branch/smooth/smooth.h"
#include "search/branch/triangle.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <pthread.h>

Tree tree_new(Goal goal, double bound, size_t byte_limit) {
    return (Tree){.goal = goal,
                  .frontier.byte_limit = byte_limit,
                  .root_bound = bound,
                  .unresolved = INFINITY};
}

const char *tree_method(const Circuit *circuit) {
    if (circuit->smooth_count)
        return circuit->input_count <= MOST_FORM_INPUTS ? "input-splitting" : "unit-splitting";
    return circuit->input_count <= MOST_SPLIT_INPUTS ? "input-splitting" : "relu-splitting";
}

typedef struct {
    Tree *tree;
    Brancher *branchers;
    Turn turn;
    const Job *job;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int busy;
    const Error *failure;
} Crew;

// Takes over what a brancher made. The caller holds the lock, if there is one.
static void collect(Tree *tree, Brancher *brancher) {
    while (brancher->children) {
        Subproblem *child = brancher->children;
        brancher->children = child->next;
        frontier_push(&tree->frontier, child);
    }
    tree->unresolved = lesser(brancher->unresolved, tree->unresolved);
    tree->processed += brancher->processed;
    tree->work += brancher->work;
    brancher->processed = brancher->work = 0;
}

// One domain, or as many others as fill a batch.
static size_t take_batch(Crew *crew, const Brancher *brancher, Subproblem **batch) {
    Frontier *frontier = &crew->tree->frontier;
    size_t count = 0;
    size_t most = brancher->circuit->smooth_count ? LANES : PHASES_PER_BATCH;
    for (const Subproblem *next; count < most && (next = frontier_peek(frontier));) {
        if (brancher_closes(brancher, next->bound))
            subproblem_free(frontier_pop(frontier));
        else if (count && (next->kind == SUBPROBLEM_DOMAIN || batch[0]->kind == SUBPROBLEM_DOMAIN))
            break;
        else
            batch[count++] = frontier_pop(frontier);
    }
    return count;
}

static bool search_batch(Brancher *brancher, Subproblem **batch, size_t count) {
    bool ok = batch[0]->kind == SUBPROBLEM_SMOOTH   ? smooth_search(brancher, batch, count)
              : batch[0]->kind == SUBPROBLEM_DOMAIN ? domain_search_children(brancher, batch[0])
                                                    : phases_search(brancher, batch, count);
    trace_leave(brancher->trace); // here, and not under the lock
    for (size_t k = 0; k < count; k++)
        subproblem_free(batch[k]);
    return ok;
}

static bool turn_is_over(const Crew *crew) {
    return crew->failure || crew->tree->work >= crew->turn.work ||
           crew->tree->goal.incumbent->cutoff == -INFINITY || clock_now() >= crew->turn.until ||
           job_expired(crew->job);
}

static void work(void *shared, int thread) {
    Crew *crew = shared;
    Brancher *brancher = &crew->branchers[thread];
    pthread_mutex_lock(&crew->lock);
    while (!turn_is_over(crew)) {
        Subproblem *batch[LANES];
        size_t count = take_batch(crew, brancher, batch);
        if (count == 0 && crew->busy == 0)
            break;
        if (count == 0) {
            pthread_cond_wait(&crew->changed, &crew->lock);
            continue;
        }
        crew->busy++;
        pthread_mutex_unlock(&crew->lock);
        bool ok = search_batch(brancher, batch, count);
        pthread_mutex_lock(&crew->lock);
        crew->busy--;
        collect(crew->tree, brancher);
        crew->failure = ok ? crew->failure : brancher->error;
        pthread_cond_broadcast(&crew->changed);
    }
    pthread_mutex_unlock(&crew->lock);
}

// Few inputs are split, and a small program is searched exactly. Both work on domains.
static bool plant_piecewise_linear(const Tree *tree, Brancher *brancher) {
    brancher_reset_domain(brancher);
    brancher->domain.bound = tree->root_bound;
    bool domains =
        brancher->circuit->input_count <= MOST_SPLIT_INPUTS ||
        triangle_size(brancher) <=
            (circuit_is_discrete(brancher->circuit) ? SMALL_DISCRETE_TABLEAU : SMALL_TABLEAU);
    return domains && !brancher->circuit->lacks_ball_rows ? domain_search(brancher)
                                                          : phases_start(brancher);
}

static bool plant(Tree *tree, Brancher *brancher) {
    tree->scope = brancher->circuit->prover ? proof_new_scope(brancher->circuit->prover) : 0;
    trace_enter(brancher->trace, tree->scope);
    bool ok = brancher->circuit->smooth_count ? smooth_start(brancher, tree->root_bound)
                                              : plant_piecewise_linear(tree, brancher);
    trace_leave(brancher->trace);
    collect(tree, brancher);
    tree->started = true;
    return ok;
}

bool tree_plant_domain(Tree *tree, Brancher *brancher) {
    tree->scope = brancher->circuit->prover ? proof_new_scope(brancher->circuit->prover) : 0;
    trace_enter(brancher->trace, tree->scope);
    TRY(brancher_store_domain(brancher, (DomainSplit){0}));
    brancher->unresolved = INFINITY;
    collect(tree, brancher);
    tree->started = true;
    return true;
}

static void enlist(Brancher *brancher, const Tree *tree, const Job *job) {
    brancher->goal = &tree->goal;
    brancher->job = job;
    brancher->unresolved = INFINITY;
}

bool tree_fit_facets(Tree *tree, Brancher *brancher, const Job *job, Arena *arena, Error *error) {
    const Frontier *frontier = &tree->frontier;
    if (!frontier->heap_count || (*frontier->heap)->kind != SUBPROBLEM_PHASES ||
        brancher->circuit->ball)
        return true;
    enlist(brancher, tree, job);
    if (!tree->goal.facets) {
        goal_cone(&tree->goal, brancher->cone, brancher->root->ranges, brancher->slots);
        tree->goal.facets = NEW(arena, Facets, 1);
        TRY(arena_ok(arena, error));
        facets_open(tree->goal.facets, brancher->cone, arena);
    }
    TRY(arena_ok(arena, error));
    if (tree->goal.facets->count)
        phases_tilt_facets(brancher, frontier->heap, frontier->heap_count);
    return true;
}

bool tree_try_cbc(Tree *tree, Brancher *brancher, const Job *job, Error *error) {
    const Job *own_job = brancher->job;
    enlist(brancher, tree, job);
    brancher_reset_domain(brancher);
    bool ok = leaf_seek_point(brancher, &tree->cbc_is_hopeless);
    brancher->job = own_job;
    if (!ok)
        *error = *brancher->error;
    return ok;
}

bool tree_run(Tree *tree, Brancher *branchers, Turn turn, const Job *job, Error *error) {
    for (int t = 0; t < job->threads; t++)
        enlist(&branchers[t], tree, job);
    Crew crew = {tree, branchers, turn, job, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                 0,    NULL};
    if (!tree->started && !plant(tree, branchers))
        crew.failure = branchers->error;
    if (tree_is_open(tree))
        job_share(job, work, &crew);
    if (crew.failure)
        *error = *crew.failure;
    return !crew.failure;
}

static double waiting_bound(const Tree *tree) {
    return tree->started ? frontier_bound(&tree->frontier) : tree->root_bound;
}

bool tree_is_open(const Tree *tree) {
    double bound = waiting_bound(tree);
    double cutoff = tree->goal.incumbent->cutoff;
    return bound <= cutoff && bound < INFINITY && cutoff > -INFINITY;
}

double tree_bound(const Tree *tree) {
    return lesser(waiting_bound(tree), tree->unresolved);
}

void tree_restart(Tree *tree) {
    frontier_free(&tree->frontier);
    tree->started = false;
    tree->scope = 0;
    tree->unresolved = INFINITY;
}

void tree_free(Tree *tree) {
    frontier_free(&tree->frontier);
}
