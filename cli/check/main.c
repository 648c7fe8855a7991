// milpc-check. It reads MODEL and REGION with milpc's own code, and holds none of its search.
#include "cli/help.h"
#include "cli/print.h"
#include "cli/source.h"
#include "cli/watch.h"
#include "support/decimal.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

// As --claim has it.
static const char *word_for(const milpc_claim *claim) {
    static const char *const CLAIMS[] = {[MILPC_CLAIM_UNSAT] = "unsat",
                                         [MILPC_CLAIM_MINIMUM] = "bound",
                                         [MILPC_CLAIM_MAXIMUM] = "bound",
                                         [MILPC_CLAIM_RADIUS_INF] = "radius",
                                         [MILPC_CLAIM_RADIUS_1] = "radius"};
    static const char *const RELATIONS[] = {[MILPC_COMPARISON] = "compare",
                                            [MILPC_MONOTONE] = "monotone",
                                            [MILPC_LIPSCHITZ] = "lipschitz",
                                            [MILPC_FAIRNESS] = "fairness"};
    return claim->kind == MILPC_CLAIM_RELATION ? RELATIONS[claim->relation.kind]
                                               : CLAIMS[claim->kind];
}

static bool is_of_relation(const milpc_claim *claim, milpc_relation_kind kind) {
    return claim->kind == MILPC_CLAIM_RELATION && claim->relation.kind == kind;
}

static bool is_of_radius(const milpc_claim *claim) {
    return claim->kind == MILPC_CLAIM_RADIUS_INF || claim->kind == MILPC_CLAIM_RADIUS_1;
}

static const char *norm_of(const milpc_claim *claim) {
    static const char *const NORMS[] = {
        [MILPC_NORM_INF] = "inf", [MILPC_NORM_1] = "1", [MILPC_NORM_2] = "2"};
    return NORMS[claim->kind == MILPC_CLAIM_RADIUS_1 ? MILPC_NORM_1 : claim->relation.norm];
}

static void print_variables(const char *before, char letter, milpc_indices indices) {
    for (size_t k = 0; k < indices.count; k++)
        printf("%s%c_%zu", k ? ", " : before, letter, indices.values[k]);
}

static void print_relation(const milpc_claim *claim) {
    const milpc_relation *relation = &claim->relation;
    if (relation->by_class)
        fputs("the class is the same", stdout);
    else if (relation->kind == MILPC_MONOTONE)
        fputs("the output is monotone", stdout);
    else
        printf("no output differs by more than %s", number_text(claim->bound).text);
    if (relation->kind == MILPC_LIPSCHITZ)
        printf(" times a move's length in the %s norm", norm_of(claim));
    print_variables(relation->kind == MILPC_MONOTONE ? "; it rises with "
                                                     : "; the points differ only in ",
                    'X', relation->inputs);
    print_variables("; it falls with ", 'X', relation->falling);
    print_variables("; this is about ", 'Y', relation->outputs);
    if (relation->kind == MILPC_MONOTONE && !claim->real)
        printf("; an execution may go the wrong way by %s at most", number_text(claim->bound).text);
    putchar('\n');
}

static void print_claim(const Arguments *arguments, const milpc_claim *claim,
                        const milpc_problem *problem) {
    printf("valid\n%s: ", word_for(claim));
    if (claim->kind == MILPC_CLAIM_RELATION) {
        print_relation(claim);
    } else if (is_of_radius(claim)) {
        double eps = is_given(arguments, OPTION_EPS) ? number_of(arguments, OPTION_EPS) : DBL_MAX;
        printf("class %lld leads wherever the region allows",
               (long long)milpc_describe(problem)->label);
        if (claim->bound < DBL_MAX)
            printf(" within %s of the centre, in the %s norm",
                   number_text(claim->kind == MILPC_CLAIM_RADIUS_INF ? fmin(eps, claim->bound)
                                                                     : claim->bound)
                       .text,
                   norm_of(claim));
        putchar('\n');
    } else if (claim->kind == MILPC_CLAIM_UNSAT ||
               (claim->kind == MILPC_CLAIM_MAXIMUM ? -claim->bound : claim->bound) == DBL_MAX) {
        puts("no input meets every assertion");
    } else {
        for (const char *at = claim->objective; *at; at++)
            putchar(*at < ' ' ? ' ' : *at);
        printf(" %c %s wherever the assertions hold\n",
               claim->kind == MILPC_CLAIM_MINIMUM ? '>' : '<', number_text(claim->bound).text);
    }
    printf("meaning: %s\n", claim->real ? "reals" : "execution");
}

