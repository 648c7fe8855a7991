#include "frontend/vnnlib/scanner.h"

#include "frontend/vnnlib/vnnlib.h"

static const bool ENDS_WORD[256] = {
    ['\0'] = true, [' '] = true,  ['\t'] = true, ['\n'] = true, ['\v'] = true,
    ['\f'] = true, ['\r'] = true, ['('] = true,  [')'] = true,  ['['] = true,
    [']'] = true,  [';'] = true,  ['"'] = true};

static size_t word_length(const char *at) {
    size_t length = 0;
    while (!ENDS_WORD[(unsigned char)at[length]])
        length++;
    return length;
}

char scan_skip_blanks(Scanner *scanner) {
    const char *at = text_skip_spaces(scanner->at);
    while (*at == ';')
        at = text_skip_spaces(at + strcspn(at, "\r\n"));
    scanner->at = at;
    return *at;
}

bool scan_fail(Scanner *scanner, const char *what) {
    if (!scan_peek(scanner))
        return FAIL(scanner->error, "expected %s, found the end of the file", what);
    scanner->last = scanner->at;
    size_t length = word_length(scanner->at);
    return FAIL(scanner->error, "expected %s, found '%s'", what,
                text_excerpt(scanner->at, length ? length : 1).text);
}

static bool take(Scanner *scanner, char symbol, const char *what) {
    if (scan_peek(scanner) != symbol)
        return scan_fail(scanner, what);
    scanner->at++;
    return true;
}

bool scan_word(Scanner *scanner, const char *what, Word *word) {
    scan_peek(scanner);
    *word = (Word){scanner->at, word_length(scanner->at)};
    if (!word->length)
        return scan_fail(scanner, what);
    scanner->last = scanner->at;
    scanner->at += word->length;
    return true;
}

bool scan_open(Scanner *scanner, const char *what, Word *head) {
    TRY(take(scanner, '(', what));
    if (++scanner->depth > MAX_QUERY_NESTING)
        return FAIL(scanner->error, "parentheses nest deeper than the limit of %d",
                    MAX_QUERY_NESTING);
    return scan_word(scanner, "a keyword or an operator after '('", head);
}

bool scan_close(Scanner *scanner) {
    TRY(take(scanner, ')', "')'"));
    scanner->depth--;
    return true;
}

static bool scan_index(Scanner *scanner, int64_t *index) {
    if (!text_is_digit(scan_peek(scanner)))
        return scan_fail(scanner, "a whole number from 0");
    for (*index = 0; text_is_digit(*scanner->at); scanner->at++) {
        *index = 10 * *index + (*scanner->at - '0');
        if (*index > MAX_GRAPH_ELEMENTS)
            return FAIL(scanner->error, "a size or an index passes the limit of %d",
                        MAX_GRAPH_ELEMENTS);
    }
    return true;
}

bool scan_indices(Scanner *scanner, Shape *indices) {
    TRY(take(scanner, '[', "a shape such as [1,10]"));
    for (indices->rank = 0; scan_peek(scanner) != ']'; indices->rank++) {
        if (indices->rank == MAX_RANK)
            return FAIL(scanner->error, "a tensor has at most %d axes", MAX_RANK);
        TRY(!indices->rank || take(scanner, ',', "',' or ']'"));
        TRY(scan_index(scanner, &indices->dims[indices->rank]));
    }
    scanner->at++;
    return true;
}

// Moves past the "string" or |symbol| that starts here.
static bool skip_quoted(Scanner *scanner) {
    const char *at = scanner->last = scanner->at;
    char quote = *at++;
    while (*at && *at != quote)
        at += quote == '"' && at[0] == '\\' && at[1] ? 2 : 1;
    if (!*at)
        return FAIL(scanner->error, "the quotation mark is never closed");
    scanner->at = at + 1;
    return true;
}

bool scan_string(Scanner *scanner, Arena *arena, const char **string) {
    if (scan_peek(scanner) != '"')
        return scan_fail(scanner, "a name in double quotes");
    TRY(skip_quoted(scanner));
    char *out = NEW(arena, char, (size_t)(scanner->at - scanner->last));
    if (!out)
        return FAIL_MEMORY(scanner->error);
    *string = out;
    for (const char *at = scanner->last + 1; at < scanner->at - 1; at++) {
        bool escaped = *at == '\\';
        at += escaped;
        if (escaped && (*at == 'n' || *at == 't'))
            *out++ = *at == 'n' ? '\n' : '\t';
        else
            *out++ = *at;
    }
    return true;
}

bool scan_skip_arguments(Scanner *scanner) {
    size_t depth = 0;
    for (char next = scan_peek(scanner); next && (depth || next != ')');
         next = scan_peek(scanner)) {
        depth += next == '(';
        depth -= next == ')';
        if (next == '"' || next == '|')
            TRY(skip_quoted(scanner));
        else
            scanner->at++;
    }
    return true;
}
