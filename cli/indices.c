#include "cli/indices.h"

#include "cli/print.h"

#include <ctype.h>
#include <stdlib.h>

// More than any model has inputs.
enum { MOST_INDICES = 1 << 27 };

static bool read_index(const char **at, size_t *index) {
    char *end = NULL;
    if (!isdigit((unsigned char)**at))
        return false;
    *index = strtoul(*at, &end, 10);
    *at = end;
    return *index < MOST_INDICES;
}

// Counts them, and stores them too unless `values` is NULL.
static bool scan(const char *at, size_t *values, size_t *count) {
    for (*count = 0;; at++) {
        size_t first = 0;
        if (!read_index(&at, &first))
            return false;
        size_t last = first;
        bool is_range = *at == '-';
        at += is_range;
        if ((is_range && !read_index(&at, &last)) || last < first || *count >= MOST_INDICES)
            return false;
        for (size_t index = first; values && index <= last; index++)
            values[*count + index - first] = index;
        *count += last - first + 1;
        if (*at != ',')
            return !*at;
    }
}

Status read_indices(const Arguments *arguments, OptionId option, const char *text,
                    milpc_indices *indices) {
    if (!scan(text, NULL, &indices->count))
        return usage_error(arguments, "--%s takes numbers and ranges, as in 0,3-5, not '%s'",
                           OPTIONS[option].name, text);
    size_t *values = calloc(indices->count, sizeof *values);
    indices->values = values;
    return values && scan(text, values, &indices->count) ? STATUS_ANSWERED : fail("out of memory");
}
