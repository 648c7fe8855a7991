// The steps of a proof that stand for a trail's events and for learned clauses.
#ifndef MILPC_SEARCH_LOOSE_CLAUSE_PROOF_H
#define MILPC_SEARCH_LOOSE_CLAUSE_PROOF_H

#include "search/loose/trail.h"

// That a phase leaves its variable no nearer to zero than `value`.
typedef struct {
    double value;
    uint32_t clause; // its number, counted from 1
} Hole;

typedef struct {
    Trace outer, inner, leaf; // for what holds before any decision, for a clause, and for one bound
    Hole *holes;              // per literal
    uint32_t clause_count;
    Moment proven; // in the outer scope
} ClauseProof;

// Adds to the inner trace what makes an event follow from those that it rests on.
void prove_event(ClauseProof *proof, const Trail *trail, Moment moment);
// Makes the outer scope know all events up to this one. None of them rests on a decision.
void prove_from_start(ClauseProof *proof, const Trail *trail, Moment end);
// The inner trace, and then the scope `rest`, leave no point at which all the literals are false.
// Returns the clause's number.
uint32_t prove_clause(ClauseProof *proof, const Trail *trail, const Literal *literals, size_t count,
                      ProofScope rest);

#endif
