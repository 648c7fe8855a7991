// What tells one question of a batch from another under the same names.
#include "frontend/onnx/external.h"
#include "milpc.h"
#include "support/file.h"

#include <zlib.h>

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
