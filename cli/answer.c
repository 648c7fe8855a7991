#include "cli/answer.h"

#include "cli/outputs.h"
#include "cli/provenance.h"
#include "cli/watch.h"

#include <stdlib.h>

const char *const VERDICT_WORDS[] = {[MILPC_UNKNOWN] = "unknown",
                                     [MILPC_TIMED_OUT] = "timed-out",
                                     [MILPC_INFEASIBLE] = "unsat",
                                     [MILPC_SOLVED] = "sat"};

const char *status_word(milpc_outcome outcome) {
    static const char *const WORDS[] = {[MILPC_UNKNOWN] = "unknown",
                                        [MILPC_TIMED_OUT] = "timed-out",
                                        [MILPC_INFEASIBLE] = "infeasible",
                                        [MILPC_SOLVED] = "optimal"};
    return WORDS[outcome];
}

void print_reason(const milpc_answer *answer) {
    if (answer->reason)
        (void)fail("%s", answer->reason);
}

void print_answer(const milpc_answer *answer) {
    printf("method: %s\n", answer->method);
    print_vector("x", answer->x);
    print_vector("y", answer->y);
}

Status print_answer_json(json_t *head, const Arguments *arguments, const milpc_problem *problem,
                         const milpc_answer *answer) {
    json_t *tail =
        json_pack("{ss ss? sI sf so so sb}", "method", answer->method, "reason", answer->reason,
                  "subproblems", (json_int_t)answer->subproblems, "seconds", watch_seconds(), "x",
                  json_vector(answer->x), "y", json_vector(answer->y), "proof", answer->has_proof);
    if (json_object_update_new(head, tail) == 0) {
        // CBC proves nothing about executions, though its counterexamples are run.
        bool by_cbc = number_of(arguments, OPTION_METHOD) == MILPC_METHOD_MILP &&
                      answer->outcome != MILPC_SOLVED;
        return print_json_with_provenance(head, arguments, problem,
                                          by_cbc || arguments->command == &OPTIMIZE_COMMAND ||
                                              arguments->command == &LIPSCHITZ_COMMAND);
    }
    json_decref(head);
    return print_json(NULL);
}

Status save_result(const Arguments *arguments, void (*print)(FILE *stream, const void *content),
                   const void *content) {
    const char *path = text_of(arguments, OPTION_RESULT);
    if (!path)
        return STATUS_ANSWERED;
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    if (!stream)
        return fail("out of memory");
    print(stream, content);
    bool whole = !ferror(stream);
    whole &= fclose(stream) == 0;
    milpc_error error = {"out of memory"};
    bool saved = whole && !milpc_write_text(&(milpc_text){data, size}, path, &error);
    free(data);
    return saved ? STATUS_ANSWERED : fail("%s", error.message);
}

Status save_witness(const Arguments *arguments, const milpc_problem *problem,
                    const milpc_answer *answer) {
    const char *path = text_of(arguments, OPTION_WITNESS);
    milpc_error error;
    if (path && !answer->x.values)
        return remove_output(path);
    if (path && milpc_write_inputs(problem, &answer->x, path, &error))
        return fail("%s", error.message);
    return STATUS_ANSWERED;
}
