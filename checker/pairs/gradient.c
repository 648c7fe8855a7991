// Reverse accumulation. An element's adjoint is the sum of the shares that its readers hand to it.
#include "checker/pairs/gradient.h"

#include "checker/pairs/runs.h"
#include "checker/statement/spelling.h"
#include "ir/operator.h"
#include "ir/units/unit.h"

typedef struct {
    Element value;
    uint32_t next; // counted from 1
} Share;

typedef struct {
    Graph *graph;
    const Graph *forward;
    const bool *moving;
    Error *error;
    Arena scratch;
    Block block;
    uint32_t *first_shares, *counts; // per element of the forward graph
    Share *shares;
    size_t share_count, capacity;
} Reversal;

bool *graph_mark_moving(const Graph *graph, const signed char *moves, Arena *arena) {
    bool *moving = NEW(arena, bool, graph->node_count);
    for (size_t i = 0; moving && i < graph->variable_count[ROLE_INPUT]; i++)
        moving[graph_owner(graph, graph->variables[ROLE_INPUT][i]) - graph->nodes] |= moves[i] != 0;
    for (size_t n = 0; moving && n < graph->node_count; n++) {
        Reads reads = node_operator(&graph->nodes[n])->reads(&graph->nodes[n]);
        for (size_t k = 0; k < reads.count && !moving[n]; k++)
            moving[n] = moving[graph_owner(graph, reads_at(reads, k)) - graph->nodes];
    }
    return moving;
}

static bool hand_over(Reversal *reversal, Element to, Element value) {
    TRY(GROW(&reversal->scratch, reversal->shares, reversal->capacity, reversal->share_count + 1) ||
        FAIL_MEMORY(reversal->error));
    reversal->shares[reversal->share_count++] = (Share){value, reversal->first_shares[to]};
    reversal->first_shares[to] = (uint32_t)reversal->share_count;
    return true;
}

static bool hand_over_run(Reversal *reversal, Element to, Element first, size_t count) {
    for (Element i = 0; i < count; i++)
        TRY(hand_over(reversal, to + i, first + i));
    return true;
}

static void gather(const Reversal *reversal, Element element, SumList *sums) {
    for (uint32_t at = reversal->first_shares[element]; at; at = reversal->shares[at - 1].next)
        sums_term(sums, reversal->shares[at - 1].value, 1);
    sums_end(sums, (Inexact){0});
}

// A transposed layer has no bias, and its weights' errors.
static Node transposed(const Node *node, size_t size) {
    return (Node){node->kind, node->name, "slope", shape_vector(size),
                  .rounding.stored = {node->rounding.stored.relative,
                                      .absolute = node->rounding.stored.absolute}};
}

static bool through_dense(Reversal *reversal, const Node *node, Element adjoint) {
    Dense dense = node->dense;
    Arena *arena = &reversal->graph->arena;
    double *weights = NEW(arena, double, dense.rows *dense.columns);
    Node result = transposed(node, dense.batch * dense.columns);
    result.dense = (Dense){adjoint,    dense.batch, dense.columns,
                           dense.rows, weights,     NEW(arena, double, dense.columns)};
    TRY(arena_ok(arena, reversal->error));
    for (size_t r = 0; r < dense.rows; r++)
        for (size_t c = 0; c < dense.columns; c++)
            weights[c * dense.rows + r] = dense.weights[r * dense.columns + c];
    return graph_add(reversal->graph, &result, reversal->error) &&
           hand_over_run(reversal, dense.source, result.first, result.size);
}

// Counts each operand's terms. With `rows`, it writes them at the places that `counts` then holds.
static void visit_terms(Reversal *reversal, const Node *node, Element adjoint, const Affine *rows) {
    const Operator *op = node_operator(node);
    Block *block = &reversal->block;
    for (size_t b = 0, count = op->layout(node).count; b < count; b++) {
        op->block(node, b, block);
        for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++)
            for (const Tap *out = block->outputs; out < block->outputs + block->output_count;
                 out++) {
                uint32_t place = reversal->counts[in->element]++;
                if (!rows)
                    continue;
                ((Element *)rows->sources)[place] = adjoint + out->element - node->first;
                ((double *)rows->weights)[place] = block->weights[out->weight + in->weight];
            }
    }
}

