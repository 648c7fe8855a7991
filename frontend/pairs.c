#include "frontend/pairs.h"

#include "frontend/text.h"

#include <string.h>

static bool take(const char **at, char wanted) {
    *at = text_skip_spaces(*at);
    TRY(**at == wanted);
    ++*at;
    return true;
}

static bool take_opening(const char **at, char *closing) {
    *closing = take(at, '[') ? ']' : ')';
    return *closing == ']' || take(at, '(');
}

// Copies the string to `*room`, and moves that past it.
static bool take_string(const char **at, char **room, const char **string) {
    char quote = take(at, '"') ? '"' : '\'';
    TRY(quote == '"' || take(at, quote));
    *string = *room;
    for (; **at != quote; ++*at) {
        bool escaped = **at == '\\';
        *at += escaped;
        TRY(**at && (!escaped || strchr("\\'\"", **at)));
        *(*room)++ = **at;
    }
    ++*at;
    *(*room)++ = '\0';
    return **string;
}

static bool take_pair(const char **at, char **room, Pair *pair) {
    char closing = 0;
    TRY(take_opening(at, &closing) && take_string(at, room, &pair->name) && take(at, ',') &&
        take_string(at, room, &pair->file));
    (void)take(at, ',');
    return take(at, closing);
}

static bool take_pairs(const char **at, char *room, Pair *pairs, size_t *count) {
    char closing = 0;
    TRY(take_opening(at, &closing));
    for (*count = 0;;) {
        TRY(take_pair(at, &room, &pairs[(*count)++]));
        bool comma = take(at, ',');
        if (take(at, closing))
            return !*text_skip_spaces(*at);
        TRY(comma);
    }
}

bool looks_like_pairs(const char *text) {
    char closing = 0;
    return take_opening(&text, &closing) &&
           (take_opening(&text, &closing) || take(&text, '\'') || take(&text, '"'));
}

bool pairs_parse(const char *text, Arena *arena, Pair **pairs, size_t *count, Error *error) {
    size_t length = strlen(text);
    char *room = NEW(arena, char, length + 1);
    *pairs = NEW(arena, Pair, length / strlen("('f','a')") + 1);
    TRY(arena_ok(arena, error));
    const char *at = text;
    return take_pairs(&at, room, *pairs, count) ||
           FAIL(error,
                "expected networks as in \"[('f', 'a.onnx'), ('g', 'b.onnx')]\", in double quotes "
                "as a whole, but character %zu of %s does not fit",
                (size_t)(at - text) + 1, text_excerpt(text, length).text);
}
