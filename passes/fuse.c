// Merges linear nodes. Each merge leaves the absorbed node unread, for `pass_prune`, and gives the
// result the errors of both and its own.
#include "ir/operator.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

// Merging dense layers is a matrix product; beyond this many operations it is not worth its time.
#define LARGEST_PRODUCT 1e8
// Layers whose weights cancel so far that a merged one loses more than this stay apart.
#define LARGEST_LOSS 0x1p-36

// The operand's own result, and the addition of a bias with what that may round.
enum { APART_ROUNDINGS = 3 };

static Inexact stored_bias(const Node *node, size_t index) {
    RowSum row = node_bias_row(node, index);
    return (Inexact){row.lower, row.bias_error};
}

static double bias_size(const Node *node, size_t index) {
    RowSum row = node_bias_row(node, index);
    return row.positive + row.negative;
}

static const double *unless_all_zero(const double *errors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (errors[i] != 0)
            return errors;
    return NULL;
}

// A dense layer or a convolution, seen as channels that each have a filter and a bias.
typedef struct {
    const double **weights, **bias;
    size_t count, filter, plane;
} Channels;

static Channels channels_of(Node *node) {
    if (node->kind == OP_DENSE)
        return (Channels){&node->dense.weights, &node->dense.bias, node->dense.rows,
                          node->dense.columns, 1};
    Conv *conv = &node->conv;
    size_t kernel = window_volume(&conv->window, conv->window.kernel);
    return (Channels){&conv->weights, &conv->bias, conv->out_channels,
                      conv->in_channels / conv->groups * kernel,
                      window_volume(&conv->window, conv->window.output)};
}

static bool scales_channels(const Node *node, const Node *operand, const Channels *channels) {
    const Affine *affine = &node->affine;
    TRY(node->size == operand->size);
    for (size_t i = 0; i < node->size; i++) {
        size_t first = i / channels->plane % channels->count * channels->plane;
        TRY(affine->starts[i + 1] == i + 1 && affine->sources[i] == operand->first + i);
        TRY(affine->weights[i] == affine->weights[first] && affine->bias[i] == affine->bias[first]);
        TRY(stored_bias(node, i).error == stored_bias(node, first).error &&
            bias_size(node, i) == bias_size(node, first));
    }
    return true;
}

static bool is_power_of_two(double value) {
    return value == 0 || power_of_two_below(fabs(value)) == fabs(value);
}

// A runtime may scale the weights or the result, and add the bias at any time.
static bool scale_weights(const Node *node, Node *merged, const Channels *channels, Arena *arena) {
    double *weights = NEW(arena, double, channels->count * channels->filter);
    TRY(weights);
    StoredError *stored = &merged->rounding.stored;
    RunError *run = &merged->rounding.run;
    double largest_scale = 0;
    bool exact = true;
    bool underflows = false;
    for (size_t c = 0; c < channels->count; c++) {
        double scale = node->affine.weights[c * channels->plane];
        largest_scale = greater(fabs(scale), largest_scale);
        exact &= is_power_of_two(scale);
        run->early_gain = greater(bias_size(merged, c * channels->plane), run->early_gain);
        for (size_t k = c * channels->filter; k < (c + 1) * channels->filter; k++) {
            double weight = (*channels->weights)[k];
            weights[k] = scale * weight;
            run->early_gain = greater(fabs(weight), run->early_gain);
            underflows |= fabs(weights[k]) < DBL_MIN && weight != 0 && scale != 0;
        }
    }
    double other = node->rounding.stored.relative + (exact ? 0 : DBL_EPSILON);
    stored->relative = error_above(stored->relative * (1 + other) + other);
    // Rounding up twice also pays for rounding 1 + other.
    stored->absolute = multiply_up(multiply_up(stored->absolute, largest_scale), 1 + other) +
                       (underflows ? DBL_MIN : 0);
    run->late_scale = greater(run->late_scale, 1) * greater(largest_scale, 1);
    *channels->weights = weights;
    return true;
}

static bool can_absorb(const Node *node, const Node *operand) {
    const FloatFormat *format = node->rounding.run.format;
    // A scale that is flushed takes the whole sum with it, however large the weights are.
    for (size_t k = 0; format && k < node->affine.starts[node->size]; k++)
        TRY(node->affine.weights[k] == 0 || fabs(node->affine.weights[k]) >= format->smallest);
    return node->rounding.stored.absolute == 0 &&
           (!format || format == operand->rounding.run.format);
}

