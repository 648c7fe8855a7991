#include "helpers/smooth_networks.h"

#include "helpers/curves.h"
#include "helpers/suite.h"
#include "ir/softmax.h"

static Node add_curve(Graph *graph, const Node *source, Curve curve) {
    curve.source = source->first;
    return add_node(graph, (Node){.kind = OP_CURVE, .curve = curve}, source->size);
}

// A curve with a domain gets the exponential of a tanh.
static Node add_guarded_curve(Graph *graph, Node x, Curve curve) {
    if (curve_domain(&curve) != DOMAIN_ALL || curve.kind == CURVE_EXP) {
        x = add_curve(graph, &x, (Curve){.kind = CURVE_TANH});
        x = add_curve(graph, &x, (Curve){.kind = CURVE_EXP});
    }
    return add_curve(graph, &x, curve);
}

static Node add_products(Graph *graph, Node x, Random *random) {
    bool divides = random_below(random, 3) == 0;
    size_t terms = divides ? 1 : 1 + random_below(random, 3);
    Node divisor = add_guarded_curve(graph, x, (Curve){.kind = CURVE_SQRT});
    Element *operands = NEW(&graph->arena, Element, 2 * terms * SMOOTH_WIDTH);
    for (size_t k = 0; k < 2 * terms * SMOOTH_WIDTH; k++)
        operands[k] = k % 2 == 0 ? x.first + (Element)random_below(random, SMOOTH_WIDTH)
                      : divides  ? divisor.first + (Element)random_below(random, SMOOTH_WIDTH)
                                 : (Element)random_below(random, graph->element_count);
    return add_node(graph, (Node){.kind = OP_PRODUCT, .product = {operands, terms, divides}},
                    SMOOTH_WIDTH);
}

static Node add_softmax(Graph *graph, const Node *x) {
    Error error = {""};
    Element scores[] = {x->first, x->first + 1, x->first + 2, x->first + 3};
    Node node = {.name = "softmax", .origin = "Test", .shape = shape_vector(SMOOTH_WIDTH)};
    ASSERT_OK(graph_add_softmax(graph, (Softmax){scores, SMOOTH_WIDTH, false}, &node, &error),
              error);
    return node;
}

Problem random_smooth_network(int seed, Random *random) {
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Node x = add_input(graph, SMOOTH_INPUTS);
    if (seed % 5 == 0)
        x = add_curve(graph, &x, (Curve){.kind = CURVE_SIN});
    for (int layer = 0; layer < 3; layer++) {
        x = add_dense(graph, &x, SMOOTH_WIDTH, seed % 3 + 0.5, random);
        size_t kind = layer == 1 ? 0 : random_below(random, 5);
        Activation floor = {x.first, .kind = ACTIVATION_FLOOR};
        x = kind == 0   ? add_guarded_curve(graph, x, TEST_CURVES[seed % TEST_CURVE_COUNT])
            : kind == 1 ? add_products(graph, x, random)
            : kind == 2 ? add_relu(graph, &x)
            : kind == 3
                ? add_softmax(graph, &x)
                : add_node(graph, (Node){.kind = OP_ACTIVATION, .activation = floor}, SMOOTH_WIDTH);
    }
    x = add_dense(graph, &x, 1, 1, random);
    add_output(graph, &x);
    set_box(&problem, -1, 1);
    for (Node *node = graph->nodes; seed % 2 && node < graph->nodes + graph->node_count; node++)
        if (node->kind != OP_ACTIVATION && strcmp(node->name, "softmax") != 0)
            node->rounding.run = (RunError){
                float_format(FLOAT_32), .products = node->kind == OP_CURVE ? LIBRARY_ROUNDINGS : 2};
    return problem;
}
