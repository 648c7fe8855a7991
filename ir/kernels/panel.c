#include "ir/kernels/panel.h"

#include <string.h>

static size_t filter_size(const Conv *conv) {
    return conv->in_channels / conv->groups * window_volume(&conv->window, conv->window.kernel);
}

void panel_reserve(const Graph *graph, Arena *arena, Panel *panel) {
    size_t depth = 0;
    size_t rows = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind != OP_CONV)
            continue;
        size_t outputs = node->conv.out_channels / node->conv.groups;
        depth = filter_size(&node->conv) > depth ? filter_size(&node->conv) : depth;
        rows = outputs > rows ? outputs : rows;
    }
    *panel = (Panel){.positions = NEW(arena, int32_t, depth * LANES),
                     .operands = NEW(arena, Lanes, depth + rows),
                     .parts = NEW(arena, OperandParts, depth),
                     .taps = NEW(arena, Tap, depth + rows)};
}

static size_t panels_per_plane(const Conv *conv) {
    return (window_volume(&conv->window, conv->window.output) + LANES - 1) / LANES;
}

size_t panel_count(const Node *node) {
    return node->conv.batch * node->conv.groups * panels_per_plane(&node->conv);
}

// Leaves out the kernel's places that no lane reaches: half of a transposed one's, at stride 2.
static void list_taps(Panel *panel) {
    Tap *taps = panel->taps;
    size_t places = 0;
    for (uint32_t k = 0; k < panel->kernel; k++) {
        bool reached = false;
        for (int l = 0; l < LANES; l++)
            reached |= panel->positions[k * LANES + l] >= 0;
        taps[places] = (Tap){k, k};
        places += reached;
    }
    panel->tap_count = panel->depth / panel->kernel * places;
    for (size_t t = places; t < panel->tap_count; t++) {
        uint32_t d = taps[t - places].element + (uint32_t)panel->kernel;
        taps[t] = (Tap){d, d};
    }
    for (uint32_t r = 0; r < panel->rows; r++)
        taps[panel->depth + r] = (Tap){(uint32_t)panel->depth + r, r * (uint32_t)panel->depth};
}

void panel_aim(const Node *node, size_t index, Panel *panel) {
    const Conv *conv = &node->conv;
    const Window *window = &conv->window;
    size_t slab = index / panels_per_plane(conv); // counts (sample, group) pairs
    size_t position = index % panels_per_plane(conv) * LANES;
    panel->rows = conv->out_channels / conv->groups;
    panel->depth = filter_size(conv);
    panel->weights = conv->weights + slab % conv->groups * panel->rows * panel->depth;
    panel->output_plane = window_volume(window, window->output);
    panel->input_plane = window_volume(window, window->input);
    panel->kernel = window_volume(window, window->kernel);
    panel->first_output =
        node->first + (Element)(slab * panel->rows * panel->output_plane + position);
    panel->first_input =
        conv->source + (Element)(slab * (conv->in_channels / conv->groups) * panel->input_plane);
    panel->width =
        panel->output_plane - position < LANES ? (int)(panel->output_plane - position) : LANES;
    panel->results = panel->operands + panel->depth;
    memset(panel->positions, -1, panel->kernel * LANES * sizeof *panel->positions);
    for (int l = 0; l < panel->width; l++) {
        size_t count = window_taps(window, position + (size_t)l, panel->taps);
        for (const Tap *tap = panel->taps; tap < panel->taps + count; tap++)
            panel->positions[tap->weight * LANES + l] = (int32_t)tap->element;
    }
    list_taps(panel);
}

static bool is_run(const int32_t *positions) {
    bool run = positions[0] >= 0;
    for (int l = 1; l < LANES; l++)
        run &= positions[l] == positions[0] + l;
    return run;
}

VECTORIZED static void gather(const Panel *panel, const double *values, Lanes *operands) {
    for (size_t k = 0; k < panel->kernel; k++) {
        const int32_t *positions = panel->positions + k * LANES;
        const double *plane = values + panel->first_input;
        bool run = is_run(positions);
        for (size_t d = k; d < panel->depth; d += panel->kernel, plane += panel->input_plane) {
            double *to = operands[d].at;
            if (run)
                memcpy(to, plane + positions[0], sizeof(Lanes));
            else
                FOR_LANES(l) {
                    double value = plane[positions[l] < 0 ? 0 : positions[l]];
                    to[l] = positions[l] < 0 ? 0 : value;
                }
        }
    }
}

void panel_gather(const Panel *panel, const double *values, Lanes *operands) {
    gather(panel, values, operands);
}

