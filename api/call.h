// What every function of milpc.h does on entry and exit, and the results that it hands out.
//
//     Call call;
//     bool ok = call_begin(&call, options, error) && do_the_work(&call, ...);
//     return call_end(&call, ok, result);
#ifndef MILPC_API_CALL_H
#define MILPC_API_CALL_H

#include "checker/format.h"
#include "milpc.h"
#include "support/arena.h"
#include "support/job.h"

#include <fenv.h>
#include <locale.h>
#include <stdio.h>

typedef struct {
    milpc_options options;
    Job job;
    Progress progress; // the latest
    Error error;
    Restatement restatement; // that its answer rests on
    void *result;            // from `call_result`
    milpc_error *public_error;
    locale_t own_locale, host_locale;
    fenv_t host_arithmetic;
} ApiCall;

// Switches the thread to the C locale and IEEE arithmetic, and checks the options, which may be
// NULL. Whatever it returns, `call_end` must follow, and the Call must not move in between.
bool call_begin(ApiCall *call, const milpc_options *options, milpc_error *error);
// Allocates the call's result, zeroed. `milpc_free` calls `release` on it, unless that is NULL,
// and then frees its arena. NULL on failure.
void *call_result(ApiCall *call, size_t size, void (*release)(void *result));
// Makes the call's result the milpc_text that `fill` writes.
bool call_text_result(ApiCall *call, bool (*fill)(FILE *stream, const void *content, Error *error),
                      const void *content);
// Where to put what a result points to.
Arena *result_arena(void *result);
// Stores the result in `*result_address` if `ok`, and otherwise frees it, stores NULL and passes
// the message on. `result_address` is NULL for a call that has no result.
milpc_status call_end(ApiCall *call, bool ok, void *result_address);

#endif
