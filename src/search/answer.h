// What a search found.
#ifndef MILPC_SEARCH_ANSWER_H
#define MILPC_SEARCH_ANSWER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

// Bounds carry their rounding errors, so no smaller gap can be proven.
#define SMALLEST_GAP 1e-9

// A gap is relative to the best value, or absolute where that is smaller than 1.
static inline double gap_allowance(double gap, double best) {
    return gap * fmax(fabs(best), 1);
}

// Zero claims nothing, so that no failure can pass for a proof.
typedef enum {
    OUTCOME_UNKNOWN, // the search ended on a boundary case that rounding keeps it from deciding
    OUTCOME_TIMED_OUT,
    OUTCOME_INFEASIBLE, // unsat
    OUTCOME_SOLVED,     // sat, or optimal within the gap
} Outcome;

typedef struct {
    Outcome outcome;
    const char *method; // a static string
    // The best point, which has passed `replay_point`: a value per element of the problem's graph.
    // From malloc; NULL if there is none.
    double *values;
    double objective, bound; // in the problem's sense; NaN where there is none
    size_t subproblems;
    bool trusted_cbc; // the search left some part to CBC, as `method` says
} Answer;

#endif
