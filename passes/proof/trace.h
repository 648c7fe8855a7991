// Writes a proof's records as the search goes. docs/proofs.md says which work leaves which steps.
//
// Without a prover, entering, leaving and splitting do nothing, and nothing else may be called.
#ifndef MILPC_PASSES_PROOF_TRACE_H
#define MILPC_PASSES_PROOF_TRACE_H

#include "checker/statement/statement.h"
#include "ir/units/stairs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    pthread_mutex_t lock;      // not the stream's own, which ThreadSanitizer cannot see
    _Atomic ProofScope scopes; // the last that has been given out
    atomic_bool exhausted;     // of memory
    char buffer[1 << 16];      // the stream's, so that threads seldom wait for a write
} ProofLog;

// `roots` is the number of statements that the claim has. The log must outlive the stream.
void proof_begin(ProofLog *log, FILE *stream, const Claim *claim, size_t roots);
bool proof_end(ProofLog *log, Error *error);

// The steps that one thread has gathered for a scope.
typedef struct {
    Prover *prover;
    ProofScope scope;
    uint8_t *bytes; // from malloc
    size_t size, capacity;
    Name last; // in the list in hand
} Trace;

// The work on one statement.
struct Prover {
    ProofLog *log;
    const Statement *statement;
    _Atomic ProofScope chain; // where the steps go that hold for all the points in hand
    // Its root's run, which the sums that it defines join. One thread at a time writes it.
    Trace root;
    Name defined;
};

// Whether trees are spelled out is the statement's. Free the root's trace afterwards.
void prover_open(Prover *prover, ProofLog *log, const Statement *statement, bool spells_trees);
// Makes a finished proof that of a statement, counted from 0.
void prover_add_root(Prover *prover, size_t index, ProofScope start);
// Ends the list in the root's trace, and returns the name of its sum.
Name prover_define(Prover *prover);

static inline ProofScope proof_new_scope(Prover *prover) {
    return ++prover->log->scopes;
}

void trace_enter(Trace *trace, ProofScope scope);
// Writes the steps, and returns the scope in which they go on.
ProofScope trace_leave(Trace *trace);
void trace_leave_for(Trace *trace, ProofScope next);
// Writes the steps at the end of the prover's chain.
void trace_add_to_chain(Trace *trace);
// Moves the steps of another trace to the end of this one's.
void trace_take_over(Trace *trace, Trace *other);
void trace_free(Trace *trace);

void trace_integer(Trace *trace, uint64_t value);
void trace_number(Trace *trace, double value);
void trace_entry(Trace *trace, Name name, EntryKind kind, double number);
void trace_slopes(Trace *trace, Name name, double below, double above);
void trace_end_list(Trace *trace);

// Up to the unit that has this operand, or with NO_NAME the whole graph.
void trace_enclose(Trace *trace, Name operand);
// Starts a step of one sum.
void trace_begin_sum(Trace *trace);
void trace_limit(Trace *trace, Name name, Limit limit);
// The points that meet the limit go to that scope.
void trace_branch(Trace *trace, Name name, Limit limit, ProofScope scope);
// Leaves the scope in hand, and gives each side of a cut its own.
void trace_split(Trace *trace, Name name, Cut cut, ProofScope sides[2]);
// The cases are in increasing order.
void trace_cases(Trace *trace, const size_t *cases, size_t count, ProofScope scope);
// The same at the end of the chain, with the whole graph enclosed in that scope first.
void prover_refute_cases(Prover *prover, const size_t *cases, size_t count, ProofScope scope);

// A little wider, so that its ends take few bytes and a checker has room to round. An end keeps its
// sign.
Range range_coarsen(Range range);

#endif
