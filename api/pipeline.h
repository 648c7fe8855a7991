// The table of passes, and the driver that runs a choice of them on a copy of an open problem.
#ifndef MILPC_API_PIPELINE_H
#define MILPC_API_PIPELINE_H

#include "api/classifier.h"
#include "search/tighten/tighten.h"

// In the order in which they run.
typedef enum {
    PASS_VALIDATE,
    PASS_FUSE,
    PASS_SPARSIFY,
    PASS_POOL_FIRST,
    PASS_PRUNE,
    PASS_INTERVALS,
    PASS_TIGHTEN,
    PASS_CIRCUIT, // only a dump asks for it: bounds and the search make their own
    PASS_COUNT
} PassId;

typedef struct {
    const milpc_objective *objective; // may be NULL
    PassId last;
    bool as_it_runs;        // covers the model's executions, unless it was opened for the reals
    bool proves_over_reals; // then only its counterexamples are run so
    bool keep_layers;       // merges none, since that rounds their weights
    bool keep_relus;        // leaves the model's own ReLUs where they are
    double spare_seconds;   // what the passes must leave of the call's time
    // If not NULL, a classifier's label and probabilities give way to its scores, as this records.
    Derivation *derivation;
    bool lowers;        // a program is to be made of it, which needs no tight bounds on trees
    bool expands_links; // into smooth units, which that program may then have
} Pipeline;

BoundsLevel bounds_level(const milpc_options *options);
bool pass_find(const char *name, PassId *pass, Error *error);
// `milpc_open` has run the first. Runs the others on `problem`, a copy that borrows from `opened`.
// Even after a failure, the caller frees its graph.
bool pipeline_run(ApiCall *call, const milpc_problem *opened, Pipeline pipeline, Problem *problem);

#endif
