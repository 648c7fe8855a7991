// The open subproblems of a tree, least bound first. One thread at a time uses a Frontier.
#ifndef MILPC_SEARCH_BRANCH_FRONTIER_H
#define MILPC_SEARCH_BRANCH_FRONTIER_H

#include "checker/format.h"
#include "search/branch/split.h"

#include <stddef.h>

typedef enum { SUBPROBLEM_DOMAIN, SUBPROBLEM_PHASES, SUBPROBLEM_SMOOTH } SubproblemKind;

// A parent that has been bounded, and waits for its split. It is the head of a block from malloc,
// in which follows what its children inherit: a domain's box and ranges, or slopes and multipliers.
typedef struct Subproblem {
    SubproblemKind kind;
    double bound; // no point in it has a smaller value
    size_t bytes;
    struct Subproblem *next; // in a list
    Split *path;             // of phases; a domain's ranges hold its own
    ProofScope scopes[2];    // in a proof: its own, or those of the sides of a domain's split
} Subproblem;

void subproblem_free(Subproblem *subproblem);

// Past `byte_limit`, new subproblems go on a stack that is emptied first, so that the search turns
// depth-first and its memory stops growing.
typedef struct {
    Subproblem **heap, *stack;
    size_t heap_count, heap_capacity;
    size_t count, bytes, byte_limit;
} Frontier;

void frontier_push(Frontier *frontier, Subproblem *subproblem);
// The next to be popped, or NULL.
const Subproblem *frontier_peek(const Frontier *frontier);
Subproblem *frontier_pop(Frontier *frontier);
// Infinite when it is empty.
double frontier_bound(const Frontier *frontier);
void frontier_free(Frontier *frontier);

#endif
