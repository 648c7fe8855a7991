#include "frontend/vnnlib/vnnlib.h"

#include "frontend/vnnlib/assertions.h"
#include "frontend/vnnlib/emptiness.h"
#include "support/file.h"

#include <stdlib.h>

typedef struct {
    Scanner scanner;
    Declarations scope;
    Assertions assertions;
    bool asked; // by check-sat or exit, after which an assertion would start another query
} VnnlibReader;

static bool read_version(Scanner *scanner) {
    Word version;
    TRY(scan_word(scanner, "a version such as <2.0>", &version));
    bool known = strncmp(version.at, "<1.", 3) == 0 || strncmp(version.at, "<2.", 3) == 0;
    return (known && version.at[version.length - 1] == '>') ||
           FAIL(scanner->error, "expected the version <1.x> or <2.x>, found '%s'",
                WORD_TEXT(version));
}

// The SMT-LIB commands that cannot change what a query means.
static bool is_remark(Word command) {
    static const char *const REMARKS[] = {"set-logic", "set-info",  "set-option", "get-info",
                                          "get-model", "get-value", "echo"};
    for (size_t i = 0; i < sizeof REMARKS / sizeof *REMARKS; i++)
        if (word_is(command, REMARKS[i]))
            return true;
    return false;
}

static bool read_arguments(VnnlibReader *reader, Word command) {
    Error *error = reader->scanner.error;
    if (word_is(command, "assert"))
        return reader->asked
                   ? FAIL(error, "an assertion follows check-sat or exit; a file holds one query")
                   : assertions_read(&reader->assertions);
    if (word_is(command, "declare-const") || word_is(command, "declare-fun"))
        return declare_constant(&reader->scope, word_is(command, "declare-fun"));
    if (word_is(command, "declare-network"))
        return declare_network(&reader->scope);
    if (word_is(command, "vnnlib-version"))
        return read_version(&reader->scanner);
    if (is_remark(command))
        return scan_skip_arguments(&reader->scanner);
    reader->asked = word_is(command, "check-sat") || word_is(command, "exit");
    return reader->asked || FAIL(error, "the command '%s' is not supported", WORD_TEXT(command));
}

static bool read_command(VnnlibReader *reader) {
    Scanner *scanner = &reader->scanner;
    const char *start = scanner->last = scanner->at;
    Word command;
    if (scan_open(scanner, "a VNN-LIB command, such as (assert ...)", &command) &&
        read_arguments(reader, command) && scan_close(scanner))
        return true;
    // A missing ')' shows only lines later, and as some other fault.
    Error ignored;
    Scanner rest = {.at = start + 1, .error = &ignored};
    if (*start != '(' || scanner->depth > MAX_QUERY_NESTING || !scan_skip_arguments(&rest) ||
        *rest.at)
        return false;
    scanner->last = start;
    return FAIL(scanner->error, "a '(' of this command is never closed");
}

static bool read_commands(VnnlibReader *reader, const char *start, const char *source) {
    Error *error = reader->scanner.error;
    while (scan_peek(&reader->scanner)) {
        if (!read_command(reader)) {
            error_prefix(error, "%s:%zu: ", source, text_line(start, reader->scanner.last));
            return false;
        }
    }
    if (!reader->scope.query->variable_count[ROLE_INPUT])
        return FAIL(error, "%s: the property declares no input", source);
    return assertions_finish(&reader->assertions, &reader->scope.query->property);
}

static bool read_query(const char *start, bool over_reals, size_t stop_at, Arena *arena,
                       Query *query, Error *error) {
    Arena scratch = {0};
    VnnlibReader reader = {.scanner = {.at = start, .last = start, .error = error}};
    reader.scope = (Declarations){&reader.scanner,  query,    arena, &scratch, over_reals,
                                  .counted = start, .line = 1};
    reader.assertions = assertions_begin(&reader.scope);
    reader.assertions.stop_at = stop_at;
    bool ok = read_commands(&reader, start, query->source);
    assertions_free(&reader.assertions);
    arena_free(&scratch);
    return ok;
}

// Formulas keep no lines. Reading again as far as the bound to blame gives the message its place.
static bool check_region(const char *start, bool over_reals, const Query *query, Error *error) {
    Arena scratch = {0};
    size_t blamed = 0;
    bool ok = check_input_bounds(query, &scratch, &blamed, error);
    if (blamed)
        (void)read_query(start, over_reals, blamed, &scratch, &(Query){.source = query->source},
                         error);
    else if (!ok)
        error_prefix(error, "%s: ", query->source);
    arena_free(&scratch);
    return ok;
}

bool vnnlib_parse(const char *text, size_t size, const char *source, bool over_reals, Arena *arena,
                  Query *query, Error *error) {
    *query = (Query){.source = arena_format(arena, "%s", source)};
    if (size > MAX_QUERY_BYTES)
        return FAIL(error, "%s: larger than the limit of %d MiB", source, MAX_QUERY_BYTES >> 20U);
    const char *start = NULL;
    if (!arena_ok(arena, error) || !text_begin(text, size, &start, error)) {
        error_prefix(error, "%s: ", source);
        return false;
    }
    return read_query(start, over_reals, 0, arena, query, error) &&
           check_region(start, over_reals, query, error);
}

bool vnnlib_read(const char *path, bool over_reals, Arena *arena, Query *query, Error *error) {
    Bytes bytes;
    TRY(file_read(path, MAX_QUERY_BYTES, &bytes, error));
    bool ok = vnnlib_parse(bytes.data, bytes.size, path, over_reals, arena, query, error);
    free(bytes.data);
    return ok;
}