static bool through_blocks(Reversal *reversal, const Node *node, Element adjoint) {
    Graph *graph = reversal->graph;
    Reads reads = node_operator(node)->reads(node);
    uint32_t *starts = NEW(&graph->arena, uint32_t, reads.count + 1);
    TRY(arena_ok(&graph->arena, reversal->error));
    visit_terms(reversal, node, adjoint, NULL);
    size_t rows = 0;
    for (Element e = 0; e < node->first; e++) {
        uint32_t count = reversal->counts[e];
        if (count == 0)
            continue;
        if (count > INT32_MAX - starts[rows])
            return FAIL(reversal->error, "node '%.200s' is too large for its slopes", node->name);
        TRY(hand_over(reversal, e, (Element)(graph->element_count + rows)));
        reversal->counts[e] = starts[rows];
        starts[rows + 1] = starts[rows] + count;
        rows++;
    }
    Node result = transposed(node, rows);
    result.kind = OP_AFFINE;
    result.affine =
        (Affine){starts, NEW(&graph->arena, Element, starts[rows]),
                 NEW(&graph->arena, double, starts[rows]), NEW(&graph->arena, double, rows)};
    TRY(arena_ok(&graph->arena, reversal->error));
    visit_terms(reversal, node, adjoint, &result.affine);
    for (size_t k = 0; k < reads.count; k++)
        reversal->counts[reads_at(reads, k)] = 0;
    return rows == 0 || graph_add(graph, &result, reversal->error);
}

static bool through_products(Reversal *reversal, const Node *node, Element adjoint) {
    Graph *graph = reversal->graph;
    size_t count = 2 * node->product.terms * node->size;
    Element *pairs = NEW(&graph->arena, Element, 2 * count);
    TRY(arena_ok(&graph->arena, reversal->error));
    for (size_t k = 0; k < count; k++) {
        pairs[2 * k] = adjoint + (Element)(k / (2 * node->product.terms));
        pairs[2 * k + 1] = node->product.operands[k ^ 1U];
        TRY(hand_over(reversal, node->product.operands[k], (Element)(graph->element_count + k)));
    }
    return graph_add(
        graph,
        &(Node){OP_PRODUCT, node->name, "slope", shape_vector(count), .product = {pairs, 1, false}},
        reversal->error);
}

static bool through_units(Reversal *reversal, const Node *node, Element adjoint) {
    Runs runs = {reversal->graph, node, reversal->error, false};
    Element first = runs_multiply(&runs, runs_slope(&runs), adjoint);
    return !runs.failed &&
           hand_over_run(reversal, node_operator(node)->reads(node).first, first, node->size);
}

static bool through_node(Reversal *reversal, const Node *node, bool *exists) {
    bool is_read = false;
    for (Element e = node->first; e < node->first + node->size; e++)
        is_read |= reversal->first_shares[e] != 0;
    if (!is_read || node->kind == OP_INPUT || !reversal->moving[node - reversal->forward->nodes])
        return true;
    SumList sums = {.graph = reversal->graph};
    Element adjoint = (Element)reversal->graph->element_count;
    for (Element e = node->first; e < node->first + node->size; e++)
        gather(reversal, e, &sums);
    TRY(sums_add(&sums, node, (Rounding){0}, reversal->error));
    if (node_is_linear(node))
        return (node->kind == OP_DENSE ? through_dense : through_blocks)(reversal, node, adjoint);
    if (node->kind == OP_PRODUCT)
        return through_products(reversal, node, adjoint);
    *exists = node->kind == OP_CURVE || (node->kind == OP_ACTIVATION && !node_is_staircase(node));
    return !*exists || through_units(reversal, node, adjoint);
}

static bool reverse(Reversal *reversal, const signed char *moves, const Expression *sum,
                    bool *exists) {
    const Graph *forward = reversal->forward;
    reversal->first_shares = NEW(&reversal->scratch, uint32_t, forward->element_count);
    reversal->counts = NEW(&reversal->scratch, uint32_t, forward->element_count);
    TRY(block_reserve(forward, &reversal->scratch, &reversal->block, reversal->error));
    SumList sums = {.graph = reversal->graph};
    for (const Term *term = sum->terms; term < sum->terms + sum->count; term++)
        TRY(hand_over(reversal, term_element(forward, term),
                      sums_end(&sums, (Inexact){term->coefficient, 0})));
    TRY(sums_add(&sums, &PROPERTY_NODE, (Rounding){0}, reversal->error));
    *exists = true;
    for (size_t n = forward->node_count; n-- > 0 && *exists;)
        TRY(through_node(reversal, &forward->nodes[n], exists));
    for (size_t i = 0; i < forward->variable_count[ROLE_INPUT]; i++)
        if (moves[i])
            gather(reversal, forward->variables[ROLE_INPUT][i], &sums);
    return sums_add(&sums, &PROPERTY_NODE, (Rounding){0}, reversal->error);
}

bool graph_add_gradient(Graph *graph, const Graph *forward, const bool *moving,
                        const signed char *moves, const Expression *sum, bool *exists,
                        Error *error) {
    Reversal reversal = {graph, forward, moving, .error = error};
    bool ok = reverse(&reversal, moves, sum, exists);
    arena_free(&reversal.scratch);
    return ok;
}
