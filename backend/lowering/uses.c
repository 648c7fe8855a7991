// What is worked out before any row is written: which elements are needed, and how often.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

// Bounds that are relatively this close differ by rounding alone.
static const double CONSTANT_WIDTH = 1e-9;

void record_use(Lowering *lowering, Element element, uint32_t count, int32_t reader) {
    uint32_t *uses = &lowering->uses[element];
    if (__builtin_add_overflow(*uses, count, uses))
        *uses = UINT32_MAX;
    if (reader > lowering->last_reader[element])
        lowering->last_reader[element] = reader;
}

static bool varies(const Lowering *lowering, Element element) {
    double width = lowering->upper[element] - lowering->lower[element];
    return width > CONSTANT_WIDTH * greater(fabs(lowering->upper[element]), 1);
}

// The weights from inputs that vary to outputs that are needed. Those that are zero count too.
static size_t count_weights(const Lowering *lowering, const Block *block) {
    size_t inputs = 0;
    size_t outputs = 0;
    for (size_t k = 0; k < block->input_count; k++)
        inputs += varies(lowering, block->inputs[k].element);
    for (size_t k = 0; k < block->output_count; k++)
        outputs += lowering->uses[block->outputs[k].element] != 0;
    return inputs * outputs;
}

static void plan_block(Lowering *lowering, const Block *block, int32_t reader) {
    for (const Tap *output = block->outputs; output < block->outputs + block->output_count;
         output++) {
        const double *weights = block->weights + output->weight;
        for (size_t k = 0; lowering->uses[output->element] && k < block->input_count; k++)
            if (weights[block->inputs[k].weight] != 0)
                record_use(lowering, block->inputs[k].element, 1, reader);
    }
}

static bool plan_linear(Lowering *lowering, const Node *node, int32_t reader, size_t *weights,
                        Error *error) {
    const Operator *op = node_operator(node);
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks && !job_expired(lowering->job); b++) {
        op->block(node, b, &lowering->scratch.block);
        *weights += count_weights(lowering, &lowering->scratch.block);
        TRY(program_admits(*weights, error));
    }
    for (size_t b = 0; b < blocks && !job_expired(lowering->job); b++) {
        op->block(node, b, &lowering->scratch.block);
        plan_block(lowering, &lowering->scratch.block, reader);
    }
    return true;
}

static void count_max_uses(Lowering *lowering, const Node *node, size_t group, int32_t reader) {
    uint32_t rows = count_survivors(lowering, node, group) > 1 ? 2 : 1;
    for (uint32_t k = node->max.starts[group]; k < node->max.starts[group + 1]; k++)
        if (candidate_survives(lowering, node, k))
            record_use(lowering, node->max.candidates[k], rows, reader);
}

static void plan_nonlinear(Lowering *lowering, const Node *node, int32_t reader) {
    bool full = node->kind == OP_MAX ? lowering->settings->full_max : lowering->settings->full_relu;
    for (size_t i = 0; i < node->size; i++) {
        Element element = node->first + (Element)i;
        if (full && !lowering->uses[element])
            record_use(lowering, element, 1, reader);
        if (!lowering->uses[element])
            continue;
        if (node->kind == OP_MAX)
            count_max_uses(lowering, node, i, reader);
        else if (activation_reads_source(lowering, node, i))
            record_use(lowering, node->activation.source + (Element)i, 1, reader);
    }
}

// A factor stands in two squares, and in the linear part.
static void count_smooth_uses(Lowering *lowering, const Node *node, int32_t reader) {
    Reads reads = node_operator(node)->reads(node);
    size_t each = reads.count / node->size;
    for (size_t k = 0; k < reads.count; k++)
        if (lowering->uses[node->first + k / each])
            record_use(lowering, reads_at(reads, k), node->kind == OP_CURVE ? 1 : 3, reader);
}

bool count_uses(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    lowering->uses = NEW(&lowering->arena, uint32_t, graph->element_count);
    lowering->last_reader = NEW(&lowering->arena, int32_t, graph->element_count);
    TRY(arena_ok(&lowering->arena, error));
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++)
        record_use(lowering, graph->variables[ROLE_OUTPUT][j], 1, READ_TO_THE_END);
    plan_property(lowering);

    size_t weights = 0;
    for (int32_t n = (int32_t)graph->node_count - 1; n >= 0; n--) {
        const Node *node = &graph->nodes[n];
        if (node_is_linear(node))
            TRY(plan_linear(lowering, node, n, &weights, error));
        else if (node->kind == OP_SELECT)
            count_select_uses(lowering, node, n);
        else if (node->kind == OP_ENSEMBLE)
            count_ensemble_uses(lowering, node, n);
        else if (node->kind == OP_ACTIVATION || node->kind == OP_MAX)
            plan_nonlinear(lowering, node, n);
        else if (node_is_smooth(node) && lowering->settings->tolerance > 0)
            count_smooth_uses(lowering, node, n);
        else if (node->kind != OP_INPUT)
            return FAIL(error, "node '%.200s' has no exact MILP", node->name);
    }
    return true;
}
