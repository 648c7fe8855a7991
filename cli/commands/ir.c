#include "cli/field.h"
#include "cli/print.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <string.h>

static milpc_format format_of(const Arguments *arguments) {
    static const char *const EXTENSIONS[] = {
        [MILPC_FORMAT_JSON] = ".json", [MILPC_FORMAT_DOT] = ".dot", [MILPC_FORMAT_HTML] = ".html"};
    if (is_given(arguments, OPTION_FORMAT))
        return (milpc_format)number_of(arguments, OPTION_FORMAT);
    if (is_given(arguments, OPTION_JSON))
        return MILPC_FORMAT_JSON;
    const char *path = text_of(arguments, OPTION_OUT);
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (milpc_format format = MILPC_FORMAT_JSON; extension && format <= MILPC_FORMAT_HTML;
         format++)
        if (strcasecmp(extension, EXTENSIONS[format]) == 0)
            return format;
    return MILPC_FORMAT_TEXT;
}

// Writes to the file of -o, or else to stdout.
static Status deliver(const Arguments *arguments, const milpc_text *text) {
    watch_end();
    const char *path = text_of(arguments, OPTION_OUT);
    milpc_error error;
    if (!path)
        fwrite(text->data, 1, text->size, stdout);
    else if (milpc_write_text(text, path, &error))
        return fail("%s", error.message);
    return STATUS_ANSWERED;
}

static Status dump(const Arguments *arguments, const milpc_problem *problem) {
    const char *path = text_of(arguments, OPTION_COUNTEREXAMPLE);
    milpc_vector *point = NULL;
    milpc_text *text = NULL;
    milpc_error error;
    if (path && milpc_read_vector(path, &point, &error))
        return fail("%s", error.message);
    milpc_options options = watch_options(arguments);
    Status status = milpc_dump(problem, format_of(arguments), text_of(arguments, OPTION_AFTER),
                               point, &options, &text, &error)
                        ? fail("%s", error.message)
                        : deliver(arguments, text);
    milpc_free(point);
    milpc_free(text);
    return status;
}

static Status dump_field(const Arguments *arguments, const milpc_field *field) {
    if (format_of(arguments) != MILPC_FORMAT_TEXT)
        return usage_error(arguments, "a random field is shown only as text");
    milpc_text *text = NULL;
    milpc_error error;
    Status status = milpc_dump_field(field, &text, &error) ? fail("%s", error.message)
                                                           : deliver(arguments, text);
    milpc_free(text);
    return status;
}

static Status check_pass(const Arguments *arguments, const char *name) {
    milpc_entry pass;
    for (size_t i = 0; milpc_pass(i, &pass); i++)
        if (strcmp(pass.name, name) == 0)
            return STATUS_ANSWERED;
    Status status = usage_error(arguments, "there is no pass '%s'", name);
    fputs("The passes, in order:\n", stderr);
    for (size_t i = 0; milpc_pass(i, &pass); i++)
        fprintf(stderr, "  %-12s %s\n", pass.name, pass.summary);
    return status;
}

static Status run(const Arguments *arguments) {
    if (names_a_field(arguments))
        return with_field(arguments, dump_field);
    const char *after = text_of(arguments, OPTION_AFTER);
    if (after && check_pass(arguments, after))
        return STATUS_USAGE;
    if (is_given(arguments, OPTION_JSON) && format_of(arguments) != MILPC_FORMAT_JSON)
        return usage_error(arguments, "--json is the same as --format json; give one of them");
    if (is_given(arguments, OPTION_COUNTEREXAMPLE) && format_of(arguments) != MILPC_FORMAT_HTML)
        return usage_error(arguments, "--counterexample goes with --format html");
    return with_problem(arguments, REGION_TO_SHOW, dump);
}

const Command IR_COMMAND = {
    .name = "ir",
    .usages = {"MODEL [REGION] [OPTIONS]", "FIELD [OPTIONS]"},
    .summary = "Show the lowered graph, with its bounds.",
    .description =
        "Prints each node's ONNX name, operator, shape and attributes, and its bounds "
        "if there is a region. The HTML page also shows where the binaries come from. "
        "A model that milpc cannot take is shown without bounds, and those nodes say why. "
        "Of a field, it prints every cost.",
    .examples = {"milpc ir digits.onnx",
                 "milpc ir digits.onnx holds.vnnlib --after intervals --format dot",
                 "milpc ir digits.onnx fails.vnnlib --counterexample found.npy -o page.html",
                 "milpc ir triangle.uai"},
    .options =
        OPTION_LIST(OPTION_AFTER, OPTION_FORMAT, OPTION_OUT, OPTION_COUNTEREXAMPLE, REGION_OPTIONS,
                    MODEL_OPTIONS, FORM_OPTIONS, OPTION_EVIDENCE, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
};
