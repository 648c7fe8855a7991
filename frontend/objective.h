// Expressions in infix notation, such as "Y_3*X_2 - 0.5*(X_0 + X_1)".
#ifndef MILPC_FRONTEND_OBJECTIVE_H
#define MILPC_FRONTEND_OBJECTIVE_H

#include "ir/property.h"

// The expression lives in the graph's arena, and names only variables that the graph has. Each
// product of variables adds a hidden one to it.
bool objective_parse(const char *text, Graph *graph, Expression *expression, Error *error);

#endif
