#include "cli/answer.h"
#include "cli/print.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Rising, and each once.
typedef struct {
    double *values;
    char (*texts)[24]; // as typed
    size_t count;
} Radii;

static Status add_radius(const Arguments *arguments, const char *text, Radii *radii) {
    OptionValue value = {.text = text};
    if (read_number(arguments, &OPTIONS[OPTION_RADII], &value))
        return STATUS_USAGE;
    size_t at = 0;
    while (at < radii->count && radii->values[at] < value.number)
        at++;
    if (at < radii->count && radii->values[at] == value.number)
        return STATUS_ANSWERED;
    size_t later = radii->count++ - at;
    memmove(radii->values + at + 1, radii->values + at, later * sizeof *radii->values);
    memmove(radii->texts + at + 1, radii->texts + at, later * sizeof *radii->texts);
    radii->values[at] = value.number + 0.0;
    if (snprintf(radii->texts[at], sizeof *radii->texts, "%s", text) >= (int)sizeof *radii->texts)
        snprintf(radii->texts[at], sizeof *radii->texts, "%.15g", value.number);
    return STATUS_ANSWERED;
}

static Status read_radii(const Arguments *arguments, Radii *radii) {
    const OptionValue *lists = &arguments->values[OPTION_RADII];
    size_t room = 1;
    for (size_t k = 0; k < lists->count; k++)
        room += strlen(lists->texts[k]);
    radii->values = calloc(room, sizeof *radii->values);
    radii->texts = calloc(room, sizeof *radii->texts);
    if (!radii->values || !radii->texts)
        return fail("out of memory");
    Status status = STATUS_ANSWERED;
    for (size_t k = 0; k < lists->count && !status; k++) {
        char *copy = strdup(lists->texts[k]);
        status = copy ? status : fail("out of memory");
        for (char *rest = copy; rest && !status;)
            status = add_radius(arguments, strsep(&rest, ","), radii);
        free(copy);
    }
    return status;
}

static void print_share(size_t part, size_t whole) {
    char cell[48];
    snprintf(cell, sizeof cell, "%.1f%% (%zu)", 100 * (double)part / (double)whole, part);
    printf("  %-16s", cell);
}

static void print_table(const milpc_certification *result, const Radii *radii) {
    printf("%-12s  %-16s  %-16s  %-16s  undecided of %zu\n", "eps", "clean", "attacked",
           "certified", result->count);
    for (size_t r = 0; r < result->radius_count; r++) {
        const milpc_accuracy *at = &result->accuracies[r];
        printf("%-12s", radii->texts[r]);
        print_share(result->clean, result->count);
        print_share(at->attacked, result->count);
        print_share(at->certified, result->count);
        printf("  %zu", at->attacked - at->certified);
        if (at->unknown)
            printf(" (%zu unknown)", at->unknown);
        putchar('\n');
    }
}

static json_t *json_sample(const milpc_sample *sample, size_t radii) {
    json_t *verdicts = json_array();
    for (size_t r = 0; r < radii; r++)
        json_array_append_new(verdicts, json_string(VERDICT_WORDS[sample->outcomes[r]]));
    return json_pack("{sI sb so so so so so so}", "label", (json_int_t)sample->label, "correct",
                     sample->correct, "verdicts", verdicts, "safe", json_number(sample->safe),
                     "broken", json_number(sample->broken), "counterexample",
                     json_text(sample->counterexample), "proof", json_text(sample->proof), "center",
                     json_text(sample->center));
}

static json_t *json_result(const milpc_certification *result, const Arguments *arguments) {
    double count = (double)result->count;
    json_t *radii = json_array();
    json_t *samples = json_array();
    for (size_t r = 0; r < result->radius_count; r++) {
        const milpc_accuracy *at = &result->accuracies[r];
        json_array_append_new(radii, json_pack("{sf sf sf sI sI}", "eps", at->eps, "attacked",
                                               (double)at->attacked / count, "certified",
                                               (double)at->certified / count, "undecided",
                                               (json_int_t)(at->attacked - at->certified),
                                               "unknown", (json_int_t)at->unknown));
    }
    for (size_t s = 0; s < result->count; s++)
        json_array_append_new(samples, json_sample(&result->samples[s], result->radius_count));
    Choice norm = option_choice(&OPTIONS[OPTION_NORM], (int)number_of(arguments, OPTION_NORM));
    return json_pack("{sI sf so ss ss ss sf so}", "count", (json_int_t)result->count, "clean",
                     (double)result->clean / count, "radii", radii, "norm", norm.text, "meaning",
                     is_given(arguments, OPTION_REAL) ? "reals" : "execution", "version",
                     milpc_version(), "seconds", watch_seconds(), "samples", samples);
}

