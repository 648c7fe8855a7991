// Building forms, and turning them into rows and columns.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

#include <stdlib.h>

// A larger big-M is as exact, and a coefficient far below its neighbours upsets solvers' scaling.
static const double LEAST_BIG_M_SHARE = 1e-6;
// Terms that cancel in every sample still have their size elsewhere.
static const double LEAST_MAGNITUDE_SHARE = 1.0 / 64;

void sum_clear(Lowering *lowering) {
    FormBuilder *sum = &lowering->sum;
    for (size_t k = 0; k < sum->form.count; k++)
        sum->places[sum->form.columns[k]] = 0;
    sum->form = (Form){.values = sum->form.values, .columns = sum->form.columns};
}

static void accumulate(FormBuilder *sum, double weight, Column column) {
    if (sum->places[column]) {
        sum->form.values[sum->places[column] - 1] += weight;
        return;
    }
    sum->form.columns[sum->form.count] = column;
    sum->form.values[sum->form.count++] = weight;
    sum->places[column] = (uint32_t)sum->form.count;
}

void sum_add_constant(Lowering *lowering, double constant) {
    lowering->sum.form.constant += constant;
}

void sum_add_column(Lowering *lowering, double weight, Column column) {
    if (weight != 0 && column != NO_COLUMN)
        accumulate(&lowering->sum, weight, column);
}

void sum_add_element(Lowering *lowering, double weight, Element element) {
    const Form *form = &lowering->forms[element];
    if (weight == 0)
        return;
    for (size_t k = 0; k < form->count; k++)
        accumulate(&lowering->sum, weight * form->values[k], form->columns[k]);
    sum_add_constant(lowering, weight * form->constant);
}

void sum_add_complement(Lowering *lowering, double weight, Column binary) {
    sum_add_constant(lowering, weight);
    sum_add_column(lowering, -weight, binary);
}

void sum_constrain(Lowering *lowering, Relation relation, const char *name) {
    Program *program = lowering->program;
    const Form *form = &lowering->sum.form;
    double side = 0 - form->constant;
    program_add_row(program, relation == AT_MOST_ZERO ? -INFINITY : side,
                    relation == AT_LEAST_ZERO ? INFINITY : side, form->count, form->columns,
                    form->values, name);
    sum_clear(lowering);
}

// Keeps room in the sum for every column.
static Column add_column(Lowering *lowering, double lower, double upper, bool integer,
                         const char *name) {
    FormBuilder *sum = &lowering->sum;
    Arena *arena = &lowering->arena;
    size_t needed = lowering->program->column_count + 1;
    size_t old[] = {sum->capacity, sum->capacity};
    double *values = arena_grow(arena, sum->form.values, &old[0], needed, sizeof *values);
    Column *columns = arena_grow(arena, sum->form.columns, &old[1], needed, sizeof *columns);
    uint32_t *places = arena_grow(arena, sum->places, &sum->capacity, needed, sizeof *places);
    if (arena->exhausted) {
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
        sum->capacity = 0;
        return NO_COLUMN;
    }
    sum->form.values = values;
    sum->form.columns = columns;
    sum->places = places;
    return program_add_column(lowering->program, lower, upper, integer, name);
}

void fit_magnitude(Lowering *lowering, Column column, Element element) {
    if (!lowering->magnitudes || column == NO_COLUMN)
        return;
    const Form *form = &lowering->sum.form;
    double *magnitude = lowering->program->magnitude;
    double size = lowering->magnitudes[element];
    for (size_t k = 0; k < form->count; k++)
        size = greater(LEAST_MAGNITUDE_SHARE * fabs(form->values[k]) * magnitude[form->columns[k]],
                       size);
    magnitude[column] = size > 0 ? size : 1;
}

Column add_continuous(Lowering *lowering, Element element, double lower, double upper,
                      const char *name) {
    Column column = add_column(lowering, lower, upper, false, name);
    fit_magnitude(lowering, column, element);
    return column;
}

Column add_binary(Lowering *lowering, const char *name) {
    return add_column(lowering, 0, 1, true, name);
}

Column add_fraction(Lowering *lowering, const char *name) {
    return add_column(lowering, 0, 1, false, name);
}

double big_m(double needed, double width) {
    return needed > 0 ? greater(needed, LEAST_BIG_M_SHARE * width) : 0;
}

static void store_form(Lowering *lowering, Element element) {
    const Form *built = &lowering->sum.form;
    Form form = {.constant = built->constant};
    form.values = built->count ? malloc(built->count * (sizeof(double) + sizeof(Column))) : NULL;
    if (form.values) {
        form.columns = (Column *)(form.values + built->count);
        for (size_t k = 0; k < built->count; k++) {
            form.values[form.count] = built->values[k];
            form.columns[form.count] = built->columns[k];
            form.count += built->values[k] != 0;
        }
    } else if (built->count) {
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
    }
    lowering->forms[element] = form;
    sum_clear(lowering);
}

void sum_define(Lowering *lowering, const Node *node, size_t index) {
    Element element = node->first + (Element)index;
    size_t terms = lowering->sum.form.count;
    size_t uses = lowering->uses[element];
    // A column costs its defining row, and then one nonzero for each use.
    if (terms + 1 + uses < terms * uses) {
        Column column =
            add_continuous(lowering, element, lowering->wide_lower[element],
                           lowering->wide_upper[element], make_name(lowering, "v", index));
        sum_add_column(lowering, -1, column);
        sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "def", index));
        sum_add_column(lowering, 1, column);
    }
    store_form(lowering, element);
}
