// Any text is refused with a message, or read into a formula that keeps the IR's promises.
#include "frontend/vnnlib/vnnlib.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_sound(const Query *query, const Formula *formula, int depth) {
    const Expression *expression = &formula->expression;
    TRY(depth <= MAX_FORMULA_DEPTH && isfinite(expression->constant));
    TRY(expression->constant_error >= 0 && isfinite(expression->constant_error));
    TRY(expression->relative_error >= 0 && expression->relative_error < 1);
    TRY(formula_is_comparison(formula) == (expression->count > 0));
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        TRY(isfinite(term->coefficient) && term->coefficient != 0);
        TRY(term->index < query->variable_count[term->role]);
        TRY(!k || term[-1].role < term->role ||
            (term[-1].role == term->role && term[-1].index < term->index));
    }
    for (size_t c = 0; c < formula->child_count; c++)
        TRY(is_sound(query, &formula->children[c], depth + 1));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    if (!text)
        return 0;
    memcpy(text, data, size);
    Arena arena = {0};
    Query query;
    Error error = {""};
    bool read = vnnlib_parse(text, size, "fuzz", size % 2, &arena, &query, &error);
    free(text);
    if (read ? !is_sound(&query, &query.property, 1) : strncmp(error.message, "fuzz:", 5) != 0)
        abort();
    arena_free(&arena);
    return 0;
}
