#include "cli/answer.h"
#include "cli/field.h"
#include "cli/watch.h"

#include <math.h>

enum { METHOD_COUNT = MILPC_SOCP_Q + 1 };

typedef struct {
    milpc_map_answer *answer; // NULL if the field was refused
    double seconds;
} Trial;

static void print_labels(const milpc_map_answer *answer, FILE *stream) {
    for (size_t a = 0; a < answer->variable_count; a++)
        fprintf(stream, " %u", answer->labels[a]);
    fputc('\n', stream);
}

// The UAI competition's format has no word for "none", so then the task stands alone.
static void print_result(FILE *stream, const void *content) {
    const milpc_map_answer *answer = content;
    fputs("MPE\n", stream);
    if (answer->labels) {
        fprintf(stream, "%zu", answer->variable_count);
        print_labels(answer, stream);
    }
}

static json_t *json_labels(const milpc_map_answer *answer) {
    json_t *array = answer->labels ? json_array() : json_null();
    for (size_t a = 0; answer->labels && a < answer->variable_count; a++)
        if (json_array_append_new(array, json_integer(answer->labels[a]))) {
            json_decref(array);
            return NULL;
        }
    return array;
}

// `rows` may be NULL.
static Status print_json_answer(const milpc_map_answer *answer, json_t *rows) {
    return print_json(json_pack("{ss so so ss ss? sf so* so}", "status",
                                status_word(answer->outcome), "bound", json_number(answer->bound),
                                "energy", json_number(answer->energy), "method", answer->method,
                                "reason", answer->reason, "seconds", watch_seconds(), "comparison",
                                rows, "labels", json_labels(answer)));
}

static Status print_map_answer(const Arguments *arguments, const milpc_map_answer *answer) {
    if (is_given(arguments, OPTION_JSON))
        return print_json_answer(answer, NULL);
    printf("%s\nenergy: %s\nbound: %s\nmethod: %s\n", status_word(answer->outcome),
           number_text(answer->energy).text, number_text(answer->bound).text, answer->method);
    if (answer->reason)
        printf("reason: %s\n", answer->reason);
    if (answer->labels) {
        fputs("labels:", stdout);
        print_labels(answer, stdout);
    }
    return STATUS_ANSWERED;
}

static Status solve(const Arguments *arguments, const milpc_field *field) {
    milpc_options options = watch_options(arguments);
    milpc_map_answer *answer = NULL;
    milpc_error error;
    if (milpc_map(field, (milpc_relaxation)number_of(arguments, OPTION_RELAXATION),
                  (int)number_of(arguments, OPTION_CLIQUE), &options, &answer, &error))
        return fail("%s: %s", arguments->operands[0], error.message);
    watch_end();
    Status status = print_map_answer(arguments, answer);
    status = status ? status : save_result(arguments, print_result, answer);
    milpc_free(answer);
    return status;
}

static void print_cell(double value) {
    if (isnan(value))
        printf(" %15s", "-");
    else
        printf(" %15.6f", fabs(value) < 5e-7 ? 0 : value);
}

static Status print_comparison(const Arguments *arguments, const Trial *trials) {
    json_t *rows = is_given(arguments, OPTION_JSON) ? json_array() : NULL;
    if (!rows)
        printf("%-9s %-10s %15s %15s %15s %9s\n", "method", "status", "bound", "energy", "gap",
               "seconds");
    for (int row = 1; row <= METHOD_COUNT; row++) {
        // From the weakest to the exact one.
        Choice name = option_choice(&OPTIONS[OPTION_RELAXATION], row % METHOD_COUNT);
        const Trial *trial = &trials[row % METHOD_COUNT];
        const char *status = trial->answer ? status_word(trial->answer->outcome) : "refused";
        double bound = trial->answer ? trial->answer->bound : NAN;
        double energy = trial->answer ? trial->answer->energy : NAN;
        if (rows) {
            json_array_append_new(
                rows, json_pack("{ss ss so so so sf}", "relaxation", name.text, "status", status,
                                "bound", json_number(bound), "energy", json_number(energy), "gap",
                                json_number(energy - bound), "seconds", trial->seconds));
            continue;
        }
        printf("%-9s %-10s", name.text, status);
        print_cell(bound);
        print_cell(energy);
        print_cell(energy - bound);
        printf(" %9.3f\n", trial->seconds);
    }
    return rows ? print_json_answer(trials[MILPC_EXACT].answer, rows) : STATUS_ANSWERED;
}

