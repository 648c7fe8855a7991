// Comparisons of a label or of probabilities, as comparisons of scores. A runtime's probabilities
// may tie where the scores do not, so each new comparison has an error that covers that, and
// stands beside the cases in which they have saturated.
#include "frontend/scores.h"

#include "ir/link.h"
#include "ir/operator.h"

#include <string.h>

enum { MOST_LABELLED_CLASSES = 512 };
// Inside ± this, two logistic outputs that may tie have scores within a small distance.
#define LOGISTIC_REACH 6.0
// Outputs may tie from the reach on, and surely do this much further out.
#define SATURATION_SPAN 32.0
// Covers the logarithms and exponentials that are taken here.
#define OWN_ERROR 1e-13

typedef struct {
    Graph stated;
    Graph *graph;
    const bool *in_tail;
    uint32_t *hidden_of; // per element, counted from 1
    bool expressible, failed;
    Error *error;
} Rewriter;

// An element of the tail is scale·source + shift, where the source is a label or a link's output.
typedef struct {
    const Node *node;
    Element source;
    Inexact scale, shift;
    double relative; // its error as a share of the source, if it is only a rounded copy; else −1
} Reading;

static const Formula ALWAYS = {.kind = FORMULA_AND};
static const Formula NEVER = {.kind = FORMULA_OR};

// Returns false unless each step reads one element.
static bool read_element(const Rewriter *rewriter, Element element, Reading *reading) {
    const Node *node = graph_owner(&rewriter->stated, element);
    *reading = (Reading){node, element, {1, 0}, {0, 0}, 0};
    if (node->kind == OP_LINK || node->kind == OP_LABEL)
        return true;
    const Affine *affine = &node->affine;
    size_t i = element - node->first;
    TRY(node->kind == OP_AFFINE && affine->starts[i + 1] == affine->starts[i] + 1 &&
        read_element(rewriter, affine->sources[affine->starts[i]], reading));
    double weight = affine->weights[affine->starts[i]];
    double largest = reading->node->kind == OP_LABEL ? LARGEST_WHOLE : 2;
    double size =
        inexact_greatest_size(reading->scale) * largest + inexact_greatest_size(reading->shift);
    RowSum row = node_bias_row(node, i);
    row_add_term(&row, weight, -size, size);
    Inexact bias = {affine->bias[i], row_error(&row, &node->rounding)};
    reading->scale = inexact_multiply(reading->scale, (Inexact){weight, 0});
    reading->shift = inexact_add(inexact_multiply(reading->shift, (Inexact){weight, 0}), bias);
    bool copies = reading->relative >= 0 && weight == 1 && row.count == 1 && row.bias_error == 0;
    reading->relative = copies ? reading->relative + bias.error / size : -1;
    return true;
}

// Returns false unless every term is about one source.
static bool read_expression(const Rewriter *rewriter, const Expression *expression, Reading *sum) {
    *sum = (Reading){.shift = {expression->constant, expression->constant_error}};
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        Reading one;
        TRY(read_element(rewriter, term_element(&rewriter->stated, term), &one) &&
            (!sum->node || one.source == sum->source));
        Inexact factor = inexact_relative(term->coefficient, expression->relative_error);
        *sum = (Reading){one.node, one.source,
                         inexact_add(sum->scale, inexact_multiply(factor, one.scale)),
                         inexact_add(sum->shift, inexact_multiply(factor, one.shift)), -1};
    }
    return sum->node;
}

static const Term *term_in_tail(const Rewriter *rewriter, const Expression *expression) {
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        if (rewriter->in_tail[term_element(&rewriter->stated, term)])
            return term;
    return NULL;
}

static Formula *new_formulas(Rewriter *rewriter, size_t count) {
    Formula *formulas = NEW(&rewriter->graph->arena, Formula, count);
    rewriter->failed |= !arena_ok(&rewriter->graph->arena, rewriter->error);
    return formulas;
}

static Formula join(FormulaKind kind, const Formula *children, size_t count) {
    return count == 1 ? *children : (Formula){kind, .children = children, .child_count = count};
}

