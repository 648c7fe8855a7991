#include "frontend/table.h"

#include "frontend/text.h"

#include <csv.h>
#include <string.h>

typedef struct {
    Arena *arena;
    TakeRow *take_row;
    void *context;
    Error *error;
    TableRow row;
    size_t cell_count;
    bool filled, failed;
} TableReader;

static void on_cell(void *text, size_t size, void *context) {
    TableReader *reader = context;
    if (reader->cell_count == MAX_TABLE_COLUMNS)
        return;
    reader->filled |= size > 0;
    reader->row.cells[reader->cell_count++] =
        size ? arena_format(reader->arena, "%.*s", (int)size, (const char *)text) : "";
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    TableReader *reader = context;
    for (size_t column = reader->cell_count; column <= MAX_TABLE_COLUMNS; column++)
        reader->row.cells[column] = "";
    if (reader->filled && !reader->failed)
        reader->failed = !arena_ok(reader->arena, reader->error) ||
                         !reader->take_row(reader->context, &reader->row, reader->error);
    reader->cell_count = 0;
    reader->filled = false;
}

// Feeds the parser a line at a time, and returns the line at which it stopped.
static const char *read_lines(TableReader *reader, struct csv_parser *parser, const char *line) {
    for (;;) {
        size_t length = strcspn(line, "\r\n");
        bool last = !line[length];
        csv_parse(parser, line, length + !last, on_cell, on_row, reader);
        if (last)
            csv_fini(parser, on_cell, on_row, reader);
        if (csv_error(parser))
            reader->failed = !FAIL_MEMORY(reader->error);
        if (last || reader->failed)
            return line;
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

bool table_parse(const char *path, const char *data, size_t size, Arena *arena, TakeRow *take_row,
                 void *context, Error *error) {
    const char *start = NULL;
    if (!text_begin(data, size, &start, error)) {
        error_prefix(error, "%s: ", path);
        return false;
    }
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, find_separator(start));
    TableReader reader = {arena, take_row, context, error, .cell_count = 0};
    const char *line = read_lines(&reader, &parser, start);
    csv_free(&parser);
    if (reader.failed)
        error_prefix(error, "%s:%zu: ", path, text_line(start, line));
    return !reader.failed;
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
