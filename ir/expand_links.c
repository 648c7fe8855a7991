#include "ir/curves/curve.h"
#include "ir/link.h"
#include "ir/product.h"
#include "ir/rewrite.h"
#include "ir/softmax.h"

static bool add_quotients(Graph *graph, Node *node, Error *error) {
    LinkFunction link = node->link;
    size_t rows = node->size / link.width;
    uint32_t *starts = NEW(&graph->arena, uint32_t, rows + 1);
    Element *sources = NEW(&graph->arena, Element, node->size);
    Element *operands = NEW(&graph->arena, Element, 2 * node->size);
    double *ones = NEW(&graph->arena, double, node->size);
    const double *zeros = NEW(&graph->arena, double, rows);
    TRY(arena_ok(&graph->arena, error));
    for (Element i = 0; i < node->size; i++) {
        starts[i / link.width + 1] = i + 1;
        operands[2 * (size_t)i] = sources[i] = link.source + i;
        operands[2 * (size_t)i + 1] = (Element)(graph->element_count + i / link.width);
        ones[i] = 1;
    }
    Node sums = *node;
    sums.kind = OP_AFFINE;
    sums.shape = shape_vector(rows);
    sums.affine = (Affine){starts, sources, ones, zeros};
    node->kind = OP_PRODUCT;
    node->product = (Product){operands, 1, true};
    node->rounding.run.products = node->rounding.run.format ? QUOTIENT_ROUNDINGS : 0;
    return graph_add(graph, &sums, error) && graph_add(graph, node, error);
}

static bool add_expanded(Rewrite *rewrite, Node *node, Error *error) {
    LinkFunction link = node->link;
    if (link.kind == LINK_NORMALIZE)
        return add_quotients(rewrite->graph, node, error);
    if (link.kind == LINK_LOGISTIC) {
        node->kind = OP_CURVE;
        node->curve = (Curve){link.source, .kind = CURVE_SIGMOID};
        node->rounding.run.products = node->rounding.run.format ? LIBRARY_ROUNDINGS : 0;
        return graph_add(rewrite->graph, node, error);
    }
    Element *scores = NEW(&rewrite->scratch, Element, node->size);
    TRY(arena_ok(&rewrite->scratch, error));
    for (Element i = 0; i < node->size; i++)
        scores[i] = link.source + i;
    return graph_add_softmax(rewrite->graph, (Softmax){scores, link.width, false}, node, error);
}

static bool copy_expanding(Rewrite *rewrite, Error *error) {
    for (const Node *old = rewrite->old.nodes; old < rewrite->old.nodes + rewrite->old.node_count;
         old++) {
        Node node = *old;
        TRY(rewrite_redirect(rewrite, &node, error) &&
            (node.kind == OP_LINK ? add_expanded(rewrite, &node, error)
                                  : graph_add(rewrite->graph, &node, error)));
        for (Element i = 0; i < old->size; i++)
            rewrite->map[old->first + i] = node.first + i;
    }
    return true;
}

bool links_expand(Problem *problem, Error *error) {
    return !graph_find(&problem->graph, OP_LINK) ||
           rewrite_graph(problem, copy_expanding, NULL, error);
}