static Status check_claim(const Arguments *arguments, const milpc_claim *claim) {
    const char *expected = text_of(arguments, OPTION_CLAIM);
    milpc_objective objective = objective_of(arguments);
    if (expected && strcmp(expected, word_for(claim)) != 0)
        return fail("the proof's claim is %s, where %s is expected", word_for(claim), expected);
    if (objective.sense != MILPC_NO_OBJECTIVE &&
        (claim->kind !=
             (objective.sense == MILPC_MINIMIZE ? MILPC_CLAIM_MINIMUM : MILPC_CLAIM_MAXIMUM) ||
         strcmp(objective.expression, claim->objective) != 0))
        return fail("the proof is not about that objective as it is typed, but about %s '%.200s'",
                    claim->kind == MILPC_CLAIM_MINIMUM   ? "the least"
                    : claim->kind == MILPC_CLAIM_MAXIMUM ? "the greatest"
                                                         : "a claim of",
                    *claim->objective ? claim->objective : word_for(claim));
    const char *norm = text_of(arguments, OPTION_NORM);
    if (norm && (is_of_radius(claim) || is_of_relation(claim, MILPC_LIPSCHITZ)) &&
        strcmp(norm, norm_of(claim)) != 0)
        return fail("the proof is not of a %s in the %s norm",
                    is_of_radius(claim) ? "radius" : "constant", norm);
    return STATUS_ANSWERED;
}

static Status check(const Arguments *arguments, const milpc_problem *problem) {
    milpc_options options = watch_options(arguments);
    milpc_claim *claim = NULL;
    milpc_error error;
    if (milpc_check_proof(problem, options.proof, &options, &claim, &error))
        return fail("%s", error.message);
    watch_end();
    Status status = check_claim(arguments, claim);
    if (!status)
        print_claim(arguments, claim, problem);
    milpc_free(claim);
    return status;
}

// The claim says how to read the region, and a damaged file is refused before any model is read.
static Status run(const Arguments *given) {
    bool states_region = is_given(given, OPTION_BOX) || is_given(given, OPTION_CENTER) ||
                         is_given(given, OPTION_NETWORK);
    if (given->operand_count < (states_region ? 2 : 3))
        return usage_error(given, "give a MODEL, its REGION and the FILE that --proof wrote");
    Arguments arguments = *given;
    const char *path = arguments.values[OPTION_PROOF].text =
        arguments.operands[--arguments.operand_count];
    arguments.operands[arguments.operand_count] = NULL;
    milpc_claim *claim = NULL;
    milpc_error error;
    if (milpc_read_claim(path, &claim, &error))
        return fail("%s", error.message);
    bool of_radius = is_of_radius(claim);
    bool compares = is_of_relation(claim, MILPC_COMPARISON);
    RegionNeed need = of_radius                                ? REGION_AROUND_CENTER
                      : is_of_relation(claim, MILPC_LIPSCHITZ) ? REGION_OF_SLOPES
                                                               : REGION_REQUIRED;
    Status status = check_claim(&arguments, claim);
    // A proof about executions is one about the reals too.
    arguments.values[OPTION_REAL].given &= claim->real;
    milpc_free(claim);
    if (!status && of_radius &&
        (!is_given(&arguments, OPTION_CENTER) || arguments.operand_count != 1))
        return fail("%s: the proof is of a radius, which needs a MODEL and --center FILE", path);
    if (!status && !compares && arguments.operand_count > 2)
        return fail("%s: the proof is about one model", path);
    return status     ? status
           : compares ? with_two_models(&arguments, check)
                      : with_networks(&arguments, need, check);
}

static const Command CHECK_COMMAND = {
    .name = "check",
    .usages = {"MODEL REGION FILE [OPTIONS]", "A B REGION FILE [OPTIONS]",
               "QUERY FILE --network NAME=FILE... [OPTIONS]"},
    .summary = "Check a proof.",
    .description =
        "Checks a FILE that a command wrote with --proof. Give the MODEL, "
        "the REGION and their options as they were given there. It prints valid, what is "
        "proved and under which meaning, and exits with 0; or it names the first step that fails, "
        "and exits with 1. The file says what was asked, so --limit, --rising and the like are "
        "left out. A proof that was written with --real needs it here.",
    .examples = {"milpc-check digits.onnx holds.vnnlib holds.proof --claim unsat"},
    .options = OPTION_LIST(OPTION_CLAIM, REGION_OPTIONS, MODEL_OPTIONS, OBJECTIVE_OPTIONS,
                           OPTION_TIMEOUT, OPTION_THREADS, OPTION_HELP),
    .most_operands = 4,
    .run = run,
};

const Command *const COMMANDS[] = {&CHECK_COMMAND, NULL};
const char COMMAND_PREFIX[] = "milpc-";

int main(int count, char **words) {
    if (count == 2 && strcmp(words[1], "--version") == 0)
        return puts(milpc_version()) < 0;
    Arguments arguments;
    Status status = arguments_parse(&CHECK_COMMAND, count, words, &arguments);
    if (!status && is_given(&arguments, OPTION_HELP)) {
        print_help(&CHECK_COMMAND);
    } else if (!status) {
        watch_begin(&arguments);
        status = run(&arguments);
    }
    arguments_free(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = fail("cannot write the result: %s", strerror(errno));
    return watch_exit_status(status);
}
