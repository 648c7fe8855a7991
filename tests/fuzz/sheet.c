// Any bytes, read as a CSV file of samples, are refused with a message or give finite numbers.
#include "frontend/sheet.h"
#include "ir/operator.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Sheet sheet;
    Error error = {""};
    char *text = calloc(size + 1, 1);
    if (text && (sheet_parse("fuzz", memcpy(text, data, size), size, &arena, &sheet, &error)
                     ? !sheet.columns || !all_finite(sheet.values, sheet.rows * sheet.columns)
                     : !error.message[0]))
        abort();
    free(text);
    arena_free(&arena);
    return 0;
}
