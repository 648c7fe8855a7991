// A command, and the arguments that it is run with. Each command's file defines its row.
#ifndef MILPC_CLI_COMMAND_H
#define MILPC_CLI_COMMAND_H

#include "cli/options.h"
#include "milpc.h"

#include <stddef.h>

typedef enum { STATUS_ANSWERED, STATUS_FAILED, STATUS_USAGE } Status;

enum { MAX_OPERANDS = 4, MAX_USAGES = 3, MAX_EXAMPLES = 4 };

typedef struct {
    bool given;
    const char *text;
    double number; // or the index of a choice
    const char **texts;
    size_t count; // of `texts`
} OptionValue;

typedef struct Command Command;

typedef struct {
    const Command *command;
    const char *operands[MAX_OPERANDS];
    size_t operand_count;
    OptionValue values[OPTION_COUNT];
    const milpc_instance *instance; // of a batch, whose networks then stand for MODEL
    const char *second_model;       // of a comparison; it is no longer among the operands
} Arguments;

struct Command {
    const char *name;
    const char *usages[MAX_USAGES]; // what follows the name
    const char *summary, *description;
    const char *examples[MAX_EXAMPLES];
    // NULL if its one operand only looks like an option, as the capabilities of `supports` do.
    const OptionId *options;
    size_t most_operands;
    Status (*run)(const Arguments *arguments);
    // What it prints, plainly and as JSON, if time runs out before it has any answer. With NULL,
    // that is a failure.
    const char *timed_out, *timed_out_json;
};

extern const Command VERIFY_COMMAND, OPTIMIZE_COMMAND, RADIUS_COMMAND, COMPILE_COMMAND, MAP_COMMAND,
    BOUNDS_COMMAND, EVAL_COMMAND, IR_COMMAND, BATCH_COMMAND, CERTIFY_COMMAND, COMPARE_COMMAND,
    MONOTONE_COMMAND, LIPSCHITZ_COMMAND, FAIRNESS_COMMAND, SUPPORTS_COMMAND, MANUAL_COMMAND;
// Ends with NULL.
extern const Command *const COMMANDS[];
// What comes before a command's name on a command line. Each program defines these two.
extern const char COMMAND_PREFIX[];

// `words` starts with the command's name. Whatever the status, call `arguments_free`.
Status arguments_parse(const Command *command, int count, char **words, Arguments *arguments);
void arguments_free(Arguments *arguments);
// Sets the value's number from its text, which may be a fraction.
Status read_number(const Arguments *arguments, const Option *option, OptionValue *value);
// Prints the message with a pointer to the help, and returns STATUS_USAGE.
Status usage_error(const Arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool is_given(const Arguments *arguments, OptionId option) {
    return arguments->values[option].given;
}

// NULL if it is not given.
static inline const char *text_of(const Arguments *arguments, OptionId option) {
    return arguments->values[option].text;
}

// 0 if it is not given, which for a choice is its first word.
static inline double number_of(const Arguments *arguments, OptionId option) {
    return arguments->values[option].number;
}

#endif
