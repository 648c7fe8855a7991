#include "checker/pairs/merge.h"

#include "checker/pairs/rename.h"
#include "checker/pairs/trees.h"
#include "checker/statement/spelling.h"
#include "ir/equal.h"
#include "ir/operator.h"
#include "ir/rewrite.h"

typedef struct {
    bool one_model;
    bool has_trees;    // and no layers
    Element *original; // per new element: the first that is known to equal it
    size_t capacity;
    size_t first_trees;   // the node, counted from 1
    Element features_end; // its first element
} Merger;

// Two executions may round a sum differently. A feature of trees is only scaled or looked up, which
// a runtime cannot fold into anything, and so does one way.
static bool has_one_value(const Merger *merger, const Node *node, const Node *earlier,
                          Element index) {
    if (merger->has_trees && earlier->first < merger->features_end && !node_is_smooth(node) &&
        node_operands(node, index).count <= 1)
        return true;
    return !node->rounding.run.format &&
           (merger->one_model || stored_is_exact(&node->rounding.stored));
}

static void match_elements(Merger *merger, const Node *node, const Node *earlier) {
    Reads own = node_operator(node)->reads(node);
    Reads other = node_operator(earlier)->reads(earlier);
    Reads last = {.count = SIZE_MAX};
    bool same = false;
    for (Element i = 0; i < node->size; i++) {
        Reads operands = node_operands(node, i);
        if (operands.first != last.first || operands.count != last.count) {
            same = true;
            for (size_t k = operands.first; same && k < operands.first + operands.count; k++)
                same = merger->original[reads_at(own, k)] == merger->original[reads_at(other, k)];
        }
        last = operands;
        if (same && merger->original[node->first + i] == node->first + i &&
            has_one_value(merger, node, earlier, i))
            merger->original[node->first + i] = merger->original[earlier->first + i];
    }
}

// Of the nodes from `from` on. Returns whether it has found one that is no plain copy.
static bool find_originals(Merger *merger, const Graph *graph, size_t from) {
    bool found = false;
    for (const Node *node = graph->nodes + from; node < graph->nodes + graph->node_count; node++) {
        size_t copies = 0;
        for (Element i = 0; i < node->size; i++) {
            Reads row = node_operands(node, i);
            bool is_copy = node->kind == OP_AFFINE && row.count == 1 &&
                           node_row_copies(node, i, node->affine.weights[row.first]);
            merger->original[node->first + i] =
                is_copy ? merger->original[node->affine.sources[row.first]] : node->first + i;
            copies += is_copy;
        }
        for (const Node *earlier = graph->nodes;
             node->kind != OP_INPUT && copies < node->size && earlier < node; earlier++)
            if (nodes_are_alike(node, earlier))
                match_elements(merger, node, earlier);
        for (Element e = node->first; e < node->first + node->size; e++)
            found |= copies < node->size && merger->original[e] != e;
    }
    return found;
}

static bool note_nodes(Rewrite *rewrite, size_t from, bool *repeats, Error *error) {
    Merger *merger = rewrite->context;
    TRY(GROW(&rewrite->graph->arena, merger->original, merger->capacity,
             rewrite->graph->element_count) ||
        FAIL_MEMORY(error));
    *repeats = find_originals(merger, rewrite->graph, from);
    return true;
}

static bool copy_originals(Rewrite *rewrite, const Node *node, Error *error) {
    const Merger *merger = rewrite->context;
    SumList sums = {.graph = rewrite->graph};
    for (Element e = node->first; e < node->first + node->size; e++) {
        sums_term(&sums, merger->original[e], 1);
        sums_end(&sums, (Inexact){0});
    }
    return sums_add(&sums, node, (Rounding){0}, error);
}

// The graph's last elements are then the node's. What nothing reads any more is pruned later.
static bool merge_node(Rewrite *rewrite, Node *node, Error *error) {
    Merger *merger = rewrite->context;
    Graph *graph = rewrite->graph;
    bool repeats = false;
    TRY(node->kind != OP_ENSEMBLE ||
        node_operator(node)->redirect(node, merger->original, &graph->arena) || FAIL_MEMORY(error));
    TRY(graph_add(graph, node, error) &&
        note_nodes(rewrite, graph->node_count - 1, &repeats, error));
    size_t added = graph->node_count;
    if (repeats)
        TRY(copy_originals(rewrite, node, error));
    else if (node_has_trees(node) && merger->first_trees)
        TRY(trees_add_by_difference(graph, graph->nodes[merger->first_trees - 1], *node, error));
    else if (node_has_trees(node))
        merger->first_trees = added;
    merger->features_end = merger->first_trees ? graph->nodes[merger->first_trees - 1].first : 0;
    graph->nodes[graph->node_count - 1].shape = node->shape;
    return note_nodes(rewrite, added, &repeats, error);
}

static bool merge_nodes(Rewrite *rewrite, Error *error) {
    for (const Node *old = rewrite->old.nodes; old < rewrite->old.nodes + rewrite->old.node_count;
         old++) {
        Node node = *old;
        TRY(rewrite_redirect(rewrite, &node, error) && merge_node(rewrite, &node, error));
        for (Element i = 0; i < old->size; i++)
            rewrite->map[old->first + i] = (Element)(rewrite->graph->element_count - old->size + i);
    }
    return true;
}

// So that an output less its equal is exactly zero.
static bool rename_outputs(Problem *problem, const Merger *merger, Error *error) {
    Graph *graph = &problem->graph;
    uint32_t *first_at = NEW(&graph->arena, uint32_t, graph->element_count);
    uint32_t *indices = NEW(&graph->arena, uint32_t, graph->variable_count[ROLE_OUTPUT]);
    TRY(arena_ok(&graph->arena, error));
    for (uint32_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++) {
        uint32_t *first = &first_at[merger->original[graph->variables[ROLE_OUTPUT][j]]];
        *first = *first ? *first : j + 1;
        indices[j] = *first - 1;
    }
    bool exact = true;
    Formula renamed = formula_rename(&problem->property, &(Renaming){{[ROLE_OUTPUT] = indices}},
                                     &graph->arena, &exact);
    problem->property = exact ? renamed : problem->property;
    return arena_ok(&graph->arena, error);
}

bool pair_merge(Problem *problem, Error *error) {
    Merger merger = {problem->one_model, .has_trees = graph_has_trees(&problem->graph) &&
                                                      !graph_find(&problem->graph, OP_DENSE) &&
                                                      !graph_find(&problem->graph, OP_CONV)};
    return !problem->first_outputs || (rewrite_graph(problem, merge_nodes, &merger, error) &&
                                       rename_outputs(problem, &merger, error));
}
