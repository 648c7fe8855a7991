// The solver-neutral sparse program that networks and random fields are lowered to:
//
//     minimize or maximize  cost·x + constant
//     subject to            row_lower ≤ A x ≤ row_upper,  lower ≤ x ≤ upper,  some x integer
//
// A zeroed Program is empty. A failure to grow sticks, and later additions do nothing, so one
// `program_ok` covers a run of them. Sides and bounds may be infinite.
#ifndef MILPC_BACKEND_PROGRAM_H
#define MILPC_BACKEND_PROGRAM_H

#include "support/arena.h"

#include <stdint.h>

// For each of columns, rows and nonzeros.
enum { MAX_PROGRAM_SIZE = 1 << 28 };

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define NAME_DIGITS "0123456789"

typedef int32_t Column;
enum { NO_COLUMN = -1 };

typedef enum { PROGRAM_INTACT, PROGRAM_TOO_LARGE, PROGRAM_OUT_OF_MEMORY } ProgramState;

typedef struct {
    size_t column_count;
    double *lower, *upper, *cost;
    bool *integer;
    double *magnitude; // a column's typical size, by which solvers scale it; 1 until it is set

    // Row i has the entries starts[i] ≤ k < starts[i + 1], which name no column twice.
    size_t row_count, nonzero_count;
    double *row_lower, *row_upper;
    int32_t *starts; // NULL while there is no row
    Column *columns;
    double *values;

    bool maximize;
    double constant;

    // How far rounding may have moved each row, and the objective, from the exact one. Proofs
    // allow for it. 0 until it is set.
    double *row_error, objective_error;

    // An entry is NULL, or unique and made of at most 100 letters, digits and underscores, with a
    // letter first. Unnamed columns and rows are written as C7 and R7.
    const char **column_names, **row_names;
    const char *prefix; // starts the names that a writer makes up; may be NULL
    const char **notes; // a file's opening comments, a line each
    size_t note_count;
    Arena arena; // for names and notes

    size_t column_capacity, row_capacity, nonzero_capacity;
    ProgramState state;
} Program;

// Rows in compressed form: row i has the entries starts[i] ≤ k < starts[i + 1].
typedef struct {
    size_t count;
    const double *lower, *upper;
    const int32_t *starts;
    const Column *columns;
    const double *values;
} RowBlock;

// Names are borrowed, and may be NULL. Returns NO_COLUMN on failure.
Column program_add_column(Program *program, double lower, double upper, bool integer,
                          const char *name);
// Entries that are zero are left out.
void program_add_row(Program *program, double lower, double upper, size_t count,
                     const Column *columns, const double *values, const char *name);
void program_add_rows(Program *program, RowBlock block);
// `doomed` has an entry per row. The other rows keep their order.
void program_delete_rows(Program *program, const bool *doomed);
// Refuses a prefix that some solver would misread. NULL stands for none.
bool program_set_prefix(Program *program, const char *prefix, Error *error);

bool program_ok(const Program *program, Error *error);
// Refuses a count of columns, rows or nonzeros that is past the limit, before it is built.
bool program_admits(size_t count, Error *error);
// The program borrows the lines.
void program_add_notes(Program *program, const char *const *lines, size_t count);
size_t program_integer_count(const Program *program);
void program_free(Program *program);

// Columns of the matrix: the j-th has the entries starts[j] ≤ k < starts[j + 1], in row order.
typedef struct {
    int32_t *starts, *rows;
    double *values;
} ColumnMatrix;

// Takes the `count` columns from `first`.
bool program_transpose(const Program *program, size_t first, size_t count, Arena *arena,
                       ColumnMatrix *matrix, Error *error);

#endif
