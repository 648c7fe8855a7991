// What a search found.
#ifndef MILPC_SEARCH_ANSWER_H
#define MILPC_SEARCH_ANSWER_H

#include "support/error.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

// Bounds carry their rounding errors, so no smaller gap can be proven.
#define SMALLEST_GAP 1e-9

// For a field's energy: relative to the best value, or absolute where that is smaller than 1.
static inline double gap_allowance(double gap, double best) {
    return gap * fmax(fabs(best), 1);
}

enum { REASON_CAPACITY = 512 };

// A point that rounding keeps from being either a counterexample or ruled out.
typedef struct {
    double margin;   // the goal's value there, over the reals
    double rounding; // what a bound must give up there
} Obstacle;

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
    // The best point, which has passed `replay_point`: its ports' values, by the problem's
    // elements. From malloc; NULL if there is none.
    double *values;
    double objective, bound; // in the problem's sense; NaN where there is none
    size_t subproblems;
    char reason[REASON_CAPACITY]; // why the outcome is unknown
    bool obstructed;              // by `obstacle`
    Obstacle obstacle;
} Answer;

// Makes the outcome unknown, and says why.
void answer_give_up(Answer *answer, const char *format, ...) PRINTF_LIKE(2);

#endif
