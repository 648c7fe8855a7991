// What the commands on networks share: MODEL, REGION and OBJECTIVE.
#ifndef MILPC_CLI_SOURCE_H
#define MILPC_CLI_SOURCE_H

#include "cli/command.h"
#include "cli/field.h"
#include "milpc.h"

typedef enum {
    REGION_OPTIONAL,
    REGION_TO_SHOW, // likewise, and the model may have refused nodes
    REGION_REQUIRED,
    REGION_OF_SLOPES,     // likewise, but --norm is not the ball's
    REGION_AROUND_CENTER, // needs neither --eps nor --label
} RegionNeed;

typedef Status ProblemQuestion(const Arguments *arguments, const milpc_problem *problem);

// Opens the problem that the arguments describe, asks `question` of it, and frees it.
Status with_networks(const Arguments *arguments, RegionNeed need, ProblemQuestion *question);

// The same, for a command that a user might also give a random field.
static inline Status with_problem(const Arguments *arguments, RegionNeed need,
                                  ProblemQuestion *question) {
    Status status = refuse_field(arguments);
    return status ? status : with_networks(arguments, need, question);
}

// The same for a comparison, whose second operand is a model too.
Status with_two_models(const Arguments *arguments, ProblemQuestion *question);

typedef Status ModelQuestion(const Arguments *arguments, const milpc_network *network,
                             const milpc_region *region);

// For a command that opens MODEL itself, and whose second operand is no REGION.
Status with_model(const Arguments *arguments, ModelQuestion *question);

milpc_objective objective_of(const Arguments *arguments);

#endif
