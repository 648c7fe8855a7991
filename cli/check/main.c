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

static const char *const CLAIMS[] = {[MILPC_CLAIM_UNSAT] = "unsat",
                                     [MILPC_CLAIM_MINIMUM] = "bound",
                                     [MILPC_CLAIM_MAXIMUM] = "bound",
                                     [MILPC_CLAIM_RADIUS_INF] = "radius",
                                     [MILPC_CLAIM_RADIUS_1] = "radius"};

static bool is_of_radius(const milpc_claim *claim) {
    return claim->kind == MILPC_CLAIM_RADIUS_INF || claim->kind == MILPC_CLAIM_RADIUS_1;
}

static const char *norm_of(const milpc_claim *claim) {
    return claim->kind == MILPC_CLAIM_RADIUS_1 ? "1" : "inf";
}

static void print_claim(const Arguments *arguments, const milpc_claim *claim,
                        const milpc_problem *problem) {
    printf("valid\n%s: ", CLAIMS[claim->kind]);
    if (is_of_radius(claim)) {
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
    if (expected && strcmp(expected, CLAIMS[claim->kind]) != 0)
        return fail("the proof's claim is %s, where %s is expected", CLAIMS[claim->kind], expected);
    if (objective.sense != MILPC_NO_OBJECTIVE &&
        (claim->kind !=
             (objective.sense == MILPC_MINIMIZE ? MILPC_CLAIM_MINIMUM : MILPC_CLAIM_MAXIMUM) ||
         strcmp(objective.expression, claim->objective) != 0))
        return fail("the proof is not about that objective as it is typed, but about %s '%.200s'",
                    claim->kind == MILPC_CLAIM_MINIMUM   ? "the least"
                    : claim->kind == MILPC_CLAIM_MAXIMUM ? "the greatest"
                                                         : "a claim of",
                    *claim->objective ? claim->objective : CLAIMS[claim->kind]);
    const char *norm = text_of(arguments, OPTION_NORM);
    if (norm && is_of_radius(claim) && strcmp(norm, norm_of(claim)) != 0)
        return fail("the proof is not of a radius in the %s norm", norm);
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
    Status status = check_claim(&arguments, claim);
    // A proof about executions is one about the reals too.
    arguments.values[OPTION_REAL].given &= claim->real;
    milpc_free(claim);
    if (!status && of_radius &&
        (!is_given(&arguments, OPTION_CENTER) || arguments.operand_count != 1))
        return fail("%s: the proof is of a radius, which needs a MODEL and --center FILE", path);
    return status ? status
                  : with_networks(&arguments, of_radius ? REGION_AROUND_CENTER : REGION_REQUIRED,
                                  check);
}

static const Command CHECK_COMMAND = {
    .name = "check",
    .usages = {"MODEL REGION FILE [OPTIONS]", "QUERY FILE --network NAME=FILE... [OPTIONS]"},
    .summary = "Check a proof.",
    .description =
        "Checks a FILE that verify, optimize, radius or batch wrote with --proof. Give the MODEL, "
        "the REGION and their options as they were given there. It prints valid, what is "
        "proved and under which meaning, and exits with 0; or it names the first step that fails, "
        "and exits with 1. A proof of unsat or of a radius over the reals alone needs --real.",
    .examples = {"milpc-check digits.onnx holds.vnnlib holds.proof --claim unsat"},
    .options = OPTION_LIST(OPTION_CLAIM, REGION_OPTIONS, MODEL_OPTIONS, OBJECTIVE_OPTIONS,
                           OPTION_TIMEOUT, OPTION_THREADS, OPTION_HELP),
    .most_operands = 3,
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
