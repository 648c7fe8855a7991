#include "ir/execute.h"

#include "ir/operator.h"
#include "support/random.h"

// Over the reals no execution is to be imitated, so doubt can be ample.
enum { REAL_SHAKE = 32 };

typedef struct {
    Execution execution;
    const Node *node;
    const FloatFormat *format;
    double *values;
    Random random;
} Run;

static double plain_sum(const Run *run, const Block *block, const double *weights, double bias) {
    const FloatFormat *format = run->format;
    double sum = 0;
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++)
        sum = format_round(
            format, sum + format_round(format, weights[tap->weight] * run->values[tap->element]));
    return format_round(format, sum + format_round(format, bias));
}

static double fused_sum(const Run *run, const Block *block, const double *weights, double bias) {
    const FloatFormat *format = run->format;
    double sum = format_round(format, bias);
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++) {
        double weight = format_round(format, weights[tap->weight]);
        double value = run->values[tap->element];
        // The product of two narrower numbers is exact as it is.
        sum = format->type == FLOAT_64 ? fma(weight, value, sum)
                                       : format_round(format, sum + weight * value);
    }
    return sum;
}

static bool is_exact(const Run *run, const Block *block, const double *weights,
                     const RowSum *bias) {
    ExactSum sum = {0};
    const RunError *error = &run->node->rounding.run;
    TRY(error->products <= 1 && exact_sum_add(&sum, run->format, 1, bias->positive) &&
        exact_sum_add(&sum, run->format, -1, bias->negative));
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++)
        TRY(exact_sum_add(&sum, run->format, weights[tap->weight], run->values[tap->element]));
    return true;
}

// Independent roundings add up like a random walk.
static double shaken_sum(Run *run, const Block *block, const double *weights, const RowSum *bias) {
    double sum = bias->lower;
    double largest = bias->positive + bias->negative;
    double size = 0;
    double operands = 0;
    size_t count = bias->count;
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++) {
        double value = run->values[tap->element];
        double product = weights[tap->weight] * value;
        sum += product;
        largest = greater(greater(fabs(sum), fabs(product)), largest);
        size += fabs(product);
        operands += fabs(value);
        count += weights[tap->weight] != 0 && value != 0;
    }
    const Rounding *rounding = &run->node->rounding;
    double doubt =
        rounding->stored.relative * size + rounding->stored.absolute * operands + bias->bias_error;
    if (count && !is_exact(run, block, weights, bias))
        doubt += sqrt((double)(count + rounding->run.products)) *
                 (run->format->unit * largest + run->format->smallest);
    if (doubt == 0)
        return sum;
    doubt = greater(doubt, 2 * DBL_EPSILON * fabs(sum)) * (rounding->run.format ? 1 : REAL_SHAKE);
    double share = random_between(&run->random, -0.5, 0.5);
    return sum + doubt * (share + copysign(0.5, share));
}

static double run_sum(Run *run, const Block *block, const double *weights, const RowSum *bias) {
    if (run->execution >= EXECUTION_SHAKEN)
        return shaken_sum(run, block, weights, bias);
    return (run->execution == EXECUTION_FUSED ? fused_sum : plain_sum)(run, block, weights,
                                                                       bias->lower);
}

static void run_linear(Run *run, Block *block) {
    const Node *node = run->node;
    const Operator *op = node_operator(node);
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks; b++) {
        op->block(node, b, block);
        for (const Tap *at = block->outputs; at < block->outputs + block->output_count; at++) {
            RowSum bias = node_bias_row(node, at->element - node->first);
            run->values[at->element] = run_sum(run, block, block->weights + at->weight, &bias);
        }
    }
}

// The negative side is a sum of one product.
static void run_leaky(Run *run) {
    const Activation *activation = &run->node->activation;
    for (Element i = 0; i < run->node->size; i++) {
        Block product = {.inputs = &(Tap){activation->source + i, i}, .input_count = 1};
        double x = run->values[activation->source + i];
        run->values[run->node->first + i] =
            x < 0 ? run_sum(run, &product, activation->slopes, &(RowSum){0}) : x;
    }
}

bool graph_execute(const Graph *graph, Execution execution, const double *x, double *values,
                   Error *error) {
    if (execution == EXECUTION_WIDE)
        return graph_evaluate(graph, x, values, error);
    Arena arena = {0};
    Block scratch;
    bool ok = block_reserve(graph, &arena, &scratch, error);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        values[graph->variables[ROLE_INPUT][i]] = x[i];
    Run run = {execution, .values = values, .random = {execution}};
    for (const Node *node = graph->nodes; ok && node < graph->nodes + graph->node_count; node++) {
        run.node = node;
        run.format = node->rounding.run.format ? node->rounding.run.format : float_format(FLOAT_64);
        if (node_is_linear(node))
            run_linear(&run, &scratch);
        else if (node->kind == OP_ACTIVATION && node->activation.kind == ACTIVATION_LEAKY)
            run_leaky(&run);
        else
            node_evaluate(node, &scratch, values);
    }
    arena_free(&arena);
    return ok;
}
