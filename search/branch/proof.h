// The steps that a brancher adds to a proof. Without a prover, none of these does anything.
#ifndef MILPC_SEARCH_BRANCH_PROOF_H
#define MILPC_SEARCH_BRANCH_PROOF_H

#include "passes/proof/lemmas.h"
#include "search/branch/brancher.h"

// Whether a proof needs the sum that has given a subproblem this bound, where it had `before`.
static inline bool brancher_must_prove(const Brancher *brancher, double bound, double before) {
    return brancher->circuit->prover &&
           (brancher_closes(brancher, bound) || (brancher->goal->claims_bounds && bound > before));
}

// Ends a sum, with the claim of a finite bound that leaves its subproblem open.
void brancher_end_sum(const Brancher *brancher, double bound);
void trace_clipped_side(Trace *trace, WireName input, Range before, Range after);

// Leaves the scope in hand. The sides of the split go on in `scopes`, or without one the first.
void brancher_split_scope(const Brancher *brancher, DomainSplit split, ProofScope scopes[2]);
// CROWN's lines over the domain in hand, and then the claims that have waited for them.
void brancher_prove_lines(Brancher *brancher);

#endif
