#include "frontend/sheet.h"

#include "frontend/table.h"
#include "frontend/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// So many cells that count from 0 are pandas' own header, and no sample.
enum { SURELY_NUMBERED = 5 };

typedef struct {
    Sheet *sheet;
    Arena *arena;
    char separator;
    bool may_be_comment;  // the header starts with #
    size_t index_columns; // before the values
    size_t value_capacity, line_capacity;
} SheetReader;

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words;
}

bool sheet_is_label_title(const char *title) {
    return is_among(title, (const char *[]){"label", "labels", "class", "target", NULL});
}

static bool is_index_title(const char *title) {
    return is_among(title, (const char *[]){"", "index", "id", NULL}) ||
           strncmp(title, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

// That of the last line, since the first may be a title. Beside another, a comma is a decimal mark.
static char find_separator(const char *data, size_t size) {
    while (size && text_is_space(data[size - 1]))
        size--;
    size_t start = size;
    while (start && data[start - 1] != '\n' && data[start - 1] != '\r')
        start--;
    for (const char *separator = ";\t,|"; *separator; separator++)
        if (memchr(data + start, *separator, size - start))
            return *separator;
    return ' ';
}

static bool titles_fit(const SheetReader *reader, const WideRow *row) {
    const Sheet *sheet = reader->sheet;
    return sheet->titles && row->count == reader->index_columns + sheet->columns &&
           *sheet->titles[sheet->columns - 1];
}

// Leaves `is_header` false for a sample, even one with a faulty cell.
static bool recognize_header(const WideRow *row, bool has_titles, bool *is_header, Error *error) {
    size_t numbers = 0;
    bool named = false;
    for (size_t c = 0; c < row->count; c++) {
        const char *cell = row->cells[c];
        char *end = NULL;
        char counted[24];
        (void)strtod(cell, &end);
        (void)snprintf(counted, sizeof counted, "%zu", numbers);
        if (end == cell || (*end && *end != ','))
            named |= sheet_is_label_title(cell) || !strcasecmp(cell, "y") || (!c && !*cell);
        else if (strcmp(cell, counted) == 0)
            numbers++;
        else
            return true;
    }
    *is_header = !numbers || named || (!has_titles && numbers >= SURELY_NUMBERED);
    return *is_header || has_titles || numbers < row->count || numbers == 1 ||
           FAIL(error, "this row counts from 0, so it could be a header or a sample; name the "
                       "columns in a header");
}

// Of several rows before the samples, the last counts.
static bool take_header(SheetReader *reader, WideRow row, Error *error) {
    reader->may_be_comment = row.cells[0][0] == '#';
    if (row.count > 1 && strcmp(row.cells[0], "#") == 0 && reader->separator == ' ')
        row = (WideRow){row.cells + 1, row.count - 1, row.line};
    size_t skipped = 0;
    while (skipped + 1 < row.count && is_index_title(row.cells[skipped]))
        skipped++;
    Sheet *sheet = reader->sheet;
    reader->index_columns = skipped;
    sheet->columns = row.count - skipped;
    sheet->titles = NEW(reader->arena, const char *, sheet->columns);
    for (size_t c = 0; sheet->titles && c < sheet->columns; c++) {
        const char *title = row.cells[skipped + c];
        sheet->titles[c] = arena_format(reader->arena, "%s", title + strspn(title, "# "));
    }
    return arena_ok(reader->arena, error);
}

// 1,234 is none, as that comma may part thousands.
static bool read_decimal_comma(const char *cell, double *value) {
    char copy[EXCERPT_BYTES];
    const char *digits = cell + (*cell == '-' || *cell == '+');
    const char *comma = strchr(cell, ',');
    TRY(comma && snprintf(copy, sizeof copy, "%s", cell) < (int)sizeof copy &&
        (*digits == '0' || comma - digits > 3 || strlen(comma + 1) != 3));
    copy[comma - cell] = '.';
    return text_number(copy, value) == strchr(copy, '\0');
}

static bool read_cell(const SheetReader *reader, const WideRow *row, size_t column, double *value,
                      Error *error) {
    const char *cell = row->cells[column];
    if (text_number(cell, value) == strchr(cell, '\0') ||
        (reader->separator != ',' && read_decimal_comma(cell, value)))
        return true;
    if (!*cell)
        return FAIL(error, "column %zu is empty", column + 1);
    return FAIL(error, "'%s' in column %zu is not a finite number; %s",
                text_excerpt(cell, strlen(cell)).text, column + 1,
                strchr(cell, ',') ? "write a decimal point, and no mark between thousands"
                                  : "values and labels are plain numbers");
}

static bool take_row(void *context, const WideRow *row, Error *error) {
    SheetReader *reader = context;
    Sheet *sheet = reader->sheet;
    bool is_header = false;
    TRY(sheet->rows || recognize_header(row, titles_fit(reader, row), &is_header, error));
    if (is_header)
        return take_header(reader, *row, error);
    if (!sheet->rows && reader->may_be_comment && !titles_fit(reader, row)) {
        sheet->titles = NULL;
        reader->index_columns = 0;
    }
    if (!sheet->rows && !sheet->titles)
        sheet->columns = row->count;
    if (row->count != reader->index_columns + sheet->columns)
        return FAIL(error, "this row has %zu cell%s, but the %s has %zu", row->count,
                    row->count == 1 ? "" : "s", sheet->titles ? "header" : "first",
                    reader->index_columns + sheet->columns);
    size_t count = sheet->rows * sheet->columns;
    if (sheet->rows == MAX_SAMPLES || count + sheet->columns > MAX_DATA_VALUES)
        return FAIL(error, "more than the limit of %d samples or %d values", MAX_SAMPLES,
                    MAX_DATA_VALUES);
    if (!GROW(reader->arena, sheet->values, reader->value_capacity, count + sheet->columns) ||
        !GROW(reader->arena, sheet->lines, reader->line_capacity, sheet->rows + 1))
        return FAIL_MEMORY(error);
    for (size_t c = 0; c < sheet->columns; c++)
        TRY(read_cell(reader, row, reader->index_columns + c, &sheet->values[count + c], error));
    sheet->lines[sheet->rows++] = row->line;
    return true;
}

bool sheet_parse(const char *path, const char *data, size_t size, Arena *arena, Sheet *sheet,
                 Error *error) {
    *sheet = (Sheet){0};
    SheetReader reader = {sheet, arena, .separator = find_separator(data, size)};
    return table_scan(path, data, size, reader.separator, take_row, &reader, error) &&
           (sheet->rows || FAIL(error, "%s: has no row of numbers", path));
}
