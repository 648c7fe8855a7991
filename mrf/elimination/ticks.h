// A field's costs as whole numbers of a small unit, the tick, above each table's least entry.
//
// They are rounded down once, so a bound on ticks is a bound on energy. From then on every table is
// nonnegative and at most 2^52, or forbidden, and doubles add and subtract such numbers exactly.
#ifndef MILPC_MRF_ELIMINATION_TICKS_H
#define MILPC_MRF_ELIMINATION_TICKS_H

#include "mrf/field.h"

typedef struct {
    double floor;   // the energy of no ticks, rounded down
    double tick;    // a power of two
    double ceiling; // no labelling of interest has so many ticks
} TickScale;

// `field` has a finite floor. Labellings with more energy than `limit`, which may be INFINITY, are
// of no interest, and that makes the ticks finer. The caller frees `counted` even on failure.
bool ticks_count(const Field *field, double limit, Field *counted, TickScale *scale, Error *error);
// Rounded down.
double ticks_to_energy(const TickScale *scale, double ticks);
// Enough ticks for `ticks_to_energy` to reach `energy`, or the ceiling if that is less.
double ticks_reaching(const TickScale *scale, double energy);

// Rounds a nonnegative number of ticks down, faster than floor() does.
static inline double whole_ticks(double ticks) {
    return (double)(int64_t)ticks;
}

#endif
