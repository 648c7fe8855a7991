// Maxima, clamps, selections and quotients, each by its definition in sums and units.
#include "checker/statement/spelling.h"
#include "ir/feed.h"
#include "ir/operator.h"
#include "ir/rewrite.h"

// max(a, b) = a + relu(b − a), between the players `span` apart.
static bool play_round(SumList *sums, const Node *like, Element *players, const uint32_t *starts,
                       size_t groups, size_t span, double sign, Error *error) {
    for (size_t g = 0; g < groups; g++)
        for (size_t k = starts[g]; k + span < starts[g + 1]; k += 2 * span) {
            sums_term(sums, players[k + span], sign);
            sums_term(sums, players[k], -sign);
            sums_end(sums, (Inexact){0});
        }
    Element excess = 0;
    TRY(sums_add_units(sums, like, ACTIVATION_RELU, &excess, error));
    for (size_t g = 0; g < groups; g++)
        for (size_t k = starts[g]; k + span < starts[g + 1]; k += 2 * span) {
            sums_term(sums, players[k], 1);
            sums_term(sums, excess++, sign);
            players[k] = sums_end(sums, (Inexact){0});
        }
    return sums_add(sums, like, (Rounding){0}, error);
}

bool spell_extremes(Graph *graph, const Node *like, Element *players, const uint32_t *starts,
                    size_t groups, double sign, Error *error) {
    size_t largest = 0;
    for (size_t g = 0; g < groups; g++)
        largest = starts[g + 1] - starts[g] > largest ? starts[g + 1] - starts[g] : largest;
    for (size_t span = 1; span < largest; span *= 2)
        TRY(play_round(&(SumList){.graph = graph}, like, players, starts, groups, span, sign,
                       error));
    return true;
}

static bool spell_max(Graph *graph, const Node *node, Error *error) {
    const Max *max = &node->max;
    Element *players = COPY(&graph->arena, Element, max->candidates, max->starts[node->size]);
    TRY(arena_ok(&graph->arena, error) &&
        spell_extremes(graph, node, players, max->starts, node->size, 1, error));
    SumList sums = {.graph = graph};
    for (size_t i = 0; i < node->size; i++) {
        sums_term(&sums, players[max->starts[i]], 1);
        sums_end(&sums, (Inexact){0});
    }
    return sums_add(&sums, node, (Rounding){0}, error);
}

static void add_run(SumList *sums, Element first, size_t count, double weight, Inexact bias) {
    for (Element i = 0; i < count; i++) {
        sums_term(sums, first + i, weight);
        sums_end(sums, bias);
    }
}

// high − relu(high − low − relu(x − low)).
static bool spell_clamp(Graph *graph, const Node *node, Error *error) {
    Inexact high = {node->activation.high, 0};
    Inexact minus_low = {-node->activation.low, 0};
    SumList sums = {.graph = graph};
    Element first = node->activation.source;
    add_run(&sums, first, node->size, 1, minus_low);
    TRY(sums_add_units(&sums, node, ACTIVATION_RELU, &first, error));
    add_run(&sums, first, node->size, -1, inexact_add(high, minus_low));
    TRY(sums_add_units(&sums, node, ACTIVATION_RELU, &first, error));
    add_run(&sums, first, node->size, -1, high);
    return sums_add(&sums, node, (Rounding){0}, error);
}

// Multiplies each element's first operand by the graph's last elements.
static bool add_products(Graph *graph, Node node, const Element *operands, size_t stride,
                         Error *error) {
    Element *pairs = NEW(&graph->arena, Element, 2 * node.size);
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < node.size; i++) {
        pairs[2 * i] = operands[stride * i];
        pairs[2 * i + 1] = (Element)(graph->element_count - node.size + i);
    }
    node.kind = OP_PRODUCT;
    node.product = (Product){pairs, 1, false};
    return graph_add(graph, &node, error);
}

// b + condition·(a − b).
static bool spell_select(Graph *graph, const Node *node, Error *error) {
    const Element *operands = node->select.operands;
    SumList sums = {.graph = graph};
    for (size_t i = 0; i < node->size; i++) {
        sums_term(&sums, operands[3 * i + 1], 1);
        sums_term(&sums, operands[3 * i + 2], -1);
        sums_end(&sums, (Inexact){0});
    }
    TRY(sums_add(&sums, node, (Rounding){0}, error) &&
        add_products(graph, *node, operands, 3, error));
    for (size_t i = 0; i < node->size; i++) {
        sums_term(&sums, operands[3 * i + 2], 1);
        sums_term(&sums, (Element)(graph->element_count - node->size + i), 1);
        sums_end(&sums, (Inexact){0});
    }
    return sums_add(&sums, node, (Rounding){0}, error);
}

