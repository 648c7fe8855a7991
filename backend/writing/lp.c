// The CPLEX LP format, in the subset on which its readers agree.
#include "backend/writing/writer.h"

#include <math.h>

enum { TERMS_PER_LINE = 4 }; // some readers limit a line's length

static void put_term(Writer *writer, size_t place, double value, WrittenName name) {
    if (place && place % TERMS_PER_LINE == 0)
        put_text(writer, "\n ");
    put_text(writer, value < 0 ? " - " : " + ");
    put_number(writer, fabs(value));
    put_text(writer, " ");
    put_name(writer, name);
}

static void put_label(Writer *writer, WrittenName name, const char *ending) {
    put_text(writer, " ");
    put_name(writer, name);
    put_text(writer, ending);
}

// cbc knows only the columns of the objective and the rows, so one that is in no row is listed
// here.
static void put_objective(Writer *writer, const bool *in_a_row, bool *uses_one) {
    const Program *program = writer->program;
    put_text(writer, program->maximize ? "Maximize\n" : "Minimize\n");
    put_label(writer, writer->objective, ":");
    size_t terms = 0;
    for (size_t j = 0; j < program->column_count; j++)
        if (program->cost[j] != 0 || !in_a_row[j] || j == 0)
            put_term(writer, terms++, program->cost[j], writer->columns[j]);
    *uses_one = program->constant != 0 || !terms;
    if (*uses_one)
        put_term(writer, terms, program->constant, writer->one);
    put_text(writer, "\n");
}

static void put_row(Writer *writer, size_t row, const char *ending, const char *relation,
                    double side) {
    const Program *program = writer->program;
    int32_t start = program->starts[row];
    put_label(writer, writer->rows[row], ending);
    for (int32_t k = start; k < program->starts[row + 1]; k++)
        put_term(writer, (size_t)(k - start), program->values[k],
                 writer->columns[program->columns[k]]);
    if (start == program->starts[row + 1])
        put_term(writer, 0, 0, program->column_count ? writer->columns[0] : writer->one);
    put_text(writer, relation);
    put_number(writer, side);
    put_text(writer, "\n");
}

// A ranged row becomes two. The dot keeps the second one's name apart from all others.
static void put_rows(Writer *writer) {
    const Program *program = writer->program;
    bool any = false;
    put_text(writer, "Subject To\n");
    for (size_t i = 0; i < program->row_count && !writer->stopped; i++) {
        double lower = program->row_lower[i];
        double upper = program->row_upper[i];
        if (isfinite(lower))
            put_row(writer, i, ":", lower == upper ? " = " : " >= ", lower);
        if (isfinite(upper) && lower != upper)
            put_row(writer, i, isfinite(lower) ? ".upper:" : ":", " <= ", upper);
        any |= isfinite(lower) || isfinite(upper);
    }
    if (!any) { // glpsol needs one
        put_label(writer, writer->objective, ".none:");
        put_term(writer, 0, 0, program->column_count ? writer->columns[0] : writer->one);
        put_text(writer, " = 0\n");
    }
}

static void put_bound(Writer *writer, double bound) {
    if (isinf(bound))
        put_text(writer, bound < 0 ? "-inf" : "+inf");
    else
        put_number(writer, bound);
}

static void put_bounds(Writer *writer, WrittenName name, double lower, double upper) {
    put_text(writer, " ");
    put_bound(writer, lower);
    put_text(writer, " <=");
    put_label(writer, name, " <= ");
    put_bound(writer, upper);
    put_text(writer, "\n");
}

bool write_lp(Writer *writer, Error *error) {
    const Program *program = writer->program;
    bool *in_a_row = NEW(&writer->arena, bool, program->column_count);
    TRY(arena_ok(&writer->arena, error));
    for (size_t i = 0; i < program->row_count; i++)
        if (isfinite(program->row_lower[i]) || isfinite(program->row_upper[i]))
            for (int32_t k = program->starts[i]; k < program->starts[i + 1]; k++)
                in_a_row[program->columns[k]] = true;
    bool uses_one = false;
    put_notes(writer, "\\ ");
    put_objective(writer, in_a_row, &uses_one);
    put_rows(writer);
    put_text(writer, "Bounds\n");
    for (size_t j = 0; j < program->column_count; j++)
        put_bounds(writer, writer->columns[j], program->lower[j], program->upper[j]);
    if (uses_one)
        put_bounds(writer, writer->one, 1, 1);
    put_text(writer, program_integer_count(program) ? "Generals\n" : "");
    for (size_t j = 0; j < program->column_count; j++)
        if (program->integer[j])
            put_label(writer, writer->columns[j], "\n");
    put_text(writer, "End\n");
    return true;
}
