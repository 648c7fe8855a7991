#include "cli/answer.h"
#include "cli/source.h"
#include "cli/watch.h"

static Status print_optimum(const Arguments *arguments, const milpc_problem *problem,
                            const milpc_answer *answer) {
    const char *status = status_word(answer->outcome);
    if (is_given(arguments, OPTION_JSON))
        return print_answer_json(json_pack("{ss so so}", "status", status, "objective",
                                           json_number(answer->objective), "bound",
                                           json_number(answer->bound)),
                                 arguments, problem, answer);
    printf("%s\nobjective: %s\nbound: %s\n", status, number_text(answer->objective).text,
           number_text(answer->bound).text);
    print_answer(answer);
    return STATUS_ANSWERED;
}

static Status optimize(const Arguments *arguments, const milpc_problem *problem) {
    milpc_objective objective = objective_of(arguments);
    milpc_options options = watch_options(arguments);
    milpc_answer *answer = NULL;
    milpc_error error;
    if (milpc_optimize(problem, &objective, &options, &answer, &error))
        return fail("%s", error.message);
    watch_end();
    print_reason(answer);
    Status status = print_optimum(arguments, problem, answer);
    status = status ? status : save_witness(arguments, problem, answer);
    milpc_free(answer);
    return status;
}

static Status run(const Arguments *arguments) {
    if (objective_of(arguments).sense == MILPC_NO_OBJECTIVE)
        return usage_error(arguments, "give an OBJECTIVE: --minimize EXPR or --maximize EXPR");
    return with_problem(arguments, REGION_REQUIRED, optimize);
}

const Command OPTIMIZE_COMMAND = {
    .name = "optimize",
    .usages = {"MODEL REGION OBJECTIVE [OPTIONS]"},
    .summary = "Find the global optimum of a linear objective.",
    .description =
        "Finds the global optimum among the inputs that meet every assertion, over the real "
        "numbers. The first "
        "line is the status: optimal, infeasible, timed-out, or unknown if rounding "
        "keeps the gap from closing. The best point and bound so far follow in any "
        "case. JSON keys: status, objective, bound, method, reason, subproblems, seconds, x, y, "
        "proof, and those of provenance.",
    .examples = {"milpc optimize digits.onnx --center digit.txt --eps 0.02 --maximize 'Y_8 - Y_3'",
                 "milpc optimize digits.onnx --box=0:1 --minimize Y_0 --timeout 1 --json"},
    .options =
        OPTION_LIST(OBJECTIVE_OPTIONS, REGION_OPTIONS, MODEL_OPTIONS, OPTION_GAP, OPTION_WITNESS,
                    OPTION_PROOF, OPTION_NO_ATTACK, OPTION_METHOD, FORM_OPTIONS, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json =
        "{\"status\": \"timed-out\", \"objective\": null, \"bound\": null, " NO_ANSWER_JSON,
};
