// From the words of a command line to checked values.
#include "cli/command.h"
#include "cli/help.h"
#include "cli/print.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { OPERAND = 1, FIRST_LONG_OPTION = 256 };

static Status point_to_help(const Arguments *arguments) {
    fprintf(stderr, "Try '%s%s --help'.\n", COMMAND_PREFIX, arguments->command->name);
    return STATUS_USAGE;
}

Status usage_error(const Arguments *arguments, const char *format, ...) {
    fprintf(stderr, "%s%s: ", COMMAND_PREFIX, arguments->command->name);
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    return point_to_help(arguments);
}

Status read_number(const Arguments *arguments, const Option *option, OptionValue *value) {
    char *end = NULL;
    double number = strtod(value->text, &end);
    bool whole = option->kind == VALUE_INTEGER;
    if (!whole && end != value->text && *end == '/') {
        double divisor = strtod(end + 1, &end);
        number = isfinite(divisor) ? number / divisor : NAN;
    }
    value->number = number;
    if (end == value->text || *end || !isfinite(number) || (whole && number != floor(number)))
        return usage_error(arguments, "--%s takes a %snumber, not '%s'", option->name,
                           whole ? "whole " : "", value->text);
    if (number < option->least || number > option->most)
        return usage_error(arguments, "--%s must be at %s %.10g, not %s", option->name,
                           number < option->least ? "least" : "most",
                           number < option->least ? option->least : option->most, value->text);
    return STATUS_ANSWERED;
}

static Status read_choice(const Arguments *arguments, const Option *option, OptionValue *value) {
    for (int index = 0; *option_choice(option, index).text; index++)
        if (strcmp(option_choice(option, index).text, value->text) == 0) {
            value->number = index;
            return STATUS_ANSWERED;
        }
    return usage_error(arguments, "--%s takes %s, not '%s'", option->name, option->placeholder,
                       value->text);
}

static Status append_text(OptionValue *value) {
    const char **texts = reallocarray(value->texts, value->count + 1, sizeof *texts);
    if (!texts)
        return fail("out of memory");
    texts[value->count++] = value->text;
    value->texts = texts;
    return STATUS_ANSWERED;
}

static Status set_option(Arguments *arguments, OptionId id, const char *text) {
    const Option *option = &OPTIONS[id];
    OptionValue *value = &arguments->values[id];
    // Letting the last one win would drop, say, the first of two boxes without a word.
    if (value->text && option->kind != VALUE_TEXTS && strcmp(value->text, text) != 0)
        return usage_error(arguments, "--%s is given twice", option->name);
    value->given = true;
    value->text = text;
    switch (option->kind) {
    case VALUE_NUMBER:
    case VALUE_INTEGER:
        return read_number(arguments, option, value);
    case VALUE_CHOICE:
        return read_choice(arguments, option, value);
    case VALUE_TEXTS:
        return append_text(value);
    default:
        return STATUS_ANSWERED;
    }
}

static Status add_operand(Arguments *arguments, const char *word) {
    if (arguments->operand_count == arguments->command->most_operands)
        return usage_error(arguments, "unexpected argument '%s'", word);
    arguments->operands[arguments->operand_count++] = word;
    return STATUS_ANSWERED;
}

// Fills the two tables of getopt_long.
static void describe_options(const OptionId *ids, struct option *longs, char *letters) {
    *letters++ = '-'; // operands come in order, whatever POSIXLY_CORRECT says
    for (; *ids; ids++) {
        const Option *option = &OPTIONS[*ids];
        bool has_value = option->kind != VALUE_NONE;
        *longs++ = (struct option){option->name, has_value ? required_argument : no_argument, NULL,
                                   FIRST_LONG_OPTION + (int)*ids};
        if (option->letter)
            *letters++ = option->letter;
        if (option->letter && has_value)
            *letters++ = ':';
    }
}

static Status take(Arguments *arguments, int found) {
    if (found == OPERAND)
        return add_operand(arguments, optarg);
    for (const OptionId *id = arguments->command->options; *id; id++)
        if (found == FIRST_LONG_OPTION + (int)*id || found == OPTIONS[*id].letter)
            return set_option(arguments, *id, optarg);
    return point_to_help(arguments); // getopt_long has said what is wrong
}

static Status parse_options(int count, char **words, Arguments *arguments) {
    struct option longs[OPTION_COUNT] = {{0}};
    char letters[2 * OPTION_COUNT] = "";
    describe_options(arguments->command->options, longs, letters);
    char speaker[64];
    snprintf(speaker, sizeof speaker, "%s%s", COMMAND_PREFIX, arguments->command->name);
    char *name = words[0];
    words[0] = speaker;
    Status status = STATUS_ANSWERED;
    for (int found; !status && (found = getopt_long(count, words, letters, longs, NULL)) != -1;)
        status = take(arguments, found);
    // What follows a mistake may still name the answers of an earlier run, which must go.
    opterr = 0;
    for (int found; status && (found = getopt_long(count, words, letters, longs, NULL)) != -1;)
        if (found == FIRST_LONG_OPTION + OPTION_RESULT ||
            found == FIRST_LONG_OPTION + OPTION_WITNESS ||
            found == FIRST_LONG_OPTION + OPTION_PROOF)
            arguments->values[found - FIRST_LONG_OPTION].text = optarg;
    words[0] = name;
    return status;
}

Status arguments_parse(const Command *command, int count, char **words, Arguments *arguments) {
    *arguments = (Arguments){.command = command};
    Status status = command->options ? parse_options(count, words, arguments) : STATUS_ANSWERED;
    for (int i = optind; !status && i < count; i++)
        if (!command->options && is_help(words[i]))
            arguments->values[OPTION_HELP].given = true;
        else
            status = add_operand(arguments, words[i]);
    return status;
}

void arguments_free(Arguments *arguments) {
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        free(arguments->values[id].texts);
}
