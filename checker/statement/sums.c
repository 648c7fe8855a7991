#include "checker/statement/spelling.h"

void sums_term(SumList *sums, Element source, double weight) {
    Arena *arena = &sums->graph->arena;
    if (arena->exhausted || !GROW(arena, sums->sources, sums->capacities[0], sums->terms + 1) ||
        !GROW(arena, sums->weights, sums->capacities[1], sums->terms + 1))
        return;
    sums->sources[sums->terms] = source;
    sums->weights[sums->terms++] = weight;
}

Element sums_end(SumList *sums, Inexact bias) {
    Arena *arena = &sums->graph->arena;
    if (arena->exhausted || !GROW(arena, sums->starts, sums->capacities[2], sums->count + 2) ||
        !GROW(arena, sums->bias, sums->capacities[3], sums->count + 1) ||
        !GROW(arena, sums->errors, sums->capacities[4], sums->count + 1))
        return 0;
    sums->bias[sums->count] = bias.value;
    sums->errors[sums->count] = bias.error;
    sums->inexact |= bias.error > 0;
    sums->starts[++sums->count] = (uint32_t)sums->terms;
    return (Element)(sums->graph->element_count + sums->count - 1);
}

bool sums_add(SumList *sums, const Node *like, Rounding rounding, Error *error) {
    sums_term(sums, 0, 0); // past the last row, so that the arrays exist
    TRY(arena_ok(&sums->graph->arena, error));
    if (sums->terms > INT32_MAX)
        return FAIL(error, "node '%.200s' is too large to spell out for a proof", like->name);
    rounding.stored.biases = sums->inexact ? sums->errors : NULL;
    rounding.run.bias_sizes = NULL;
    Node node = {OP_AFFINE,
                 like->name,
                 like->origin,
                 shape_vector(sums->count),
                 .rounding = rounding,
                 .affine = {sums->starts, sums->sources, sums->weights, sums->bias}};
    bool empty = sums->count == 0;
    *sums = (SumList){.graph = sums->graph};
    return empty || graph_add(sums->graph, &node, error);
}

bool sums_add_units(SumList *sums, const Node *like, ActivationKind kind, Element *first,
                    Error *error) {
    size_t count = sums->count;
    Node node = {OP_ACTIVATION, like->name, like->origin, shape_vector(count),
                 .activation = {(Element)sums->graph->element_count, kind}};
    *first = node.activation.source + (Element)count;
    return sums_add(sums, like, (Rounding){0}, error) &&
           (count == 0 || graph_add(sums->graph, &node, error));
}
