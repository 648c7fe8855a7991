// What the commands on random fields share: FIELD and its evidence.
#ifndef MILPC_CLI_FIELD_H
#define MILPC_CLI_FIELD_H

#include "cli/command.h"
#include "milpc.h"

// For the commands that take a network or a field: whether the operand is a field.
bool names_a_field(const Arguments *arguments);
// For the commands on networks: a usage error if given a field, or an option that only one takes.
Status refuse_field(const Arguments *arguments);
// Opens the field that the arguments name, asks `question` of it, and frees it.
Status with_field(const Arguments *arguments,
                  Status (*question)(const Arguments *arguments, const milpc_field *field));

#endif
