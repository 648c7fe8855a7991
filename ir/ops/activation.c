#include "ir/operator.h"
#include "ir/units/unit.h"

static bool well_formed(const Node *node) {
    const Unit *unit = unit_of(&node->activation);
    return !unit->well_formed || unit->well_formed(&node->activation, node->size);
}

static Reads reads(const Node *node) {
    return (Reads){.first = node->activation.source, .count = node->size};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->activation.source = map[node->activation.source];
    return true;
}

static void evaluate(const Node *node, double *values) {
    const Activation *activation = &node->activation;
    const Unit *unit = unit_of(activation);
    for (size_t i = 0; i < node->size; i++)
        values[node->first + i] = unit->value(activation, i, values[activation->source + i]);
}

static bool enclose(const Node *node, double *lower, double *upper) {
    bool finite = true;
    for (Element i = 0, x = node->activation.source; i < node->size; i++, x++) {
        double low = 0;
        double high = 0;
        finite &= unit_enclose(node, i, lower[x], upper[x], &low, &high);
        lower[node->first + i] = greater(low, lower[node->first + i]);
        upper[node->first + i] = lesser(high, upper[node->first + i]);
    }
    return finite;
}

const Operator ACTIVATION_OPERATOR = {
    .name = "activation",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .evaluate = evaluate,
    .enclose = enclose,
};
