#include "passes/bounds/translate_jumps.h"

// Of the branches' difference. It keeps a selection's neuron stable once the condition is.
#define SELECT_MARGIN 0x1p-7

void translate_stairs(Translation *translation, const Node *node) {
    const Unit *unit = unit_of(&node->activation);
    for (Element i = 0, x = node->activation.source; i < node->size; i++, x++)
        if (!stairs_are_flat(unit, element_range(translation, x)))
            translation_assign(
                translation, node->first + i,
                translation_name_unit(translation, node, i,
                                      circuit_add_stairs(&translation->circuit,
                                                         translate_element(translation, x), unit,
                                                         quantum_of(translation->bounds, x))));
}

// With L < a − b < U, it is b + L·c + relu(a − b − L·c − U·(1 − c)): McCormick's lower side, which
// is exact where c is 0 or 1.
static Wire add_selection(Translation *translation, const Element *operands) {
    Circuit *circuit = &translation->circuit;
    Range of_a = element_range(translation, operands[1]);
    Range of_b = element_range(translation, operands[2]);
    Wire c = translate_element(translation, operands[0]);
    if (of_a.lower == of_a.upper && of_b.lower == of_b.upper)
        return circuit_add_sum(circuit, (Wire[]){c, c}, (double[]){of_a.lower, -of_b.lower}, 2,
                               of_b.lower);
    Wire a = translate_element(translation, operands[1]);
    Wire b = translate_element(translation, operands[2]);
    Range gap = range_round_out((Range){of_a.lower - of_b.upper, of_a.upper - of_b.lower});
    double margin = SELECT_MARGIN * (gap.upper - gap.lower);
    gap = (Range){gap.lower - margin, gap.upper + margin};
    Wire pre = circuit_add_sum(circuit, (Wire[]){a, b, c, c},
                               (double[]){1, -1, -gap.lower, gap.upper}, 4, -gap.upper);
    return circuit_add_sum(circuit, (Wire[]){b, c, circuit_add_relu(circuit, pre)},
                           (double[]){1, gap.lower, 1}, 3, 0);
}

void translate_select(Translation *translation, const Node *node) {
    for (Element i = 0; i < node->size; i++) {
        const Element *operands = node->select.operands + 3 * (size_t)i;
        Range condition = element_range(translation, operands[0]);
        bool settled = (condition.lower > 0.5) == (condition.upper > 0.5);
        translation_assign(translation, node->first + i,
                           settled ? translation->wire_of[operands[condition.lower > 0.5 ? 1 : 2]]
                                   : add_selection(translation, operands));
    }
}
