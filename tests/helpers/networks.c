#include "helpers/networks.h"

#include "helpers/suite.h"

#include <math.h>
#include <stdlib.h>

const double SCALES[SCALE_COUNT] = {0.01, 0.1, 1, 10, 100, 1000};

Node add_node(Graph *graph, Node node, size_t size) {
    Error error = {""};
    node.name = arena_format(&graph->arena, "node%zu", graph->node_count);
    node.origin = "Test";
    node.shape = shape_vector(size);
    ASSERT_OK(graph_add(graph, &node, &error), error);
    return node;
}

static void add_port(Graph *graph, Role role, const Node *node) {
    Error error = {""};
    Port port = {role, node->name, node->shape, FLOAT_64, node->first};
    ASSERT_OK(graph_add_port(graph, port, &error), error);
}

static double *random_values(Graph *graph, size_t count, double scale, Random *random) {
    double *values = NEW(&graph->arena, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(random, -scale, scale);
    return values;
}

Node add_input(Graph *graph, size_t size) {
    Node node = add_node(graph, (Node){.kind = OP_INPUT}, size);
    add_port(graph, ROLE_INPUT, &node);
    return node;
}

Node add_dense(Graph *graph, const Node *source, size_t rows, double scale, Random *random) {
    Dense dense = {.source = source->first, .batch = 1, .rows = rows, .columns = source->size};
    dense.weights = random_values(graph, rows * source->size, scale, random);
    dense.bias = random_values(graph, rows, scale / 2, random);
    return add_node(graph, (Node){.kind = OP_DENSE, .dense = dense}, rows);
}

Node add_relu(Graph *graph, const Node *source) {
    return add_node(graph, (Node){.kind = OP_ACTIVATION, .activation = {.source = source->first}},
                    source->size);
}

void add_output(Graph *graph, const Node *source) {
    add_port(graph, ROLE_OUTPUT, source);
}

static Node add_conv(Graph *graph, const Node *source, double scale, Random *random) {
    size_t channels = source->size % 2 ? 1 : 2;
    int64_t length = (int64_t)(source->size / channels);
    Conv conv = {.source = source->first, .batch = 1, .in_channels = channels, .out_channels = 2};
    conv.groups = 1 + random_below(random, channels);
    conv.window = (Window){1, false, {length}, {(length + 1) / 2}, {3}, {2}, {1}, {1}, {1}};
    conv.weights = random_values(graph, 2 * channels * 3, scale, random);
    conv.bias = random_values(graph, 2, scale / 2, random);
    return add_node(graph, (Node){.kind = OP_CONV, .conv = conv},
                    2 * (size_t)conv.window.output[0]);
}

// Rows of one to `longest` elements: first one of `source`, then others of any earlier node.
static Element *random_rows(Graph *graph, const Node *source, size_t longest, Random *random,
                            const uint32_t **row_starts) {
    uint32_t *starts = NEW(&graph->arena, uint32_t, source->size + 1);
    Element *elements = NEW(&graph->arena, Element, source->size * longest);
    for (size_t i = 0; i < source->size; i++) {
        starts[i + 1] = starts[i] + 1 + (uint32_t)random_below(random, longest);
        elements[starts[i]] = source->first + (Element)i;
        for (uint32_t k = starts[i] + 1; k < starts[i + 1]; k++)
            elements[k] = random_below(random, 3)
                              ? source->first + (Element)random_below(random, source->size)
                              : (Element)random_below(random, graph->element_count);
    }
    *row_starts = starts;
    return elements;
}

static Node add_linear(Graph *graph, const Node *source, double scale, Random *random) {
    size_t choice = random_below(random, 4);
    if (choice < 2)
        return add_dense(graph, source, 3 + random_below(random, 4), scale, random);
    if (choice == 2)
        return add_conv(graph, source, scale, random);
    Affine affine = {0};
    affine.sources =
        random_rows(graph, source, 1 + random_below(random, 3), random, &affine.starts);
    affine.weights = random_values(graph, affine.starts[source->size], scale, random);
    affine.bias = random_values(graph, source->size, scale / 2, random);
    return add_node(graph, (Node){.kind = OP_AFFINE, .affine = affine}, source->size);
}

static Node add_nonlinear(Graph *graph, const Node *source, double scale, Random *random) {
    Node node = {.kind = OP_ACTIVATION, .activation = {.source = source->first}};
    size_t choice = random_below(random, 5);
    if (choice == 0) {
        node.activation.kind = ACTIVATION_LEAKY;
        node.activation.slopes = random_values(graph, source->size, 1.5, random);
    } else if (choice == 1) {
        node.activation.kind = ACTIVATION_CLAMP;
        node.activation.low = random_between(random, -scale, 0);
        node.activation.high = node.activation.low + scale;
    } else if (choice == 2) {
        node = (Node){.kind = OP_MAX};
        node.max.candidates = random_rows(graph, source, 3, random, &node.max.starts);
    }
    return add_node(graph, node, source->size);
}

Problem random_mlp(Random *random, const size_t *widths, size_t count, double scale) {
    Problem problem = {0};
    Node last = add_input(&problem.graph, widths[0]);
    for (size_t layer = 1; layer < count; layer++) {
        last = add_dense(&problem.graph, &last, widths[layer], scale, random);
        if (layer + 1 < count)
            last = add_relu(&problem.graph, &last);
    }
    add_output(&problem.graph, &last);
    set_box(&problem, -1, 1);
    return problem;
}

Problem random_dag(Random *random, size_t inputs, size_t depth, double scale) {
    Problem problem = {0};
    Graph *graph = &problem.graph;
    Node last = add_input(graph, inputs);
    for (size_t step = 0; step < depth; step++) {
        // Mostly alternating, as real networks are.
        bool linear = (step % 2 == 0) == (random_below(random, 5) != 0);
        last = (linear ? add_linear : add_nonlinear)(graph, &last, scale, random);
    }
    last = add_dense(graph, &last, 2, scale, random);
    add_output(graph, &last);
    set_box(&problem, -1, 1);
    return problem;
}

Expression one_term(Graph *graph, Role role, size_t index, double coefficient, double constant) {
    Term term = {role, (uint32_t)index, coefficient};
    return (Expression){COPY(&graph->arena, Term, &term, 1), 1, .constant = constant};
}

void set_box(Problem *problem, double low, double high) {
    Graph *graph = &problem->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    Formula *sides = NEW(&graph->arena, Formula, 2 * inputs);
    for (size_t i = 0; i < inputs; i++) {
        sides[2 * i].expression = one_term(graph, ROLE_INPUT, i, -1, low);
        sides[2 * i + 1].expression = one_term(graph, ROLE_INPUT, i, 1, -high);
    }
    problem->property = (Formula){FORMULA_AND, .children = sides, .child_count = 2 * inputs};
}

Formula combine(Problem *problem, FormulaKind kind, Formula a, Formula b) {
    Formula both[] = {a, b};
    return (Formula){kind, .children = COPY(&problem->graph.arena, Formula, both, 2),
                     .child_count = 2};
}

void require(Problem *problem, Formula formula) {
    problem->property = combine(problem, FORMULA_AND, problem->property, formula);
}

double *sample_values(const Graph *graph, Random *random) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *values = calloc(graph->element_count + inputs, sizeof *values);
    double *x = values + graph->element_count;
    for (size_t i = 0; i < inputs; i++)
        x[i] = fmax(-1, fmin(1, random_between(random, -1.5, 1.5)));
    Error error = {""};
    ASSERT_OK(graph_evaluate(graph, x, values, &error), error);
    return values;
}

Job unlimited_job(int threads) {
    static ThreadPool *pools[8];
    ck_assert_int_lt(threads, 8);
    pools[threads] = pools[threads] ? pools[threads] : thread_pool_new(threads);
    return (Job){.deadline = INFINITY, .threads = threads, .pool = pools[threads]};
}
