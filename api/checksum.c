// What tells one question of a batch from another under the same names.
#include "api/call.h"
#include "frontend/onnx/external.h"
#include "milpc.h"
#include "support/file.h"

#include <ctype.h>
#include <string.h>
#include <zlib.h>

enum { LONGEST_STEM = 100 };

static bool add_external_file(void *context, const char *path, bool is_readable) {
    uint32_t *sum = context;
    // Even a missing file leaves a mark, so that no result of the model's file alone can match.
    *sum = (uint32_t)crc32(*sum, (const Bytef *)"+", 1);
    if (is_readable)
        *sum = file_checksum(*sum, path);
    return true;
}

uint32_t milpc_checksum(uint32_t so_far, const char *path) {
    uint32_t sum = file_checksum(so_far, path);
    (void)external_visit(path, add_external_file, &sum);
    return sum;
}

// Without folders and endings, and cut short enough for any file system.
static void put_stem(FILE *stream, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *ending = strstr(name, ".onnx") ? strstr(name, ".onnx") : strstr(name, ".vnnlib");
    for (const char *at = name; *at && at != ending && at - name < LONGEST_STEM; at++)
        fputc(isalnum((unsigned char)*at) || (*at == '.' && at > name) ? *at : '_', stream);
}

typedef struct {
    const char *folder;
    const milpc_record *record;
} ProofPlace;

static bool put_proof_path(FILE *stream, const void *content, Error *error) {
    (void)error;
    const ProofPlace *place = content;
    fprintf(stream, "%s/", place->folder);
    put_stem(stream, place->record->model);
    fputc('-', stream);
    put_stem(stream, place->record->property);
    fprintf(stream, "-%u%s.proof", place->record->checksum, place->record->real ? "-real" : "");
    return true;
}

milpc_status milpc_name_proof(const char *folder, const milpc_record *record, milpc_text **path,
                              milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) &&
              call_text_result(&call, put_proof_path, &(ProofPlace){folder, record});
    return call_end(&call, ok, path);
}

uint32_t milpc_checksum_options(uint32_t so_far, const milpc_options *options) {
    if (!options)
        return so_far;
    const Bytef choices[] = {options->method, options->bounds, options->relu, options->maxpool,
                             !options->attack};
    for (size_t i = 0; i < sizeof choices; i++)
        if (choices[i])
            return (uint32_t)crc32(so_far, choices, sizeof choices);
    return so_far;
}
