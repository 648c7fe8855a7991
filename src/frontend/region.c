#include "frontend/region.h"

#include "frontend/text.h"
#include "support/rounding.h"

#include <string.h>

// Reads a number and the mark that follows it.
static bool read_side(const char **at, char mark, double *value) {
    const char *end = text_number(text_skip_spaces(*at), value);
    TRY(end);
    end = text_skip_spaces(end);
    *at = end + 1;
    return *end == mark;
}

bool intervals_parse(const char *text, Arena *arena, Intervals *intervals, Error *error) {
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == ',';
    double *lower = NEW(arena, double, count);
    double *upper = NEW(arena, double, count);
    TRY(arena_ok(arena, error));
    const char *at = text;
    for (size_t i = 0; i < count; i++) {
        const char *pair = at;
        if (!read_side(&at, ':', &lower[i]) ||
            !read_side(&at, i + 1 < count ? ',' : '\0', &upper[i]))
            return FAIL(error, "expected LO:HI with finite numbers, such as -1:0.5, found '%s'",
                        text_excerpt(pair, strcspn(pair, ",")).text);
    }
    *intervals = (Intervals){lower, upper, count};
    return true;
}

static bool check_intervals(const Graph *graph, const Intervals *intervals, const char *what,
                            Error *error) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    if (intervals->count != 1 && intervals->count != inputs)
        return FAIL(error,
                    "the %s has %zu intervals, but the model has %zu input%s: give one interval "
                    "for all, or one each",
                    what, intervals->count, inputs, inputs == 1 ? "" : "s");
    for (size_t i = 0; i < intervals->count; i++) {
        double lower = intervals->lower[i];
        double upper = intervals->upper[i];
        if (!(lower <= upper && lower < INFINITY && upper > -INFINITY))
            return FAIL(error, "the %s gives X_%zu the empty interval %.15g:%.15g", what, i, lower,
                        upper);
    }
    return true;
}

bool region_box(Graph *graph, const Intervals *box, Formula *property, Error *error) {
    TRY(check_intervals(graph, box, "box", error));
    size_t inputs = graph->variable_count[ROLE_INPUT];
    Formula *sides = NEW(&graph->arena, Formula, 2 * inputs);
    Term *terms = NEW(&graph->arena, Term, 2 * inputs);
    TRY(arena_ok(&graph->arena, error));
    size_t count = 0;
    for (size_t side = 0; side < 2 * inputs; side++) {
        size_t pair = box->count == 1 ? 0 : side / 2;
        double constant = side % 2 ? -box->upper[pair] : box->lower[pair];
        if (isinf(constant))
            continue;
        terms[count] = (Term){ROLE_INPUT, (uint32_t)(side / 2), side % 2 ? 1 : -1};
        sides[count] =
            (Formula){FORMULA_AT_MOST, .expression = {&terms[count], 1, .constant = constant}};
        count++;
    }
    *property = (Formula){FORMULA_AND, .children = sides, .child_count = count};
    return true;
}

bool region_ball(Graph *graph, const double *center, double eps, const Intervals *clip,
                 Formula *property, Error *error) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    if (!(eps >= 0))
        return FAIL(error, "eps must be at least 0, not %g", eps);
    TRY(!clip || check_intervals(graph, clip, "clip", error));
    double *lower = NEW(&graph->arena, double, inputs);
    double *upper = NEW(&graph->arena, double, inputs);
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < inputs; i++) {
        double least = clip ? clip->lower[i % clip->count] : -INFINITY;
        double greatest = clip ? clip->upper[i % clip->count] : INFINITY;
        lower[i] = greater(center[i] - eps, least);
        upper[i] = lesser(center[i] + eps, greatest);
        // An empty region would prove any property.
        if (lower[i] > upper[i])
            return FAIL(error,
                        "the centre's X_%zu = %.9g lies more than eps outside the clip %g:%g; are "
                        "they in the same units?",
                        i, center[i], least, greatest);
    }
    return region_box(graph, &(Intervals){lower, upper, inputs}, property, error);
}

// Y_label − Y_other ≤ 0, with its two `terms` in order.
static Formula scores_no_higher(size_t label, size_t other, Term *terms) {
    terms[label > other] = (Term){ROLE_OUTPUT, (uint32_t)label, 1};
    terms[label < other] = (Term){ROLE_OUTPUT, (uint32_t)other, -1};
    return (Formula){FORMULA_AT_MOST, .expression = {terms, 2, .constant = 0}};
}

bool region_add_label(Graph *graph, size_t label, Formula *property, Error *error) {
    size_t outputs = graph->variable_count[ROLE_OUTPUT];
    if (outputs < 2)
        return FAIL(error, "a label needs a score per class, but the model has only one output; "
                           "state its threshold in a VNN-LIB file");
    if (label >= outputs)
        return FAIL(error, "there is no label %zu: the model's classes are 0 to %zu", label,
                    outputs - 1);
    bool conjunction = property->kind == FORMULA_AND;
    size_t count = conjunction ? property->child_count : 1;
    Formula *parts = NEW(&graph->arena, Formula, count + 1);
    Formula *rivals = NEW(&graph->arena, Formula, outputs - 1);
    Term *terms = NEW(&graph->arena, Term, 2 * (outputs - 1));
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < count; i++)
        parts[i] = conjunction ? property->children[i] : *property;
    for (size_t i = 0; i + 1 < outputs; i++)
        rivals[i] = scores_no_higher(label, i + (i >= label), &terms[2 * i]);
    parts[count] = outputs == 2
                       ? rivals[0]
                       : (Formula){FORMULA_OR, .children = rivals, .child_count = outputs - 1};
    *property = (Formula){FORMULA_AND, .children = parts, .child_count = count + 1};
    return true;
}