// With each operand's parts at hand, every sum takes one fused multiply-add.
VECTORIZED static void sum_rows(const Panel *panel, const double *weights, RowSum *rows) {
    Lanes sums[6] = {0};
    for (const Tap *tap = panel->taps; tap < panel->taps + panel->tap_count; tap++) {
        double weight = weights[tap->weight];
        const OperandParts *parts = &panel->parts[tap->element];
        int flipped = weight < 0;
        double size = fabs(weight);
        double counts = weight != 0;
        FOR_LANES(l) {
            sums[0].at[l] += weight * parts->ends[flipped].at[l];
            sums[1].at[l] += weight * parts->ends[!flipped].at[l];
            sums[2].at[l] += size * parts->reaches[!flipped].at[l];
            sums[3].at[l] += size * parts->reaches[flipped].at[l];
            sums[4].at[l] += size * parts->nonzero.at[l];
            sums[5].at[l] += counts * parts->nonzero.at[l];
        }
    }
    for (int l = 0; l < LANES; l++)
        rows[l] = (RowSum){sums[0].at[l],
                           sums[1].at[l],
                           sums[2].at[l],
                           sums[3].at[l],
                           panel->operand_sizes.at[l],
                           sums[4].at[l],
                           .count = (size_t)sums[5].at[l]};
}

// Also drops the operands that are zero in every lane.
VECTORIZED static void split_operands(Panel *panel, int end) {
    size_t kept = 0;
    Lanes sizes = {{0}};
    for (size_t t = 0; t < panel->tap_count; t++) {
        OperandParts *parts = &panel->parts[panel->taps[t].element];
        parts->ends[end] = panel->operands[panel->taps[t].element];
        if (end == 0)
            continue;
        double nonzero = 0;
#pragma omp simd reduction(+ : nonzero)
        for (int l = 0; l < LANES; l++) {
            parts->reaches[0].at[l] = greater(-parts->ends[0].at[l], 0);
            parts->reaches[1].at[l] = greater(parts->ends[1].at[l], 0);
            double size = greater(parts->reaches[0].at[l], parts->reaches[1].at[l]);
            sizes.at[l] += size;
            nonzero += parts->nonzero.at[l] = size != 0 ? 1.0 : 0.0;
        }
        panel->taps[kept] = panel->taps[t];
        kept += nonzero > 0;
    }
    panel->tap_count = end ? kept : panel->tap_count;
    panel->operand_sizes = sizes;
}

void panel_gather_bounds(Panel *panel, const double *lower, const double *upper) {
    for (int end = 0; end < 2; end++) {
        gather(panel, end ? upper : lower, panel->operands);
        split_operands(panel, end);
    }
}

void panel_rows(const Panel *panel, size_t row, RowSum rows[LANES]) {
    sum_rows(panel, panel->weights + row * panel->depth, rows);
}

static void multiply(const Panel *panel, bool transposed) {
    Taps operands = {panel->taps, panel->tap_count};
    Taps results = {panel->taps + panel->depth, panel->rows};
    lanes_product(panel->operands, panel->weights, transposed ? operands : results,
                  transposed ? results : operands);
}

void conv_forward(const Node *node, Panel *panel, double *values) {
    for (size_t index = 0, count = panel_count(node); index < count; index++) {
        panel_aim(node, index, panel);
        gather(panel, values, panel->operands);
        memset(panel->results, 0, panel->rows * sizeof(Lanes));
        multiply(panel, false);
        const double *bias = node->conv.bias + (panel->weights - node->conv.weights) / panel->depth;
        for (size_t r = 0; r < panel->rows; r++)
            for (int l = 0; l < panel->width; l++)
                values[panel_output(panel, r, l)] = panel->results[r].at[l] + bias[r];
    }
}

VECTORIZED static void scatter(const Panel *panel, double *gradient) {
    for (size_t k = 0; k < panel->kernel; k++) {
        const int32_t *positions = panel->positions + k * LANES;
        double *plane = gradient + panel->first_input;
        bool run = is_run(positions);
        for (size_t d = k; d < panel->depth; d += panel->kernel, plane += panel->input_plane) {
            const double *from = panel->operands[d].at;
            if (run)
                FOR_LANES(l) {
                    plane[positions[0] + l] += from[l];
                }
            for (int l = 0; !run && l < panel->width; l++)
                if (positions[l] >= 0)
                    plane[positions[l]] += from[l];
        }
    }
}

void conv_backward(const Node *node, Panel *panel, double *gradient) {
    for (size_t index = 0, count = panel_count(node); index < count; index++) {
        panel_aim(node, index, panel);
        memset(panel->operands, 0, (panel->depth + panel->rows) * sizeof(Lanes));
        for (size_t r = 0; r < panel->rows; r++)
            memcpy(panel->results[r].at, gradient + panel_output(panel, r, 0),
                   (size_t)panel->width * sizeof *gradient);
        multiply(panel, true);
        scatter(panel, gradient);
    }
}
