#include "ir/operator.h"

static size_t positions(const Conv *conv) {
    return window_volume(&conv->window, conv->window.output);
}

static size_t filter_size(const Conv *conv) {
    return conv->in_channels / conv->groups * window_volume(&conv->window, conv->window.kernel);
}

static bool well_formed(const Node *node) {
    const Conv *conv = &node->conv;
    return conv->groups && conv->in_channels % conv->groups == 0 &&
           conv->out_channels % conv->groups == 0 &&
           node->size == conv->batch * conv->out_channels * positions(conv) &&
           all_finite(conv->bias, conv->out_channels) &&
           all_finite(conv->weights, conv->out_channels * filter_size(conv));
}

static Reads reads(const Node *node) {
    const Conv *conv = &node->conv;
    size_t plane = window_volume(&conv->window, conv->window.input);
    return (Reads){.first = conv->source, .count = conv->batch * conv->in_channels * plane};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)arena;
    node->conv.source = map[node->conv.source];
    return true;
}

// A block is one group's channels at one output position.
static BlockLayout layout(const Node *node) {
    const Conv *conv = &node->conv;
    return (BlockLayout){conv->batch * conv->groups * positions(conv),
                         conv->out_channels / conv->groups, filter_size(conv)};
}

static void fill_block(const Node *node, size_t index, Block *block) {
    const Conv *conv = &node->conv;
    size_t out_plane = positions(conv);
    size_t position = index % out_plane;
    size_t slab = index / out_plane; // counts (sample, group) pairs
    size_t outputs = conv->out_channels / conv->groups;
    size_t filter = filter_size(conv);
    block->weights = conv->weights + slab % conv->groups * outputs * filter;
    block->output_count = outputs;
    for (size_t c = 0; c < outputs; c++)
        block->outputs[c] =
            (Tap){(Element)(node->first + (slab * outputs + c) * out_plane + position),
                  (uint32_t)(c * filter)};

    size_t channels = conv->in_channels / conv->groups;
    size_t in_plane = window_volume(&conv->window, conv->window.input);
    size_t kernel = window_volume(&conv->window, conv->window.kernel);
    size_t taps = window_taps(&conv->window, position, block->inputs);
    block->input_count = channels * taps;
    // Last channel first, since the first overwrites the window's own taps.
    for (size_t c = channels; c-- > 0;)
        for (size_t t = 0; t < taps; t++) {
            Tap tap = block->inputs[t];
            block->inputs[c * taps + t] =
                (Tap){(Element)(conv->source + (slab * channels + c) * in_plane + tap.element),
                      (uint32_t)(c * kernel + tap.weight)};
        }
}

static size_t bias_index(const Node *node, size_t index) {
    return index / positions(&node->conv) % node->conv.out_channels;
}

static double bias(const Node *node, size_t index) {
    return node->conv.bias[bias_index(node, index)];
}

const Operator CONV_OPERATOR = {
    .name = "conv",
    .well_formed = well_formed,
    .reads = reads,
    .redirect = redirect,
    .layout = layout,
    .block = fill_block,
    .bias = bias,
    .bias_index = bias_index,
};
