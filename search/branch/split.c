#include "search/branch/split.h"

#include <stdlib.h>

Split *split_new(Split *parent, uint32_t neuron, bool active) {
    Split *split = malloc(sizeof *split);
    if (!split)
        return NULL;
    *split = (Split){parent, 1, neuron, active};
    if (parent)
        parent->holders++;
    return split;
}

void split_release(Split *split) {
    while (split && --split->holders == 0) {
        Split *parent = split->parent;
        free(split);
        split = parent;
    }
}
