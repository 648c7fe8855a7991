// The man page, the docs' reference and shell completion, from the tables that --help reads.
#include "cli/help.h"

#include <string.h>

// What goes around a piece of text, and which of its characters take a backslash.
typedef struct {
    const char *open, *close, *escaped;
} Wrap;

typedef struct {
    const char *preamble, *table_head;
    Wrap section, command, paragraph, code, code_line, term, meaning;
} Markup;

// The preamble has roff print an apostrophe as it is typed, so that examples can be copied.
static const Markup ROFF = {
    .preamble = ".TH MILPC 1\n.tr '\\(aq\n.SH NAME\nmilpc \\- " TAGLINE "\n",
    .table_head = "",
    .section = {".SH ", "\n", ""},
    .command = {".SS ", "\n", ""},
    .paragraph = {".PP\n", "\n", "-"},
    .code = {".PP\n.EX\n", ".EE\n", ""},
    .code_line = {"", "\n", "-"},
    .term = {".TP\n\\fB", "\\fR\n", "-"},
    .meaning = {"\\&", "\n", "-"},
};

static const Markup MARKDOWN = {
    .preamble =
        "# Commands\n\n<!-- Written by `milpc manual markdown` from the tables in cli. -->\n\n"
        "The examples run in `examples/digits` and `examples/fields`.\n",
    .table_head = "\n| Name | Meaning |\n|---|---|\n",
    .section = {"\n## ", "\n", ""},
    .command = {"\n### ", "\n", ""},
    .paragraph = {"\n", "\n", "*"},
    .code = {"\n```text\n", "```\n", ""},
    .code_line = {"", "\n", ""},
    .term = {"| `", "` | ", "|"},
    .meaning = {"", " |\n", "*|"},
};

static void put(const Wrap *wrap, const char *text) {
    fputs(wrap->open, stdout);
    for (; *text; text++)
        printf("%s%c", strchr(wrap->escaped, *text) ? "\\" : "", *text);
    fputs(wrap->close, stdout);
}

static void put_command(const Markup *markup, const Command *command) {
    put(&markup->command, command->name);
    fputs(markup->code.open, stdout);
    for (size_t i = 0; i < MAX_USAGES && command->usages[i]; i++) {
        printf("milpc %s ", command->name);
        put(&markup->code_line, command->usages[i]);
    }
    fputs(markup->code.close, stdout);
    put(&markup->paragraph, command->description);
    if (command->options)
        fputs(markup->table_head, stdout);
    for (const OptionId *id = command->options; id && *id; id++) {
        put(&markup->term, option_label(&OPTIONS[*id]).text);
        put(&markup->meaning, OPTIONS[*id].help);
    }
    fputs(markup->code.open, stdout);
    for (size_t i = 0; i < MAX_EXAMPLES && command->examples[i]; i++)
        put(&markup->code_line, command->examples[i]);
    fputs(markup->code.close, stdout);
}

static void print_manual(const Markup *markup) {
    fputs(markup->preamble, stdout);
    put(&markup->section, "Conventions");
    put(&markup->paragraph, "An option's value follows a space or an equals sign. milpc --name and "
                            "milpc --version print the name and the version.");
    fputs(markup->table_head, stdout);
    for (const Definition *definition = GLOSSARY; definition->term; definition++) {
        put(&markup->term, definition->term);
        put(&markup->meaning, definition->meaning);
    }
    put(&markup->section, "Reference");
    for (const Command *const *command = COMMANDS; *command; command++)
        put_command(markup, *command);
}

// Where no word is offered, bash falls back on file names.
static void print_completion_of(const Command *command) {
    for (const OptionId *id = command->options; id && *id; id++) {
        const Option *option = &OPTIONS[*id];
        if (option->kind != VALUE_CHOICE)
            continue;
        printf("        %s\\ --%s\\ *) words='", command->name, option->name);
        for (const char *c = option->placeholder; *c; c++)
            putchar(*c == '|' ? ' ' : *c);
        puts("' ;;");
    }
    printf("        %s\\ *\\ -*) words='", command->name);
    for (const OptionId *id = command->options; id && *id; id++)
        printf("--%s ", OPTIONS[*id].name);
    puts("' ;;");
}

static void print_completion(void) {
    puts("_milpc() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]#=} option=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD-2]}\n"
         "    case \"${COMP_WORDS[1]} $option $word\" in");
    for (const Command *const *command = COMMANDS; *command; command++)
        print_completion_of(*command);
    printf("    esac\n    ((COMP_CWORD == 1)) && words='--help --name --version");
    for (const Command *const *command = COMMANDS; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _milpc milpc");
}

static Status run(const Arguments *arguments) {
    const char *format = arguments->operand_count ? arguments->operands[0] : "";
    if (strcmp(format, "man") == 0)
        print_manual(&ROFF);
    else if (strcmp(format, "markdown") == 0)
        print_manual(&MARKDOWN);
    else if (strcmp(format, "bash") == 0)
        print_completion();
    else
        return usage_error(arguments, "give man, markdown or bash");
    return STATUS_ANSWERED;
}

const Command MANUAL_COMMAND = {
    .name = "manual",
    .usages = {"man|markdown|bash"},
    .summary = "Print the manual, or the script for shell completion.",
    .description = "Prints this reference as a man page or as Markdown, or the script that "
                   "completes commands and options in bash.",
    .examples = {"milpc manual bash"},
    .most_operands = 1,
    .run = run,
};