static Status report(const Arguments *arguments, const milpc_certification *result,
                     const Radii *radii) {
    watch_end();
    if (!is_given(arguments, OPTION_JSON))
        print_table(result, radii);
    else if (print_json(json_result(result, arguments)))
        return STATUS_FAILED;
    const char *plot = text_of(arguments, OPTION_PLOT);
    milpc_text *svg = NULL;
    milpc_error error;
    bool failed =
        plot && (milpc_plot_accuracy(result, &svg, &error) || milpc_write_text(svg, plot, &error));
    milpc_free(svg);
    if (failed)
        return fail("%s", error.message);
    return result->missing_proofs
               ? fail("%zu certified samples have no proof yet; the same command with more time "
                      "writes them",
                      result->missing_proofs)
               : STATUS_ANSWERED;
}

static Status check_plot(const Arguments *arguments, const char *results) {
    const char *plot = text_of(arguments, OPTION_PLOT);
    const char *ending = plot ? strrchr(plot, '.') : NULL;
    if (ending && !strchr(ending, '/') && strcasecmp(ending, ".svg") != 0)
        return usage_error(arguments, "--plot writes SVG, so its name ends in .svg");
    return plot && milpc_check_output(plot, results, NULL)
               ? usage_error(arguments, "--plot and --out name the same file")
               : STATUS_ANSWERED;
}

static Status certify(const Arguments *arguments, const milpc_network *network,
                      const milpc_region *region) {
    char beside[PATH_MAX + 16];
    snprintf(beside, sizeof beside, "%s.results.csv", arguments->operands[1]);
    milpc_plan plan = {*region, .seconds = number_of(arguments, OPTION_SAMPLE_TIMEOUT),
                       .results = is_given(arguments, OPTION_OUT) ? text_of(arguments, OPTION_OUT)
                                                                  : beside,
                       .counterexamples = text_of(arguments, OPTION_COUNTEREXAMPLES),
                       .proofs = text_of(arguments, OPTION_PROOFS)};
    Radii radii = {0};
    milpc_data *data = NULL;
    milpc_certification *result = NULL;
    milpc_error error;
    Status status = read_radii(arguments, &radii);
    status = status ? status : check_plot(arguments, plan.results);
    if (!status &&
        milpc_read_data(arguments->operands[1], text_of(arguments, OPTION_LABELS), &data, &error))
        status = fail("%s", error.message);
    plan.radii = (milpc_vector){radii.values, .count = radii.count};
    milpc_options options = watch_options(arguments);
    if (!status && milpc_certify(network, data, &plan, &options, &result, &error))
        status =
            fail("%s%s", error.message,
                 strstr(error.message, beside) ? "; -o names another file for the results" : "");
    if (result)
        status = report(arguments, result, &radii);
    milpc_free(result);
    milpc_free(data);
    free(radii.values);
    free(radii.texts);
    return status;
}

static Status run(const Arguments *arguments) {
    if (arguments->operand_count < 2 || !is_given(arguments, OPTION_RADII))
        return usage_error(arguments, "give a MODEL, its labelled DATA and --eps");
    Status status = refuse_field(arguments);
    return status ? status : with_model(arguments, certify);
}

const Command CERTIFY_COMMAND = {
    .name = "certify",
    .usages = {"MODEL DATA --eps E,E,... [OPTIONS]"},
    .summary = "Measure clean, attacked and certified accuracy on a data set.",
    .description =
        "Verifies the ball around each sample of DATA, a .npz, .npy or CSV file with labels, at "
        "each "
        "radius. Clean accuracy counts the samples whose label scores above all others, attacked "
        "accuracy those of them with no known counterexample, and certified accuracy those that "
        "are "
        "proven to have none. Each answer is appended to the file of -o, by default "
        "DATA.results.csv, "
        "and is used again while the model, the sample and the options are the same. With --proof, "
        "each certified sample gets its centre and a proof at its largest certified radius. JSON "
        "keys: count, clean, radii, norm, meaning, version, seconds and samples.",
    .examples =
        {"milpc certify digits.onnx held_out.csv --eps 0.01,0.02 --clip=0:1 --plot accuracy.svg",
         "milpc certify digits.onnx held_out.csv --eps 2/255 --clip=0:1 --proof proofs"},
    .options = OPTION_LIST(OPTION_RADII, OPTION_NORM, OPTION_CLIP, OPTION_LABELS, OPTION_INTEGER,
                           OPTION_ONE_HOT, OPTION_REAL, MODEL_OPTIONS, OPTION_OUT, OPTION_PLOT,
                           OPTION_COUNTEREXAMPLES, OPTION_PROOFS, OPTION_NO_ATTACK, OPTION_BOUNDS,
                           OPTION_SAMPLE_TIMEOUT, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
};
