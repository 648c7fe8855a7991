// A model that computes indices or shapes from a few inputs has no one graph. It has one for each
// whole value of those inputs, and a property is verified on each in turn.
#ifndef MILPC_API_ENUMERATION_H
#define MILPC_API_ENUMERATION_H

#include "api/networks.h"

enum { MOST_ASSIGNMENTS = 1 << 16 };

// `opened` has its property, on the graph that validation refused. Fails unless the region leaves
// few assignments, of which the first can be imported; it may then add to `refusal`.
bool enumeration_open(ApiCall *call, const Models *models, const Truncations *truncations,
                      Error *refusal, milpc_problem *opened);
// Makes the call's result a milpc_answer.
bool enumeration_verify(ApiCall *call, const milpc_problem *opened);

// For the two files of an enumeration.
size_t assignment_count(const Enumeration *enumeration);
// The problem under one assignment, in its outer cell. Release it, even after a failure.
bool assignment_open(ApiCall *call, const milpc_problem *opened, size_t index, milpc_problem *one);
// The points that have an assignment. An outer cell has all that are truncated to it, before or
// after rounding, and serves for proofs. An inner one keeps clear of its neighbours, and serves for
// points.
typedef enum { CELL_OUTER, CELL_INNER } CellKind;
bool assignment_confine(const milpc_problem *opened, size_t index, CellKind kind, Problem *problem,
                        Error *error);
// Whether a point, as it is reported, has that assignment.
bool assignment_holds(const Enumeration *enumeration, size_t index, const double *x);
// Puts words such as "with X_3 at 7: " before a message.
void assignment_blame(const Enumeration *enumeration, size_t index, Error *error);

#endif
