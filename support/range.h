// A closed interval.
#ifndef MILPC_SUPPORT_RANGE_H
#define MILPC_SUPPORT_RANGE_H

#include "support/rounding.h"

#include <stdbool.h>

typedef struct {
    double lower, upper;
} Range;

static inline double range_middle(Range range) {
    return range.lower / 2 + range.upper / 2;
}

static inline double range_magnitude(Range range) {
    return greater(-range.lower, range.upper);
}

static inline bool range_is_finite(Range range) {
    return isfinite(range.lower) && isfinite(range.upper);
}

static inline Range range_hull(Range a, Range b) {
    return (Range){lesser(a.lower, b.lower), greater(a.upper, b.upper)};
}

static inline Range range_round_out(Range range) {
    return (Range){round_down(range.lower), round_up(range.upper)};
}

// The multiples of `quantum` in a range: a power of two up to 1, or 0 for all numbers. Where there
// are none, the ends cross.
static inline Range range_snap(Range range, double quantum) {
    if (quantum == 0 || !(range_magnitude(range) < 0x1p53 * quantum))
        return range;
    return (Range){ceil(range.lower / quantum) * quantum + 0.0,
                   floor(range.upper / quantum) * quantum};
}

// Under constraints that nothing meets, ranges may miss each other. The result then collapses,
// which is as true. A NaN in `by` narrows nothing.
static inline Range range_narrow(Range range, Range by) {
    double lower = lesser(greater(by.lower, range.lower), range.upper);
    return (Range){lower, greater(lesser(by.upper, range.upper), lower)};
}

#endif
