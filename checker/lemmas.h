// The steps that a backward pass proves.
#ifndef MILPC_CHECKER_LEMMAS_H
#define MILPC_CHECKER_LEMMAS_H

#include "checker/pass.h"

// A multiplier or a claim.
typedef struct {
    int lane;
    Name name;
    Element value;
    EntryKind kind;
    double number;
} LemmaEntry;

typedef struct {
    BackwardPass pass;
    LemmaEntry *entries; // of the step in hand, lane by lane
    size_t count, capacity;
} Lemmas;

// Reads a step of RANGES, SUMS or TREES, and adopts its claims. Unless it `computes`, some other
// thread checks them.
bool lemmas_step(Lemmas *lemmas, StepKind kind, ProofCursor *cursor, bool computes);

#endif
