// The sums that a proof defines, so that it can bound them and branch on them.
#ifndef MILPC_CHECKER_DEFINITIONS_H
#define MILPC_CHECKER_DEFINITIONS_H

#include "checker/reader.h"
#include "checker/statement/statement.h"

// Reads lists up to the cursor's end. Their sums become the statement's last node and last names.
bool definitions_read(ProofCursor *cursor, Statement *statement, Error *error);

#endif
