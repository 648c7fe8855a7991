#include "search/branch/triangle.h"

#include "search/branch/proof.h"
#include "support/rounding.h"

#include <string.h>

size_t triangle_size(Brancher *brancher) {
    Cone *cone = brancher->cone;
    size_t rows = brancher->goal->count;
    cone_begin(cone, brancher->domain.ranges);
    for (size_t k = 0; k < brancher->goal->count; k++)
        brancher->slots[k] = cone_need(cone, brancher->goal->wires[k]);
    for (size_t k = 0; k < brancher->unstable_count; k++)
        if (brancher->domain.guarded[brancher->unstable[k]]) {
            cone_need(cone, brancher->circuit->neurons[brancher->unstable[k]].pre);
            rows++;
        }
    cone_finish(cone);
    return (rows + 2 * cone->neuron_count) * (cone->input_count + cone->neuron_count + 1);
}

// The cone lists neurons last first.
static const ConeNeuron *open_neuron(const Triangle *triangle, size_t neuron) {
    return &triangle->brancher->cone->neurons[triangle->neurons - 1 - neuron];
}

// Forms are numbered like `offsets`. A neuron's has two rows.
static size_t row_of(const Triangle *triangle, size_t form) {
    return form < triangle->neurons ? 2 * form : triangle->neurons + form;
}

static Slot slot_of(const Triangle *triangle, size_t form) {
    Brancher *brancher = triangle->brancher;
    size_t neurons = triangle->neurons + triangle->guards;
    if (form >= neurons)
        return brancher->slots[form - neurons];
    return cone_need(brancher->cone, brancher->circuit->neurons[triangle->neuron_at[form]].pre);
}

static void linearize(Triangle *triangle, size_t first, size_t count) {
    Cone *cone = triangle->brancher->cone;
    Slot slots[LANES];
    for (size_t l = 0; l < count; l++)
        slots[l] = slot_of(triangle, first + l);
    Lanes constant;
    Lanes error;
    cone_linearize(cone, slots, count, &constant, &error);
    triangle->brancher->work += LANES * cone_cost(cone);
    for (size_t l = 0; l < count; l++) {
        double *row = simplex_row(triangle->simplex, row_of(triangle, first + l));
        for (size_t i = 0; i < triangle->inputs; i++)
            row[i] = cone->slots[cone->inputs[i].element].at[l];
        for (size_t n = 0; n < triangle->neurons; n++)
            row[triangle->inputs + n] = cone->slots[open_neuron(triangle, n)->out].at[l];
        triangle->offsets[first + l] = (Offset){constant.at[l], error.at[l]};
    }
}

// Where a linear form lies when its wire lies in `range`.
static Range shift(Range range, Offset offset) {
    return (Range){round_down(round_down(range.lower - offset.constant) - offset.error),
                   round_up(round_up(range.upper - offset.constant) + offset.error)};
}

static Range *row_bounds(const Triangle *triangle, size_t row) {
    return &triangle->simplex->bounds[triangle->simplex->columns + row];
}

// Over the columns' bounds, rounded outwards.
static Range form_range(const Triangle *triangle, const double *form) {
    const Range *bounds = triangle->simplex->bounds;
    Range sum = {0, 0};
    double magnitude = 0;
    for (size_t j = 0; j < triangle_margin(triangle); j++) {
        double a = form[j] * bounds[j].lower;
        double b = form[j] * bounds[j].upper;
        sum = (Range){sum.lower + lesser(a, b), sum.upper + greater(a, b)};
        magnitude += fabs(a) + fabs(b);
    }
    double slack = sum_error(triangle_margin(triangle)) * magnitude + UNDERFLOW_SLACK;
    return (Range){sum.lower - slack, sum.upper + slack};
}

