// What an audit needs to tell which files an answer is about.
#include "api/call.h"
#include "api/problem.h"
#include "support/file.h"

#include <errno.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <string.h>

static const char *digest_text(struct sha256_ctx *state, Arena *arena) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[2 * SHA256_DIGEST_SIZE + 1] = "";
    sha256_digest(state, SHA256_DIGEST_SIZE, digest);
    base16_encode_update(text, SHA256_DIGEST_SIZE, digest);
    return arena_format(arena, "%s", text);
}

static const char *hash_center(const milpc_problem *opened, Arena *arena) {
    struct sha256_ctx state;
    sha256_init(&state);
    sha256_update(&state, opened->signature.input_count * sizeof(double),
                  (const uint8_t *)opened->center);
    return digest_text(&state, arena);
}

static bool hash_file(const char *path, Arena *arena, const char **hash, Error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "%s: %s", path, strerror(errno));
    struct sha256_ctx state;
    uint8_t piece[1 << 16];
    sha256_init(&state);
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream)) > 0;)
        sha256_update(&state, size, piece);
    bool whole = !ferror(stream);
    (void)fclose(stream);
    *hash = digest_text(&state, arena);
    return whole || FAIL(error, "%s: could not be read", path);
}

static bool trace_sources(ApiCall *call, const milpc_problem *opened) {
    milpc_provenance *provenance = call_result(call, sizeof *provenance, NULL);
    TRY(provenance);
    Arena *arena = result_arena(provenance);
    milpc_source *sources = COPY(arena, milpc_source, opened->sources, opened->source_count);
    TRY(arena_ok(arena, &call->error));
    *provenance = (milpc_provenance){opened->real, sources, opened->source_count,
                                     opened->center ? hash_center(opened, arena) : NULL};
    for (milpc_source *source = sources; source < sources + opened->source_count; source++) {
        TRY(!file_is_regular(source->path) ||
            hash_file(source->path, arena, &source->sha256, &call->error));
        source->path = arena_format(arena, "%s", source->path);
    }
    return true;
}

milpc_status milpc_trace_sources(const milpc_problem *problem, milpc_provenance **provenance,
                                 milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && trace_sources(&call, problem);
    return call_end(&call, ok, provenance);
}
