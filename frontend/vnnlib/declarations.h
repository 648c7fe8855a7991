// The variables of a query: X_i and Y_j in 1.0, the tensors of networks in 2.0.
#ifndef MILPC_FRONTEND_VNNLIB_DECLARATIONS_H
#define MILPC_FRONTEND_VNNLIB_DECLARATIONS_H

#include "frontend/vnnlib/scanner.h"
#include "frontend/vnnlib/vnnlib.h"

// Bits of `types_named`, after one for each FloatType.
enum { NAMED_REAL = 1U << 3U };

typedef struct {
    Scanner *scanner;
    Query *query;
    Arena *arena, *scratch; // the query's, and one for as long as it is read
    bool over_reals;
    unsigned types_named; // a bit for the type of each variable found, until it is cleared

    uint8_t *constants[ROLE_COUNT]; // a bit for each X_i and Y_j, set once it is declared
    size_t constant_capacity[ROLE_COUNT];

    DeclaredNetwork *networks;
    DeclaredTensor *tensors; // of all networks
    uint8_t *type_bits;      // of each of them
    size_t tensor_count;
    const char **names; // of everything that 2.0 declares
    size_t name_count;
    const char *counted; // `line` is the line of this place
    size_t line;
} Declarations;

// Each reads the arguments of its command, up to the ')'. A function is a constant with "()".
bool declare_constant(Declarations *scope, bool as_function);
bool declare_network(Declarations *scope);
// Finds the variable that `name` starts, taking its indices if it has any.
bool scope_find(Declarations *scope, Word name, Role *role, size_t *index);

#endif