static void add_neuron_rows(Triangle *triangle, size_t neuron) {
    Range range = triangle->brancher->domain.ranges[triangle->neuron_at[neuron]];
    Offset offset = triangle->offsets[neuron];
    Chord line = range_chord(range);
    triangle->slopes[neuron] = (Range){1, line.slope};
    double *excess = simplex_row(triangle->simplex, 2 * neuron);
    double *chord = simplex_row(triangle->simplex, 2 * neuron + 1);
    // `shift` pays for the intercept's rounding, or the constant does where the two cancel.
    double magnitude = fabs(offset.constant);
    for (size_t j = 0; j < triangle->inputs + neuron; j++) {
        Range column = triangle->simplex->bounds[j];
        magnitude += (fabs(excess[j]) + UNDERFLOW_SLACK) * greater(-column.lower, column.upper);
        excess[j] = -excess[j];
        chord[j] = line.slope * excess[j];
    }
    excess[triangle->inputs + neuron] = chord[triangle->inputs + neuron] = 1;
    *row_bounds(triangle, 2 * neuron) =
        shift((Range){0, -range.lower}, (Offset){-offset.constant, offset.error});
    *row_bounds(triangle, 2 * neuron + 1) =
        shift((Range){0, line.intercept},
              (Offset){-line.slope * offset.constant, offset.error + sum_error(2) * magnitude});
}

// Of one riser the steep lines, since the column's bounds are the flat ones.
static Range stair_slopes(const Unit *unit, Range range) {
    Range levels = stairs_levels(unit, range);
    bool steep = levels.upper - levels.lower <= 2;
    return (Range){stairs_lower_slope(unit, range, steep ? range.upper : range_middle(range)),
                   stairs_upper_slope(unit, range, steep ? range.lower : range_middle(range))};
}

static void add_stair_rows(Triangle *triangle, size_t neuron, const Unit *unit) {
    Range range = triangle->brancher->domain.ranges[triangle->neuron_at[neuron]];
    triangle->simplex->bounds[triangle->inputs + neuron] = stairs_levels(unit, range);
    triangle->slopes[neuron] = stair_slopes(unit, range);
    const double slopes[] = {triangle->slopes[neuron].lower, triangle->slopes[neuron].upper};
    const double *form = triangle->forms[neuron];
    Offset offset = triangle->offsets[neuron];
    double magnitude = fabs(offset.constant) + offset.error;
    for (size_t j = 0; j < triangle->inputs + neuron; j++)
        magnitude += fabs(form[j]) * range_magnitude(triangle->simplex->bounds[j]);
    for (size_t side = 0; side < 2; side++) {
        double *row = simplex_row(triangle->simplex, 2 * neuron + side);
        double error = slopes[side] * (offset.error + sum_error(2) * magnitude);
        for (size_t j = 0; j < triangle->inputs + neuron; j++) {
            row[j] = -slopes[side] * form[j];
            error += UNDERFLOW_SLACK * range_magnitude(triangle->simplex->bounds[j]);
        }
        row[triangle->inputs + neuron] = 1;
        *row_bounds(triangle, 2 * neuron + side) =
            shift(stairs_residual(unit, range, slopes[side]),
                  (Offset){-slopes[side] * offset.constant, error});
    }
}

static const Unit *stairs_at(const Triangle *triangle, size_t neuron) {
    return triangle->brancher->circuit->neurons[triangle->neuron_at[neuron]].stairs;
}

static bool add_unstable_rows(Triangle *triangle, Arena *arena) {
    for (size_t n = 0; n < triangle->neurons; n++) {
        if (stairs_at(triangle, n)) {
            triangle->forms[n] =
                COPY(arena, double, simplex_row(triangle->simplex, 2 * n), triangle->inputs + n);
            TRY(arena_ok(arena, triangle->brancher->error));
            add_stair_rows(triangle, n, stairs_at(triangle, n));
            continue;
        }
        triangle->simplex->bounds[triangle->inputs + n] =
            (Range){0, triangle->brancher->domain.ranges[triangle->neuron_at[n]].upper};
        add_neuron_rows(triangle, n);
    }
    return true;
}