// A bias Add or a BatchNormalization goes into the layer before it.
static bool absorb_scaling(Node *node, const Node *operand, bool proves, Arena *arena,
                           Error *error) {
    Node merged = *operand;
    Channels channels = channels_of(&merged);
    if (!can_absorb(node, operand) || !scales_channels(node, operand, &channels))
        return true;
    double *bias = NEW(arena, double, channels.count);
    double *errors = NEW(arena, double, channels.count);
    double *sizes = NEW(arena, double, channels.count);
    TRY(arena_ok(arena, error));
    bool scaled = node->rounding.stored.relative > 0 || node->rounding.run.early_gain > 0;
    bool two_biases = false;
    for (size_t c = 0, at = 0; c < channels.count; c++, at += channels.plane) {
        Inexact scale = stored_weight(&node->rounding.stored, node->affine.weights[at]);
        Inexact sum =
            inexact_add(inexact_multiply(scale, stored_bias(operand, at)), stored_bias(node, at));
        bias[c] = sum.value;
        errors[c] = sum.error;
        sizes[c] = fabs(scale.value) * bias_size(operand, at) + bias_size(node, at);
        scaled |= scale.value != 1;
        two_biases |= bias_size(operand, at) > 0 && bias_size(node, at) > 0;
    }
    if (scaled && !scale_weights(node, &merged, &channels, arena))
        return FAIL_MEMORY(error);
    if (!all_finite(bias, channels.count) ||
        (scaled && !all_finite(*channels.weights, channels.count * channels.filter)))
        return true;
    *channels.bias = bias;
    merged.rounding.stored.biases = unless_all_zero(errors, channels.count);
    RunError *run = &merged.rounding.run;
    if (run->format) {
        run->bias_sizes = sizes;
        run->products += node->rounding.run.products;
        // A checker has the two apart, and must find no greater error there.
        if (proves)
            run->products += APART_ROUNDINGS + (unsigned)node->rounding.run.fused_additions;
        run->bias_additions += (size_t)two_biases + node->rounding.run.bias_additions;
        // The scaling's own gain applies to what the layer before has already gained.
        run->early_gain =
            greater(node->rounding.run.early_gain * (1 + run->early_gain), run->early_gain);
        run->late_scale = greater(node->rounding.run.late_scale, run->late_scale);
    }
    merged.shape = node->shape;
    *node = merged;
    return true;
}

// A sum that keeps what each step rounds away, so that it is nearly as good as one rounding.
typedef struct {
    double high, low, error;
} Compensated;

static void add_product(Compensated *sum, Inexact a, Inexact b) {
    if ((a.value == 0 && a.error == 0) || (b.value == 0 && b.error == 0))
        return;
    double product = a.value * b.value;
    double high = sum->high + product;
    double lost = fma(a.value, b.value, -product) + sum_residual(sum->high, product);
    sum->high = high;
    sum->low += lost;
    bool may_underflow = fabs(product) < UNDERFLOW_SLACK / DBL_EPSILON || a.error + b.error > 0;
    sum->error += DBL_EPSILON * fabs(sum->low) + fabs(a.value) * b.error +
                  a.error * (fabs(b.value) + b.error) + (may_underflow ? UNDERFLOW_SLACK : 0);
}

// Doubling pays for adding up the error, and for rounding `lost`, which is at most two lows.
static Inexact compensated_total(const Compensated *sum) {
    return inexact_add((Inexact){sum->high, 2 * sum->error}, (Inexact){sum->low, 0});
}

// A runtime rounds between the two, which a merged layer could not say.
static bool can_merge(const Node *node, const Node *operand) {
    const Dense *outer = &node->dense;
    const Dense *inner = &operand->dense;
    return !node->rounding.run.format && !operand->rounding.run.format &&
           outer->source == operand->first && outer->batch == inner->batch &&
           outer->columns == inner->rows &&
           outer->rows * inner->columns <= inner->rows * (outer->rows + inner->columns) &&
           (double)outer->rows * (double)(inner->rows * inner->columns) <= LARGEST_PRODUCT;
}

static bool merge_dense(Node *node, const Node *operand, Arena *arena, Error *error) {
    if (!can_merge(node, operand))
        return true;
    const Dense *outer = &node->dense;
    const Dense *inner = &operand->dense;
    double *weights = NEW(arena, double, outer->rows * inner->columns);
    double *bias = NEW(arena, double, outer->rows);
    double *errors = NEW(arena, double, outer->rows);
    Compensated *sums = NEW(arena, Compensated, inner->columns);
    TRY(arena_ok(arena, error));
    StoredError stored = {0};
    for (size_t r = 0; r < outer->rows && stored.absolute == 0; r++) {
        Compensated constant = {0};
        add_product(&constant, (Inexact){1, 0}, stored_bias(node, r));
        for (size_t k = 0; k < inner->rows; k++) {
            Inexact weight =
                stored_weight(&node->rounding.stored, outer->weights[r * outer->columns + k]);
            add_product(&constant, weight, stored_bias(operand, k));
            for (size_t c = 0; c < inner->columns; c++)
                add_product(&sums[c], weight,
                            stored_weight(&operand->rounding.stored,
                                          inner->weights[k * inner->columns + c]));
        }
        bias[r] = compensated_total(&constant).value;
        errors[r] = compensated_total(&constant).error;
        for (size_t c = 0; c < inner->columns; sums[c++] = (Compensated){0}) {
            Inexact weight = compensated_total(&sums[c]);
            weights[r * inner->columns + c] = weight.value;
            stored_error_cover(&stored, weight, LARGEST_LOSS);
        }
    }
    if (stored.absolute > 0 || !all_finite(weights, outer->rows * inner->columns) ||
        !all_finite(bias, outer->rows))
        return true;
    stored.biases = unless_all_zero(errors, outer->rows);
    node->rounding.stored = stored;
    node->dense = (Dense){inner->source, outer->batch, outer->rows, inner->columns, weights, bias};
    return true;
}

