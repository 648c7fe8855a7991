// The vocabulary of a proof file. docs/proof-format.md defines it.
#ifndef MILPC_CHECKER_FORMAT_H
#define MILPC_CHECKER_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define PROOF_MAGIC "milpc proof\n"
#define PROOF_END "\0end\n"

enum { PROOF_VERSION = 1 };
enum { MOST_SUMS = 16, DEEPEST_SCOPE = 4096, LONGEST_OBJECTIVE = 1 << 24 };
#define LARGEST_PROOF ((uint64_t)1 << 36U)

// The number of a value that steps may speak of.
typedef uint32_t Name;
#define NO_NAME UINT32_MAX

// The number of a record. The scope 0 has no steps.
typedef uint64_t ProofScope;

typedef enum {
    CLAIM_UNSAT,
    CLAIM_MINIMUM,
    CLAIM_MAXIMUM,
    CLAIM_RADIUS_INF,
    CLAIM_RADIUS_ONE,
    CLAIM_KIND_COUNT
} ClaimKind;

typedef struct {
    ClaimKind kind;
    bool covers_execution;
    double bound;
    const char *objective; // empty unless the claim is a minimum or a maximum
} Claim;

typedef enum {
    STEP_ENCLOSE = 1,
    STEP_LINES,
    STEP_RANGES,
    STEP_SUMS,
    STEP_TREES,
    STEP_BRANCH,
    STEP_CASES
} StepKind;

// An entry of a list is a name, one of these, and numbers. 0 ends the list.
typedef enum {
    ENTRY_LOWER = 1, // a claim
    ENTRY_UPPER,
    ENTRY_MULTIPLIER,
    ENTRY_SLOPE,
    ENTRY_SHIFT,
    ENTRY_SLOPES, // the one entry with two numbers
    ENTRY_KINDS = 8
} EntryKind;

// A value is at least `at`, or at most.
typedef struct {
    double at;
    bool is_upper, strict;
} Limit;

static inline Limit limit_opposite(Limit limit) {
    return (Limit){limit.at, !limit.is_upper, !limit.strict};
}

#endif
