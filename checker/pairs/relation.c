#include "checker/pairs/relation.h"

#include "checker/pairs/rename.h"
#include "checker/pairs/slopes.h"
#include "checker/statement/spelling.h"
#include "frontend/region.h"
#include "ir/operator.h"

#include <string.h>

// Each pair of classes is a case, of as many comparisons as there are classes.
enum { MOST_COMPARED_CLASSES = 100 };

static bool set_moves(IndexList list, signed char way, size_t inputs, signed char *moves,
                      Error *error) {
    for (const size_t *at = list.values; at < list.values + list.count; at++) {
        if (*at >= inputs)
            return FAIL(error, "there is no X_%zu: the model's inputs are X_0 to X_%zu", *at,
                        inputs - 1);
        if (moves[*at] == -way)
            return FAIL(error, "X_%zu is to make the output both rise and fall", *at);
        moves[*at] = way;
    }
    return true;
}

bool relation_moves(const PairRelation *relation, const Graph *graph, Arena *arena,
                    signed char **moves, Error *error) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    bool any = relation->inputs.count || relation->falling.count;
    *moves = NEW(arena, signed char, inputs);
    TRY(arena_ok(arena, error));
    if (relation_compares(relation) ? any
                                    : relation->falling.count && relation->kind != ASK_MONOTONE)
        return FAIL(error, "this question takes no such choice of inputs");
    if (!any && (relation->kind == ASK_MONOTONE || relation->kind == ASK_FAIRNESS))
        return FAIL(error, "this question needs a choice of inputs");
    for (size_t i = 0; !any && relation->kind == ASK_LIPSCHITZ && i < inputs; i++)
        (*moves)[i] = 1;
    return set_moves(relation->inputs, 1, inputs, *moves, error) &&
           set_moves(relation->falling, -1, inputs, *moves, error);
}

// Probabilities are in the order of their scores.
static Element score_of(const Graph *graph, Element element) {
    const Node *node = graph_owner(graph, element);
    return node->kind == OP_LINK && node->link.kind != LINK_NORMALIZE
               ? node->link.source + element - node->first
               : element;
}

// The outputs that it is about: those chosen, or all but a label, or a classifier's scores.
static bool relation_outputs(const PairRelation *relation, const Graph *graph, Arena *arena,
                             Outputs *outputs, Error *error) {
    size_t total = graph->variable_count[ROLE_OUTPUT];
    size_t first = region_first_score(graph);
    const IndexList *chosen = &relation->outputs;
    size_t count = chosen->count ? chosen->count : total - first;
    Element *elements = NEW(arena, Element, count);
    TRY(arena_ok(arena, error));
    for (size_t k = 0; k < count; k++) {
        size_t j = chosen->count ? chosen->values[k] : first + k;
        if (j >= total)
            return FAIL(error, "there is no Y_%zu: the model's outputs are Y_0 to Y_%zu", j,
                        total - 1);
        elements[k] = graph->variables[ROLE_OUTPUT][j];
        if (graph_owner(graph, elements[k])->kind == OP_LABEL)
            return FAIL(
                error, "Y_%zu is the classifier's label, and no quantity; its scores follow it", j);
        elements[k] = relation->by_class ? score_of(graph, elements[k]) : elements[k];
    }
    *outputs = (Outputs){elements, count};
    if (relation->kind == ASK_MONOTONE && !chosen->count && count > 1)
        return FAIL(error, "the model has the outputs Y_%zu to Y_%zu: say which are to be monotone",
                    first, total - 1);
    if (relation->by_class && chosen->count)
        return FAIL(error, "classes are compared by all their scores");
    if (relation->by_class && (count < 2 || count > MOST_COMPARED_CLASSES))
        return FAIL(error, "classes need a score each, for 2 to %d of them, but there are %zu",
                    MOST_COMPARED_CLASSES, count);
    return count > 0 || FAIL(error, "the model has no output but its label");
}

