#include "cli/print.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A list starts with a whole number, so that "7.npy" is a file, and is not a file's name itself.
static bool is_list(const char *text) {
    char *end = NULL;
    (void)strtod(text + strspn(text, "[( "), &end);
    return strchr(",;]) \t\n", *end) && access(text, F_OK) != 0;
}

static Status print_outputs(const Arguments *arguments, milpc_vector y) {
    watch_end();
    if (is_given(arguments, OPTION_JSON))
        return print_json(json_pack("{so}", "y", json_vector(y)));
    for (size_t j = 0; j < y.count; j++)
        printf("Y_%-4zu %s\n", j, number_text(y.values[j]).text);
    return STATUS_ANSWERED;
}

static Status evaluate(const Arguments *arguments, const milpc_problem *problem) {
    const char *input = text_of(arguments, OPTION_INPUT);
    bool listed = is_list(input);
    milpc_vector *x = NULL;
    milpc_vector *y = NULL;
    milpc_error error;
    if ((listed ? milpc_parse_vector : milpc_read_vector)(input, &x, &error))
        return fail("%s%s", listed ? "--input: " : "", error.message);
    Status status = milpc_eval(problem, x, &y, &error)
                        ? fail("%s: %s", listed ? "--input" : input, error.message)
                        : print_outputs(arguments, *y);
    milpc_free(x);
    milpc_free(y);
    return status;
}

static Status run(const Arguments *arguments) {
    if (!is_given(arguments, OPTION_INPUT))
        return usage_error(arguments, "give --input=V,V,... or --input FILE");
    return with_problem(arguments, REGION_OPTIONAL, evaluate);
}

const Command EVAL_COMMAND = {
    .name = "eval",
    .usages = {"MODEL --input=V,V,... [OPTIONS]", "MODEL --input FILE [OPTIONS]"},
    .summary = "Run the network on one input.",
    .description =
        "Runs the lowered graph in double precision and prints its outputs. JSON key: y.",
    .examples = {"milpc eval digits.onnx --input digit.txt"},
    .options = OPTION_LIST(OPTION_INPUT, MODEL_OPTIONS, COMMON_OPTIONS),
    .most_operands = 1,
    .run = run,
};
