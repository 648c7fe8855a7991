#include "cli/help.h"

#include <string.h>

enum { WIDTH = 80, TERM_WIDTH = 15, OPTION_WIDTH = 26 };

const Definition GLOSSARY[] = {
    {"MODEL", "An ONNX file, plain or gzipped. X_i and Y_j number the elements of all its inputs "
              "and all its outputs, row-major."},
    {"FIELD", "A Markov random field or Bayesian network in UAI format, plain, .gz or .xz: *.uai, "
              "or *.LG if "
              "its entries are logarithms."},
    {"REGION", "A VNN-LIB file, or --box=LO:HI, or --center FILE --eps E [--clip=LO:HI] [--label "
               "K]. Every assertion is a constraint."},
    {"OBJECTIVE", "--minimize EXPR or --maximize EXPR, linear in X and Y."},
    {"Provenance",
     "With --json, verify, optimize, radius, bounds and compile also give version; meaning, which "
     "is execution or reals; files, with the role, path and sha256 of each "
     "model, file of external data and property; and the options that state the question."},
    {"Exit status",
     "0 for any answer, 1 for refused input or a failure, 2 for wrong usage, 130 after Ctrl-C, "
     "which still reports the best result so far, and 143 after SIGTERM. "
     "Results go to stdout, all else to stderr. An output file appears whole or not "
     "at all, and never replaces an input or a model's external data. The --result, --witness and "
     "--proof "
     "of an earlier run are removed at the start."},
    {NULL, NULL},
};

OptionLabel option_label(const Option *option) {
    OptionLabel label;
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(label.text, sizeof label.text, "%s--%s%s%s", option->letter ? letter : "",
             option->name, option->placeholder ? " " : "",
             option->placeholder ? option->placeholder : "");
    return label;
}

bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

// The cursor is at column `indent`.
static void print_wrapped(FILE *stream, const char *text, int indent) {
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', stream);
}

static void print_row(FILE *stream, const char *term, const char *text, int indent) {
    int used = fprintf(stream, "  %s", term);
    if (used + 2 > indent)
        used = fprintf(stream, "\n") - 1;
    fprintf(stream, "%*s", indent - used, "");
    print_wrapped(stream, text, indent);
}

void print_overview(FILE *stream) {
    fputs("milpc: " TAGLINE "\n\n"
          "Usage: milpc COMMAND [ARGUMENTS]\n"
          "       milpc COMMAND --help\n"
          "       milpc --name | --version\n\nCommands:\n",
          stream);
    for (const Command *const *command = COMMANDS; *command; command++)
        print_row(stream, (*command)->name, (*command)->summary, TERM_WIDTH);
    fputc('\n', stream);
    for (const Definition *definition = GLOSSARY; definition->term; definition++)
        print_row(stream, definition->term, definition->meaning, TERM_WIDTH);
    fputs("\nExamples:\n", stream);
    for (const Command *const *command = COMMANDS; *command; command++)
        fprintf(stream, "  %s\n", (*command)->examples[0]);
}

static bool usage_mentions(const Command *command, const char *term) {
    for (size_t i = 0; i < MAX_USAGES && command->usages[i]; i++)
        if (strstr(command->usages[i], term))
            return true;
    return false;
}

void print_help(const Command *command) {
    for (size_t i = 0; i < MAX_USAGES && command->usages[i]; i++)
        printf("%-6s %s%s %s\n", i ? "" : "Usage:", COMMAND_PREFIX, command->name,
               command->usages[i]);
    putchar('\n');
    print_wrapped(stdout, command->description, 0);
    const char *gap = "\n";
    for (const Definition *definition = GLOSSARY; definition->term; definition++)
        if (usage_mentions(command, definition->term)) {
            fputs(gap, stdout);
            print_row(stdout, definition->term, definition->meaning, TERM_WIDTH);
            gap = "";
        }
    if (command->options)
        puts("\nOptions:");
    for (const OptionId *id = command->options; id && *id; id++)
        print_row(stdout, option_label(&OPTIONS[*id]).text, OPTIONS[*id].help, OPTION_WIDTH);
    puts("\nExamples:");
    for (size_t i = 0; i < MAX_EXAMPLES && command->examples[i]; i++)
        printf("  %s\n", command->examples[i]);
}
