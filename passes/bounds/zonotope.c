#include "passes/bounds/zonotope.h"

#include "ir/curves/arc.h"
#include "ir/operator.h"
#include "ir/units/unit.h"
#include "passes/bounds/affine_form.h"

#include <stdatomic.h>

// What one thread needs for a linear node.
typedef struct {
    Block block;
    FormOperands operands;
    FormSum *sums;
} FormScratch;

typedef struct {
    const Graph *graph;
    const Job *job;
    ZonotopeLimits limits;
    Arena arena;
    AffineForm *forms;    // per element
    Arena *storage;       // per node and thread: the forms' chunks
    size_t *bytes;        // per node
    size_t *last_reader;  // per node; an activation or a maximum passes forms on as they are
    FormScratch *scratch; // per thread
    size_t generators;
    const Node *node;
    atomic_size_t next_block, live_bytes;
    atomic_bool stopped, exhausted;
} Zonotope;

static Arena *storage_of(const Zonotope *zonotope, const Node *node, int thread) {
    size_t index = (size_t)(node - zonotope->graph->nodes);
    return &zonotope->storage[index * (size_t)zonotope->job->threads + (size_t)thread];
}

static void compute(Zonotope *zonotope, const FormSum *sums, size_t sum_count, size_t least_chunks,
                    int thread) {
    if (!forms_sum(sums, sum_count, &zonotope->scratch[thread].operands, least_chunks,
                   storage_of(zonotope, zonotope->node, thread))) {
        zonotope->exhausted = zonotope->stopped = true;
        return;
    }
    size_t bytes = sum_count * sums->result->chunk_count * sizeof(WideLanes);
    if (bytes && atomic_fetch_add(&zonotope->live_bytes, bytes) + bytes > zonotope->limits.bytes)
        zonotope->stopped = true;
}

static FormSum sum_of(const Node *node, const Block *block, Tap output, double operands,
                      AffineForm *result) {
    const StoredError *stored = &node->rounding.stored;
    RowSum bias = node_bias_row(node, output.element - node->first);
    FormSum sum = {block->weights + output.weight, .bias.high = bias.lower, .result = result};
    if (stored->refinements) {
        const Refinement *refinement = &stored->refinements[output.element - node->first];
        sum.weight_low = refinement->weight;
        sum.weight_error = WIDE_ERROR;
        sum.bias.low = refinement->bias;
        sum.error = refinement->bias_error;
    } else {
        sum.weight_error = stored->relative;
        sum.error = bias.bias_error + stored->absolute * operands;
    }
    return sum;
}

static void map_blocks(void *shared, int thread) {
    Zonotope *zonotope = shared;
    const Node *node = zonotope->node;
    const Operator *op = node_operator(node);
    FormScratch *scratch = &zonotope->scratch[thread];
    Block *block = &scratch->block;
    size_t count = op->layout(node).count;
    // Neighbours share operands, and a sparse map's rows are too small to deal out singly.
    size_t run = node->kind == OP_AFFINE ? 1024 : 1;
    for (size_t b = 0, end = 0; !zonotope->stopped; b++) {
        if (b == end) {
            end = (b = atomic_fetch_add(&zonotope->next_block, run)) + run;
            if (job_expired(zonotope->job))
                zonotope->stopped = true;
        }
        if (b >= count)
            return;
        op->block(node, b, block);
        size_t span = 0;
        for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++)
            span = tap->weight < span ? span : tap->weight + 1;
        form_operands_begin(&scratch->operands, span);
        double operands = 0;
        for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++) {
            const AffineForm *form = &zonotope->forms[tap->element];
            form_operands_set(&scratch->operands, tap->weight, form);
            operands += fabs(form->center.high) + form->radius + form->remainder;
        }
        for (size_t r = 0; r < block->output_count; r++)
            scratch->sums[r] = sum_of(node, block, block->outputs[r], operands,
                                      &zonotope->forms[block->outputs[r].element]);
        compute(zonotope, scratch->sums, block->output_count, 0, thread);
    }
}

// Σ weights·terms + `offset`, give or take a gap. That gets a generator, unless it is only as large
// as the remainder that it would otherwise join.
static AffineForm combine(Zonotope *zonotope, const double *weights, const AffineForm *const *terms,
                          size_t count, double offset, double gap) {
    double remainder = 0;
    form_operands_begin(&zonotope->scratch->operands, count);
    for (uint32_t k = 0; k < count; k++) {
        form_operands_set(&zonotope->scratch->operands, k, terms[k]);
        remainder += terms[k]->remainder;
    }
    bool generates = gap > 2 * remainder;
    AffineForm result = {0};
    FormSum sum = {weights, .bias.high = offset, .error = generates ? 0 : gap, .result = &result};
    size_t generator = zonotope->generators;
    compute(zonotope, &sum, 1, generates ? generator / LANES + 1 : 0, 0);
    if (generates && !zonotope->exhausted)
        form_add_generator(&result, generator, gap);
    if ((zonotope->generators += generates) > zonotope->limits.generators)
        zonotope->stopped = true;
    return result;
}