static Term score_term(Rewriter *rewriter, Element element, double coefficient) {
    rewriter->expressible &= !rewriter->in_tail[element];
    if (!rewriter->hidden_of[element]) {
        rewriter->failed |= !score_expose(rewriter->graph, element, rewriter->error);
        rewriter->hidden_of[element] = (uint32_t)rewriter->graph->variable_count[ROLE_HIDDEN];
    }
    return (Term){ROLE_HIDDEN, rewriter->hidden_of[element] - 1, coefficient};
}

enum { NO_SCORE = INT32_MAX };

// plus − minus + constant. Either score may be NO_SCORE.
static Expression difference(Rewriter *rewriter, Element plus, Element minus, Inexact constant) {
    Term terms[2];
    size_t count = 0;
    if (plus != NO_SCORE)
        terms[count++] = score_term(rewriter, plus, 1);
    if (minus != NO_SCORE)
        terms[count++] = score_term(rewriter, minus, -1);
    if (count == 2 && terms[0].index > terms[1].index) {
        Term first = terms[1];
        terms[1] = terms[0];
        terms[0] = first;
    }
    const Term *kept = COPY(&rewriter->graph->arena, Term, terms, count);
    rewriter->failed |= !arena_ok(&rewriter->graph->arena, rewriter->error);
    return (Expression){kept, count, constant.value, .constant_error = constant.error};
}

static Formula compare(Rewriter *rewriter, FormulaKind kind, Element plus, Element minus,
                       Inexact constant) {
    return (Formula){kind, .expression = difference(rewriter, plus, minus, constant)};
}

// ---- Labels -------------------------------------------------------------------------------------

// Whether the formula is about one label alone, which `label` names once its node is set.
static bool is_about_label(const Rewriter *rewriter, const Formula *formula, Reading *label) {
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(is_about_label(rewriter, &formula->children[i], label));
    if (!formula_is_comparison(formula))
        return true;
    Reading reading;
    TRY(read_expression(rewriter, &formula->expression, &reading) &&
        reading.node->kind == OP_LABEL && (!label->node || label->source == reading.source));
    *label = reading;
    return true;
}

static bool may_hold_of(const Rewriter *rewriter, const Formula *formula, double class) {
    Reading reading;
    if (formula_is_comparison(formula) &&
        read_expression(rewriter, &formula->expression, &reading)) {
        Inexact sum =
            inexact_add(inexact_multiply(reading.scale, (Inexact){class, 0}), reading.shift);
        double value = formula->kind == FORMULA_EQUAL ? fabs(sum.value) : sum.value;
        return formula->kind == FORMULA_BELOW ? value < sum.error : value <= sum.error;
    }
    for (size_t i = 0; i < formula->child_count; i++)
        if (may_hold_of(rewriter, &formula->children[i], class) == (formula->kind == FORMULA_OR))
            return formula->kind == FORMULA_OR;
    return formula->kind == FORMULA_AND;
}

// The label is among some classes just when one of them beats all the others.
static Formula rewrite_label(Rewriter *rewriter, const Formula *formula, const Reading *reading) {
    const Label *label = &reading->node->label;
    Element scores =
        label->source + (reading->source - reading->node->first) * (Element)label->count;
    bool admitted[MOST_LABELLED_CLASSES];
    rewriter->expressible &= label->count <= MOST_LABELLED_CLASSES;
    Formula *winners = rewriter->expressible ? new_formulas(rewriter, label->count) : NULL;
    size_t winner_count = 0;
    for (size_t k = 0; winners && k < label->count; k++)
        admitted[k] = may_hold_of(rewriter, formula, label->classes[k]);
    for (Element k = 0; winners && k < label->count; k++) {
        Formula *rivals = admitted[k] ? new_formulas(rewriter, label->count) : NULL;
        size_t count = 0;
        for (Element j = 0; rivals && j < label->count; j++)
            if (!admitted[j])
                rivals[count++] = compare(rewriter, j < k ? FORMULA_BELOW : FORMULA_AT_MOST,
                                          scores + j, scores + k, (Inexact){0});
        if (rivals)
            winners[winner_count++] = join(FORMULA_AND, rivals, count);
    }
    return join(FORMULA_OR, winners, winner_count);
}

