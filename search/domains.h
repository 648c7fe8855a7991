// Intervals for a graph whose units may seem to leave their domains, or to overflow.
#ifndef MILPC_SEARCH_DOMAINS_H
#define MILPC_SEARCH_DOMAINS_H

#include "ir/problem.h"
#include "support/job.h"

// As `pass_intervals`. Before it refuses a node of a smooth graph, it tightens what that reads:
// by CROWN, and then by a search.
bool bound_within_domains(Problem *problem, const Job *job, Error *error);

#endif
