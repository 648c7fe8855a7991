// Lists of inputs by their numbers, as --integer and --one-hot take them.
#ifndef MILPC_CLI_INDICES_H
#define MILPC_CLI_INDICES_H

#include "cli/command.h"
#include "milpc.h"

// Reads one value of the option, such as "0,3-5". The numbers are from malloc, even after a
// failure.
Status read_indices(const Arguments *arguments, OptionId option, const char *text,
                    milpc_indices *indices);

#endif
