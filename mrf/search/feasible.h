// Any allowed labelling, whatever it costs: backtracking that maintains arc consistency. It
// branches where it has lately failed, and so copes with zeros that no fixed order foresees.
#ifndef MILPC_MRF_SEARCH_FEASIBLE_H
#define MILPC_MRF_SEARCH_FEASIBLE_H

#include "mrf/field.h"
#include "search/answer.h"
#include "support/job.h"

// Tries the given `labels` first, and replaces them if the outcome is OUTCOME_SOLVED. It is
// OUTCOME_UNKNOWN after looking at about `most_work` entries, or once the job has expired.
bool labelling_find(const Field *field, double most_work, const Job *job, uint32_t *labels,
                    Outcome *outcome, Error *error);

#endif
