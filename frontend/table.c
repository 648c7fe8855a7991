#include "frontend/table.h"

#include "frontend/text.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    TakeWideRow *take_row;
    void *context;
    Error *error;
    bool skips_empty, failed;
    Arena arena;
    char *text, *end; // of the row's cells
    const char **cells;
    size_t count, capacity, filled, line;
} TableReader;

static void on_cell(void *text, size_t size, void *context) {
    TableReader *reader = context;
    if (reader->failed || (!size && (reader->skips_empty || reader->count == MAX_ROW_CELLS)))
        return;
    if (reader->count == MAX_ROW_CELLS)
        reader->failed = !FAIL(reader->error, "more cells than the limit of %d", MAX_ROW_CELLS);
    else if (!GROW(&reader->arena, reader->cells, reader->capacity, reader->count + 1))
        reader->failed = !FAIL_MEMORY(reader->error);
    if (reader->failed)
        return;
    reader->cells[reader->count++] = size ? reader->end : "";
    if (!size)
        return;
    reader->filled = reader->count;
    reader->end = mempcpy(reader->end, text, size);
    *reader->end++ = '\0';
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    TableReader *reader = context;
    WideRow row = {reader->cells, reader->filled, reader->line};
    if (row.count && !reader->failed)
        reader->failed = !reader->take_row(reader->context, &row, reader->error);
    reader->count = reader->filled = 0;
    reader->end = reader->text;
}

// Feeds the parser a line at a time.
static void read_lines(TableReader *reader, struct csv_parser *parser, const char *line) {
    for (;;) {
        size_t length = strcspn(line, "\r\n");
        bool last = !line[length];
        csv_parse(parser, line, length + !last, on_cell, on_row, reader);
        if (last)
            csv_fini(parser, on_cell, on_row, reader);
        if (csv_error(parser))
            reader->failed = !FAIL_MEMORY(reader->error);
        if (last || reader->failed)
            return;
        reader->line += line[length] == '\n' || line[length + 1] != '\n';
        line += length + 1;
    }
}

// The first one outside a first cell in quotes or brackets, as that of several networks is.
static char find_separator(const char *start) {
    start += strspn(start, " \r\n");
    const char *end = *start == '[' ? start + strcspn(start, "]\r\n") : start;
    if (*end != ']')
        end = start;
    for (bool quoted = false; *end && (quoted || *end == '"'); end++)
        quoted ^= *end == '"';
    const char *separator = strpbrk(end, ",;\t");
    return separator ? *separator : ',';
}

bool table_scan(const char *path, const char *data, size_t size, char separator,
                TakeWideRow *take_row, void *context, Error *error) {
    const char *start = NULL;
    if (!text_begin(data, size, &start, error)) {
        error_prefix(error, "%s: ", path);
        return false;
    }
    TableReader reader = {take_row, context, error, separator == ' ', .line = 1};
    reader.end = reader.text = malloc(size + 1);
    if (!reader.text)
        return FAIL_MEMORY(error);
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, separator);
    read_lines(&reader, &parser, start);
    csv_free(&parser);
    free(reader.text);
    arena_free(&reader.arena);
    if (reader.failed)
        error_prefix(error, "%s:%zu: ", path, reader.line);
    return !reader.failed;
}

typedef struct {
    Arena *arena;
    TakeRow *take_row;
    void *context;
} RowKeeper;

static bool keep_row(void *context, const WideRow *wide, Error *error) {
    const RowKeeper *keeper = context;
    TableRow row = {.line = wide->line};
    bool filled = false;
    for (size_t column = 0; column <= MAX_TABLE_COLUMNS; column++) {
        bool kept = column < wide->count && column < MAX_TABLE_COLUMNS && *wide->cells[column];
        row.cells[column] = kept ? arena_format(keeper->arena, "%s", wide->cells[column]) : "";
        filled |= kept;
    }
    return arena_ok(keeper->arena, error) &&
           (!filled || keeper->take_row(keeper->context, &row, error));
}

bool table_parse(const char *path, const char *data, size_t size, Arena *arena, TakeRow *take_row,
                 void *context, Error *error) {
    return table_scan(path, data, size, find_separator(text_skip_mark(data)), keep_row,
                      &(RowKeeper){arena, take_row, context}, error);
}

bool table_is_formula(const char *cell) {
    // East Asian spreadsheets also take the full-width signs.
    static const char *const SIGNS[] = {"=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠"};
    cell += strspn(cell, "' ");
    for (size_t i = 0; i < sizeof SIGNS / sizeof *SIGNS; i++)
        if (strncmp(cell, SIGNS[i], strlen(SIGNS[i])) == 0)
            return true;
    return false;
}

const char *table_unescape(const char *cell) {
    return cell + (*cell == '\'' && table_is_formula(cell));
}
