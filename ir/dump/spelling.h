// How names, numbers and formulas are spelled in the dumps that people read.
#ifndef MILPC_IR_DUMP_SPELLING_H
#define MILPC_IR_DUMP_SPELLING_H

#include "ir/problem.h"
#include "support/decimal.h"

#include <stdio.h>

typedef enum { SYNTAX_PLAIN, SYNTAX_DOT, SYNTAX_HTML } Syntax;

// Untrusted bytes as one line of UTF-8, or NULL without memory. Invalid bytes, and characters that
// move or hide text, become \xNN; a backslash and a double quote get a backslash.
const char *printable(Arena *arena, const char *bytes);
// Writes text that came from `printable`. After `limit` characters it ends with an ellipsis.
void print_escaped(FILE *stream, Syntax syntax, const char *text, size_t limit);
// 'X', 'Y' or, for the elements of hidden tensors, 'H'.
char role_letter(Role role);
// The assertions, a line each. Bounds on single inputs are only counted.
void print_property(FILE *stream, Syntax syntax, const Problem *problem);

#endif
