// The four commands about two models, or two points of one.
#include "cli/answer.h"
#include "cli/indices.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_GAP 0.01

static bool seeks_bound(const Arguments *arguments) {
    return arguments->command != &MONOTONE_COMMAND && !is_given(arguments, OPTION_LIMIT) &&
           !is_given(arguments, OPTION_CLASSES);
}

static const char *first_line(const Arguments *arguments, const milpc_answer *answer) {
    if (answer->outcome == MILPC_INFEASIBLE)
        return "holds";
    if (answer->outcome == MILPC_SOLVED)
        return seeks_bound(arguments) ? "optimal" : "violated";
    if (!seeks_bound(arguments) || isnan(answer->bound))
        return status_word(answer->outcome);
    return isinf(answer->bound) ? "unbounded" : "bounded";
}

static void print_number(const char *name, double value) {
    if (isfinite(value))
        printf("%s: %s\n", name, number_text(value).text);
}

static Status print_relation(const Arguments *arguments, const milpc_problem *problem,
                             const milpc_answer *answer) {
    const char *status = first_line(arguments, answer);
    if (is_given(arguments, OPTION_JSON))
        return print_answer_json(json_pack("{ss so so so so}", "status", status, "reached",
                                           json_number(answer->objective), "bound",
                                           json_number(answer->bound), "other_x",
                                           json_vector(answer->other_x), "other_y",
                                           json_vector(answer->other_y)),
                                 arguments, problem, answer);
    puts(status);
    print_number("reached", answer->objective);
    if (arguments->command != &MONOTONE_COMMAND)
        print_number("bound", answer->bound);
    else if (answer->bound > 0)
        printf("rounding: an execution may go the wrong way by %s at most\n",
               number_text(answer->bound).text);
    print_answer(answer);
    print_vector("other x", answer->other_x);
    print_vector("other y", answer->other_y);
    return STATUS_ANSWERED;
}

static Status ask(const Arguments *arguments, const milpc_problem *problem,
                  const milpc_relation *relation) {
    milpc_options options = watch_options(arguments);
    options.gap = is_given(arguments, OPTION_BOUND_GAP) ? number_of(arguments, OPTION_BOUND_GAP)
                                                        : DEFAULT_GAP;
    milpc_answer *answer = NULL;
    milpc_error error;
    if (milpc_relate(problem, relation,
                     is_given(arguments, OPTION_LIMIT) ? number_of(arguments, OPTION_LIMIT) : NAN,
                     &options, &answer, &error))
        return fail("%s", error.message);
    watch_end();
    print_reason(answer);
    const char *expected = text_of(arguments, OPTION_EXPECT_RELATION);
    Status status = print_relation(arguments, problem, answer);
    status = status ? status : save_witness(arguments, problem, answer);
    if (!status && expected && strcmp(expected, first_line(arguments, answer)) != 0)
        status =
            fail("the answer is %s, where %s is expected", first_line(arguments, answer), expected);
    milpc_free(answer);
    return status;
}

static Status relate(const Arguments *arguments, const milpc_problem *problem) {
    const Command *command = arguments->command;
    milpc_relation relation = {command == &COMPARE_COMMAND     ? MILPC_COMPARISON
                               : command == &MONOTONE_COMMAND  ? MILPC_MONOTONE
                               : command == &LIPSCHITZ_COMMAND ? MILPC_LIPSCHITZ
                                                               : MILPC_FAIRNESS,
                               is_given(arguments, OPTION_CLASSES),
                               .norm = command == &LIPSCHITZ_COMMAND
                                           ? (milpc_norm)number_of(arguments, OPTION_NORM)
                                           : MILPC_NORM_INF};
    const OptionId options[] = {command == &MONOTONE_COMMAND ? OPTION_RISING : OPTION_INPUTS,
                                OPTION_FALLING, OPTION_ONLY};
    milpc_indices *const lists[] = {&relation.inputs, &relation.falling, &relation.outputs};
    Status status = STATUS_ANSWERED;
    for (size_t k = 0; k < 3 && !status; k++)
        if (is_given(arguments, options[k]))
            status = read_indices(arguments, options[k], text_of(arguments, options[k]), lists[k]);
    status = status ? status : ask(arguments, problem, &relation);
    for (size_t k = 0; k < 3; k++)
        free((size_t *)lists[k]->values);
    return status;
}

static Status run(const Arguments *arguments) {
    const Command *command = arguments->command;
    if (command == &MONOTONE_COMMAND && !is_given(arguments, OPTION_RISING) &&
        !is_given(arguments, OPTION_FALLING))
        return usage_error(arguments, "give --rising or --falling");
    if (command == &FAIRNESS_COMMAND && !is_given(arguments, OPTION_INPUTS))
        return usage_error(arguments, "give --inputs, the features that are not to matter");
    if (is_given(arguments, OPTION_LIMIT) && is_given(arguments, OPTION_CLASSES))
        return usage_error(arguments, "give --limit or --classes, not both");
    if (is_given(arguments, OPTION_EXPECT_RELATION) && seeks_bound(arguments))
        return usage_error(arguments, "--expect needs a question with a verdict, as --limit gives");
    return command == &COMPARE_COMMAND
               ? with_two_models(arguments, relate)
               : with_problem(arguments,
                              command == &LIPSCHITZ_COMMAND ? REGION_OF_SLOPES : REGION_REQUIRED,
                              relate);
}