// A row of at most one term. Where a runtime rounds, only one that is zero or a copy.
static bool can_bypass(const Node *node, const Node *owner, size_t row) {
    const Affine *inner = &owner->affine;
    TRY(owner->kind == OP_AFFINE && inner->starts[row + 1] - inner->starts[row] <= 1);
    // Its stored errors go with its weight, and undo the rewrite if they are large.
    TRY(!owner->rounding.run.format);
    return !node->rounding.run.format ||
           (stored_is_exact(&owner->rounding.stored) && inner->bias[row] == 0 &&
            (inner->starts[row + 1] == inner->starts[row] ||
             fabs(inner->weights[inner->starts[row]]) == 1));
}

// Reads through earlier short rows, which never adds a nonzero.
static bool bypass_short_rows(const Graph *graph, Node *node, Arena *arena, Error *error) {
    const Affine *old = &node->affine;
    uint32_t *starts = NEW(arena, uint32_t, node->size + 1);
    Element *sources = NEW(arena, Element, old->starts[node->size]);
    double *weights = NEW(arena, double, old->starts[node->size]);
    double *bias = NEW(arena, double, node->size);
    double *errors = NEW(arena, double, node->size);
    TRY(arena_ok(arena, error));
    StoredError stored = node->rounding.stored;
    stored.refinements = NULL;
    uint32_t count = 0;
    for (size_t i = 0; i < node->size; starts[++i] = count) {
        Inexact sum = stored_bias(node, i);
        for (uint32_t k = old->starts[i]; k < old->starts[i + 1]; k++) {
            const Node *owner = graph_owner(graph, old->sources[k]);
            size_t row = old->sources[k] - owner->first;
            const Affine *inner = &owner->affine;
            sources[count] = old->sources[k];
            weights[count] = old->weights[k];
            if (can_bypass(node, owner, row)) {
                Inexact weight = stored_weight(&node->rounding.stored, old->weights[k]);
                sum = inexact_add(sum, inexact_multiply(weight, stored_bias(owner, row)));
                uint32_t term = inner->starts[row];
                if (inner->starts[row + 1] == term)
                    continue;
                weight = inexact_multiply(
                    weight, stored_weight(&owner->rounding.stored, inner->weights[term]));
                stored_error_cover(&stored, weight, LARGEST_LOSS);
                sources[count] = inner->sources[term];
                weights[count] = weight.value;
            }
            count++;
        }
        bias[i] = sum.value;
        errors[i] = sum.error;
    }
    if (stored.absolute > node->rounding.stored.absolute || !all_finite(weights, count) ||
        !all_finite(bias, node->size))
        return true;
    stored.biases = unless_all_zero(errors, node->size);
    node->rounding.stored = stored;
    node->affine = (Affine){starts, sources, weights, bias};
    return true;
}

static bool copy_fusing(Rewrite *rewrite, Error *error) {
    Arena *arena = &rewrite->graph->arena;
    bool proves = rewrite->context; // then intervals must get no tighter
    for (size_t n = 0; n < rewrite->old.node_count; n++) {
        const Node *old = &rewrite->old.nodes[n];
        const Node *operand = rewrite_private_operand(rewrite, old);
        operand = operand ? graph_owner(rewrite->graph, rewrite->map[operand->first]) : NULL;
        OpKind before = operand ? operand->kind : OP_INPUT;
        Node node = *old;
        TRY(rewrite_redirect(rewrite, &node, error));
        if (node.kind == OP_AFFINE && (before == OP_DENSE || before == OP_CONV))
            TRY(absorb_scaling(&node, operand, proves, arena, error));
        else if (node.kind == OP_DENSE && before == OP_DENSE && !proves)
            TRY(merge_dense(&node, operand, arena, error));
        else if (node.kind == OP_AFFINE)
            TRY(bypass_short_rows(rewrite->graph, &node, arena, error));
        TRY(rewrite_add(rewrite, old, &node, error));
    }
    return true;
}

bool pass_fuse(Problem *problem, const Job *job, Error *error) {
    return rewrite_graph(problem, copy_fusing, problem->prover, error) &&
           pass_prune(problem, job, error) && graph_cover_folded_scales(&problem->graph, error);
}
