// The capabilities of the VNN-LIB 2.0 solver interface.
#include "cli/print.h"

#include <string.h>

static void print_opsets(void) {
    int oldest = 0;
    int newest = 0;
    milpc_opsets(&oldest, &newest);
    printf("%d\n%d\n", oldest, newest);
}

static void print_operators(void) {
    milpc_entry entry;
    for (size_t i = 0; milpc_operator(i, &entry); i++)
        puts(entry.name);
}

static const struct {
    const char *name;
    const char *answer; // or else `print` gives it
    void (*print)(void);
} CAPABILITIES[] = {
    {"--onnx-opset-versions", .print = print_opsets},
    {"--onnx-element-types", .answer = "real\nfloat16\nfloat32\nfloat64"},
    {"--onnx-operators", .print = print_operators},
    {"--vnnlib-versions", .answer = "1.0\n2.0"},
    {"--hidden-node-theories", .answer = "NH\nH"},
    {"--multiple-input-output-theories", .answer = "SIO\nMIO"},
    {"--multiple-network-theories", .answer = "SNET\nMENET\nMINET\nMNET"},
    {"--multiple-node-comparison-theories", .answer = "SNC\nMNC"},
    {"--arithmetic-complexity-theories", .answer = "BND\nOUTC\nLIN\nPOLY"},
    {"--optimised-disjunctive-reasoning", .answer = "true"},
    {"--serialise-assignments", .answer = "false"},
};

enum { CAPABILITY_COUNT = sizeof CAPABILITIES / sizeof *CAPABILITIES };

static void print_capability(size_t index) {
    if (CAPABILITIES[index].answer)
        puts(CAPABILITIES[index].answer);
    else
        CAPABILITIES[index].print();
}

static Status run(const Arguments *arguments) {
    const char *wanted = arguments->operands[0];
    for (size_t i = 0; i < CAPABILITY_COUNT; i++)
        if (!wanted) {
            puts(CAPABILITIES[i].name);
        } else if (strcmp(wanted, CAPABILITIES[i].name) == 0) {
            print_capability(i);
            return STATUS_ANSWERED;
        }
    return wanted ? usage_error(arguments,
                                "there is no capability '%s'; 'milpc supports' lists them", wanted)
                  : STATUS_ANSWERED;
}

const Command SUPPORTS_COMMAND = {
    .name = "supports",
    .usages = {"[CAPABILITY]"},
    .summary = "Report a capability, as VNN-LIB 2.0 defines them.",
    .description = "Reports a capability of the VNN-LIB 2.0 solver interface, an item a line. "
                   "Without one, it lists their names.",
    .examples = {"milpc supports --onnx-operators", "milpc supports"},
    .most_operands = 1,
    .run = run,
};
