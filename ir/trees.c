#include "ir/trees.h"
#include "support/rounding.h"

#include <stdlib.h>

size_t cuts_sort(double *cuts, size_t count) {
    if (count)
        qsort(cuts, count, sizeof *cuts, compare_doubles);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (kept == 0 || cuts[k] != cuts[kept - 1])
            cuts[kept++] = cuts[k];
    return kept;
}

// Written so that it compiles without a branch on the comparison, which no processor can predict.
size_t cuts_below(const double *cuts, size_t count, double value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += cuts[low + count / 2 - 1] < value ? count / 2 : 0;
    return low + (count && cuts[low] < value);
}

bool split_reaches(const Trees *trees, const TreeNode *split, unsigned side, double lower,
                   double upper) {
    const double *cuts = trees->cuts + split->first;
    size_t passed = cuts_below(cuts, split->count, lower);
    return passed % 2 == side || (passed < split->count && cuts[passed] < upper);
}

double trees_quantum(const Trees *trees) {
    double quantum = 1;
    for (const TreeNode *at = trees->nodes; at < trees->nodes + trees->roots[trees->count]; at++)
        for (uint32_t k = at->first; at->kind == TREE_LEAF && k < at->first + at->count; k++)
            if (trees->votes[k].value != 0)
                quantum = lesser(lowest_bit(trees->votes[k].value), quantum);
    return quantum;
}
