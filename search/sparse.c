#include "search/sparse.h"

#include "support/rounding.h"

static void narrow_column(Program *program, Slot slot, Range range) {
    program->lower[slot] = lesser(greater(range.lower, program->lower[slot]), program->upper[slot]);
    program->upper[slot] = greater(lesser(range.upper, program->upper[slot]), program->lower[slot]);
}

bool sparse_cap(Program *program, Slot slot) {
    TRY(program->lower[slot] <= 0);
    narrow_column(program, slot, (Range){-INFINITY, 0});
    return true;
}

typedef struct {
    Column *columns;
    double *values;
    size_t *place; // per slot, one more than its place in the row
} Row;

static void add_sum(Program *program, const Cone *cone, const ConeStep *step, Tap output,
                    Row *row) {
    size_t count = 0;
    for (const Tap *tap = step->inputs.taps; tap < step->inputs.taps + step->inputs.count; tap++) {
        if (!row->place[tap->element]) {
            row->columns[count] = (Column)tap->element;
            row->values[count] = 0;
            row->place[tap->element] = ++count;
        }
        row->values[row->place[tap->element] - 1] -= step->weights[output.weight + tap->weight];
    }
    for (size_t k = 0; k < count; k++)
        row->place[row->columns[k]] = 0;
    row->columns[count] = (Column)output.element;
    row->values[count] = 1;
    double bias = cone->bias[output.element];
    program_add_row(program, bias, bias, count + 1, row->columns, row->values, NULL);
    if (program->state == PROGRAM_INTACT)
        program->row_error[program->row_count - 1] = cone->noise[output.element];
}

static void add_neuron(Program *program, const ConeNeuron *neuron, Range range, bool exact) {
    narrow_column(program, neuron->pre, range);
    narrow_column(program, neuron->out, (Range){greater(range.lower, 0), greater(range.upper, 0)});
    if (range.upper <= 0)
        return;
    Column pair[] = {(Column)neuron->out, (Column)neuron->pre, NO_COLUMN};
    program_add_row(program, 0, range.lower >= 0 ? 0 : INFINITY, 2, pair, (double[]){1, -1}, NULL);
    if (range.lower >= 0)
        return;
    if (exact) {
        pair[2] = program_add_column(program, 0, 1, true, NULL);
        program_add_row(program, -INFINITY, 0, 3, pair, (double[]){1, 0, -range.upper}, NULL);
        program_add_row(program, -INFINITY, -range.lower, 3, pair, (double[]){1, -1, -range.lower},
                        NULL);
        return;
    }
    Chord chord = range_chord(range);
    program_add_row(program, -INFINITY, round_up(chord.intercept), 2, pair,
                    (double[]){1, -chord.slope}, NULL);
}

static void add_stairs(Program *program, const Cone *cone, const ConeNeuron *neuron, Range range) {
    const Unit *unit = cone->circuit->neurons[neuron->neuron].stairs;
    narrow_column(program, neuron->pre, range_round_out(range));
    narrow_column(program, neuron->out, stairs_levels(unit, range));
    const double slopes[] = {stairs_lower_slope(unit, range, range_middle(range)),
                             stairs_upper_slope(unit, range, range_middle(range))};
    for (int side = 0; side < 2; side++) {
        Range residual = stairs_residual(unit, range, slopes[side]);
        if (slopes[side] > 0)
            program_add_row(program, residual.lower, residual.upper, 2,
                            (Column[]){(Column)neuron->out, (Column)neuron->pre},
                            (double[]){1, -slopes[side]}, NULL);
    }
}

static bool add_columns(Program *program, const Cone *cone, const Range *box, Error *error) {
    program_add_column(program, 0, 0, false, NULL); // ZERO_SLOT
    for (Slot slot = 1; slot < cone->slot_count; slot++) {
        Wire wire = cone->wire_at[slot];
        Range range =
            wire < cone->circuit->input_count ? box[wire] : wire_range(cone->bounds, wire);
        program_add_column(program, range.lower, range.upper, false, NULL);
        TRY(program_ok(program, error));
        program->magnitude[slot] = greater(greater(-range.lower, range.upper), FLT_MIN);
    }
    return program_ok(program, error);
}

bool sparse_from_cone(Program *program, const Cone *cone, const Range *box, const Range *ranges,
                      bool exact, Error *error) {
    Row row = {NEW(&program->arena, Column, cone->slot_count),
               NEW(&program->arena, double, cone->slot_count),
               NEW(&program->arena, size_t, cone->slot_count)};
    TRY(arena_ok(&program->arena, error) && add_columns(program, cone, box, error));
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        for (size_t k = 0; k < step->outputs.count; k++)
            add_sum(program, cone, step, step->outputs.taps[k], &row);
        for (size_t n = step->first; n < step->end; n++)
            if (step->sort != SORT_RELU)
                add_stairs(program, cone, &cone->neurons[n], ranges[cone->neurons[n].neuron]);
            else
                add_neuron(program, &cone->neurons[n], ranges[cone->neurons[n].neuron], exact);
    }
    return program_ok(program, error);
}
