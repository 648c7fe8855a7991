#include "frontend/discrete.h"

#include <stdlib.h>
#include <string.h>

bool discrete_mark(Graph *graph, const size_t *inputs, size_t count, Error *error) {
    if (!count)
        return true;
    size_t total = graph->variable_count[ROLE_INPUT];
    Node *nodes = COPY(&graph->arena, Node, graph->nodes, graph->node_count);
    bool *whole = NEW(&graph->arena, bool, total);
    TRY(arena_ok(&graph->arena, error));
    for (size_t k = 0; k < count; k++) {
        if (inputs[k] >= total)
            return FAIL(error, "there is no X_%zu to make an integer: the inputs are X_0 to X_%zu",
                        inputs[k], total - 1);
        whole[inputs[k]] = true;
    }
    for (Node *node = nodes; node < nodes + graph->node_count; node++) {
        if (node->kind != OP_INPUT)
            continue;
        for (size_t i = 0; node->whole && i < node->size; i++)
            whole[i] |= node->whole[i];
        node->whole = whole;
        whole += node->size;
    }
    graph->nodes = nodes;
    graph->node_capacity = graph->node_count;
    return true;
}

bool discrete_add_one_hot(Graph *graph, const size_t *inputs, size_t count, Formula *property,
                          Error *error) {
    if (!count)
        return FAIL(error, "a one-hot group needs an input");
    bool conjunction = property->kind == FORMULA_AND;
    size_t kept = conjunction ? property->child_count : 1;
    Formula *parts = NEW(&graph->arena, Formula, kept + 2 * count + 1);
    Term *terms = NEW(&graph->arena, Term, 2 * count);
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < kept; i++)
        parts[i] = conjunction ? property->children[i] : *property;
    for (size_t k = 0; k < count; k++)
        terms[k] = (Term){ROLE_INPUT, (uint32_t)inputs[k], 1};
    qsort(terms, count, sizeof *terms, compare_terms);
    for (size_t k = 0; k < count; k++) {
        if (k && terms[k].index == terms[k - 1].index)
            return FAIL(error, "a one-hot group has X_%u twice", terms[k].index);
        terms[count + k] = (Term){ROLE_INPUT, terms[k].index, -1};
        parts[kept++] = (Formula){FORMULA_AT_MOST, .expression = {&terms[k], 1, .constant = -1}};
        parts[kept++] = (Formula){FORMULA_AT_MOST, .expression = {&terms[count + k], .count = 1}};
    }
    parts[kept++] = (Formula){FORMULA_EQUAL, .expression = {terms, count, .constant = -1}};
    *property = (Formula){FORMULA_AND, .children = parts, .child_count = kept};
    return true;
}

static bool sums_integers(const Graph *graph, const Expression *expression) {
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        TRY(graph_is_whole(graph, term_element(graph, term)) &&
            term->coefficient == floor(term->coefficient));
    return expression_is_exact(expression) && fabs(expression->constant) < 0x1p52;
}

bool discrete_close(Graph *graph, Formula *formula, Error *error) {
    if (formula->kind == FORMULA_BELOW && sums_integers(graph, &formula->expression)) {
        formula->kind = FORMULA_AT_MOST;
        formula->expression.constant = floor(formula->expression.constant) + 1;
    }
    if (!formula->child_count)
        return true;
    Formula *children = COPY(&graph->arena, Formula, formula->children, formula->child_count);
    TRY(arena_ok(&graph->arena, error));
    formula->children = children;
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(discrete_close(graph, &children[i], error));
    return true;
}