// ---- One probability ----------------------------------------------------------------------------

// Finds the scores of which a probability is logistic(own − other).
static bool find_logit(const Reading *reading, Element *own, Element *other) {
    const LinkFunction *link = &reading->node->link;
    Element index = reading->source - reading->node->first;
    TRY(reading->node->kind == OP_LINK &&
        (link->kind == LINK_LOGISTIC || (link->kind == LINK_SOFTMAX && link->width == 2)));
    *own = link->source + index;
    *other = link->kind == LINK_LOGISTIC ? NO_SCORE : link->source + (index ^ 1U);
    return inexact_least_size(reading->scale) > 0;
}

static double logit(double probability) {
    return log(probability / (1 - probability));
}

// sign·(the reading) compared with 0. Where its scale is negative, 1 − p takes the place of p.
static Formula rewrite_threshold(Rewriter *rewriter, FormulaKind kind, const Reading *reading,
                                 double sign) {
    Element own = 0;
    Element other = 0;
    rewriter->expressible &= find_logit(reading, &own, &other);
    if (!rewriter->expressible)
        return NEVER;
    bool caps = sign * reading->scale.value > 0;
    Inexact level = inexact_divide(inexact_negate(reading->shift), reading->scale);
    level.error = add_up(level.error, link_error(reading->node));
    level = caps ? level : inexact_add((Inexact){1, 0}, inexact_negate(level));
    double loose = level.error > 0 ? round_up(level.value + level.error) : level.value;
    if (loose >= 1 || loose <= 0)
        return loose > 0 ? ALWAYS : NEVER;
    // The constant is the one over the reals, since a written program has no room for its error.
    double limit = logit(level.value > 0 ? level.value : loose);
    Inexact constant = {-limit, logit(loose) - limit};
    constant.error +=
        level.error > 0 || loose != 0.5 ? OWN_ERROR * (1 + fabs(limit) + constant.error) : 0;
    return compare(rewriter, kind, caps ? own : other, caps ? other : own, constant);
}

// ---- Two probabilities --------------------------------------------------------------------------

// One output of a link is at most another, give or take this share of either.
typedef struct {
    const Node *node;
    Element low, high; // counted within the node
    double relative;
} ClassPair;

static bool read_pair(const Rewriter *rewriter, const Formula *formula, ClassPair *pair) {
    const Expression *expression = &formula->expression;
    TRY(formula_is_comparison(formula) && expression->count == 2 && expression->constant == 0 &&
        expression->constant_error == 0 &&
        expression->terms[0].coefficient == -expression->terms[1].coefficient);
    Reading ends[2];
    for (int k = 0; k < 2; k++) {
        const Term *term = &expression->terms[k ^ (expression->terms->coefficient < 0)];
        TRY(read_element(rewriter, term_element(&rewriter->stated, term), &ends[k]) &&
            ends[k].relative >= 0 && ends[k].node->kind == OP_LINK);
    }
    const Node *node = ends[0].node;
    *pair = (ClassPair){node, ends[0].source - node->first, ends[1].source - node->first,
                        greater(ends[0].relative, ends[1].relative) + expression->relative_error};
    return ends[1].node == node && pair->low != pair->high &&
           (node->link.kind == LINK_LOGISTIC ||
            pair->low / node->link.width == pair->high / node->link.width);
}

// An `or` that sets one class against all others, or an `and` that sets all against one, has a part
// about the greatest score, which cannot underflow. That part says all that saturation could.
static bool meets_every_class(const Rewriter *rewriter, const Formula *parent,
                              const ClassPair *pair) {
    size_t width = pair->node->link.width;
    TRY(parent && parent->child_count + 1 >= width);
    Arena arena = {0};
    bool *met = NEW(&arena, bool, width);
    size_t count = 0;
    bool any = parent->kind == FORMULA_OR;
    for (size_t i = 0; met && i < parent->child_count; i++) {
        ClassPair other;
        if (!read_pair(rewriter, &parent->children[i], &other) || other.node != pair->node ||
            parent->children[i].kind == FORMULA_EQUAL || other.relative != pair->relative ||
            (any ? other.low != pair->low : other.high != pair->high))
            continue;
        size_t rival = (any ? other.high : other.low) % width;
        count += !met[rival];
        met[rival] = true;
    }
    arena_free(&arena);
    return count + 1 == width;
}