// What the region says of the inputs, which get the numbers in `feeds` unless that is NULL.
static Formula region_of_inputs(const Subject *subject, const Formula *region,
                                const uint32_t *feeds, Arena *arena) {
    const size_t *counts = subject->graph->variable_count;
    size_t count =
        counts[ROLE_OUTPUT] > counts[ROLE_HIDDEN] ? counts[ROLE_OUTPUT] : counts[ROLE_HIDDEN];
    uint32_t *none = NEW(arena, uint32_t, count);
    if (!none)
        return *region;
    memset(none, UINT8_MAX, count * sizeof *none);
    return formula_rename(region, &(Renaming){{feeds, none, subject->ball ? NULL : none}}, arena,
                          &(bool){true});
}

// The first of equal scores is the class. So `a` beats `b` strictly if it is the later.
static void add_beats(FormulaList *list, uint32_t a, uint32_t b) {
    Term terms[2];
    terms[a > b] = (Term){ROLE_OUTPUT, a, -1};
    terms[a < b] = (Term){ROLE_OUTPUT, b, 1};
    formulas_compare(list, a > b ? FORMULA_BELOW : FORMULA_AT_MOST, terms, 2, 0);
}

// Class i is the first copy's, and j beats it in the second. The sum of those two comparisons
// follows from them, and has only differences of the copies in it.
static Formula classes_differ(uint32_t i, uint32_t j, uint32_t count, Arena *arena) {
    FormulaList parts = {.arena = arena};
    for (uint32_t k = 0; k < count; k++)
        if (k != i)
            add_beats(&parts, i, k);
    add_beats(&parts, count + j, count + i);
    Term terms[4];
    for (uint32_t copy = 0; copy < 2; copy++) {
        terms[2 * copy + (i > j)] = (Term){ROLE_OUTPUT, copy * count + i, copy ? 1 : -1};
        terms[2 * copy + (i < j)] = (Term){ROLE_OUTPUT, copy * count + j, copy ? -1 : 1};
    }
    formulas_compare(&parts, FORMULA_BELOW, terms, 4, 0);
    return formulas_join(&parts, FORMULA_AND);
}

// Two points of one model can change places, so there one side of each difference is enough.
static Formula failure_of(const PairRelation *relation, uint32_t count, double limit,
                          Arena *arena) {
    FormulaList cases = {.arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; relation->by_class && j < count; j++)
            if (j != i)
                formulas_add(&cases, classes_differ(i, j, count, arena));
        for (int side = 1; !relation->by_class && side >= (relation_compares(relation) ? -1 : 1);
             side -= 2)
            formulas_compare(&cases, FORMULA_BELOW,
                             (Term[]){{ROLE_OUTPUT, i, -side}, {ROLE_OUTPUT, count + i, side}}, 2,
                             limit);
    }
    return formulas_join(&cases, FORMULA_OR);
}

static bool state_points(const Subject *subject, const PairRelation *relation,
                         const signed char *moves, const uint32_t *feeds, FormulaList *parts,
                         Error *error) {
    Formula tidy;
    Formula region = region_of_inputs(subject, subject->region, NULL, parts->arena);
    TRY(formula_tidy(&region, parts->arena, &tidy, error));
    formulas_add(parts, region);
    for (const Formula *at = tidy.children; at < tidy.children + tidy.child_count; at++)
        if (formula_mentions(at, moves))
            formulas_add(parts, region_of_inputs(subject, at, feeds, parts->arena));
    for (uint32_t i = 0;
         relation->kind == ASK_MONOTONE && i < subject->graph->variable_count[ROLE_INPUT]; i++)
        if (moves[i])
            formulas_compare(parts, FORMULA_AT_MOST,
                             (Term[]){{ROLE_INPUT, i, moves[i]}, {ROLE_INPUT, feeds[i], -moves[i]}},
                             2, 0);
    return true;
}

static bool check_subject(const Subject *subject, const PairRelation *relation, Error *error) {
    if (relation_compares(relation) != (subject->other != NULL))
        return FAIL(error, "a comparison is of two models, and the other questions of one");
    if (subject->ball && !subject->other)
        return FAIL(error, "only a comparison takes a ball in the norm 1 or 2");
    size_t inputs = subject->graph->variable_count[ROLE_INPUT];
    return !subject->other || subject->other->variable_count[ROLE_INPUT] == inputs ||
           FAIL(error, "the models have %zu and %zu inputs", inputs,
                subject->other->variable_count[ROLE_INPUT]);
}