static void add_goal_rows(Triangle *triangle) {
    const Goal *goal = triangle->brancher->goal;
    size_t first = triangle->neurons + triangle->guards;
    Range margin = {triangle->brancher->domain.bound, -INFINITY};
    for (size_t k = 0; k < goal->count; k++) {
        size_t row = row_of(triangle, first + k);
        Offset offset = triangle->offsets[first + k];
        Range form = *row_bounds(triangle, row) =
            form_range(triangle, simplex_row(triangle->simplex, row));
        Range value = shift(form, (Offset){-offset.constant, offset.error});
        if (k < goal->margin_count)
            margin =
                (Range){greater(value.lower, margin.lower), greater(value.upper, margin.upper)};
    }
    // Below its true range, so that the duals rest on the rows and can guide the branching.
    margin.lower -= fabs(margin.upper - margin.lower);
    if (triangle->brancher->circuit->prover) { // which knows nothing of this column's bounds
        const Brancher *brancher = triangle->brancher;
        margin.lower =
            lesser(brancher->domain.bound - fabs(margin.upper - margin.lower), margin.lower);
        for (size_t k = 0; k < goal->margin_count; k++)
            margin.upper = greater(
                lesser(goal_limit(goal, k), brancher->root->upper[goal->wires[k]]), margin.upper);
    }
    margin.upper = greater(margin.upper, margin.lower);
    triangle->simplex->bounds[triangle_margin(triangle)] = margin;
    for (size_t k = 0; k < goal->count; k++) {
        size_t row = row_of(triangle, first + k);
        Range *bounds = row_bounds(triangle, row);
        if (k < goal->margin_count) {
            simplex_row(triangle->simplex, row)[triangle_margin(triangle)] = -1;
            bounds->lower = round_down(bounds->lower - margin.upper);
        }
        bounds->upper = shift((Range){0, 0}, triangle->offsets[first + k]).upper;
        bounds->lower = lesser(bounds->lower, bounds->upper);
    }
}

bool triangle_build(Triangle *triangle, Brancher *brancher, Arena *arena) {
    const Cone *cone = brancher->cone;
    const Domain *domain = &brancher->domain;
    // A staircase may be both unstable and guarded.
    size_t most = cone->neuron_count + brancher->unstable_count;
    *triangle = (Triangle){brancher,
                           &brancher->simplex,
                           cone->input_count,
                           cone->neuron_count,
                           0,
                           NEW(arena, uint32_t, most),
                           NEW(arena, Offset, most + brancher->goal->count),
                           NEW(arena, double, cone->input_count + cone->neuron_count),
                           NEW(arena, const double *, cone->neuron_count),
                           NEW(arena, Range, cone->neuron_count)};
    TRY(arena_ok(arena, brancher->error));
    for (size_t n = 0; n < triangle->neurons; n++)
        triangle->neuron_at[n] = open_neuron(triangle, n)->neuron;
    for (size_t k = 0; k < brancher->unstable_count; k++)
        if (domain->guarded[brancher->unstable[k]])
            triangle->neuron_at[triangle->neurons + triangle->guards++] = brancher->unstable[k];
    size_t forms = triangle->neurons + triangle->guards + brancher->goal->count;
    Simplex *simplex = triangle->simplex;
    TRY(simplex_resize(simplex, forms + triangle->neurons, triangle_margin(triangle) + 1,
                       brancher->error));

    for (size_t first = 0; first < forms; first += LANES)
        linearize(triangle, first, forms - first < LANES ? forms - first : LANES);
    for (size_t i = 0; i < triangle->inputs; i++)
        simplex->bounds[i] = domain->box[cone->inputs[i].weight];
    TRY(add_unstable_rows(triangle, arena));
    for (size_t g = triangle->neurons; g < triangle->neurons + triangle->guards; g++)
        *row_bounds(triangle, row_of(triangle, g)) =
            shift(domain->ranges[triangle->neuron_at[g]], triangle->offsets[g]);
    add_goal_rows(triangle);
    simplex->cost[triangle_margin(triangle)] = 1;
    simplex_start(simplex);
    return true;
}

// A goal's row has a lower side too, but the columns' bounds imply it.
void triangle_prove(const Triangle *triangle, double bound) {
    const Brancher *brancher = triangle->brancher;
    const double *duals = triangle->simplex->duals;
    Trace *trace = brancher->trace;
    size_t forms = triangle->neurons + triangle->guards;
    trace_begin_sum(trace);
    for (size_t n = 0; n < forms; n++) {
        WireName name = operand_name(brancher->circuit, triangle->neuron_at[n]);
        const double *dual = &duals[row_of(triangle, n)];
        if (n >= triangle->neurons)
            trace_multiplier(trace, name, -*dual);
        else if (dual[0] != 0 || dual[1] != 0)
            trace_entry(trace, name.value, ENTRY_SHIFT,
                        dual[0] * triangle->slopes[n].lower + dual[1] * triangle->slopes[n].upper);
    }
    for (size_t k = 0; k < brancher->goal->count; k++)
        trace_multiplier(trace, wire_name(brancher->root, brancher->goal->wires[k]),
                         greater(-duals[row_of(triangle, forms + k)], 0));
    brancher_end_sum(brancher, bound);
}