// So that a proof stops at the reach, but no point is taken for a counterexample there.
static Inexact saturation(double reach) {
    return (Inexact){reach + SATURATION_SPAN / 2, SATURATION_SPAN / 2 + OWN_ERROR};
}

static Formula rewrite_softmax(Rewriter *rewriter, FormulaKind kind, ClassPair pair,
                               bool may_saturate) {
    const LinkFunction *link = &pair.node->link;
    double share = link_error(pair.node) + pair.relative;
    rewriter->expressible &= share < 0.25;
    Formula *cases = new_formulas(rewriter, link->width);
    if (!cases)
        return NEVER;
    // log((1 + share) / (1 − share)) is less.
    cases[0] = compare(rewriter, kind, link->source + pair.low, link->source + pair.high,
                       (Inexact){0, 2.25 * share});
    size_t count = 1;
    Element first = pair.low - pair.low % (Element)link->width;
    for (Element k = first; may_saturate && link_error(pair.node) > 0 && k < first + link->width;
         k++)
        if (k != pair.low && k != pair.high)
            cases[count++] = compare(rewriter, FORMULA_AT_MOST, link->source + pair.low,
                                     link->source + k, saturation(softmax_reach(pair.node)));
    return join(FORMULA_OR, cases, count);
}

// If the outputs may tie and neither is in a flat end, the slope between the scores is at least
// that a little beyond the reach.
static Formula rewrite_logistics(Rewriter *rewriter, FormulaKind kind, ClassPair pair) {
    Element low = pair.node->link.source + pair.low;
    Element high = pair.node->link.source + pair.high;
    double slope = logistic(LOGISTIC_REACH + 0.5) * logistic(-LOGISTIC_REACH - 0.5);
    double distance = 2 * (link_error(pair.node) + 2 * pair.relative) / slope;
    rewriter->expressible &= distance < 0.5;
    Formula *cases = new_formulas(rewriter, 3);
    if (!cases)
        return NEVER;
    cases[0] = compare(rewriter, kind, low, high, (Inexact){0, distance});
    if (distance == 0)
        return cases[0];
    cases[1] = compare(rewriter, FORMULA_AT_MOST, low, NO_SCORE, saturation(LOGISTIC_REACH));
    cases[2] = compare(rewriter, FORMULA_AT_MOST, NO_SCORE, high, saturation(LOGISTIC_REACH));
    return join(FORMULA_OR, cases, 3);
}

static Formula rewrite_pair(Rewriter *rewriter, FormulaKind kind, ClassPair pair,
                            const Formula *parent) {
    const Node *node = pair.node;
    if (node->link.kind == LINK_SOFTMAX)
        return rewrite_softmax(rewriter, kind, pair, !meets_every_class(rewriter, parent, &pair));
    if (node->link.kind == LINK_NORMALIZE) { // both have one divisor
        pair.node = graph_owner(&rewriter->stated, node->link.source);
        pair.low += node->link.source - pair.node->first;
        pair.high += node->link.source - pair.node->first;
        pair.relative += link_error(node);
        rewriter->expressible &=
            pair.node->kind == OP_LINK && pair.node->link.kind == LINK_LOGISTIC;
    }
    return rewriter->expressible ? rewrite_logistics(rewriter, kind, pair) : NEVER;
}

// ---- Formulas -----------------------------------------------------------------------------------

static void explain(const Rewriter *rewriter, const Term *term) {
    error_set(rewriter->error,
              "%s_%u is a label or a probability, and its use here is no comparison of scores. A "
              "label can be compared with constants, a probability with another of its classifier, "
              "and that of two classes with a constant or as the objective",
              term->role == ROLE_OUTPUT ? "Y" : "hidden value", term->index);
}

