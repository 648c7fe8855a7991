#include "checker/pairs/merge.h"
#include "checker/statement/spelling.h"
#include "frontend/scores.h"
#include "ir/link.h"
#include "ir/operator.h"

#include <string.h>

// Questions about a label or probabilities are asked of the scores, or else of smooth units.
static bool remove_tail(Problem *problem, Error *error) {
    const Node *tail = NULL;
    bool derived = false;
    TRY(tail_find(&problem->graph, &tail, error));
    if (!tail)
        return true;
    // Scores are numbered as they are met.
    TRY(formula_tidy(&problem->property, &problem->graph.arena, &problem->property, error) &&
        scores_derive(problem, &(ObjectiveLink){0}, &derived, error));
    return derived || (graph_find(&problem->graph, OP_LINK) && links_expand(problem, error) &&
                       remove_tail(problem, error));
}

typedef struct {
    Statement *statement;
    size_t capacity;
    double relative_error;
} Namer;

static Name add_name(Namer *namer, Element element) {
    Statement *statement = namer->statement;
    Arena *arena = &statement->problem.graph.arena;
    if (arena->exhausted || statement->name_count >= INT32_MAX ||
        !GROW(arena, statement->named, namer->capacity, statement->name_count + 1)) {
        arena->exhausted = true;
        return 0;
    }
    statement->named[statement->name_count] = element;
    return (Name)statement->name_count++;
}

static double greatest_relative_error(const Formula *formula) {
    double greatest = formula->expression.relative_error;
    for (size_t i = 0; i < formula->child_count; i++)
        greatest = greater(greatest_relative_error(&formula->children[i]), greatest);
    return greatest;
}

// Gives a row to each comparison whose exactness is `exact`, unless a box stands for it.
static void name_comparisons(Namer *namer, Formula *formula, SumList *sums, bool exact) {
    for (size_t i = 0; i < formula->child_count; i++)
        name_comparisons(namer, (Formula *)&formula->children[i], sums, exact);
    Expression *expression = &formula->expression;
    if (!formula_is_comparison(formula) || formula_is_input_bound(formula) ||
        expression_is_exact(expression) != exact)
        return;
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        sums_term(sums, term_element(sums->graph, term), term->coefficient);
    expression->name = add_name(
        namer, sums_end(sums, (Inexact){expression->constant, expression->constant_error}));
    // So that the prover counts what the row's own bound on its error will.
    expression->relative_error = exact ? 0 : namer->relative_error;
    expression->constant_error +=
        exact ? 0 : expression->constant_error * 0x1p-19 + UNDERFLOW_SLACK;
}

// The inputs, then the operands of each unit, then the comparisons.
static bool name_values(Statement *statement, Error *error) {
    Graph *graph = &statement->problem.graph;
    Namer namer = {statement,
                   .relative_error = greatest_relative_error(&statement->problem.property)};
    statement->first_names = NEW(&graph->arena, Name, graph->node_count + 3);
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        add_name(&namer, graph->variables[ROLE_INPUT][i]);
    for (size_t n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        Reads reads = node_operator(node)->reads(node);
        statement->first_names[n] = (Name)statement->name_count;
        for (size_t k = 0; !node_is_linear(node) && k < reads.count; k++)
            add_name(&namer, reads_at(reads, k));
    }
    statement->first_names[graph->node_count] = statement->first_names[graph->node_count + 1] =
        (Name)statement->name_count;
    for (int exact = 1; exact >= 0; exact--) {
        SumList sums = {.graph = graph};
        name_comparisons(&namer, &statement->problem.property, &sums, exact);
        TRY(sums_add(&sums, &PROPERTY_NODE,
                     (Rounding){.stored.relative = exact ? 0 : namer.relative_error}, error));
    }

    statement->name_of = NEW(&graph->arena, Name, graph->element_count);
    TRY(arena_ok(&graph->arena, error));
    memset(statement->name_of, UINT8_MAX, graph->element_count * sizeof(Name));
    for (size_t name = statement->name_count; name-- > 0;)
        statement->name_of[statement->named[name]] = (Name)name;
    for (uint32_t n = 0; n < graph->node_count; n++)
        graph->nodes[n].place = n;
    return true;
}

bool statement_make(const Problem *stated, bool spells_trees, Statement *statement, Error *error) {
    *statement =
        (Statement){.problem = {graph_borrow(&stated->graph), stated->property, .stated = stated,
                                .ball = stated->ball, .first_outputs = stated->first_outputs,
                                .one_model = stated->one_model}};
    Problem *problem = &statement->problem;
    TRY(remove_tail(problem, error) && pair_merge(problem, error) &&
        spell_graph(problem, spells_trees, error));
    statement->typed = problem->property;
    TRY(formula_tidy(&problem->property, &problem->graph.arena, &problem->property, error) &&
        formula_limit_cases(problem, error) && name_values(statement, error) &&
        formula_list_cases(problem, error));
    statement->cases = &problem->property.children[problem->property.child_count - 1];
    return graph_check(&problem->graph, error);
}

const Node *statement_reader(const Statement *statement, Name name) {
    size_t low = 0;
    for (size_t high = statement->problem.graph.node_count - 1; low < high;) {
        size_t middle = (low + high + 1) / 2;
        if (statement->first_names[middle] <= name)
            low = middle;
        else
            high = middle - 1;
    }
    return &statement->problem.graph.nodes[low];
}

bool statement_unit(const Statement *statement, Name operand, Element *unit) {
    const Node *node = statement_reader(statement, operand);
    Element index = operand - statement->first_names[node->place];
    *unit = node->first + index;
    return (node->kind == OP_ACTIVATION || node->kind == OP_CURVE) && index < node->size;
}
