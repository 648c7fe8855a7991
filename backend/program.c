#include "backend/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FIRST_CAPACITY = 64, LONGEST_PREFIX = 24 };

// On failure the old array stays, for `program_free`.
static void *resized(Program *program, void *items, size_t count, size_t size) {
    void *larger = realloc(items, count * size);
    if (!larger)
        program->state = PROGRAM_OUT_OF_MEMORY;
    return larger ? larger : items;
}

#define RESIZE(program, array, count)                                                              \
    ((program)->array = resized(program, (void *)(program)->array, count, sizeof *(program)->array))

// Whether arrays must grow to hold `needed` items, and if so, to what capacity.
static bool must_grow(Program *program, size_t needed, size_t *capacity) {
    if (needed > MAX_PROGRAM_SIZE)
        program->state = PROGRAM_TOO_LARGE;
    if (program->state || (*capacity && needed <= *capacity))
        return false;
    *capacity = needed + needed / 2 + FIRST_CAPACITY;
    return true;
}

Column program_add_column(Program *program, double lower, double upper, bool integer,
                          const char *name) {
    size_t column = program->column_count;
    if (must_grow(program, column + 1, &program->column_capacity)) {
        RESIZE(program, lower, program->column_capacity);
        RESIZE(program, upper, program->column_capacity);
        RESIZE(program, cost, program->column_capacity);
        RESIZE(program, integer, program->column_capacity);
        RESIZE(program, magnitude, program->column_capacity);
        RESIZE(program, column_names, program->column_capacity);
    }
    if (program->state)
        return NO_COLUMN;
    program->lower[column] = lower;
    program->upper[column] = upper;
    program->cost[column] = 0;
    program->integer[column] = integer;
    program->magnitude[column] = 1;
    program->column_names[column] = name;
    program->column_count++;
    return (Column)column;
}

void program_add_row(Program *program, double lower, double upper, size_t count,
                     const Column *columns, const double *values, const char *name) {
    size_t row = program->row_count;
    if (must_grow(program, row + 1, &program->row_capacity)) {
        RESIZE(program, row_lower, program->row_capacity);
        RESIZE(program, row_upper, program->row_capacity);
        RESIZE(program, row_error, program->row_capacity);
        RESIZE(program, row_names, program->row_capacity);
        RESIZE(program, starts, program->row_capacity + 1);
    }
    if (must_grow(program, program->nonzero_count + count, &program->nonzero_capacity)) {
        RESIZE(program, columns, program->nonzero_capacity);
        RESIZE(program, values, program->nonzero_capacity);
    }
    if (program->state)
        return;
    size_t end = program->nonzero_count;
    program->starts[row] = (int32_t)end;
    for (size_t k = 0; k < count; k++) {
        program->columns[end] = columns[k];
        program->values[end] = values[k];
        end += values[k] != 0;
    }
    program->starts[row + 1] = (int32_t)end;
    program->nonzero_count = end;
    program->row_lower[row] = lower;
    program->row_upper[row] = upper;
    program->row_error[row] = 0;
    program->row_names[row] = name;
    program->row_count++;
}

void program_add_rows(Program *program, RowBlock block) {
    for (size_t i = 0; i < block.count; i++) {
        int32_t start = block.starts[i];
        program_add_row(program, block.lower[i], block.upper[i],
                        (size_t)(block.starts[i + 1] - start), block.columns + start,
                        block.values + start, NULL);
    }
}

void program_delete_rows(Program *program, const bool *doomed) {
    size_t kept = 0;
    size_t end = 0;
    for (size_t row = 0; row < program->row_count; row++) {
        if (doomed[row])
            continue;
        int32_t start = program->starts[row];
        size_t count = (size_t)(program->starts[row + 1] - start);
        memmove(program->columns + end, program->columns + start, count * sizeof(Column));
        memmove(program->values + end, program->values + start, count * sizeof(double));
        program->starts[kept] = (int32_t)end;
        program->row_lower[kept] = program->row_lower[row];
        program->row_upper[kept] = program->row_upper[row];
        program->row_error[kept] = program->row_error[row];
        program->row_names[kept++] = program->row_names[row];
        end += count;
    }
    if (program->starts)
        program->starts[kept] = (int32_t)end;
    program->row_count = kept;
    program->nonzero_count = end;
}