static Formula rewrite_comparison(Rewriter *rewriter, const Formula *formula,
                                  const Formula *parent) {
    bool equation = formula->kind == FORMULA_EQUAL;
    FormulaKind kind = equation ? FORMULA_AT_MOST : formula->kind;
    Formula *halves = new_formulas(rewriter, 2);
    Reading reading;
    ClassPair pair;
    if (halves && read_expression(rewriter, &formula->expression, &reading)) {
        halves[0] = rewrite_threshold(rewriter, kind, &reading, 1);
        halves[1] = equation ? rewrite_threshold(rewriter, kind, &reading, -1) : ALWAYS;
    } else if (halves && read_pair(rewriter, formula, &pair)) {
        halves[0] = rewrite_pair(rewriter, kind, pair, equation ? NULL : parent);
        ClassPair back = {pair.node, pair.high, pair.low, pair.relative};
        halves[1] = equation ? rewrite_pair(rewriter, kind, back, NULL) : ALWAYS;
    } else {
        rewriter->expressible = false;
        return NEVER;
    }
    return join(FORMULA_AND, halves, 1 + equation);
}

static Formula rewrite(Rewriter *rewriter, const Formula *formula, const Formula *parent) {
    Reading label = {0};
    const Term *term = term_in_tail(rewriter, &formula->expression);
    if (!rewriter->expressible || rewriter->failed || (!term && !formula->child_count))
        return *formula;
    Formula result = *formula;
    if (is_about_label(rewriter, formula, &label) && label.node) {
        result = rewrite_label(rewriter, formula, &label);
        if (!rewriter->expressible)
            error_set(rewriter->error, "a label is compared only up to %d classes",
                      MOST_LABELLED_CLASSES);
    } else if (term) {
        result = rewrite_comparison(rewriter, formula, parent);
        if (!rewriter->expressible && !rewriter->failed)
            explain(rewriter, term);
    } else {
        Formula *children = new_formulas(rewriter, formula->child_count);
        for (size_t i = 0; children && i < formula->child_count; i++)
            children[i] = rewrite(rewriter, &formula->children[i], formula);
        result.children = children;
    }
    return result;
}

static Expression rewrite_objective(Rewriter *rewriter, const Expression *objective,
                                    ObjectiveLink *link) {
    const Term *term = term_in_tail(rewriter, objective);
    Reading reading;
    Element own = 0;
    Element other = 0;
    if (!term || !rewriter->expressible)
        return *objective;
    if (!read_expression(rewriter, objective, &reading) || !find_logit(&reading, &own, &other)) {
        rewriter->expressible = false;
        explain(rewriter, term);
        return *objective;
    }
    *link = (ObjectiveLink){reading.scale, reading.shift};
    bool rises = reading.scale.value > 0;
    Expression score = difference(rewriter, rises ? own : other, rises ? other : own, (Inexact){0});
    if (!rewriter->expressible)
        explain(rewriter, term);
    return score;
}

bool scores_derive(Problem *problem, ObjectiveLink *link, bool *expressible, Error *error) {
    Graph *graph = &problem->graph;
    *link = (ObjectiveLink){0};
    Rewriter rewriter = {graph_borrow(graph),
                         graph,
                         tail_mark(graph, &graph->arena),
                         NEW(&graph->arena, uint32_t, graph->element_count),
                         true,
                         false,
                         error};
    TRY(arena_ok(&graph->arena, error));
    Formula property = rewrite(&rewriter, &problem->property, NULL);
    Expression objective = rewrite_objective(&rewriter, &problem->objective, link);
    TRY(!rewriter.failed);
    *expressible = rewriter.expressible;
    if (!*expressible) {
        rewriter.stated.arena = graph->arena;
        *graph = rewriter.stated;
        return true;
    }
    problem->property = property;
    problem->objective = objective;
    return tail_cut(graph, rewriter.in_tail, error);
}

double objective_link_bound(const ObjectiveLink *link, Sense sense, double bound) {
    if (link->scale.value == 0)
        return bound;
    Inexact probability = {logistic(link->scale.value > 0 ? bound : -bound), 8 * DBL_EPSILON};
    Inexact value = inexact_add(inexact_multiply(link->scale, probability), link->shift);
    return -sense_sign(sense) * round_up(-sense_sign(sense) * value.value + value.error);
}
