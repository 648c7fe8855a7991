// Rows of CSV text, parted by commas or, as spreadsheets also save them, semicolons or tabs.
#ifndef MILPC_FRONTEND_TABLE_H
#define MILPC_FRONTEND_TABLE_H

#include "support/arena.h"

enum { MAX_TABLE_BYTES = 256 << 20, MAX_TABLE_COLUMNS = 32, MAX_ROW_CELLS = 1 << 24 };

// Missing cells are empty, and those past the limit are dropped.
typedef struct {
    const char *cells[MAX_TABLE_COLUMNS + 1]; // the last is always empty
    size_t line;
} TableRow;

typedef bool TakeRow(void *context, const TableRow *row, Error *error);

// Hands over each row that is not blank, with its cells in `arena`. `data` has a NUL after its
// `size` bytes. Messages get `path` and the line.
bool table_parse(const char *path, const char *data, size_t size, Arena *arena, TakeRow *take_row,
                 void *context, Error *error);

// Its cells last until the next row, and the last of them is not empty.
typedef struct {
    const char *const *cells;
    size_t count, line;
} WideRow;

typedef bool TakeWideRow(void *context, const WideRow *row, Error *error);

// As `table_parse`, for rows of any width. A run of spaces is one separator.
bool table_scan(const char *path, const char *data, size_t size, char separator,
                TakeWideRow *take_row, void *context, Error *error);

// Whether a spreadsheet would take the cell for a formula, once any apostrophes before it are gone.
// Such a cell is written after one more.
bool table_is_formula(const char *cell);
// The cell without that apostrophe.
const char *table_unescape(const char *cell);

#endif
