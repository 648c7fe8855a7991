#include "checker/pairs/queries.h"

#include "checker/pairs/copy.h"
#include "checker/pairs/rename.h"
#include "checker/pairs/slopes.h"
#include "checker/statement/spelling.h"

static bool relates_two_inputs(const Formula *formula) {
    const Expression *expression = &formula->expression;
    return formula_compares_inputs(formula) && expression->count == 2 &&
           expression->constant == 0 && expression_is_exact(expression) &&
           expression->terms[0].coefficient == -expression->terms[1].coefficient;
}

static bool have_one_type(const Graph *graph, Element a, Element b) {
    return graph_port_of(graph, ROLE_INPUT, a)->type == graph_port_of(graph, ROLE_INPUT, b)->type &&
           graph_is_whole(graph, a) == graph_is_whole(graph, b);
}

static void find_equal_inputs(const Graph *graph, const Formula *formula, uint32_t *earlier) {
    const Term *terms = formula->expression.terms;
    if (formula->kind == FORMULA_EQUAL && relates_two_inputs(formula) &&
        have_one_type(graph, term_element(graph, &terms[0]), term_element(graph, &terms[1])))
        earlier[terms[1].index] = terms[0].index;
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        find_equal_inputs(graph, &formula->children[i], earlier);
}

void query_share_inputs(const Problem *problem, uint32_t *feeds) {
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    for (uint32_t i = 0; i < inputs; i++)
        feeds[i] = i;
    find_equal_inputs(&problem->graph, &problem->property, feeds);
    uint32_t count = 0;
    for (uint32_t i = 0; i < inputs; i++)
        feeds[i] = feeds[i] == i ? count++ : feeds[feeds[i]];
}

// Which ways the second point's input may lie from the first's.
enum { MAY_RISE = 1, MAY_FALL = 2 };

static bool find_moves(const Formula *conjunction, size_t inputs, signed char *moves) {
    for (size_t i = 0; i < inputs; i++)
        moves[i] = MAY_RISE | MAY_FALL;
    for (const Formula *at = conjunction->children;
         at < conjunction->children + conjunction->child_count; at++) {
        const Term *terms = at->expression.terms;
        if (relates_two_inputs(at) && terms[1].index == terms[0].index + inputs)
            moves[terms->index] &= at->kind == FORMULA_EQUAL ? 0
                                   : terms->coefficient > 0  ? MAY_RISE
                                                             : MAY_FALL;
    }
    for (size_t i = 0; i < inputs; i++) {
        TRY(moves[i] != (MAY_RISE | MAY_FALL));
        moves[i] = (signed char)(moves[i] == MAY_FALL ? -1 : moves[i]);
    }
    return true;
}

// Whether it implies Σ c·(Y′ − Y) < 0. `sum` then has the c of the second copy, on its outputs.
static bool says_falls(const Formula *formula, size_t outputs, Expression *sum) {
    const Expression *expression = &formula->expression;
    size_t half = expression->count / 2;
    TRY((formula->kind == FORMULA_BELOW
             ? expression->constant >= 0
             : formula->kind == FORMULA_AT_MOST && expression->constant > 0) &&
        expression_is_exact(expression) && half && expression->count % 2 == 0);
    for (const Term *term = expression->terms; term < expression->terms + half; term++)
        TRY(term->role == ROLE_OUTPUT && term[half].role == ROLE_OUTPUT &&
            term[half].index == term->index + outputs &&
            term[half].coefficient == -term->coefficient);
    *sum = (Expression){expression->terms + half, .count = half};
    return true;
}

// Returns how many sums there are, one of which falls; 0 if no part says so.
static size_t find_sums(const Formula *conjunction, size_t outputs, Arena *arena,
                        Expression **sums) {
    for (const Formula *at = conjunction->children;
         at < conjunction->children + conjunction->child_count; at++) {
        size_t count = at->kind == FORMULA_OR ? at->child_count : 1;
        const Formula *cases = at->kind == FORMULA_OR ? at->children : at;
        if (!count || !says_falls(cases, outputs, &(Expression){0}) ||
            !(*sums = NEW(arena, Expression, count)))
            continue;
        size_t found = 0;
        while (found < count && says_falls(&cases[found], outputs, &(*sums)[found]))
            found++;
        if (found == count)
            return count;
    }
    return 0;
}

// The slopes are the second copy's, over the box that holds both points.
static bool ask_slopes(const Problem *problem, Arena *arena, Problem *slopes, bool *exists,
                       Error *error) {
    const Graph *graph = &problem->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT] / 2;
    signed char *moves = NEW(arena, signed char, 2 * inputs);
    Formula tidy;
    Box box;
    Expression *sums = NULL;
    TRY(formula_tidy(&problem->property, arena, &tidy, error) &&
        box_of_formula(&box, &tidy, 2 * inputs, arena, error));
    size_t count = find_sums(&tidy, graph->variable_count[ROLE_OUTPUT] / 2, arena, &sums);
    *exists = count && !box.empty && !graph->variable_count[ROLE_HIDDEN] &&
              find_moves(&tidy, inputs, moves + inputs);
    for (size_t i = 0; i < inputs; i++) {
        box.lower[inputs + i] = lesser(box.lower[i], box.lower[inputs + i]);
        box.upper[inputs + i] = greater(box.upper[i], box.upper[inputs + i]);
        box.upper[i] = box.lower[i];
    }
    SlopeQuestion question = {graph, &box, &(Formula){.kind = FORMULA_AND}, moves, 0};
    return !*exists || slopes_falling(&question, sums, count, slopes, exists, error);
}

bool query_by_slopes(const Problem *problem, Problem *slopes, bool *exists, Error *error) {
    Arena arena = {0};
    *slopes = (Problem){0};
    bool ok = ask_slopes(problem, &arena, slopes, exists, error);
    arena_free(&arena);
    return ok;
}
