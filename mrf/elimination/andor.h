// AND/OR branch and bound (Marinescu and Dechter) over buckets that have been eliminated. What the
// elimination foresaw is already in the later buckets, so a label's own price is its whole bound.
#ifndef MILPC_MRF_ELIMINATION_ANDOR_H
#define MILPC_MRF_ELIMINATION_ANDOR_H

#include "mrf/elimination/pseudotree.h"

typedef struct SubtreeMemo SubtreeMemo;
typedef struct SubtreeVisit SubtreeVisit;

typedef struct {
    Arena arena;
    const Buckets *buckets;
    const Job *job;
    PseudoVertex *tree;
    SubtreeVisit *visits; // per vertex, since none is visited twice at once
    double *prices;       // per node
    uint32_t *labels;
    SubtreeMemo *memos;
    size_t memo_count;
    uint32_t *records; // labellings of subtrees: a label, then a record for each child
    size_t record_count, record_capacity;
    double tolerance; // by how much a labelling of a subtree must beat the last
    double slack;     // the sum of that over the tree
    size_t steps, most_steps;
} AndOrSearch;

typedef enum { ANDOR_STOPPED, ANDOR_NONE, ANDOR_FOUND } AndOrStatus;

// It may miss an improvement of `slack` ticks, and takes the first labelling if that is INFINITY.
// The caller frees the arena even on failure.
bool andor_begin(const Buckets *buckets, double slack, size_t most_steps, const Job *job,
                 AndOrSearch *search, Error *error);
// Looks for the best labelling that has fewer than `limit` ticks in the buckets, and leaves it in
// `search->labels`. Unless it is stopped, no labelling has fewer than `ticks` less the slack. A
// later call makes use of what this one has proven.
AndOrStatus andor_solve(AndOrSearch *search, double limit, double *ticks);

#endif