// Each method gets an equal share of the time that is left, so the slow ones come last.
static Status compare(const Arguments *arguments, const milpc_field *field) {
    static const milpc_relaxation ORDER[METHOD_COUNT] = {MILPC_LP_S,   MILPC_LP_CYCLE, MILPC_SOCP_Q,
                                                         MILPC_QP_RL,  MILPC_SOCP_MS,  MILPC_EXACT,
                                                         MILPC_SOCP_C, MILPC_SDP_L};
    Trial trials[METHOD_COUNT] = {0};
    Status status = STATUS_ANSWERED;
    milpc_error error;
    for (int k = 0; k < METHOD_COUNT && !status; k++) {
        Trial *trial = &trials[ORDER[k]];
        milpc_options options = watch_options(arguments);
        options.timeout /= METHOD_COUNT - k;
        double start = watch_seconds();
        if (milpc_map(field, ORDER[k], (int)number_of(arguments, OPTION_CLIQUE), &options,
                      &trial->answer, &error)) {
            // These two take any field.
            if (ORDER[k] == MILPC_EXACT || ORDER[k] == MILPC_LP_S)
                status = fail("%s: %s", arguments->operands[0], error.message);
            else
                fprintf(stderr, "milpc: %s\n", error.message);
        }
        trial->seconds = watch_seconds() - start;
    }
    watch_end();
    status = status ? status : print_comparison(arguments, trials);
    status = status ? status : save_result(arguments, print_result, trials[MILPC_EXACT].answer);
    for (int k = 0; k < METHOD_COUNT; k++)
        milpc_free(trials[k].answer);
    return status;
}

static Status run(const Arguments *arguments) {
    bool comparing = is_given(arguments, OPTION_COMPARE);
    milpc_relaxation relaxation = (milpc_relaxation)number_of(arguments, OPTION_RELAXATION);
    if (comparing && is_given(arguments, OPTION_RELAXATION))
        return usage_error(arguments, "--compare runs every relaxation; leave out --relaxation");
    if (is_given(arguments, OPTION_CLIQUE) && !comparing && relaxation != MILPC_SOCP_Q)
        return usage_error(arguments, "--clique goes with --relaxation socp-q or --compare");
    if (is_given(arguments, OPTION_GAP) && relaxation != MILPC_EXACT)
        return usage_error(arguments, "--gap goes with the exact search, not with --relaxation");
    return with_field(arguments, comparing ? compare : solve);
}

const Command MAP_COMMAND = {
    .name = "map",
    .usages = {"FIELD [OPTIONS]"},
    .summary = "Find the best labelling of a Markov random field.",
    .description =
        "Finds the labelling of least energy, and proves it. The first line is the status: "
        "optimal, infeasible, timed-out, or unknown if a solver gave up. The best labelling and "
        "bound so far follow in any case. With --relaxation the status speaks of the bound alone, "
        "and the labelling is rounded from the relaxation. An infeasible field's reason names a "
        "variable that has no label left, if there is one. JSON keys: status, bound, energy, "
        "method, reason, seconds, labels, and with --compare, comparison.",
    .examples = {"milpc map triangle.uai", "milpc map triangle.uai --compare",
                 "milpc map triangle.uai --relaxation socp-c --json",
                 "milpc map triangle.uai --evidence triangle.evid --result triangle.MPE"},
    .options = OPTION_LIST(OPTION_EVIDENCE, OPTION_RELAXATION, OPTION_CLIQUE, OPTION_COMPARE,
                           OPTION_GAP, OPTION_RESULT, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = "{\"status\": \"timed-out\", \"bound\": null, \"energy\": null, "
                      "\"method\": \"none\", \"reason\": null, \"labels\": null}\n",
};
