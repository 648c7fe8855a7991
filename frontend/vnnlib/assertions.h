// The formulas of a query. Negations are pushed down to the comparisons as they are read.
#ifndef MILPC_FRONTEND_VNNLIB_ASSERTIONS_H
#define MILPC_FRONTEND_VNNLIB_ASSERTIONS_H

#include "frontend/sums.h"
#include "frontend/vnnlib/declarations.h"

// An `and` or `or` whose children are still on top of the stack, where they can join a parent of
// the same kind without being copied.
typedef struct {
    FormulaKind kind;
    size_t first;
    int depth; // of its deepest child
} OpenConnective;

typedef struct {
    Scanner *scanner;
    Declarations *scope;
    Formula *stack; // from malloc
    size_t count, capacity;
    OpenConnective all; // the conjunction of the assertions so far
    TermStack terms;
    Sum *operands; // of the comparison being read
    size_t operand_capacity;
    // Whether the comparison being read is in a floating-point type, and the coarsest it names.
    bool typed;
    FloatType type;
    size_t terms_made, comparisons_made;
    size_t comparisons_kept; // those with a variable
    size_t stop_at;          // fail at this one of them, from 1, and leave the message as it is
} Assertions;

Assertions assertions_begin(Declarations *scope);
// Reads the argument of an `assert`.
bool assertions_read(Assertions *assertions);
// Makes the conjunction of all that were read, in the query's arena.
bool assertions_finish(Assertions *assertions, Formula *property);
void assertions_free(Assertions *assertions);

#endif
