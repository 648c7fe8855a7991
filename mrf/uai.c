#include "mrf/uai.h"

#include "frontend/text.h"
#include "support/file.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_FILE_BYTES = 1 << 30 };
// Beside a larger cost, a double keeps too few digits of an ordinary one.
#define MAX_LOGARITHM 1e12

typedef struct {
    const char *start, *end;
    const char *word, *at; // the last word read, and its end
    Error *error;
} UaiReader;

static bool reader_begin(UaiReader *reader, const char *data, size_t size, Error *error) {
    *reader = (UaiReader){.end = data + size, .error = error};
    TRY(text_begin(data, size, &reader->start, error));
    reader->word = reader->at = reader->start;
    return true;
}

// At the end of the file, `word` stays where it was, for the line of a message.
static bool next_word(UaiReader *reader) {
    const char *at = text_skip_spaces(reader->at);
    if (!*at)
        return false;
    reader->word = at;
    while (*at && !text_is_space(*at))
        at++;
    reader->at = at;
    return true;
}

static bool word_is(const UaiReader *reader, const char *text) {
    size_t length = strlen(text);
    return (size_t)(reader->at - reader->word) == length &&
           !strncasecmp(reader->word, text, length);
}

static Excerpt word_excerpt(const UaiReader *reader) {
    return text_excerpt(reader->word, (size_t)(reader->at - reader->word));
}

static void locate(const UaiReader *reader) {
    error_prefix(reader->error, "line %zu: ", text_line(reader->start, reader->word));
}

#define FAIL_AT(reader, ...) (error_set((reader)->error, __VA_ARGS__), locate(reader), false)

static bool expect_word(UaiReader *reader, const char *what) {
    return next_word(reader) || FAIL_AT(reader, "the file ends where %s should follow", what);
}

static bool fail_expected(const UaiReader *reader, const char *what) {
    return FAIL_AT(reader, "expected %s, found '%s'", what, word_excerpt(reader).text);
}

static bool read_count(UaiReader *reader, const char *what, uint32_t *count) {
    TRY(expect_word(reader, what));
    double value = 0;
    if (text_number(reader->word, &value) != reader->at || value < 0 || value != floor(value))
        return fail_expected(reader, what);
    if (value > MAX_FIELD_ENTRIES)
        return FAIL_AT(reader, "%s is too large for %s", word_excerpt(reader).text, what);
    *count = (uint32_t)value;
    return true;
}

// Room for `count` things of a word each, but no more than the rest of the file can fill.
static void *allocate_words(const UaiReader *reader, Arena *arena, size_t count, size_t size) {
    size_t most = (size_t)(reader->end - reader->at) / 2 + 1;
    return arena_allocate(arena, count < most ? count : most, size);
}

static bool read_variable(UaiReader *reader, uint32_t variable_count, uint32_t *variable) {
    TRY(read_count(reader, "a variable's index", variable));
    return *variable < variable_count ||
           FAIL_AT(reader, "there is no variable %u: the field has %u, numbered from 0", *variable,
                   variable_count);
}

typedef struct {
    Arena arena;
    uint32_t variable_count, factor_count;
    uint32_t *label_counts;
    Factor *factors;
    size_t entry_count;
} Preamble;

static bool read_label_counts(UaiReader *reader, Preamble *preamble) {
    TRY(read_count(reader, "the number of variables", &preamble->variable_count));
    uint32_t *counts =
        allocate_words(reader, &preamble->arena, preamble->variable_count, sizeof *counts);
    TRY(arena_ok(&preamble->arena, reader->error));
    preamble->label_counts = counts;
    for (uint32_t a = 0, nodes = 0; a < preamble->variable_count; a++) {
        TRY(read_count(reader, "a number of labels", &counts[a]));
        if (!counts[a])
            return FAIL_AT(reader, "variable %u has no labels", a);
        nodes += counts[a];
        if (nodes > MAX_FIELD_NODES)
            return FAIL_AT(reader, "more labels in all than the limit of %d", MAX_FIELD_NODES);
    }
    return true;
}

static bool read_scope(UaiReader *reader, Preamble *preamble, uint32_t f) {
    uint32_t arity = 0;
    TRY(read_count(reader, "the size of a factor's scope", &arity));
    if (arity > MAX_ARITY)
        return FAIL_AT(reader, "factor %u has %u variables, more than the limit of %d", f, arity,
                       MAX_ARITY);
    uint32_t *scope = NEW(&preamble->arena, uint32_t, arity);
    TRY(arena_ok(&preamble->arena, reader->error));
    double length = 1;
    for (uint32_t k = 0; k < arity; k++) {
        TRY(read_variable(reader, preamble->variable_count, &scope[k]));
        for (uint32_t earlier = 0; earlier < k; earlier++)
            if (scope[earlier] == scope[k])
                return FAIL_AT(reader, "factor %u names variable %u twice", f, scope[k]);
        length *= preamble->label_counts[scope[k]];
    }
    if ((double)preamble->entry_count + length > MAX_FIELD_ENTRIES)
        return FAIL_AT(reader, "more table entries than the limit of %d, with factor %u",
                       MAX_FIELD_ENTRIES, f);
    preamble->factors[f] = (Factor){arity, (uint32_t)length, scope, NULL};
    preamble->entry_count += (size_t)length;
    return true;
}

static bool read_scopes(UaiReader *reader, Preamble *preamble) {
    TRY(read_count(reader, "the number of factors", &preamble->factor_count));
    preamble->factors =
        allocate_words(reader, &preamble->arena, preamble->factor_count, sizeof(Factor));
    TRY(arena_ok(&preamble->arena, reader->error));
    for (uint32_t f = 0; f < preamble->factor_count; f++)
        TRY(read_scope(reader, preamble, f));
    return true;
}

