// A convolution as matrix products over tensors: a panel is all of one group's channels at sixteen
// neighbouring positions, one in each lane.
#ifndef MILPC_IR_KERNELS_PANEL_H
#define MILPC_IR_KERNELS_PANEL_H

#include "ir/graph.h"
#include "ir/kernels/lanes.h"

// An operand's lower and upper end, how far it reaches below and above zero, and 1 where it does.
typedef struct {
    Lanes ends[2], reaches[2], nonzero;
} OperandParts;

typedef struct {
    const double *weights; // [rows][depth]
    size_t rows, depth;
    int width; // the lanes in use

    Element first_output, first_input;
    size_t output_plane, input_plane, kernel;
    int32_t *positions;  // [kernel][LANES], within a plane of the input; −1 in the padding
    Lanes *operands;     // [depth], followed by `results`
    Lanes *results;      // [rows]
    OperandParts *parts; // [depth]
    Lanes operand_sizes;
    Tap *taps; // the operands that matter, and from `depth` on the results
    size_t tap_count;
} Panel;

// Makes room for any panel of the graph; check the arena afterwards.
void panel_reserve(const Graph *graph, Arena *arena, Panel *panel);
size_t panel_count(const Node *node);
void panel_aim(const Node *node, size_t index, Panel *panel);
// Fills `operands`, which has `depth` entries, from a value per element of the graph.
void panel_gather(const Panel *panel, const double *values, Lanes *operands);

static inline Element panel_output(const Panel *panel, size_t row, int lane) {
    return panel->first_output + (Element)(row * panel->output_plane) + (Element)lane;
}

// Comes before `panel_rows`.
void panel_gather_bounds(Panel *panel, const double *lower, const double *upper);
// The terms of one row in each lane.
void panel_rows(const Panel *panel, size_t row, RowSum rows[LANES]);

// Each takes an entry per element of the graph.
void conv_forward(const Node *node, Panel *panel, double *values);
// Adds to the gradient of the convolution's input what that of its output asks.
void conv_backward(const Node *node, Panel *panel, double *gradient);

#endif
