// A program as the caller reads and writes it.
#ifndef MILPC_API_PROGRAM_H
#define MILPC_API_PROGRAM_H

#include "api/call.h"
#include "backend/lower.h"

static inline LowerSettings lower_settings(const milpc_options *options) {
    return (LowerSettings){.full_relu = options->relu == MILPC_FORM_FULL,
                           .full_max = options->maxpool == MILPC_FORM_FULL,
                           .prefix = options->prefix,
                           .scaled = options->scaled};
}

// Each takes the program over, even on failure, and makes it the call's result.
bool publish_network_program(ApiCall *call, const Problem *problem, Lowered *lowered);
bool publish_field_program(ApiCall *call, Program *program);

#endif