static bool read_logarithm(UaiReader *reader, double *cost) {
    double entry = -INFINITY;
    if (text_number(reader->word, &entry) != reader->at && !word_is(reader, "-inf") &&
        !word_is(reader, "-infinity"))
        return fail_expected(reader, "a table entry");
    if (isfinite(entry) && fabs(entry) > MAX_LOGARITHM)
        return FAIL_AT(reader, "the entry %s is beyond the limit of +-%g; write -inf to forbid it",
                       word_excerpt(reader).text, MAX_LOGARITHM);
    *cost = -entry;
    return true;
}

static bool read_potential(UaiReader *reader, double *cost) {
    double entry = 0;
    if (text_number(reader->word, &entry) != reader->at)
        return fail_expected(reader, "a table entry");
    bool zero = !text_is_digit(reader->word[strspn(reader->word, "+-0.")]);
    if (*reader->word == '-' && !zero)
        return FAIL_AT(reader, "negative entry %s; a file of logarithms must be named *.LG",
                       word_excerpt(reader).text);
    if (entry >= DBL_MIN || zero) {
        *cost = -log(entry);
        return true;
    }
    // A double would lose digits of the entry, or make it forbid.
    long double tiny = strtold(reader->word, NULL);
    if (tiny < LDBL_MIN)
        return FAIL_AT(reader, "the entry %s is too small; use logarithms (*.LG)",
                       word_excerpt(reader).text);
    *cost = (double)-logl(tiny);
    return true;
}

static bool read_tables(UaiReader *reader, Preamble *preamble, bool logarithms) {
    double *cost = allocate_words(reader, &preamble->arena, preamble->entry_count, sizeof *cost);
    TRY(arena_ok(&preamble->arena, reader->error));
    for (uint32_t f = 0; f < preamble->factor_count; f++) {
        uint32_t length = 0;
        TRY(read_count(reader, "the length of a table", &length));
        uint32_t needed = preamble->factors[f].length;
        if (length != needed)
            return FAIL_AT(reader, "factor %u has a table of %u entries, but its scope needs %u", f,
                           length, needed);
        preamble->factors[f].costs = cost;
        for (; length; length--, cost++) {
            TRY(expect_word(reader, "a table entry"));
            TRY(logarithms ? read_logarithm(reader, cost) : read_potential(reader, cost));
        }
    }
    return !next_word(reader) || fail_expected(reader, "the end of the file after the last table");
}

bool uai_parse(const char *data, size_t size, bool logarithms, Field *field, Error *error) {
    *field = (Field){0};
    UaiReader reader;
    TRY(reader_begin(&reader, data, size, error));
    TRY(expect_word(&reader, "MARKOV"));
    if (!word_is(&reader, "MARKOV") && !word_is(&reader, "BAYES"))
        return fail_expected(&reader,
                             "MARKOV or BAYES, with which a random field in UAI format begins");
    Preamble preamble = {0};
    bool ok = read_label_counts(&reader, &preamble) && read_scopes(&reader, &preamble) &&
              read_tables(&reader, &preamble, logarithms) &&
              field_build(preamble.label_counts, preamble.variable_count, preamble.factors,
                          preamble.factor_count, field, error);
    arena_free(&preamble.arena);
    return ok;
}

bool uai_parse_evidence(const char *data, size_t size, Field *field, Error *error) {
    UaiReader reader;
    TRY(reader_begin(&reader, data, size, error));
    size_t words = 0;
    for (UaiReader ahead = reader; next_word(&ahead);)
        words++;
    uint32_t count = 0;
    TRY(read_count(&reader, "the number of observed variables", &count));
    // The form of 2010 begins with a number of samples, which makes the number of words even.
    if (count == 1 && words % 2 == 0)
        TRY(read_count(&reader, "the number of observed variables", &count));
    for (; count; count--) {
        uint32_t variable = 0;
        uint32_t label = 0;
        TRY(read_variable(&reader, field->variable_count, &variable));
        TRY(read_count(&reader, "a label", &label));
        if (label >= field_labels(field, variable))
            return FAIL_AT(&reader, "variable %u has no label %u: it has %u, numbered from 0",
                           variable, label, field_labels(field, variable));
        field_observe(field, variable, label);
    }
    return !next_word(&reader) || fail_expected(&reader, "the end of the evidence");
}

static bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    size_t wanted = strlen(extension);
    if (length > 3 &&
        (!strcasecmp(path + length - 3, ".gz") || !strcasecmp(path + length - 3, ".xz")))
        length -= 3;
    return length >= wanted && !strncasecmp(path + length - wanted, extension, wanted);
}

bool uai_is_field_path(const char *path) {
    return has_extension(path, ".uai") || has_extension(path, ".LG");
}

static bool read_file(const char *path, bool evidence, Field *field, Error *error) {
    Bytes bytes;
    TRY(file_read(path, MAX_FILE_BYTES, &bytes, error));
    bool ok = evidence
                  ? uai_parse_evidence(bytes.data, bytes.size, field, error)
                  : uai_parse(bytes.data, bytes.size, has_extension(path, ".LG"), field, error);
    free(bytes.data);
    if (!ok)
        error_prefix(error, "%s: ", path);
    return ok;
}

bool uai_read(const char *path, Field *field, Error *error) {
    *field = (Field){0};
    return read_file(path, false, field, error);
}

bool uai_read_evidence(const char *path, Field *field, Error *error) {
    return read_file(path, true, field, error);
}