double *triangle_fix(Triangle *triangle, size_t neuron, bool active, double *previous) {
    Offset offset = triangle->offsets[neuron];
    double *upper = active ? &row_bounds(triangle, 2 * neuron)->upper
                           : &triangle->simplex->bounds[triangle->inputs + neuron].upper;
    *previous = *upper;
    *upper = active ? round_up(offset.constant + offset.error) : 0;
    return upper;
}

double triangle_input(const Triangle *triangle, size_t neuron) {
    const Simplex *simplex = triangle->simplex;
    return simplex->values[triangle->inputs + neuron] -
           simplex->values[simplex->columns + 2 * neuron] + triangle->offsets[neuron].constant;
}

double triangle_excess(const Triangle *triangle, size_t neuron, bool *active) {
    const Simplex *simplex = triangle->simplex;
    double y = simplex->values[triangle->inputs + neuron];
    double above_v =
        simplex->values[simplex->columns + 2 * neuron] - triangle->offsets[neuron].constant;
    *active = above_v < y;
    return lesser(y, above_v) - triangle->offsets[neuron].error;
}

VECTORIZED static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < count; j++)
        sum += a[j] * b[j];
    return sum;
}

static double stair_argument(const Triangle *triangle, size_t neuron, const double *columns) {
    return triangle->offsets[neuron].constant +
           dot(triangle->forms[neuron], columns, triangle->inputs + neuron);
}

double triangle_stair_excess(const Triangle *triangle, size_t neuron, double *v) {
    const Brancher *brancher = triangle->brancher;
    uint32_t index = triangle->neuron_at[neuron];
    *v = stair_argument(triangle, neuron, triangle->simplex->values);
    return stairs_excess(&brancher->circuit->neurons[index], brancher->root->ranges[index], *v,
                         triangle->offsets[neuron].error,
                         triangle->simplex->values[triangle->inputs + neuron]);
}

// The goal's value at `trial`, less this share of its error.
static double trial_value(const Triangle *triangle, double error_share) {
    Brancher *brancher = triangle->brancher;
    size_t first = triangle->neurons + triangle->guards;
    for (size_t k = 0; k < brancher->goal->count; k++) {
        Offset offset = triangle->offsets[first + k];
        brancher->scratch[k] = offset.constant - error_share * offset.error +
                               dot(simplex_row(triangle->simplex, row_of(triangle, first + k)),
                                   triangle->trial, triangle_margin(triangle));
    }
    return goal_value(brancher->goal, brancher->scratch);
}

double triangle_tried_value(const Triangle *triangle) {
    return trial_value(triangle, 0);
}

void triangle_try(Triangle *triangle, const double *columns) {
    Brancher *brancher = triangle->brancher;
    const Goal *goal = brancher->goal;
    double *trial = memcpy(triangle->trial, columns, triangle->inputs * sizeof *columns);
    for (size_t i = 0; i < triangle->inputs; i++)
        trial[i] = input_nearest(brancher->circuit, brancher->cone->inputs[i].weight, trial[i]);
    for (size_t n = 0; n < triangle->neurons; n++) {
        if (triangle->forms[n]) {
            trial[triangle->inputs + n] =
                stairs_at(triangle, n)->value(NULL, 0, stair_argument(triangle, n, trial));
            continue;
        }
        double v = triangle->offsets[n].constant -
                   dot(simplex_row(triangle->simplex, 2 * n), trial, triangle->inputs + n);
        trial[triangle->inputs + n] = greater(v, 0);
    }
    // Less the error, so that a point on the very boundary still gets its replay.
    double value = trial_value(triangle, 1);
    if (brancher_closes(brancher, value))
        return;
    box_center(brancher->circuit, brancher->domain.box, brancher->point);
    for (size_t i = 0; i < triangle->inputs; i++)
        brancher->point[brancher->cone->inputs[i].weight] = trial[i];
    goal->incumbent->offer(goal->incumbent, brancher->point, value);
}
