#include "frontend/region.h"

#include "frontend/text.h"
#include "support/inexact.h"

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
            return FAIL(error, "the %s gives X_%zu the empty interval %s:%s", what, i,
                        text_digits(lower).text, text_digits(upper).text);
    }
    return true;
}

// sign·x ≤ limit, or < limit.
typedef struct {
    double limit;
    bool strict;
} Side;

typedef struct {
    Formula *sides;
    Term *terms;
    size_t count;
} Sides;

static bool sides_begin(Graph *graph, Sides *sides, Error *error) {
    size_t most = 2 * graph->variable_count[ROLE_INPUT];
    *sides = (Sides){NEW(&graph->arena, Formula, most), NEW(&graph->arena, Term, most), 0};
    return arena_ok(&graph->arena, error);
}

static void sides_add(Sides *sides, size_t input, double sign, Side side) {
    if (isinf(side.limit))
        return;
    Term *term = &sides->terms[sides->count];
    *term = (Term){ROLE_INPUT, (uint32_t)input, sign};
    sides->sides[sides->count++] = (Formula){side.strict ? FORMULA_BELOW : FORMULA_AT_MOST,
                                             .expression = {term, 1, .constant = -side.limit}};
}

bool region_box(Graph *graph, const Intervals *box, Formula *property, Error *error) {
    Sides sides;
    TRY(check_intervals(graph, box, "box", error) && sides_begin(graph, &sides, error));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        sides_add(&sides, i, -1, (Side){-box->lower[i % box->count], false});
        sides_add(&sides, i, 1, (Side){box->upper[i % box->count], false});
    }
    *property = (Formula){FORMULA_AND, .children = sides.sides, .child_count = sides.count};
    return true;
}

// The lesser of center + eps and `clip`. An end beyond the last double limits nothing.
static Side ball_side(double center, double eps, double clip) {
    double end = center + eps;
    double lacking = isinf(end) ? 0 : sum_residual(center, eps);
    end = lacking > 0 ? nextafter(end, INFINITY) : end;
    return clip < end ? (Side){clip, false} : (Side){end, lacking != 0};
}

bool region_ball(Graph *graph, const double *center, double eps, const Intervals *clip,
                 Formula *property, Error *error) {
    if (!(eps >= 0))
        return FAIL(error, "eps must be at least 0, not %g", eps);
    TRY(!clip || check_intervals(graph, clip, "clip", error));
    Sides sides;
    TRY(sides_begin(graph, &sides, error));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        double least = clip ? clip->lower[i % clip->count] : -INFINITY;
        double greatest = clip ? clip->upper[i % clip->count] : INFINITY;
        Side lower = ball_side(-center[i], eps, -least);
        Side upper = ball_side(center[i], eps, greatest);
        // An empty region would prove any property.
        if (-lower.limit > upper.limit ||
            (-lower.limit == upper.limit && (lower.strict || upper.strict)))
            return FAIL(error,
                        "the centre's X_%zu = %.9g lies more than eps outside the clip %g:%g; are "
                        "they in the same units?",
                        i, center[i], least, greatest);
        sides_add(&sides, i, -1, lower);
        sides_add(&sides, i, 1, upper);
    }
    *property = (Formula){FORMULA_AND, .children = sides.sides, .child_count = sides.count};
    return true;
}

bool region_check_center(const Graph *graph, const double *center, const Intervals *clip,
                         Error *error) {
    TRY(!clip || check_intervals(graph, clip, "clip", error));
    for (size_t i = 0; clip && i < graph->variable_count[ROLE_INPUT]; i++) {
        double least = clip->lower[i % clip->count];
        double greatest = clip->upper[i % clip->count];
        if (!(least <= center[i] && center[i] <= greatest))
            return FAIL(error,
                        "the centre's X_%zu = %s lies outside the clip %s:%s; are they in the same "
                        "units?",
                        i, text_digits(center[i]).text, text_digits(least).text,
                        text_digits(greatest).text);
    }
    return true;
}

// Y_label − Y_other ≤ 0, with its two `terms` in order.
static Formula scores_no_higher(size_t label, size_t other, Term *terms) {
    terms[label > other] = (Term){ROLE_OUTPUT, (uint32_t)label, 1};
    terms[label < other] = (Term){ROLE_OUTPUT, (uint32_t)other, -1};
    return (Formula){FORMULA_AT_MOST, .expression = {terms, 2, .constant = 0}};
}

size_t region_first_score(const Graph *graph) {
    return graph->variable_count[ROLE_OUTPUT] &&
           graph_owner(graph, graph->variables[ROLE_OUTPUT][0])->kind == OP_LABEL;
}

bool region_add_label(Graph *graph, size_t label, Formula *property, Error *error) {
    size_t first = region_first_score(graph);
    size_t outputs = graph->variable_count[ROLE_OUTPUT] - first;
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
        rivals[i] = scores_no_higher(first + label, first + i + (i >= label), &terms[2 * i]);
    parts[count] = outputs == 2
                       ? rivals[0]
                       : (Formula){FORMULA_OR, .children = rivals, .child_count = outputs - 1};
    *property = (Formula){FORMULA_AND, .children = parts, .child_count = count + 1};
    return true;
}
