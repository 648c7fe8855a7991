// The one table of options. Parsing, --help, the man page, completion and docs/commands.md read it.
#ifndef MILPC_CLI_OPTIONS_H
#define MILPC_CLI_OPTIONS_H

#include <stdbool.h>

typedef enum {
    OPTION_NONE, // ends a list
    OPTION_NETWORK,
    OPTION_SHAPE,
    OPTION_OUTPUT,
    OPTION_MEAN,
    OPTION_STD,
    OPTION_BOX,
    OPTION_CENTER,
    OPTION_EPS,
    OPTION_CLIP,
    OPTION_LABEL,
    OPTION_INTEGER,
    OPTION_ONE_HOT,
    OPTION_REAL,
    OPTION_MINIMIZE,
    OPTION_MAXIMIZE,
    OPTION_BOUNDS,
    OPTION_RELU,
    OPTION_MAXPOOL,
    OPTION_PREFIX,
    OPTION_SCALED,
    OPTION_TOLERANCE,
    OPTION_METHOD,
    OPTION_NO_ATTACK,
    OPTION_GAP,
    OPTION_NORM,
    OPTION_EVIDENCE,
    OPTION_RELAXATION,
    OPTION_CLIQUE,
    OPTION_COMPARE,
    OPTION_OUT,
    OPTION_INPUT,
    OPTION_AFTER,
    OPTION_FORMAT,
    OPTION_COUNTEREXAMPLE,
    OPTION_WITNESS,
    OPTION_EXPECT,
    OPTION_RESULT,
    OPTION_EACH_TIMEOUT,
    OPTION_TIMEOUT,
    OPTION_THREADS,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_PROOF,
    OPTION_PROOFS,
    OPTION_CLAIM,
    OPTION_LIMIT,
    OPTION_CLASSES,
    OPTION_RISING,
    OPTION_FALLING,
    OPTION_INPUTS,
    OPTION_ONLY,
    OPTION_BOUND_GAP,
    OPTION_EXPECT_RELATION,
    OPTION_RADII,
    OPTION_LABELS,
    OPTION_SAMPLE_TIMEOUT,
    OPTION_PLOT,
    OPTION_COUNTEREXAMPLES,
    OPTION_COUNT
} OptionId;

typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_TEXTS, // may be repeated
    VALUE_PATH,
    VALUE_NEW_PATH, // is written, so its folder is checked before any work
    VALUE_NUMBER,
    VALUE_INTEGER,
    VALUE_CHOICE, // one of the placeholder's words, as in "a|b|c"
} OptionKind;

typedef struct {
    const char *name;
    OptionKind kind;
    const char *placeholder;
    const char *help;
    double least, most; // of a number or integer
    char letter;
} Option;

extern const Option OPTIONS[OPTION_COUNT];

typedef struct {
    char text[16];
} Choice;

// One of the words that a VALUE_CHOICE takes; empty past the last.
Choice option_choice(const Option *option, int index);

#define MODEL_OPTIONS OPTION_SHAPE, OPTION_OUTPUT, OPTION_MEAN, OPTION_STD
#define REGION_OPTIONS                                                                             \
    OPTION_BOX, OPTION_CENTER, OPTION_EPS, OPTION_NORM, OPTION_CLIP, OPTION_LABEL, OPTION_INTEGER, \
        OPTION_ONE_HOT, OPTION_NETWORK, OPTION_REAL
#define OBJECTIVE_OPTIONS OPTION_MINIMIZE, OPTION_MAXIMIZE
#define FORM_OPTIONS OPTION_BOUNDS, OPTION_RELU, OPTION_MAXPOOL
#define COMMON_OPTIONS OPTION_TIMEOUT, OPTION_THREADS, OPTION_JSON, OPTION_HELP
#define OPTION_LIST(...) ((const OptionId[]){__VA_ARGS__, OPTION_NONE})

#endif
