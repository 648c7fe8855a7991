// The input is a field in UAI format and then, after a NUL, perhaps evidence on it.
#include "mrf/uai.h"
#include "mrf/reduce.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    if (!text)
        return 0;
    memcpy(text, data, size);
    size_t length = strlen(text);
    for (int logarithms = 0; logarithms < 2; logarithms++) {
        Error error;
        Field field;
        Field reduced = {0};
        if (uai_parse(text, length, logarithms, &field, &error)) {
            if (length < size)
                (void)uai_parse_evidence(text + length + 1, size - length - 1, &field, &error);
            if (field_reduce(&field, true, &reduced, &error) &&
                !(field_floor(&reduced) > -INFINITY))
                abort();
        }
        field_free(&reduced);
        field_free(&field);
    }
    free(text);
    return 0;
}
