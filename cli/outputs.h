// The files that a run is to write: none may cost an input, and none may tell of an earlier run.
#ifndef MILPC_CLI_OUTPUTS_H
#define MILPC_CLI_OUTPUTS_H

#include "cli/command.h"

// Refuses an output that cannot be written, or is an input or another output. Removes the --result
// and the --witness of an earlier run, so that they are gone however this run ends.
Status prepare_outputs(const Arguments *arguments);
// The same removal, for a command line that could not be parsed. Any of its words may be an input.
void remove_earlier_answers(const Arguments *arguments, int count, char **words);
// Removes a regular file, through any links.
Status remove_output(const char *path);

#endif
