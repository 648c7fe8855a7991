#include "passes/passes.h"
#include "passes/rewrite.h"

static bool copy_needed(Rewrite *rewrite, Error *error) {
    const Graph *old = &rewrite->old;
    bool *needed = NEW(&rewrite->scratch, bool, old->node_count);
    TRY(arena_ok(&rewrite->scratch, error));
    for (size_t p = 0; p < old->port_count; p++)
        needed[graph_owner(old, old->ports[p].first) - old->nodes] = true;
    for (size_t n = old->node_count; n-- > 0;) {
        // An encoder that can fail says which inputs the model takes.
        needed[n] |= old->nodes[n].kind == OP_ENSEMBLE && old->nodes[n].ensemble.trees->can_fail;
        if (needed[n])
            graph_mark_operands(old, &old->nodes[n], needed);
    }
    for (size_t n = 0; n < old->node_count; n++)
        if (needed[n])
            TRY(rewrite_copy(rewrite, &old->nodes[n], error));
    return true;
}

bool pass_prune(Problem *problem, const Job *job, Error *error) {
    (void)job;
    return rewrite_graph(problem, copy_needed, error);
}
