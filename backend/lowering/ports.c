// X_i, Y_j and the objective, which keep the user's units unless `scaled` frees them. The limits
// are measured: docs/formulations.md says what goes wrong past each.
#include "backend/lowering/lowering.h"
#include "support/rounding.h"

#include <math.h>

// SCIP substitutes a stand-in for its port only below a ratio of 10⁶. Past it the port stays in the
// LP, where its reduced cost passes for zero.
static const double GREATEST_RATIO = 0x1p19;
// Nor does it substitute past an offset of 10⁹.
static const double GREATEST_SUBSTITUTED_OFFSET = 0x1p29;
static const double LEAST_RANGE = 0x1p-26;
static const double GREATEST_INPUT_RANGE = 0x1p28;
static const double GREATEST_SIZE = 0x1p34;
// Solvers stop at an absolute gap of 10⁻⁶.
static const double LEAST_OBJECTIVE = 0x1p-12;
// In units. Further from 0, the rounding of a double passes solvers' tolerances.
static const double GREATEST_OFFSET = 0x1p34;
// Of the widest output's range. A smaller output is not merely near 0.
static const double LEAST_OUTPUT_SHARE = 0x1p-10;

static size_t input_count(const Lowering *lowering) {
    return lowering->problem->graph.variable_count[ROLE_INPUT];
}

size_t port_count(const Lowering *lowering) {
    return input_count(lowering) + lowering->problem->graph.variable_count[ROLE_OUTPUT];
}

static const char *name_for(Lowering *lowering, size_t port, const char *input,
                            const char *output) {
    size_t inputs = input_count(lowering);
    return make_name(lowering, port < inputs ? input : output,
                     port < inputs ? port : port - inputs);
}

static const char *plain_name(Lowering *lowering, size_t port) {
    size_t inputs = input_count(lowering);
    return arena_format(&lowering->arena, port < inputs ? "X_%zu" : "Y_%zu",
                        port < inputs ? port : port - inputs);
}

static bool refuse(const char *what, double size, Error *error) {
    return FAIL(error,
                "%s has a size of about %.0e, and solvers go wrong in such units; use --scaled, "
                "which writes it divided by a power of two",
                what, size);
}

static double objective_size(const Program *program) {
    double size = 0;
    for (size_t j = 0; j < program->column_count; j++)
        size = greater(fabs(program->cost[j]) * program->magnitude[j], size);
    return size;
}

static bool asks_about_outputs(const Lowering *lowering) {
    const Program *program = lowering->program;
    for (size_t row = lowering->lowered->first_property_row; row < program->row_count; row++)
        for (int32_t k = program->starts[row]; k < program->starts[row + 1]; k++)
            if ((size_t)program->columns[k] >= input_count(lowering) &&
                (size_t)program->columns[k] < port_count(lowering))
                return true;
    return lowering->problem->sense != SENSE_NONE;
}

// A file that asks nothing is there to have its outputs optimized later.
static bool check_small_outputs(Lowering *lowering, Error *error) {
    const Program *program = lowering->program;
    double largest = 0;
    double widest = 0;
    for (size_t j = input_count(lowering); j < port_count(lowering); j++) {
        largest = greater(program->magnitude[j], largest);
        widest = greater(program->upper[j] - program->lower[j], widest);
    }
    for (size_t j = input_count(lowering); j < port_count(lowering); j++) {
        double size = program->magnitude[j];
        if (size < LEAST_OBJECTIVE &&
            (largest < LEAST_OBJECTIVE || size < LEAST_OUTPUT_SHARE * widest))
            return refuse(plain_name(lowering, j), size, error);
    }
    return true;
}

static bool check_port(Lowering *lowering, size_t port, Error *error) {
    const Program *program = lowering->program;
    bool is_input = port < input_count(lowering);
    double range = program->magnitude[port];
    double offset = fabs(offset_of(program->lower[port], program->upper[port]));
    if (offset > GREATEST_OFFSET * magnitude_scale(range))
        return FAIL(error,
                    "%s varies too little beside its offset of %.0e for a file in any units, "
                    "even with --scaled; take the offset out of the model",
                    plain_name(lowering, port), offset);
    bool too_large =
        greater(range, offset) > GREATEST_SIZE || (is_input && range > GREATEST_INPUT_RANGE) ||
        (is_input && magnitude_scale(range) > 1 && offset > GREATEST_SUBSTITUTED_OFFSET);
    if (lowering->settings->scaled || !(too_large || range < LEAST_RANGE))
        return true;
    return refuse(plain_name(lowering, port), too_large ? greater(range, offset) : range, error);
}

bool check_units(Lowering *lowering, Error *error) {
    for (size_t j = 0; j < port_count(lowering); j++)
        TRY(check_port(lowering, j, error));
    if (lowering->settings->scaled)
        return true;
    double size = objective_size(lowering->program);
    if (size > GREATEST_SIZE || (size > 0 && size < LEAST_OBJECTIVE))
        return refuse("the objective", size, error);
    return asks_about_outputs(lowering) || check_small_outputs(lowering, error);
}

static void note_scale(Program *program, const char *name, double scale) {
    if (scale != 1 && name)
        program->notes[program->note_count++] = arena_format(
            &program->arena, "%s is in units of 2^%d = %.17g", name, ilogb(scale), scale);
}

bool scale_objective(Lowering *lowering, Error *error) {
    Program *program = lowering->program;
    Lowered *lowered = lowering->lowered;
    lowered->port_scales = NEW(&program->arena, double, port_count(lowering));
    program->notes = NEW(&program->arena, const char *, port_count(lowering) + 1);
    TRY(program_ok(program, error));
    double scale = lowering->settings->scaled ? magnitude_scale(objective_size(program)) : 1;
    for (size_t j = 0; j < program->column_count; j++)
        program->cost[j] /= scale;
    program->constant /= scale;
    lowered->objective_scale = scale;
    note_scale(program, "The objective", scale);
    return true;
}

Change change_port(Lowering *lowering, Change change) {
    Program *program = lowering->program;
    size_t port = (size_t)change.column;
    double scale = lowering->settings->scaled ? change.unit : 1;
    lowering->lowered->port_scales[port] = scale;
    note_scale(program, program->column_names[port], scale);
    if (change.origin == 0 && change.unit == scale)
        return change;
    change.unit = lesser(change.unit, GREATEST_RATIO * scale);
    change.column = program_add_column(program, 0, 0, false, name_for(lowering, port, "x", "y"));
    return change;
}

// A large ratio is split between the two coefficients, so that solvers drop neither.
void follow_stand_in(Lowering *lowering, size_t port, Change change) {
    Program *program = lowering->program;
    double scale = lowering->lowered->port_scales[port];
    double ratio = change.unit / scale;
    double divisor = ratio > 1 ? power_of_two_below(sqrt(ratio)) : ratio;
    double side = change.origin / scale / divisor;
    program_add_row(program, side, side, 2, (Column[]){(Column)port, change.column},
                    (double[]){1 / divisor, -ratio / divisor},
                    name_for(lowering, port, "unit_x", "unit_y"));
    program->lower[port] = -INFINITY;
    program->upper[port] = INFINITY;
}