bool relation_by_copies(const Subject *subject, const PairRelation *relation, double limit,
                        Problem *problem, Error *error) {
    *problem = (Problem){.ball = subject->ball,
                         .one_model = !subject->other || subject->other == subject->graph};
    Graph *graph = &problem->graph;
    Arena *arena = &graph->arena;
    const Graph *second = subject->other ? subject->other : subject->graph;
    size_t inputs = subject->graph->variable_count[ROLE_INPUT];
    uint32_t *feeds = feeds_in_order(inputs, arena);
    signed char *moves = NULL;
    Outputs outputs[2];
    TRY(check_subject(subject, relation, error) &&
        relation_moves(relation, subject->graph, arena, &moves, error) &&
        relation_outputs(relation, subject->graph, arena, &outputs[0], error) &&
        relation_outputs(relation, second, arena, &outputs[1], error));
    if (outputs[0].count != outputs[1].count)
        return FAIL(error, "the models have %zu and %zu outputs", outputs[0].count,
                    outputs[1].count);
    TRY(graph_append_copy(graph, subject->graph, feeds, &outputs[0], error));
    for (uint32_t i = 0, next = (uint32_t)inputs; i < inputs; i++)
        feeds[i] = moves[i] ? next++ : i;
    FormulaList parts = {.arena = arena};
    TRY(graph_append_copy(graph, second, feeds, &outputs[1], error) &&
        state_points(subject, relation, moves, feeds, &parts, error));
    problem->first_outputs = outputs[0].count;

    formulas_add(&parts, failure_of(relation, (uint32_t)outputs[0].count, limit, arena));
    problem->property = formulas_join(&parts, FORMULA_AND);
    return arena_ok(arena, error) && graph_check(graph, error);
}

// `chosen` is scratch, whose arena the problem takes over.
static bool ask_slopes(const Subject *subject, const PairRelation *relation, double limit,
                       Graph *chosen, Problem *problem, bool *exists, Error *error) {
    Arena *arena = &chosen->arena;
    size_t inputs = subject->graph->variable_count[ROLE_INPUT];
    const uint32_t *feeds = feeds_in_order(inputs, arena);
    Formula region = region_of_inputs(subject, subject->region, NULL, arena);
    signed char *moves = NULL;
    Outputs outputs;
    Box box;
    if (relation->kind != ASK_MONOTONE && relation->kind != ASK_LIPSCHITZ)
        return FAIL(error, "this question is none of slopes");
    TRY(check_subject(subject, relation, error) &&
        relation_moves(relation, subject->graph, arena, &moves, error) &&
        relation_outputs(relation, subject->graph, arena, &outputs, error) &&
        graph_append_copy(chosen, subject->graph, feeds, &outputs, error) &&
        box_of_formula(&box, &region, inputs, arena, error));
    if (box.empty)
        return FAIL(error, "no input lies in the region");
    for (size_t i = 0; i < inputs; i++)
        moves[i] = (signed char)(box.lower[i] < box.upper[i] ? moves[i] : 0);
    SlopeQuestion question = {chosen, &box, &region, moves, limit};
    if (relation->kind == ASK_LIPSCHITZ)
        return slopes_steeper(&question, (Norm)relation->norm, problem, exists, error);
    Expression *sums = NEW(arena, Expression, outputs.count);
    for (uint32_t j = 0; sums && j < outputs.count; j++)
        sums[j] = (Expression){COPY(arena, Term, (&(Term){ROLE_OUTPUT, j, 1}), 1), .count = 1};
    return arena_ok(arena, error) &&
           slopes_falling(&question, sums, outputs.count, problem, exists, error);
}

bool relation_by_slopes(const Subject *subject, const PairRelation *relation, double limit,
                        Problem *problem, bool *exists, Error *error) {
    Graph chosen = {0};
    *problem = (Problem){0};
    bool ok = ask_slopes(subject, relation, limit, &chosen, problem, exists, error);
    arena_take_over(&problem->graph.arena, &chosen.arena);
    return ok;
}
