// Verifies a VNN-LIB 2.0 query over several networks.
#ifndef MILPC_API_QUERIES_H
#define MILPC_API_QUERIES_H

#include "api/solve.h"

bool query_verify(ApiCall *call, const Question *question);

#endif
