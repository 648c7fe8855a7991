// What --json says of where an answer comes from.
#ifndef MILPC_CLI_PROVENANCE_H
#define MILPC_CLI_PROVENANCE_H

#include "cli/command.h"

#include <jansson.h>

// Adds the version, the meaning, the files' hashes and the options that state the question. Then
// prints and releases the object, which may be NULL as for `print_json`.
Status print_json_with_provenance(json_t *object, const Arguments *arguments,
                                  const milpc_problem *problem, bool over_reals);

#endif
