#include "cli/answer.h"
#include "cli/source.h"
#include "cli/watch.h"

static Status print_radius(const Arguments *arguments, const milpc_problem *problem,
                           const milpc_answer *answer) {
    json_int_t label = milpc_describe(problem)->label;
    const char *status = status_word(answer->outcome);
    if (is_given(arguments, OPTION_JSON))
        return print_answer_json(json_pack("{ss so so sI}", "status", status, "radius",
                                           json_number(answer->objective), "bound",
                                           json_number(answer->bound), "label", label),
                                 arguments, problem, answer);
    printf("%s\nradius: %s\nbound: %s\nlabel: %" JSON_INTEGER_FORMAT "\n", status,
           number_text(answer->objective).text, number_text(answer->bound).text, label);
    print_answer(answer);
    return STATUS_ANSWERED;
}

static Status find_radius(const Arguments *arguments, const milpc_problem *problem) {
    milpc_options options = watch_options(arguments);
    milpc_answer *answer = NULL;
    milpc_error error;
    if (milpc_radius(problem, (milpc_norm)number_of(arguments, OPTION_NORM), &options, &answer,
                     &error))
        return fail("%s", error.message);
    watch_end();
    print_reason(answer);
    Status status = print_radius(arguments, problem, answer);
    status = status ? status : save_witness(arguments, problem, answer);
    milpc_free(answer);
    return status;
}

static Status run(const Arguments *arguments) {
    return with_problem(arguments, REGION_AROUND_CENTER, find_radius);
}

const Command RADIUS_COMMAND = {
    .name = "radius",
    .usages = {"MODEL --center FILE [OPTIONS]"},
    .summary = "Find the smallest change that flips the class.",
    .description =
        "Finds the smallest change to the centre after which another class scores at least as high "
        "as the label, by default the model's own class at the centre. The radius is the size of "
        "the change that was found, and no change smaller than the bound does it. The first line "
        "is the status, as for optimize; infeasible says that no change within --clip and --eps "
        "does it. The centre must lie within --clip. JSON keys: status, radius, bound, label, "
        "method, reason, subproblems, seconds, x, y, proof, and those of provenance.",
    .examples = {"milpc radius digits.onnx --center digit.txt --clip=0:1 --gap 0.01 --timeout 2",
                 "milpc radius digits.onnx --center digit.txt --norm 1 --real --timeout 1"},
    .options = OPTION_LIST(OPTION_CENTER, OPTION_NORM, OPTION_CLIP, OPTION_LABEL, OPTION_EPS,
                           OPTION_INTEGER, OPTION_ONE_HOT, OPTION_REAL, MODEL_OPTIONS, OPTION_GAP,
                           OPTION_WITNESS, OPTION_PROOF, OPTION_NO_ATTACK, COMMON_OPTIONS),
    .most_operands = 1,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json =
        "{\"status\": \"timed-out\", \"radius\": null, \"bound\": null, " NO_ANSWER_JSON,
};