#define INPUT_OPTIONS                                                                              \
    OPTION_BOX, OPTION_CENTER, OPTION_EPS, OPTION_CLIP, OPTION_INTEGER, OPTION_ONE_HOT
#define RELATION_OPTIONS                                                                           \
    OPTION_ONLY, INPUT_OPTIONS, MODEL_OPTIONS, OPTION_PROOF, OPTION_EXPECT_RELATION,               \
        OPTION_NO_ATTACK, COMMON_OPTIONS
#define RELATION_KEYS                                                                              \
    " JSON keys: status, reached, bound, method, reason, subproblems, seconds, x, y, other_x, "    \
    "other_y, proof, and those of provenance."
#define NO_RELATION_JSON                                                                           \
    "{\"status\": \"timed-out\", \"reached\": null, \"bound\": null, \"other_x\": null, "          \
    "\"other_y\": null, " NO_ANSWER_JSON

const Command COMPARE_COMMAND = {
    .name = "compare",
    .usages = {"A B REGION [OPTIONS]"},
    .summary = "Bound the difference of two models.",
    .description =
        "Bounds the largest difference between an output of A and the same of B, at one input of "
        "the region. The first line is optimal, if the bound is within the gap of a difference "
        "that is reached, or else bounded. Without --timeout it stops narrowing the bound after "
        "ten seconds. With --limit or --classes the first line is holds, violated, unknown or "
        "timed-out. What the region asserts of outputs is left out." RELATION_KEYS,
    .examples =
        {"milpc compare digits.onnx digits_half.onnx holds.vnnlib --real --timeout 1",
         "milpc compare digits.onnx digits_half.onnx --center digit.txt --eps 2/255 --classes"},
    .options = OPTION_LIST(OPTION_LIMIT, OPTION_CLASSES, OPTION_BOUND_GAP, OPTION_NORM, OPTION_REAL,
                           OPTION_WITNESS, RELATION_OPTIONS),
    .most_operands = 3,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = NO_RELATION_JSON,
};

const Command MONOTONE_COMMAND = {
    .name = "monotone",
    .usages = {"MODEL REGION --rising I,J-K [OPTIONS]", "MODEL REGION --falling I,J-K [OPTIONS]"},
    .summary = "Prove that an output rises or falls with some inputs.",
    .description =
        "Decides whether an output only ever rises with some inputs, and falls with others, while "
        "the rest stay. The first line is holds, violated (two points follow), unknown or "
        "timed-out. Holds is about the real numbers, with no margin. Unless --real is given, it "
        "also bounds how far rounding can take an execution the wrong way. A model with several "
        "outputs needs --only." RELATION_KEYS,
    .examples = {"milpc monotone digits.onnx holds.vnnlib --rising 27 --only 3"},
    .options = OPTION_LIST(OPTION_RISING, OPTION_FALLING, OPTION_REAL, RELATION_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = NO_RELATION_JSON,
};

const Command LIPSCHITZ_COMMAND = {
    .name = "lipschitz",
    .usages = {"MODEL REGION [OPTIONS]"},
    .summary = "Prove a Lipschitz constant.",
    .description = "Bounds the change of any one output for each unit of a move, in --norm, over "
                   "the real numbers and within the region's box. The first line is as for "
                   "compare, or unbounded if the model jumps, as trees do." RELATION_KEYS,
    .examples = {"milpc lipschitz digits.onnx holds.vnnlib --only 3 --norm 2 --timeout 1"},
    .options = OPTION_LIST(OPTION_NORM, OPTION_INPUTS, OPTION_LIMIT, OPTION_BOUND_GAP, OPTION_REAL,
                           RELATION_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = NO_RELATION_JSON,
};

const Command FAIRNESS_COMMAND = {
    .name = "fairness",
    .usages = {"MODEL REGION --inputs I,J-K [OPTIONS]"},
    .summary = "Bound what some inputs alone can change.",
    .description =
        "Bounds the largest difference of an output at two points of the region that differ only "
        "in some inputs: individual fairness. It answers as compare does." RELATION_KEYS,
    .examples = {"milpc fairness digits.onnx holds.vnnlib --inputs 27,28 --classes"},
    .options = OPTION_LIST(OPTION_INPUTS, OPTION_LIMIT, OPTION_CLASSES, OPTION_BOUND_GAP,
                           OPTION_REAL, RELATION_OPTIONS),
    .most_operands = 2,
    .run = run,
    .timed_out = "timed-out\n",
    .timed_out_json = NO_RELATION_JSON,
};
