#include "cli/answer.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <inttypes.h>
#include <string.h>

// The command-line format of VNN-LIB 2.0.
static void write_assignment(FILE *stream, const milpc_signature *signature,
                             const milpc_answer *answer) {
    const double *const values[] = {[MILPC_INPUT] = answer->x.values,
                                    [MILPC_OUTPUT] = answer->y.values,
                                    [MILPC_HIDDEN] = answer->hidden.values};
    for (size_t t = 0; t < signature->tensor_count; t++) {
        const milpc_tensor *tensor = &signature->tensors[t];
        fprintf(stream, "%s %s [", tensor->name, tensor->type);
        for (int axis = 0; axis < tensor->shape.rank; axis++)
            fprintf(stream, "%s%" PRId64, axis ? "," : "", tensor->shape.dims[axis]);
        fputs("]\n", stream);
        for (size_t i = 0; i < tensor->size; i++)
            fprintf(stream, "%s\n", number_text(values[tensor->role][tensor->first + i]).text);
    }
}

// What VNN-COMP expects for a VNN-LIB 1.0 property.
static void write_pairs(FILE *stream, const milpc_answer *answer) {
    for (size_t i = 0; i < answer->x.count; i++)
        fprintf(stream, "%s(X_%zu %s)", i ? "\n " : "(", i, number_text(answer->x.values[i]).text);
    for (size_t j = 0; j < answer->y.count; j++)
        fprintf(stream, "\n (Y_%zu %s)", j, number_text(answer->y.values[j]).text);
    fputs(")\n", stream);
}

typedef struct {
    const milpc_signature *signature;
    const milpc_answer *answer;
} Verdict;

static void write_result(FILE *stream, const void *content) {
    const Verdict *verdict = content;
    milpc_outcome outcome = verdict->answer->outcome;
    fprintf(stream, "%s\n", outcome == MILPC_TIMED_OUT ? "timeout" : VERDICT_WORDS[outcome]);
    if (outcome == MILPC_SOLVED && verdict->signature->declared)
        write_assignment(stream, verdict->signature, verdict->answer);
    else if (outcome == MILPC_SOLVED)
        write_pairs(stream, verdict->answer);
}

static Status print_verdict(const Arguments *arguments, const milpc_problem *problem,
                            const milpc_answer *answer) {
    const milpc_signature *signature = milpc_describe(problem);
    const char *verdict = VERDICT_WORDS[answer->outcome];
    if (is_given(arguments, OPTION_JSON))
        return print_answer_json(json_pack("{ss}", "verdict", verdict), arguments, problem, answer);
    puts(verdict);
    if (!signature->declared)
        print_answer(answer);
    else if (answer->outcome == MILPC_SOLVED)
        write_assignment(stdout, signature, answer);
    return STATUS_ANSWERED;
}

static Status verify(const Arguments *arguments, const milpc_problem *problem) {
    milpc_options options = watch_options(arguments);
    milpc_answer *answer = NULL;
    milpc_error error;
    if (milpc_verify(problem, &options, &answer, &error))
        return fail("%s", error.message);
    watch_end();
    print_reason(answer);
    const milpc_signature *signature = milpc_describe(problem);
    const char *verdict = VERDICT_WORDS[answer->outcome];
    const char *expected = text_of(arguments, OPTION_EXPECT);
    Status status = print_verdict(arguments, problem, answer);
    status = status ? status : save_witness(arguments, problem, answer);
    status = status ? status : save_result(arguments, write_result, &(Verdict){signature, answer});
    if (!status && expected && strcmp(expected, verdict) != 0)
        status = fail("the verdict is %s, where %s is expected", verdict, expected);
    milpc_free(answer);
    return status;
}

static Status run(const Arguments *arguments) {
    if (is_given(arguments, OPTION_EPS) && !is_given(arguments, OPTION_LABEL))
        fputs("milpc: without --label nothing is asserted of the outputs, so any point is sat\n",
              stderr);
    return with_problem(arguments, REGION_REQUIRED, verify);
}

const Command VERIFY_COMMAND = {
    .name = "verify",
    .usages = {"MODEL REGION [OPTIONS]", "QUERY --network NAME=FILE... [OPTIONS]"},
    .summary = "Decide whether any input meets every assertion.",
    .description =
        "Decides whether any input meets every assertion. The first line is the verdict: sat (a "
        "counterexample follows), unsat (the property holds), unknown or timed-out. An unsat holds "
        "over the real numbers and for every execution in the model's own types. The reason for an "
        "unknown, or how far a timeout got, goes to stderr. A VNN-LIB 2.0 query is answered in "
        "that standard's format. JSON "
        "keys: verdict, method, reason, subproblems, seconds, x, y, proof, and those of "
        "provenance.",
    .examples =
        {"milpc verify digits.onnx holds.vnnlib --expect unsat",
         "milpc verify digits.onnx fails.vnnlib --witness found.npy --timeout 30",
         "milpc verify digits.onnx --center digit.txt --eps 0.02 --clip=0:1 --label 3 --real",
         "milpc verify query.vnnlib --network digits=digits.onnx"},
    .options =
        OPTION_LIST(REGION_OPTIONS, MODEL_OPTIONS, OPTION_WITNESS, OPTION_PROOF, OPTION_EXPECT,
                    OPTION_RESULT, OPTION_NO_ATTACK, OPTION_METHOD, FORM_OPTIONS, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = "{\"verdict\": \"timed-out\", " NO_ANSWER_JSON,
};
