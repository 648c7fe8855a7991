// MAP estimation: the labelling of least energy, or a relaxation's bound on that energy.
#ifndef MILPC_MRF_SEARCH_MAP_H
#define MILPC_MRF_SEARCH_MAP_H

#include "backend/program.h"
#include "mrf/field.h"
#include "search/answer.h"
#include "support/job.h"

typedef enum {
    RELAXATION_NONE,
    RELAXATION_QP_RL,
    RELAXATION_SOCP_MS,
    RELAXATION_SDP_L,
    RELAXATION_LP_S,
    RELAXATION_SOCP_C,
    RELAXATION_LP_CYCLE,
    RELAXATION_SOCP_Q,
    RELAXATION_COUNT
} Relaxation;

enum { MIN_CLIQUE = 4, MAX_CLIQUE = 10 };
enum { BUCKET_ENTRIES = 1 << 26 }; // half a gibibyte

typedef struct {
    Relaxation relaxation;
    uint32_t clique;       // SOCP-Q takes the cliques of MIN_CLIQUE up to this many variables
    double gap;            // absolute or relative
    size_t bucket_entries; // the most that an elimination may hold; 0 for BUCKET_ENTRIES
} MapSettings;

typedef struct {
    Outcome outcome;    // under a relaxation it speaks of the bound alone
    const char *method; // a static string: what the bound rests on
    double bound;       // NaN where there is none
    // The best allowed labelling and its energy. From malloc; NULL and NaN if none was found.
    uint32_t *labels;
    double energy;
    uint32_t emptied; // if infeasible, a variable that has no label left; else NO_VARIABLE
} MapAnswer;

// The caller frees the answer's labels even on failure.
bool map_solve(const Field *field, const MapSettings *settings, const Job *job, MapAnswer *answer,
               Error *error);

// The integer program, or LP-S, or lp-cycle as LP-S with the cuts that its optimum needs.
// `prefix` starts every name, and may be NULL. The caller frees it even on failure.
bool map_compile(const Field *field, Relaxation relaxation, const char *prefix, const Job *job,
                 Program *program, Error *error);

#endif