// The product has the quotient's error. The reciprocal has only its type, which sets its domain.
static bool spell_quotient(Graph *graph, const Node *node, Error *error) {
    SumList sums = {.graph = graph};
    for (size_t i = 0; i < node->size; i++)
        add_run(&sums, node->product.operands[2 * i + 1], 1, 1, (Inexact){0});
    Node reciprocal = {OP_CURVE,
                       node->name,
                       node->origin,
                       node->shape,
                       .rounding.run.format = node->rounding.run.format,
                       .curve = {(Element)graph->element_count, CURVE_RECIPROCAL}};
    return sums_add(&sums, node, (Rounding){0}, error) && graph_add(graph, &reciprocal, error) &&
           add_products(graph, *node, node->product.operands, 2, error);
}

// The graph's last elements are then the node's.
static bool spell_node(Graph *graph, Node *node, Error *error) {
    if (node->kind == OP_MAX)
        return spell_max(graph, node, error);
    if (node->kind == OP_ACTIVATION && node->activation.kind == ACTIVATION_CLAMP)
        return spell_clamp(graph, node, error);
    if (node->kind == OP_SELECT)
        return spell_select(graph, node, error);
    if (node->kind == OP_PRODUCT && node->product.divides)
        return spell_quotient(graph, node, error);
    return graph_add(graph, node, error);
}

typedef struct {
    bool spells_trees;
    Element *failures;
    size_t failure_count;
} Speller;

static bool spell_nodes(Rewrite *rewrite, Error *error) {
    Speller *speller = rewrite->context;
    Graph *graph = rewrite->graph;
    const bool *needed = rewrite_find_needed(rewrite);
    TRY(arena_ok(&rewrite->scratch, error));
    for (size_t n = 0; n < rewrite->old.node_count; n++) {
        const Node *old = &rewrite->old.nodes[n];
        Node node = *old;
        if (!needed[n])
            continue;
        TRY(rewrite_redirect(rewrite, &node, error) &&
            (node.kind != OP_ENSEMBLE || ensemble_bypass_copies(graph, &node.ensemble, error)));
        if (node.kind == OP_ENSEMBLE && speller->spells_trees) {
            TRY(spell_trees(graph, &node, &speller->failures[speller->failure_count], error));
            speller->failure_count += node.ensemble.trees->can_fail;
        } else {
            TRY(spell_node(graph, &node, error));
        }
        for (size_t i = 0; i < old->size; i++)
            rewrite->map[old->first + i] = (Element)(graph->element_count - old->size + i);
    }
    return true;
}

bool spell_comparison(Graph *graph, Element element, Formula *comparison, Error *error) {
    Term term = {ROLE_OUTPUT, (uint32_t)graph->variable_count[ROLE_OUTPUT], 1};
    *comparison =
        (Formula){FORMULA_AT_MOST, .expression = {COPY(&graph->arena, Term, &term, 1), 1}};
    return graph_add_port(
               graph, (Port){ROLE_OUTPUT, "property", shape_vector(1), FLOAT_64, element}, error) &&
           arena_ok(&graph->arena, error);
}

bool spell_graph(Problem *problem, bool spells_trees, Error *error) {
    Graph *graph = &problem->graph;
    Speller speller = {spells_trees, NEW(&graph->arena, Element, graph->node_count), 0};
    TRY(arena_ok(&graph->arena, error) && rewrite_graph(problem, spell_nodes, &speller, error));
    Formula *parts = NEW(&graph->arena, Formula, speller.failure_count + 1);
    TRY(arena_ok(&graph->arena, error));
    for (size_t k = 0; k < speller.failure_count; k++)
        TRY(spell_comparison(graph, speller.failures[k], &parts[k], error));
    parts[speller.failure_count] = problem->property;
    problem->property =
        (Formula){FORMULA_AND, .children = parts, .child_count = speller.failure_count + 1};
    return graph_cover_folded_scales(graph, error);
}
