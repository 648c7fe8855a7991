#include "ir/rewrite.h"
#include "passes/passes.h"

static bool copy_needed(Rewrite *rewrite, Error *error) {
    const Graph *old = &rewrite->old;
    const bool *needed = rewrite_find_needed(rewrite);
    TRY(arena_ok(&rewrite->scratch, error));
    for (size_t n = 0; n < old->node_count; n++)
        if (needed[n])
            TRY(rewrite_copy(rewrite, &old->nodes[n], error));
    return true;
}

bool pass_prune(Problem *problem, const Job *job, Error *error) {
    (void)job;
    return rewrite_graph(problem, copy_needed, NULL, error);
}