static Band curve_band(const Curve *curve, Range range) {
    CurveArc arc = arc_of(curve, range);
    double slope =
        range.lower < range.upper ? (arc.to - arc.from) / (range.upper - range.lower) : 0;
    Line below = arc_line_of_slope(&arc, 1, slope);
    Line above = arc_line_of_slope(&arc, -1, slope);
    Range offsets = below.slope == above.slope ? (Range){below.offset, above.offset} : arc.values;
    double middle = range_middle(offsets);
    return (Band){below.slope == above.slope ? below.slope : 0, middle,
                  round_up(greater(offsets.upper - middle, middle - offsets.lower))};
}

static AffineForm map_unit(Zonotope *zonotope, const Node *node, size_t index) {
    const AffineForm *x = &zonotope->forms[reads_at(node_operator(node)->reads(node), index)];
    Range range = form_range(x);
    Band band = node->kind == OP_CURVE ? curve_band(&node->curve, range)
                                       : unit_band(node, index, range.lower, range.upper);
    if (band.offset == 0 && band.gap == 0 && (band.slope == 0 || band.slope == 1))
        return band.slope == 0 ? (AffineForm){0} : *x;
    return combine(zonotope, &band.slope, &x, band.slope != 0, band.offset, band.gap);
}

// max(a, b) = a + relu(b − a).
static AffineForm maximum(Zonotope *zonotope, const AffineForm *a, const AffineForm *b) {
    Range of_a = form_range(a);
    Range of_b = form_range(b);
    if (of_b.upper <= of_a.lower || of_a.upper <= of_b.lower)
        return of_b.upper <= of_a.lower ? *a : *b;
    const AffineForm *both[] = {a, b};
    AffineForm difference = combine(zonotope, (double[]){-1, 1}, both, 2, 0, 0);
    Range range = form_range(&difference);
    if (!isfinite(range.upper - range.lower))
        zonotope->stopped = true;
    if (!range_is_unstable(range))
        return range.upper <= 0 ? *a : *b;
    double slope = (1 + range_chord(range).slope) - 1; // so that 1 − slope is exact
    double gap = round_up(greater(-slope * range.lower, (1 - slope) * range.upper)) / 2;
    return combine(zonotope, (double[]){1 - slope, slope}, both, 2, gap, gap);
}

// Starts from the likeliest, so that the others meet as high a floor as they can.
static AffineForm map_group(Zonotope *zonotope, const Max *max, size_t group) {
    uint32_t leader = max->starts[group];
    for (uint32_t k = leader; k < max->starts[group + 1]; k++)
        if (zonotope->forms[max->candidates[k]].center.high >
            zonotope->forms[max->candidates[leader]].center.high)
            leader = k;
    AffineForm best = zonotope->forms[max->candidates[leader]];
    for (uint32_t k = max->starts[group]; k < max->starts[group + 1] && !zonotope->stopped; k++)
        if (k != leader)
            best = maximum(zonotope, &best, &zonotope->forms[max->candidates[k]]);
    return best;
}

static AffineForm map_input(Zonotope *zonotope, double lower, double upper) {
    double center = lower == upper ? lower : lower / 2 + upper / 2;
    double reach = lower == upper ? 0 : round_up(greater(upper - center, center - lower));
    return combine(zonotope, NULL, NULL, 0, center, reach);
}

static void map_inputs(Zonotope *zonotope, const Node *node, const Box *box) {
    for (size_t i = 0; i < box->size && !zonotope->stopped; i++) {
        Element element = zonotope->graph->variables[ROLE_INPUT][i];
        if (element - node->first < node->size)
            zonotope->forms[element] = map_input(zonotope, box->lower[i], box->upper[i]);
    }
}

static void map_node(Zonotope *zonotope, const Node *node, const Box *box) {
    zonotope->node = node;
    zonotope->next_block = 0;
    if (node_is_linear(node))
        job_share(zonotope->job, map_blocks, zonotope);
    else if (node->kind == OP_INPUT)
        map_inputs(zonotope, node, box);
    else
        for (size_t i = 0; i < node->size && !zonotope->stopped; i++)
            zonotope->forms[node->first + i] = node->kind == OP_MAX
                                                   ? map_group(zonotope, &node->max, i)
                                                   : map_unit(zonotope, node, i);
    for (size_t i = 0; i < node->size && !zonotope->stopped; i++) {
        Range range = form_range(&zonotope->forms[node->first + i]);
        if (!isfinite(range.upper - range.lower))
            zonotope->stopped = true;
    }
}

static void release(Zonotope *zonotope, const Node *node) {
    for (int thread = 0; thread < zonotope->job->threads; thread++)
        arena_free(storage_of(zonotope, node, thread));
    size_t *bytes = &zonotope->bytes[node - zonotope->graph->nodes];
    zonotope->live_bytes -= *bytes;
    *bytes = 0;
}

