#include "passes/bounds/circuit_dump.h"

#include "ir/dump/spelling.h"
#include "passes/bounds/circuit_bounds.h"
#include "passes/bounds/translate.h"

#include <stdlib.h>

typedef struct {
    size_t gates, neurons, unstable;
    Range range;
    double noise;
    size_t *operands; // layers
    size_t operand_count;
    size_t *reader; // per layer, one more than the last that named it
} LayerSummary;

static void note_operand(const Circuit *circuit, size_t index, Wire wire, LayerSummary *summary) {
    size_t operand = circuit_layer_of(circuit, wire);
    if (operand == index || summary->reader[operand] == index + 1)
        return;
    summary->reader[operand] = index + 1;
    summary->operands[summary->operand_count++] = operand;
}

static void summarize(const CircuitBounds *bounds, size_t index, LayerSummary *summary) {
    const Circuit *circuit = bounds->circuit;
    *summary = (LayerSummary){
        .range = {INFINITY, -INFINITY}, .operands = summary->operands, .reader = summary->reader};
    for (Wire wire = circuit->layers[index].first; wire < circuit->layers[index].end; wire++) {
        const WireInfo *info = &circuit->wires[wire];
        summary->range = (Range){lesser(bounds->lower[wire], summary->range.lower),
                                 greater(bounds->upper[wire], summary->range.upper)};
        summary->noise = greater(bounds->noise[wire], summary->noise);
        if (info->kind == WIRE_RELU || info->kind == WIRE_STAIRS || info->kind == WIRE_SMOOTH) {
            summary->neurons++;
            summary->unstable +=
                neuron_is_unstable(&circuit->neurons[info->source], bounds->ranges[info->source]);
            const Wire *operands = NULL;
            for (size_t k = neuron_operands(&circuit->neurons[info->source], &operands); k-- > 0;)
                note_operand(circuit, index, operands[k], summary);
        }
        const Block *gate = info->kind == WIRE_SUM ? &circuit->gates[info->source].block : NULL;
        if (!gate || gate->outputs->element != wire)
            continue;
        summary->gates++;
        for (size_t k = 0; k < gate->input_count; k++)
            note_operand(circuit, index, gate->inputs[k].element, summary);
    }
}

static int compare_layers(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static bool print_layer(FILE *stream, const CircuitBounds *bounds, size_t index,
                        LayerSummary *summary, Arena *arena) {
    const Layer *layer = &bounds->circuit->layers[index];
    const Node *node = layer->node;
    summarize(bounds, index, summary);
    qsort(summary->operands, summary->operand_count, sizeof(size_t), compare_layers);
    fprintf(stream, "@%zu = %s", index,
            node    ? node_operator(node)->name
            : index ? "property"
                    : "inputs");
    for (size_t k = 0; k < summary->operand_count; k++)
        fprintf(stream, "%s@%zu", k ? ", " : "(", summary->operands[k]);
    fprintf(stream, "%s w%u..w%u", summary->operand_count ? ")" : "", layer->first, layer->end - 1);
    if (node) {
        const char *name = printable(arena, node->name);
        TRY(name);
        fprintf(stream, "  from \"%s\"", name);
    }
    if (summary->gates)
        fprintf(stream, "\n    gates=%zu products=%zu", summary->gates, layer->products);
    if (summary->neurons)
        fprintf(stream, "\n    %zu of %zu unstable", summary->unstable, summary->neurons);
    fprintf(stream, "\n    bounds [%s, %s], rounding error %.2g\n",
            number_text(summary->range.lower).text, number_text(summary->range.upper).text,
            summary->noise);
    return true;
}

static bool print_circuit(FILE *stream, const CircuitBounds *bounds, Arena *arena, Error *error) {
    const Circuit *circuit = bounds->circuit;
    LayerSummary summary = {.operands = NEW(arena, size_t, circuit->layer_count),
                            .reader = NEW(arena, size_t, circuit->layer_count)};
    TRY(arena_ok(arena, error));
    for (size_t index = 0; index < circuit->layer_count; index++)
        TRY(print_layer(stream, bounds, index, &summary, arena) || FAIL_MEMORY(error));
    fprintf(stream, "\ninputs=%zu wires=%zu neurons=%zu stages=%zu products=%zu\n",
            circuit->input_count, circuit->wire_count, circuit->neuron_count, circuit->stage_count,
            circuit->products);
    return true;
}

// The inputs' wires already stand for the box.
static void translate_property(Translation *translation, const Formula *formula) {
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        translate_property(translation, &formula->children[i]);
    if (formula->kind != FORMULA_AND && !formula_is_input_bound(formula))
        translate_conjunct(translation, formula, (Wire[2]){0});
}

bool circuit_dump(FILE *stream, const Problem *problem, const Job *job, Error *error) {
    Translation translation;
    CircuitBounds bounds;
    Arena arena = {0};
    bool ok = translate_graph(&translation, problem, &problem->bounds, error);
    if (ok)
        translate_property(&translation, &problem->property);
    ok = ok && circuit_finish(&translation.circuit, 0, error) &&
         circuit_bounds_open(&bounds, &translation.circuit, job, &arena, error) &&
         print_circuit(stream, &bounds, &arena, error);
    if (ok && problem->bounds.empty)
        fputs("no input meets the constraints, so these bounds mean nothing\n", stream);
    arena_free(&arena);
    circuit_free(&translation.circuit);
    return ok;
}
