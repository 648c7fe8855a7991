// One call of `milpc_relate`, and the best that it has found.
#ifndef MILPC_API_RELATE_INQUIRY_H
#define MILPC_API_RELATE_INQUIRY_H

#include "api/restate.h"
#include "api/solve.h"
#include "ir/box.h"

typedef struct {
    ApiCall *call;
    const milpc_problem *opened;
    PairRelation relation;
    Arena arena;
    milpc_problem copies; // of the relation at the limit 0, on which points are tried
    size_t inputs;        // of one point
    signed char *moves;
    Box box;
    bool by_slopes;
    // The best pair of points, as the inputs of `copies`, and their outputs. NULL until there is
    // one.
    double *x, *y;
    double reached;
    double *trial, *values; // scratch, per input and per element of `copies`
    size_t subproblems;
    const char *method, *reason; // of the last unsat or point, and of the last that was neither
} Inquiry;

// Close it, even after a failure.
bool inquiry_open(Inquiry *inquiry, ApiCall *call, const milpc_problem *opened,
                  const PairRelation *relation);
void inquiry_close(Inquiry *inquiry);
// Asks whether anything passes the limit, for so many seconds, or with 0 without branching. It is
// MILPC_SOLVED only if `reached` then does. `exists` is cleared if there are no slopes to ask.
bool inquiry_probe(Inquiry *inquiry, double limit, double seconds, milpc_outcome *outcome,
                   bool *exists);
// Narrows a bound on what can be reached, until the two are within the gap, or if `is_brief` as far
// as needs no branching.
bool inquiry_narrow(Inquiry *inquiry, bool is_brief, double *bound, milpc_outcome *outcome);

bool relation_answer(ApiCall *call, const Question *question);

#endif
