// The vocabulary of a proof file. docs/proof-format.md defines it.
#ifndef MILPC_CHECKER_FORMAT_H
#define MILPC_CHECKER_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROOF_MAGIC "milpc proof\n"
#define PROOF_END "\0end\n"

enum { FIRST_PROOF_VERSION = 1, PROOF_VERSION = 2 };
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
    CLAIM_RELATION,
    CLAIM_KIND_COUNT
} ClaimKind;

typedef enum {
    ASK_COMPARISON,
    ASK_MONOTONE,
    ASK_LIPSCHITZ,
    ASK_FAIRNESS,
    ASK_KIND_COUNT
} RelationKind;

typedef struct {
    const size_t *values;
    size_t count;
} IndexList;

// A question about two models, or two points of one. milpc.h says what each field means.
typedef struct {
    RelationKind kind;
    bool by_class;
    unsigned norm;
    IndexList inputs, falling, outputs;
} PairRelation;

static inline bool relation_compares(const PairRelation *relation) {
    return relation->kind == ASK_COMPARISON;
}

// What a question about several networks or points is asked of.
typedef enum { AS_STATED, BY_COPIES, BY_SLOPES, RESTATEMENT_COUNT } Restatement;

typedef struct {
    ClaimKind kind;
    bool covers_execution;
    double bound;
    const char *objective; // empty unless the claim is a minimum or a maximum
    Restatement restatement;
    PairRelation relation;
} Claim;

// Whatever the meaning that is asked for.
static inline bool claim_is_of_reals(const Claim *claim) {
    return claim->kind == CLAIM_MINIMUM || claim->kind == CLAIM_MAXIMUM ||
           (claim->kind == CLAIM_RELATION && claim->relation.kind == ASK_LIPSCHITZ);
}

typedef enum {
    STEP_ENCLOSE = 1,
    STEP_LINES,
    STEP_RANGES,
    STEP_SUMS,
    STEP_TREES,
    STEP_BRANCH,
    STEP_CASES,
    STEP_LEARN,
    STEP_APPLY
} StepKind;

// An entry of a list is a name, one of these, and numbers. 0 ends the list.
typedef enum {
    ENTRY_LOWER = 1, // a claim
    ENTRY_UPPER,
    ENTRY_MULTIPLIER,
    ENTRY_SLOPE,
    ENTRY_SHIFT,
    ENTRY_SLOPES, // has two numbers
    ENTRY_TWIN,   // has two numbers, and the name of a difference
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
