// Results go to stdout, and all else to stderr.
#ifndef MILPC_CLI_PRINT_H
#define MILPC_CLI_PRINT_H

#include "cli/command.h"
#include "milpc.h"
#include "support/decimal.h"

#include <jansson.h>
#include <stdio.h>

// One line, such as "y: 1 -0.5". Nothing if the vector has no values.
void print_vector(const char *name, milpc_vector vector);
// Names come from files, so this keeps their control characters from reaching a terminal.
void print_untrusted(FILE *stream, const char *text);

// Each is JSON's null for what is missing, not finite or not UTF-8.
json_t *json_text(const char *text);
json_t *json_number(double value);
json_t *json_vector(milpc_vector vector);
// Prints and releases an object. NULL stands for one that could not be built.
Status print_json(json_t *object);

// Prints "milpc: " and the message, and returns STATUS_FAILED.
Status fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