static bool check_prefix(const char *prefix, Error *error) {
    size_t length = strlen(prefix);
    if (!length)
        return true;
    if (length > LONGEST_PREFIX || !strchr(NAME_LETTERS, *prefix) ||
        strspn(prefix, NAME_LETTERS NAME_DIGITS "_") < length)
        return FAIL(error,
                    "the prefix must be a letter and then letters, digits or underscores, at "
                    "most %d in all",
                    LONGEST_PREFIX);
    char joined[LONGEST_PREFIX + 2]; // the names of nodes go on with an n, and none with an e
    (void)snprintf(joined, sizeof joined, "%sn", prefix);
    if (!strncasecmp(joined, "inf", 3) || !strncasecmp(joined, "nan", 3))
        return FAIL(error, "the prefix '%s' starts like inf or nan, which solvers read as numbers",
                    prefix);
    if (strchr("eE", joined[0]) && strchr(NAME_DIGITS "eE", joined[1]))
        return FAIL(error, "the prefix '%s' starts like the exponent of a number in an LP file",
                    prefix);
    return true;
}

bool program_set_prefix(Program *program, const char *prefix, Error *error) {
    if (!prefix)
        return true;
    program->prefix = arena_format(&program->arena, "%s", prefix);
    return check_prefix(prefix, error) && program_ok(program, error);
}

bool program_admits(size_t count, Error *error) {
    return count <= MAX_PROGRAM_SIZE ||
           FAIL(error, "the program would pass the limit of %d columns, rows or nonzeros",
                MAX_PROGRAM_SIZE);
}

bool program_ok(const Program *program, Error *error) {
    if (program->state == PROGRAM_TOO_LARGE)
        return program_admits(SIZE_MAX, error);
    return program->state ? FAIL_MEMORY(error) : arena_ok(&program->arena, error);
}

void program_add_notes(Program *program, const char *const *lines, size_t count) {
    const char **notes = NEW(&program->arena, const char *, program->note_count + count);
    if (!notes)
        return;
    for (size_t k = 0; k < program->note_count + count; k++)
        notes[k] = k < program->note_count ? program->notes[k] : lines[k - program->note_count];
    program->notes = notes;
    program->note_count += count;
}

size_t program_integer_count(const Program *program) {
    size_t count = 0;
    for (size_t j = 0; j < program->column_count; j++)
        count += program->integer[j];
    return count;
}

void program_free(Program *program) {
    void *arrays[] = {program->lower,
                      program->upper,
                      program->cost,
                      program->integer,
                      program->magnitude,
                      program->row_lower,
                      program->row_upper,
                      program->row_error,
                      program->starts,
                      program->columns,
                      program->values,
                      (void *)program->row_names,
                      (void *)program->column_names};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    arena_free(&program->arena);
    *program = (Program){0};
}

bool program_transpose(const Program *program, size_t first, size_t count, Arena *arena,
                       ColumnMatrix *matrix, Error *error) {
    matrix->starts = NEW(arena, int32_t, count + 2);
    TRY(arena_ok(arena, error));
    // Each cursor begins at its column's start and ends at the next column's.
    int32_t *cursors = matrix->starts + 1;
    for (size_t k = 0; k < program->nonzero_count; k++)
        if ((size_t)program->columns[k] - first < count)
            cursors[(size_t)program->columns[k] - first + 1]++;
    for (size_t j = 0; j < count; j++)
        cursors[j + 1] += cursors[j];
    matrix->rows = NEW(arena, int32_t, (size_t)cursors[count]);
    matrix->values = NEW(arena, double, (size_t)cursors[count]);
    TRY(arena_ok(arena, error));
    for (size_t row = 0; row < program->row_count; row++)
        for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++) {
            size_t j = (size_t)program->columns[k] - first;
            if (j < count) {
                matrix->rows[cursors[j]] = (int32_t)row;
                matrix->values[cursors[j]++] = program->values[k];
            }
        }
    return true;
}
