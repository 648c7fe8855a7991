// Free MPS. Always a minimization, since cbc ignores OBJSENSE and glpsol refuses it.
#include "backend/writing/writer.h"

#include <math.h>

enum { BANDS = 4 };

static void put_pair(Writer *writer, WrittenName name, double value) {
    put_text(writer, " ");
    put_name(writer, name);
    put_text(writer, " ");
    put_number(writer, value);
}

static void put_line(Writer *writer, const char *start, WrittenName name, double value) {
    put_text(writer, start);
    put_pair(writer, name, value);
    put_text(writer, "\n");
}

static void put_bare_line(Writer *writer, const char *start, WrittenName name) {
    put_text(writer, start);
    put_name(writer, name);
    put_text(writer, "\n");
}

static const char *row_type(double lower, double upper) {
    if (isinf(lower))
        return isinf(upper) ? " N " : " L ";
    return lower == upper ? " E " : " G ";
}

static void put_column(Writer *writer, WrittenName name, double cost, const ColumnMatrix *matrix,
                       size_t index) {
    int32_t end = matrix->starts[index + 1];
    if (cost != 0 || matrix->starts[index] == end) {
        put_text(writer, " ");
        put_name(writer, name);
        put_line(writer, "", writer->objective, cost);
    }
    for (int32_t k = matrix->starts[index]; k < end; k += 2) {
        put_text(writer, " ");
        put_name(writer, name);
        put_pair(writer, writer->rows[matrix->rows[k]], matrix->values[k]);
        if (k + 1 < end)
            put_pair(writer, writer->rows[matrix->rows[k + 1]], matrix->values[k + 1]);
        put_text(writer, "\n");
    }
}

static bool put_band(Writer *writer, size_t first, size_t end, double sign, Error *error) {
    const Program *program = writer->program;
    const bool *integer = program->integer;
    Arena arena = {0};
    ColumnMatrix matrix;
    bool ok = program_transpose(program, first, end - first, &arena, &matrix, error);
    for (size_t j = first; ok && j < end && !writer->stopped; j++) {
        if (integer[j] && (j == 0 || !integer[j - 1]))
            put_text(writer, " MARKER 'MARKER' 'INTORG'\n");
        put_column(writer, writer->columns[j], sign * program->cost[j], &matrix, j - first);
        if (integer[j] && (j + 1 == program->column_count || !integer[j + 1]))
            put_text(writer, " MARKER 'MARKER' 'INTEND'\n");
    }
    arena_free(&arena);
    return ok;
}

// The matrix is transposed a band at a time, so that memory never holds it twice.
static bool put_columns(Writer *writer, double sign, Error *error) {
    const Program *program = writer->program;
    uint32_t *lengths = NEW(&writer->arena, uint32_t, program->column_count);
    TRY(arena_ok(&writer->arena, error));
    for (size_t k = 0; k < program->nonzero_count; k++)
        lengths[program->columns[k]]++;
    for (size_t first = 0, end = 0; first < program->column_count && !writer->stopped;
         first = end) {
        for (size_t taken = 0;
             end < program->column_count && taken <= program->nonzero_count / BANDS; end++)
            taken += lengths[end];
        TRY(put_band(writer, first, end, sign, error));
    }
    return true;
}

static void put_sides(Writer *writer) {
    const Program *program = writer->program;
    put_text(writer, "RHS\n");
    for (size_t i = 0; i < program->row_count; i++) {
        double side = isinf(program->row_lower[i]) ? program->row_upper[i] : program->row_lower[i];
        if (side != 0 && isfinite(side))
            put_line(writer, " RHS", writer->rows[i], side);
    }
    const char *heading = "RANGES\n";
    for (size_t i = 0; i < program->row_count; i++) {
        double range = program->row_upper[i] - program->row_lower[i];
        if (range > 0 && isfinite(range)) {
            put_text(writer, heading);
            put_line(writer, " RANGE", writer->rows[i], range);
            heading = "";
        }
    }
}

// Readers differ on the default bounds of an integer column, and of one with a negative upper
// bound.
static void put_bounds(Writer *writer, WrittenName name, double lower, double upper) {
    if (lower == upper) {
        put_line(writer, " FX BOUND", name, lower);
        return;
    }
    if (isinf(lower))
        put_bare_line(writer, isinf(upper) ? " FR BOUND " : " MI BOUND ", name);
    else if (lower != 0)
        put_line(writer, " LO BOUND", name, lower);
    if (isfinite(upper))
        put_line(writer, " UP BOUND", name, upper);
    else if (isfinite(lower))
        put_bare_line(writer, " PL BOUND ", name);
}

bool write_mps(Writer *writer, Error *error) {
    const Program *program = writer->program;
    double sign = program->maximize ? -1 : 1;
    bool needs_one = program->constant != 0 || !program->column_count;
    if (program->maximize)
        put_text(writer, "* The objective is negated: its minimum is minus the maximum.\n");
    put_notes(writer, "* ");
    put_text(writer, "NAME milpc FREE\nROWS\n"); // cbc needs the last word
    put_bare_line(writer, " N ", writer->objective);
    for (size_t i = 0; i < program->row_count; i++)
        put_bare_line(writer, row_type(program->row_lower[i], program->row_upper[i]),
                      writer->rows[i]);
    put_text(writer, "COLUMNS\n");
    TRY(put_columns(writer, sign, error));
    if (needs_one) {
        put_text(writer, " ");
        put_name(writer, writer->one);
        put_line(writer, "", writer->objective, sign * program->constant);
    }
    put_sides(writer);
    put_text(writer, "BOUNDS\n");
    for (size_t j = 0; j < program->column_count; j++)
        put_bounds(writer, writer->columns[j], program->lower[j], program->upper[j]);
    if (needs_one)
        put_bounds(writer, writer->one, 1, 1);
    put_text(writer, "ENDATA\n");
    return true;
}
