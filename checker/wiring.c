#include "checker/state.h"

static bool add_blocks(Wiring *wiring, size_t n, Block *scratch, Arena *arena) {
    const Node *node = &wiring->graph->nodes[n];
    for (size_t b = wiring->first_blocks[n]; b < wiring->first_blocks[n + 1]; b++) {
        node_operator(node)->block(node, b - wiring->first_blocks[n], scratch);
        Block *block = &wiring->blocks[b];
        *block = *scratch;
        block->inputs = COPY(arena, Tap, scratch->inputs, scratch->input_count);
        block->outputs = COPY(arena, Tap, scratch->outputs, scratch->output_count);
        TRY(!arena->exhausted);
        for (Tap *input = block->inputs; input < block->inputs + block->input_count; input++)
            input->element = wiring->original[input->element];
        for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++) {
            wiring->block_of[at->element] = (uint32_t)b;
            wiring->biases[at->element] =
                node_operator(node)->bias(node, at->element - node->first);
        }
        if (block->output_count == 1 && block->input_count == 1 &&
            node_row_copies(node, block->outputs->element - node->first,
                            block->weights[block->outputs->weight + block->inputs->weight]))
            wiring->original[block->outputs->element] = block->inputs->element;
    }
    return true;
}

bool wiring_build(Wiring *wiring, const Statement *statement, Arena *arena, Error *error) {
    const Graph *graph = &statement->problem.graph;
    *wiring = (Wiring){statement,
                       graph,
                       .original = NEW(arena, Element, graph->element_count),
                       NEW(arena, uint32_t, graph->element_count),
                       NEW(arena, uint32_t, graph->element_count),
                       NEW(arena, double, graph->element_count),
                       NEW(arena, size_t, graph->node_count + 1)};
    Block scratch;
    TRY(block_reserve(graph, arena, &scratch, error) &&
        box_of_formula(&wiring->box, &statement->problem.property,
                       graph->variable_count[ROLE_INPUT], arena, error));
    for (uint32_t n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        wiring->first_blocks[n + 1] =
            wiring->first_blocks[n] +
            (node_is_linear(node) ? node_operator(node)->layout(node).count : 0);
        for (Element e = node->first; e < node->first + node->size; e++) {
            wiring->original[e] = e;
            wiring->node_of[e] = n;
        }
    }
    wiring->blocks = NEW(arena, Block, wiring->first_blocks[graph->node_count]);
    for (size_t n = 0; n < graph->node_count && !arena->exhausted; n++)
        add_blocks(wiring, n, &scratch, arena);
    return arena_ok(arena, error);
}
