// What the commands that search report alike.
#ifndef MILPC_CLI_ANSWER_H
#define MILPC_CLI_ANSWER_H

#include "cli/print.h"

// By outcome.
extern const char *const VERDICT_WORDS[];

// The end of the JSON object of a run that found nothing in time.
#define NO_ANSWER_JSON                                                                             \
    "\"method\": \"none\", \"reason\": \"time ran out in a step that cannot stop; stderr has the " \
    "last progress\", \"x\": null, \"y\": null, \"proof\": false}\n"

// "optimal", "infeasible", "timed-out" or "unknown".
const char *status_word(milpc_outcome outcome);
// Says on stderr why the outcome is unknown, if it is.
void print_reason(const milpc_answer *answer);
// The lines for the method and the point.
void print_answer(const milpc_answer *answer);
// Adds the same to the command's own keys in `head`, then prints and releases it.
Status print_answer_json(json_t *head, const Arguments *arguments, const milpc_problem *problem,
                         const milpc_answer *answer);
// Does what --result asks, with the text that `print` writes.
Status save_result(const Arguments *arguments, void (*print)(FILE *stream, const void *content),
                   const void *content);
// Does what --witness asks. Without a point, no file is left under that name.
Status save_witness(const Arguments *arguments, const milpc_problem *problem,
                    const milpc_answer *answer);

#endif
