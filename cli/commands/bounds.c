#include "cli/print.h"
#include "cli/provenance.h"
#include "cli/source.h"
#include "cli/watch.h"

static Status print_enclosure(const Arguments *arguments, const milpc_problem *problem,
                              const milpc_enclosure *enclosure) {
    if (is_given(arguments, OPTION_JSON))
        return print_json_with_provenance(
            json_pack("{so so sI sb}", "lower", json_vector(enclosure->lower), "upper",
                      json_vector(enclosure->upper), "unstable", (json_int_t)enclosure->unstable,
                      "empty", enclosure->empty),
            arguments, problem, false);
    if (enclosure->empty) {
        puts("no input lies in the region");
        return STATUS_ANSWERED;
    }
    for (size_t j = 0; j < enclosure->lower.count; j++)
        printf("Y_%-4zu %24s %24s\n", j, number_text(enclosure->lower.values[j]).text,
               number_text(enclosure->upper.values[j]).text);
    printf("unstable: %zu\n", enclosure->unstable);
    return STATUS_ANSWERED;
}

static Status enclose(const Arguments *arguments, const milpc_problem *problem) {
    milpc_options options = watch_options(arguments);
    milpc_enclosure *enclosure = NULL;
    milpc_error error;
    if (milpc_bounds(problem, &options, &enclosure, &error))
        return fail("%s", error.message);
    watch_end();
    Status status = print_enclosure(arguments, problem, enclosure);
    milpc_free(enclosure);
    return status;
}

static Status run(const Arguments *arguments) {
    return with_problem(arguments, REGION_REQUIRED, enclose);
}

const Command BOUNDS_COMMAND = {
    .name = "bounds",
    .usages = {"MODEL REGION [OPTIONS]"},
    .summary = "Enclose the outputs over a region.",
    .description = "Prints a lower and an upper bound on each output, which hold over the real "
                   "numbers and for every execution in the model's own types, and how "
                   "many of the model's ReLUs are unstable: their sign is still open. Under "
                   "--timeout it prints the best bounds so far. JSON keys: lower, upper, unstable, "
                   "and empty, which says that no input lies in the region.",
    .examples = {"milpc bounds digits.onnx --center digit.txt --eps 0.02 --bounds alpha"},
    .options = OPTION_LIST(REGION_OPTIONS, MODEL_OPTIONS, OPTION_BOUNDS, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
};
