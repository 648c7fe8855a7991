// Rewriting a finished program so that its columns and rows are of ordinary size.
//
// An X_i or Y_j of extreme size hands its rows, its bounds and its cost to a stand-in, which can be
// scaled. All that is left of it is one equation that follows the stand-in.
#include "backend/lowering/lowering.h"
#include "support/rounding.h"

#include <math.h>

static Change change_of(const Lowering *lowering, size_t column, bool is_port) {
    const Program *program = lowering->program;
    double lower = program->lower[column];
    double upper = program->upper[column];
    double magnitude = program->magnitude[column];
    if (program->integer[column])
        return (Change){(Column)column, 0, 1};
    // One side of a kink may be far shorter than the other.
    double unit =
        magnitude_scale(is_port ? magnitude : lesser(magnitude, greater(upper - lower, 1)));
    return (Change){(Column)column, is_remote(lower, upper, unit) ? offset_of(lower, upper) : 0,
                    unit};
}

static void change_column(Program *program, size_t old, Change change) {
    double cost = program->cost[old];
    program->cost[old] = 0;
    program->cost[change.column] = cost * change.unit;
    program->constant += cost * change.origin;
    program->lower[change.column] = (program->lower[old] - change.origin) / change.unit;
    program->upper[change.column] = (program->upper[old] - change.origin) / change.unit;
    program->magnitude[old] = 1;
}

static void change_row(Program *program, size_t row, const Change *changes, bool is_comparison) {
    bool scaled = is_comparison;
    double largest = 0;
    double shift = 0;
    for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++) {
        Change change = changes[program->columns[k]];
        shift += program->values[k] * change.origin;
        program->values[k] *= change.unit;
        program->columns[k] = change.column;
        scaled |= change.unit != 1;
        if (!program->integer[change.column])
            largest = greater(fabs(program->values[k]), largest);
    }
    double unit = scaled ? magnitude_scale(largest) : 1;
    for (int32_t k = program->starts[row]; unit != 1 && k < program->starts[row + 1]; k++)
        program->values[k] /= unit;
    program->row_lower[row] = (program->row_lower[row] - shift) / unit;
    program->row_upper[row] = (program->row_upper[row] - shift) / unit;
}

bool rescale_program(Lowering *lowering, Error *error) {
    Program *program = lowering->program;
    size_t ports = port_count(lowering);
    size_t columns = program->column_count;
    Change *changes = NEW(&lowering->arena, Change, columns);
    TRY(arena_ok(&lowering->arena, error));
    TRY(check_units(lowering, error) && scale_objective(lowering, error));
    bool any = false;
    for (size_t j = 0; j < columns; j++) {
        Change change = change_of(lowering, j, j < ports);
        any |= change.origin != 0 || change.unit != 1;
        changes[j] = j < ports ? change_port(lowering, change) : change;
        TRY(program_ok(program, error));
        change_column(program, j, changes[j]);
    }
    size_t first_comparison = lowering->lowered->first_property_row;
    for (size_t row = any ? 0 : first_comparison; row < program->row_count; row++)
        change_row(program, row, changes, row >= first_comparison);
    for (size_t j = 0; j < ports; j++)
        if (changes[j].column != (Column)j)
            follow_stand_in(lowering, j, changes[j]);
    return true;
}
