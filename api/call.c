#include "api/call.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

_Static_assert(sizeof(Error) == sizeof(milpc_error), "a message must fit the caller's buffer");

// Lies just before each result.
typedef struct {
    _Alignas(max_align_t) Arena arena;
    void (*release)(void *result);
} Owner;

static Owner *owner_of(void *result) {
    return (Owner *)result - 1;
}

void *call_result(ApiCall *call, size_t size, void (*release)(void *result)) {
    Owner *owner = calloc(1, sizeof *owner + size);
    if (!owner) {
        (void)FAIL_MEMORY(&call->error);
        return NULL;
    }
    owner->release = release;
    call->result = owner + 1;
    return call->result;
}

Arena *result_arena(void *result) {
    return &owner_of(result)->arena;
}

static void release_text(void *text) {
    free((char *)((milpc_text *)text)->data);
}

bool call_text_result(ApiCall *call, bool (*fill)(FILE *stream, const void *content, Error *error),
                      const void *content) {
    milpc_text *text = call_result(call, sizeof *text, release_text);
    TRY(text);
    char *data = NULL;
    FILE *stream = open_memstream(&data, &text->size);
    if (!stream)
        return FAIL_MEMORY(&call->error);
    bool ok = fill(stream, content, &call->error);
    bool written = !ferror(stream);
    written &= fclose(stream) == 0;
    text->data = data;
    return ok && (written || FAIL_MEMORY(&call->error));
}

void milpc_free(void *result) {
    if (!result)
        return;
    Owner *owner = owner_of(result);
    if (owner->release)
        owner->release(result);
    arena_free(&owner->arena);
    free(owner);
}

void milpc_default_options(milpc_options *options) {
    *options = (milpc_options){.attack = true, .gap = 1e-6, .timeout = INFINITY};
}

static int available_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

// The listener is the host's code, so it gets the host's locale.
static void forward_progress(void *listener, const Progress *progress) {
    ApiCall *call = listener;
    call->progress = *progress;
    if (!call->options.progress)
        return;
    milpc_progress told = {progress->phase, progress->done,      progress->total, progress->open,
                           progress->bound, progress->incumbent, progress->cases};
    uselocale(call->host_locale);
    call->options.progress(call->options.listener, &told);
    uselocale(call->own_locale);
    fesetenv(FE_DFL_ENV);
}

static bool check_options(const milpc_options *options, Error *error) {
    if ((unsigned)options->bounds > MILPC_BOUNDS_MILP ||
        (unsigned)options->relu > MILPC_FORM_FULL || (unsigned)options->maxpool > MILPC_FORM_FULL ||
        (unsigned)options->method > MILPC_METHOD_MILP)
        return FAIL(error, "an option has a value outside its enumeration");
    if (!(options->tolerance >= 0) || isinf(options->tolerance))
        return FAIL(error, "the tolerance must be finite and at least 0, not %g",
                    options->tolerance);
    if (!(options->gap >= 0) || isinf(options->gap))
        return FAIL(error, "the gap must be finite and at least 0, not %g", options->gap);
    if (!(options->timeout >= 0))
        return FAIL(error, "the timeout must be at least 0, not %g", options->timeout);
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return FAIL(error, "the number of threads must be at most %d, not %d", MAX_THREADS,
                    options->threads);
    return true;
}

bool call_begin(ApiCall *call, const milpc_options *options, milpc_error *error) {
    *call =
        (ApiCall){.public_error = error, .own_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!call->own_locale)
        return FAIL_MEMORY(&call->error);
    call->host_locale = uselocale(call->own_locale);
    // The host may flush subnormals, trap, or round in another direction. Threads inherit this.
    fegetenv(&call->host_arithmetic);
    fesetenv(FE_DFL_ENV);
    milpc_default_options(&call->options);
    if (options)
        call->options = *options;
    call->job = (Job){
        .deadline = clock_now() + call->options.timeout,
        .cancelled = call->options.cancel,
        .threads = call->options.threads ? call->options.threads : available_cores(),
        .report = forward_progress,
        .listener = call,
    };
    TRY(check_options(&call->options, &call->error));
    call->job.pool = thread_pool_new(call->job.threads);
    return call->job.pool || FAIL_MEMORY(&call->error);
}

milpc_status call_end(ApiCall *call, bool ok, void *result_address) {
    thread_pool_free(call->job.pool);
    ok = ok && (!call->result || arena_ok(result_arena(call->result), &call->error));
    if (!ok) {
        milpc_free(call->result);
        call->result = NULL;
        if (call->public_error)
            memcpy(call->public_error->message, call->error.message, sizeof call->error.message);
    }
    if (result_address)
        memcpy(result_address, &call->result, sizeof call->result);
    if (call->own_locale) {
        fesetenv(&call->host_arithmetic);
        uselocale(call->host_locale);
        freelocale(call->own_locale);
    }
    return ok ? MILPC_OK : MILPC_FAILED;
}
