#include "mrf/elimination/pseudotree.h"

enum { LONGEST_CONTEXT = 96 };

// Liu's elimination tree: a bucket adopts the top of each subtree that hands it something.
static void find_parents(const Buckets *buckets, PseudoVertex *tree, uint32_t *above) {
    uint32_t root = buckets->field->variable_count;
    for (uint32_t k = 0; k < root; k++) {
        tree[k].parent = above[k] = root;
        for (uint32_t c = buckets->first_cluster[k]; c < buckets->first_cluster[k + 1]; c++)
            for (uint32_t child = buckets->clusters[c].first_child; child != NO_CLUSTER;
                 child = buckets->clusters[child].next_sibling) {
                const Factor *table = &buckets->clusters[child].table;
                uint32_t top = buckets->position[table->scope[table->arity - 1]];
                for (uint32_t next = 0; top != k; top = next) {
                    next = above[top];
                    above[top] = k;
                    if (next == root)
                        tree[top].parent = next = k;
                }
            }
    }
}

typedef struct {
    uint32_t variables[LONGEST_CONTEXT], count;
    uint32_t *seen, mark;
    bool overflowed;
} ContextSet;

static void gather(ContextSet *set, const uint32_t *variables, uint32_t count) {
    for (uint32_t k = 0; k < count && !set->overflowed; k++) {
        if (set->seen[variables[k]] == set->mark)
            continue;
        set->seen[variables[k]] = set->mark;
        set->overflowed = set->count == LONGEST_CONTEXT;
        if (!set->overflowed)
            set->variables[set->count++] = variables[k];
    }
}

static void find_context(const Buckets *buckets, PseudoVertex *tree, uint32_t k, uint32_t *seen,
                         Arena *arena) {
    ContextSet set = {.seen = seen, .mark = k + 1};
    seen[buckets->order[k]] = set.mark;
    for (uint32_t c = buckets->first_cluster[k]; c < buckets->first_cluster[k + 1]; c++)
        gather(&set, buckets->clusters[c].table.scope, buckets->clusters[c].table.arity);
    for (uint32_t child = tree[k].first_child; child != NO_VARIABLE;
         child = tree[child].next_sibling) {
        set.overflowed |= !tree[child].context;
        gather(&set, tree[child].context, tree[child].context_size);
    }
    if (set.overflowed)
        return;
    tree[k].context = COPY(arena, uint32_t, set.variables, set.count);
    tree[k].context_size = set.count;
    double contexts = 1;
    for (uint32_t i = 0; i < set.count; i++)
        contexts *= field_labels(buckets->field, set.variables[i]);
    tree[k].cached = contexts < 0x1p63;
    // A child whose context is this one and this variable is reached only through here.
    for (uint32_t child = tree[k].first_child; child != NO_VARIABLE;
         child = tree[child].next_sibling)
        tree[child].cached &= tree[child].context_size <= set.count;
}

PseudoVertex *pseudotree_build(const Buckets *buckets, Arena *arena) {
    uint32_t root = buckets->field->variable_count;
    PseudoVertex *tree = NEW(arena, PseudoVertex, root + 1);
    uint32_t *above = NEW(arena, uint32_t, root);
    uint32_t *seen = NEW(arena, uint32_t, root);
    if (arena->exhausted)
        return NULL;
    for (uint32_t k = 0; k <= root; k++)
        tree[k].parent = tree[k].first_child = tree[k].next_sibling = NO_VARIABLE;
    find_parents(buckets, tree, above);
    for (uint32_t k = 0; k < root; k++) {
        PseudoVertex *vertex = &tree[k];
        vertex->searched =
            vertex->child_count || buckets->first_cluster[k + 1] - buckets->first_cluster[k] > 1;
        if (!vertex->searched)
            continue;
        find_context(buckets, tree, k, seen, arena);
        vertex->next_sibling = tree[vertex->parent].first_child;
        tree[vertex->parent].first_child = k;
        tree[vertex->parent].child_count++;
    }
    return arena->exhausted ? NULL : tree;
}
