// The tokens of VNN-LIB: parentheses, words, index lists and strings.
#ifndef MILPC_FRONTEND_VNNLIB_SCANNER_H
#define MILPC_FRONTEND_VNNLIB_SCANNER_H

#include "frontend/text.h"
#include "ir/shape.h"
#include "support/arena.h"

#include <string.h>

typedef struct {
    const char *at;
    size_t length;
} Word;

typedef struct {
    const char *at;   // the next byte; the text ends with its only NUL
    const char *last; // where the latest token starts, which is the place of any error
    int depth;        // of open parentheses
    Error *error;
} Scanner;

// Skips spaces and comments, and returns the next byte without taking it.
char scan_skip_blanks(Scanner *scanner);

// The same, with the common case inline: a token that follows at once, or after one space.
static inline char scan_peek(Scanner *scanner) {
    scanner->at += *scanner->at == ' ';
    char next = *scanner->at;
    if (next > ' ' && next != ';')
        return next;
    return scan_skip_blanks(scanner);
}

// Fails with "expected `what`, found" the next token.
bool scan_fail(Scanner *scanner, const char *what);
bool scan_word(Scanner *scanner, const char *what, Word *word);
// Takes '(' and the word after it.
bool scan_open(Scanner *scanner, const char *what, Word *head);
bool scan_close(Scanner *scanner);
// Takes a list such as [1,3,32] or [].
bool scan_indices(Scanner *scanner, Shape *indices);
// Takes a string in double quotes, and undoes its escapes.
bool scan_string(Scanner *scanner, Arena *arena, const char **string);
// Skips whatever comes before the ')' of the list that is open.
bool scan_skip_arguments(Scanner *scanner);

static inline bool word_is(Word word, const char *text) {
    return word.length == strlen(text) && memcmp(word.at, text, word.length) == 0;
}

// For a "%s" in a message.
#define WORD_TEXT(word) (text_excerpt((word).at, (word).length).text)

#endif