static void find_last_readers(Zonotope *zonotope) {
    const Graph *graph = zonotope->graph;
    size_t *last = zonotope->last_reader;
    for (size_t p = 0; p < graph->port_count; p++)
        last[graph_owner(graph, graph->ports[p].first) - graph->nodes] = graph->node_count;
    for (size_t n = graph->node_count; n-- > 0;) {
        const Node *node = &graph->nodes[n];
        size_t until = node_is_linear(node) || last[n] < n ? n : last[n];
        Reads reads = node_operator(node)->reads(node);
        const Node *owner = node;
        for (size_t k = 0; k < reads.count; k++) {
            if (reads_at(reads, k) - owner->first < owner->size)
                continue;
            owner = graph_owner(graph, reads_at(reads, k));
            size_t *reader = &last[owner - graph->nodes];
            *reader = until > *reader ? until : *reader;
        }
    }
}

static double comparison_margin(Zonotope *zonotope, const Formula *comparison) {
    const Expression *expression = &comparison->expression;
    Arena arena = {0};
    FormOperands operands;
    form_operands_reserve(&operands, expression->count, &arena);
    double *weights = NEW(&arena, double, expression->count);
    if (!arena.exhausted)
        form_operands_begin(&operands, expression->count);
    for (uint32_t k = 0; !arena.exhausted && k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        form_operands_set(&operands, k, &zonotope->forms[term_element(zonotope->graph, term)]);
        weights[k] = term->coefficient;
    }
    AffineForm form;
    FormSum sum = {weights,
                   0,
                   expression->relative_error,
                   {expression->constant, 0},
                   expression->constant_error,
                   &form};
    double margin = -INFINITY;
    if (!arena.exhausted && forms_sum(&sum, 1, &operands, 0, &arena)) {
        Range range = form_range(&form);
        margin = greater(range.lower, comparison->kind == FORMULA_EQUAL ? -range.upper : margin);
    }
    arena_free(&arena);
    return margin;
}

static double formula_margin(Zonotope *zonotope, const Formula *formula) {
    if (formula_is_comparison(formula))
        return formula_is_input_bound(formula) ? -INFINITY : comparison_margin(zonotope, formula);
    double margin = formula->kind == FORMULA_AND ? -INFINITY : INFINITY;
    for (size_t i = 0; i < formula->child_count; i++) {
        double part = formula_margin(zonotope, &formula->children[i]);
        margin = formula->kind == FORMULA_AND ? greater(part, margin) : lesser(part, margin);
    }
    return margin;
}

static bool reserve(Zonotope *zonotope, Error *error) {
    const Graph *graph = zonotope->graph;
    Arena *arena = &zonotope->arena;
    size_t threads = (size_t)zonotope->job->threads;
    zonotope->forms = NEW(arena, AffineForm, graph->element_count);
    zonotope->storage = NEW(arena, Arena, graph->node_count * threads);
    zonotope->bytes = NEW(arena, size_t, graph->node_count);
    zonotope->last_reader = NEW(arena, size_t, graph->node_count);
    zonotope->scratch = NEW(arena, FormScratch, threads);
    TRY(arena_ok(arena, error));
    BlockLayout largest = graph_largest_block(graph);
    for (FormScratch *at = zonotope->scratch; at < zonotope->scratch + threads; at++) {
        form_operands_reserve(&at->operands, largest.most_inputs + 2, arena);
        at->sums = NEW(arena, FormSum, largest.most_outputs);
        TRY(block_reserve(graph, arena, &at->block, error));
    }
    return true;
}

static void map_graph(Zonotope *zonotope, const Box *box) {
    const Graph *graph = zonotope->graph;
    size_t oldest = 0; // of the nodes that may still hold forms
    for (size_t n = 0; n < graph->node_count && !zonotope->stopped; n++) {
        job_report(zonotope->job,
                   (Progress){"zonotope", n, graph->node_count, 0, NAN, .incumbent = NAN});
        size_t before = zonotope->live_bytes;
        map_node(zonotope, &graph->nodes[n], box);
        zonotope->bytes[n] = zonotope->live_bytes - before;
        for (size_t m = oldest; m <= n; m++)
            if (zonotope->last_reader[m] <= n) {
                release(zonotope, &graph->nodes[m]);
                oldest += m == oldest;
            }
    }
}

bool zonotope_margin(const Problem *problem, const Box *box, ZonotopeLimits limits, const Job *job,
                     double *margin, Error *error) {
    Zonotope zonotope = {&problem->graph, job, limits, .generators = 0};
    bool ok = reserve(&zonotope, error);
    *margin = -INFINITY;
    if (ok) {
        find_last_readers(&zonotope);
        map_graph(&zonotope, box);
        if (!zonotope.stopped)
            *margin = formula_margin(&zonotope, &problem->property);
        for (size_t n = 0; n < problem->graph.node_count; n++)
            release(&zonotope, &problem->graph.nodes[n]);
    }
    arena_free(&zonotope.arena);
    return ok && (!zonotope.exhausted || FAIL_MEMORY(error));
}
