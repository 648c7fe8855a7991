#include "passes/bounds/twins/match.h"

#include "ir/equal.h"
#include "ir/operator.h"
#include "support/random.h"
#include "support/tuning.h"

#include <stdlib.h>

// A unit's operand at the samples.
typedef struct {
    const Node *node;
    Element element;
    double values[TWIN_SAMPLES];
    double size, variance; // sums of squares
} Profile;

typedef struct {
    const Problem *problem;
    Arena scratch;
    Profile *profiles; // those of the first network come first
    size_t count, first_count, capacity;
    uint32_t *profile_of; // per element of the first network: its place, counted from 1
    double trials;
} Matcher;

static Element operand_of(const Node *node, Element unit) {
    return node_operator(node)->reads(node).first + unit - node->first;
}

static bool list_units(Matcher *matcher, const Node *node) {
    const Bounds *bounds = &matcher->problem->bounds;
    for (Element e = node->first; e < node->first + node->size && units_are_alike(node, e, node, e);
         e++) {
        Element operand = operand_of(node, e);
        if (node->kind != OP_CURVE && !(bounds->lower[operand] < 0 && bounds->upper[operand] > 0))
            continue;
        TRY(GROW(&matcher->scratch, matcher->profiles, matcher->capacity, matcher->count + 1));
        matcher->profiles[matcher->count++] = (Profile){node, .element = e};
        matcher->profile_of[e] = (uint32_t)matcher->count;
    }
    return true;
}

static bool list_profiles(Matcher *matcher, Error *error) {
    const Graph *graph = &matcher->problem->graph;
    bool *in_first = NEW(&matcher->scratch, bool, graph->node_count);
    matcher->profile_of = NEW(&matcher->scratch, uint32_t, graph->element_count);
    TRY(arena_ok(&matcher->scratch, error));
    for (size_t j = 0; j < matcher->problem->first_outputs; j++)
        in_first[graph_owner(graph, graph->variables[ROLE_OUTPUT][j]) - graph->nodes] = true;
    for (size_t n = graph->node_count; n-- > 0;)
        if (in_first[n])
            graph_mark_operands(graph, &graph->nodes[n], in_first);
    for (int first = 1; first >= 0; first--) {
        matcher->first_count = matcher->count;
        for (size_t n = 0; n < graph->node_count; n++)
            TRY(in_first[n] != first || list_units(matcher, &graph->nodes[n]) ||
                FAIL_MEMORY(error));
    }
    return true;
}

static bool take_samples(Matcher *matcher, Error *error) {
    const Graph *graph = &matcher->problem->graph;
    const Bounds *bounds = &matcher->problem->bounds;
    double *x = NEW(&matcher->scratch, double, graph->variable_count[ROLE_INPUT]);
    double *values = NEW(&matcher->scratch, double, graph->element_count);
    TRY(arena_ok(&matcher->scratch, error));
    Random random = {0};
    for (int s = 0; s < TWIN_SAMPLES; s++) {
        for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
            Element input = graph->variables[ROLE_INPUT][i];
            x[i] = random_between(&random, bounds->lower[input], bounds->upper[input]);
        }
        TRY(graph_evaluate(graph, x, values, error));
        for (Profile *at = matcher->profiles; at < matcher->profiles + matcher->count; at++)
            at->values[s] = values[operand_of(at->node, at->element)];
    }
    for (Profile *at = matcher->profiles; at < matcher->profiles + matcher->count; at++) {
        double mean = 0;
        for (int s = 0; s < TWIN_SAMPLES; s++)
            mean += at->values[s] / TWIN_SAMPLES;
        for (int s = 0; s < TWIN_SAMPLES; s++) {
            at->size += at->values[s] * at->values[s];
            at->variance += (at->values[s] - mean) * (at->values[s] - mean);
        }
    }
    return true;
}

// Takes `other` if it leaves less of `own` unexplained than `*residual`.
static void try_twin(const Profile *own, const Profile *other, Match *match, double *residual) {
    if (other->element > own->element ||
        !units_are_alike(own->node, own->element, other->node, other->element))
        return;
    double product = 0;
    for (int s = 0; s < TWIN_SAMPLES; s++)
        product += own->values[s] * other->values[s];
    double scale = own->node->kind == OP_CURVE ? 1 : product / other->size;
    double left = own->size - scale * (2 * product - scale * other->size);
    if (scale > 0 && left < *residual) {
        *match = (Match){other->element, scale};
        *residual = left;
    }
}

static Match find_twin(Matcher *matcher, const Profile *own) {
    Match match = {0};
    double residual = TWIN_RESIDUAL * own->variance;
    const Graph *graph = &matcher->problem->graph;
    for (const Node *node = graph->nodes; node < own->node; node++) {
        size_t place = node->size == own->node->size
                           ? matcher->profile_of[node->first + own->element - own->node->first]
                           : 0;
        if (place && place <= matcher->first_count)
            try_twin(own, &matcher->profiles[place - 1], &match, &residual);
    }
    if (residual < SURE_TWIN_RESIDUAL * own->variance || matcher->trials > TWIN_TRIALS)
        return match;
    matcher->trials += (double)matcher->first_count;
    for (size_t k = 0; k < matcher->first_count; k++)
        try_twin(own, &matcher->profiles[k], &match, &residual);
    return match;
}

// The next layer's coefficients cancel only under the true scale, which a layer mostly shares.
static void settle_scales(Match *matches, size_t size, double *scales) {
    size_t count = 0;
    for (size_t k = 0; k < size; k++)
        if (matches[k].scale > 0)
            scales[count++] = matches[k].scale;
    qsort(scales, count, sizeof *scales, compare_doubles);
    double median = count && fabs(scales[count / 2] - 1) > TWIN_SCALE_NOISE ? scales[count / 2] : 1;
    size_t near = 0;
    for (size_t k = 0; k < count; k++)
        near += fabs(scales[k] / median - 1) <= TWIN_SCALE_NOISE;
    for (size_t k = 0; k < size && 2 * near > count; k++)
        matches[k].scale = matches[k].scale > 0 ? median : 0;
}

static bool match_all(Matcher *matcher, Match *matches, Error *error) {
    const Graph *graph = &matcher->problem->graph;
    TRY(list_profiles(matcher, error));
    if (matcher->first_count == 0 || matcher->count == matcher->first_count)
        return true;
    double *scales = NEW(&matcher->scratch, double, matcher->count);
    TRY(take_samples(matcher, error));
    for (const Profile *own = matcher->profiles + matcher->first_count;
         own < matcher->profiles + matcher->count; own++)
        matches[own->element] = find_twin(matcher, own);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        settle_scales(matches + node->first, node->size, scales);
    return true;
}

bool twins_match(const Problem *problem, Arena *arena, const Match **matches, Error *error) {
    *matches = NULL;
    if (!problem->first_outputs)
        return true;
    Match *found = NEW(arena, Match, problem->graph.element_count);
    Matcher matcher = {.problem = problem};
    bool ok = arena_ok(arena, error) && match_all(&matcher, found, error);
    arena_free(&matcher.scratch);
    *matches = found;
    return ok;
}
