#include "frontend/products.h"

#include "ir/product.h"

static Node node_of_product(const Graph *graph, const StatedProduct *product, OpKind kind) {
    return (Node){kind, product->divides ? "quotient of variables" : "product of variables",
                  product->divides ? "Div" : "Mul", shape_vector(1),
                  .rounding.run.format = graph_covers_execution(graph) ? product->format : NULL};
}

static bool add_factor(Graph *graph, const StatedProduct *product, int k, Element *element,
                       Error *error) {
    const Expression *factor = &product->factors[k];
    Arena *arena = &graph->arena;
    uint32_t *starts = NEW(arena, uint32_t, 2);
    Element *sources = NEW(arena, Element, factor->count);
    double *weights = NEW(arena, double, factor->count);
    Node node = node_of_product(graph, product, OP_AFFINE);
    node.affine = (Affine){starts, sources, weights, COPY(arena, double, &factor->constant, 1)};
    node.rounding.stored = (StoredError){
        factor->relative_error, .biases = factor->constant_error > 0
                                              ? COPY(arena, double, &factor->constant_error, 1)
                                              : NULL};
    node.rounding.run.early_gain = node.rounding.run.format ? product->largest_variable : 0;
    TRY(arena_ok(arena, error));
    starts[1] = (uint32_t)factor->count;
    for (size_t t = 0; t < factor->count; t++) {
        sources[t] = term_element(graph, &factor->terms[t]);
        weights[t] = factor->terms[t].coefficient;
    }
    TRY(graph_add(graph, &node, error));
    *element = node.first;
    return true;
}

static bool is_square(const StatedProduct *product) {
    const Expression *a = &product->factors[0];
    const Expression *b = &product->factors[1];
    TRY(!product->divides && a->count == b->count && a->constant == b->constant &&
        expression_is_exact(a) && expression_is_exact(b));
    for (size_t t = 0; t < a->count; t++)
        TRY(a->terms[t].role == b->terms[t].role && a->terms[t].index == b->terms[t].index &&
            a->terms[t].coefficient == b->terms[t].coefficient);
    return true;
}

static bool attach(const StatedProduct *product, Graph *graph, Error *error) {
    Element *operands = NEW(&graph->arena, Element, 2);
    bool square = is_square(product);
    TRY(arena_ok(&graph->arena, error) && add_factor(graph, product, 0, &operands[0], error) &&
        (square || add_factor(graph, product, 1, &operands[1], error)));
    Node node = node_of_product(graph, product, square ? OP_CURVE : OP_PRODUCT);
    node.rounding.run.products = !node.rounding.run.format ? 0
                                 : product->divides        ? QUOTIENT_ROUNDINGS
                                                           : 1;
    if (square)
        node.curve = (Curve){operands[0], .kind = CURVE_SQUARE};
    else
        node.product = (Product){operands, 1, product->divides};
    return graph_add(graph, &node, error) &&
           graph_add_port(graph, (Port){ROLE_HIDDEN, node.name, node.shape, FLOAT_64, node.first},
                          error);
}

bool products_attach(const StatedProducts *products, Graph *graph, Error *error) {
    if (products->count && graph->variable_count[ROLE_HIDDEN] != products->first_hidden)
        return FAIL(error,
                    "a hidden tensor is declared after a product of variables; declare it first");
    for (size_t k = 0; k < products->count; k++)
        TRY(attach(&products->at[k], graph, error));
    return true;
}
