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
                     .second = NEW(arena, Lanes, depth),
                     .taps = NEW(arena, Tap, depth + rows)};
}

static size_t panels_per_plane(const Conv *conv) {
    return (window_volume(&conv->window, conv->window.output) + LANES - 1) / LANES;
}

size_t panel_count(const Node *node) {
    return node->conv.batch * node->conv.groups * panels_per_plane(&node->conv);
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

// As `row_add_term`, with the sign of each weight deciding for all lanes at once.
VECTORIZED static void sum_rows(const Panel *panel, const double *weights, RowSum *rows) {
    Lanes sums[7] = {0};
    for (size_t d = 0; d < panel->depth; d++) {
        double weight = weights[d];
        const double *least = (weight < 0 ? panel->second : panel->operands)[d].at;
        const double *greatest = (weight < 0 ? panel->operands : panel->second)[d].at;
        double counts = weight != 0;
        FOR_LANES(l) {
            double low = weight * least[l];
            double high = weight * greatest[l];
            double size = greater(fabs(least[l]), fabs(greatest[l]));
            sums[0].at[l] += low;
            sums[1].at[l] += high;
            sums[2].at[l] += greater(high, 0);
            sums[3].at[l] -= lesser(low, 0);
            sums[4].at[l] += size;
            sums[5].at[l] += size != 0 ? fabs(weight) : 0;
            sums[6].at[l] += size != 0 ? counts : 0;
        }
    }
    for (int l = 0; l < LANES; l++)
        rows[l] = (RowSum){sums[0].at[l],
                           sums[1].at[l],
                           sums[2].at[l],
                           sums[3].at[l],
                           sums[4].at[l],
                           sums[5].at[l],
                           0,
                           (size_t)sums[6].at[l]};
}

void panel_rows(const Panel *panel, size_t row, RowSum rows[LANES]) {
    sum_rows(panel, panel->weights + row * panel->depth, rows);
}

static void multiply(const Panel *panel, bool transposed) {
    Taps operands = {panel->taps, panel->depth};
    Taps results = {panel->taps + panel->depth, panel->rows};
    for (uint32_t d = 0; d < panel->depth; d++)
        panel->taps[d] = (Tap){d, d};
    for (uint32_t r = 0; r < panel->rows; r++)
        panel->taps[panel->depth + r] =
            (Tap){(uint32_t)panel->depth + r, r * (uint32_t)panel->depth};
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
