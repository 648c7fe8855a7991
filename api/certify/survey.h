// A certification while it runs: what is known of each sample at each radius.
#ifndef MILPC_API_CERTIFY_SURVEY_H
#define MILPC_API_CERTIFY_SURVEY_H

#include "api/problem.h"

#include <limits.h>

enum { MAX_RADII = 100, KEY_DIGITS = 32 };

// A hash, in hexadecimal.
typedef struct {
    char text[KEY_DIGITS + 1];
} QuestionKey;

typedef struct {
    size_t label;
    bool correct;
    QuestionKey key;     // of all that its answers rest on, other than the radius
    double safe, broken; // unsat up to the one, and sat from the other; infinite at first
    // Per radius, the longest search that left it open: −1 for none, 0 for the cheap one, and
    // INFINITY for an `unknown`.
    double *tried;
    double *x; // from malloc; the counterexample at `broken`, if this run found it
} SampleState;

typedef struct {
    ApiCall *call;
    const milpc_data *data;
    const milpc_plan *plan;
    milpc_problem *model;
    size_t size;          // of a sample
    const double *inputs; // the data's, in the model's order
    Arena arena;
    SampleState *samples;
    QuestionKey identity;
    FILE *results; // may be NULL
} Survey;

// For a sat, `eps` is the least radius that it holds at.
typedef struct {
    milpc_outcome outcome;
    double eps;
    double seconds; // that the search was given; 0 for the cheap one
} Finding;

typedef struct {
    char text[PATH_MAX];
} EvidencePath;

static inline const double *survey_center(const Survey *survey, size_t sample) {
    return survey->inputs + sample * survey->size;
}

// columns.c. Sets `inputs`.
bool survey_match_columns(Survey *survey, Error *error);

// samples.c. Checks each sample, and finds its label's score and whether that leads.
bool survey_classify(Survey *survey, Error *error);
// Puts the sample's number, and its line, before the message. Returns false.
bool survey_blame(const Survey *survey, size_t sample, Error *error);

// keys.c. Sets the identity and each sample's key.
bool survey_identify(Survey *survey, const milpc_network *network, Error *error);
// The name has the key, so no other question's file can pass for this one's.
EvidencePath survey_path(const Survey *survey, const char *folder, size_t sample, double eps,
                         const char *ending);

// findings.c. Opens the plan's results, and learns what they say of these questions.
bool survey_resume(Survey *survey, Error *error);
// Learns it, and appends it to the results. Threads may do so at once, for different samples.
bool survey_record(const Survey *survey, size_t sample, Finding finding, Error *error);
// The largest of the plan's radii that is unsat, or NaN.
double survey_certified_radius(const Survey *survey, size_t sample);
bool survey_lacks_proof(const Survey *survey, size_t sample);

// rounds.c. Works until all is decided, or the time is up.
bool survey_work(Survey *survey, Error *error);

#endif
