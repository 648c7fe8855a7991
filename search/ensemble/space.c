#include "search/ensemble/space.h"

#include "ir/operator.h"

// A replay moves a sum by a few times its error.
enum { REPLAY_ROOM = 4 };
enum { MOST_SEPARATE_VALUES = 4096 };

// A feature is scale·input + shift, to within the error of `shift`.
typedef struct {
    Element input;
    Inexact scale, shift;
    bool direct; // it is the input itself
} Scaling;

static bool find_scaling(const Space *space, Element element, Scaling *scaling) {
    const Bounds *bounds = &space->bounds;
    *scaling = (Scaling){element, {1, 0}, {0, 0}, true};
    for (const Node *node = NULL;
         (node = graph_owner(space->graph, scaling->input))->kind != OP_INPUT;) {
        const Affine *affine = &node->affine;
        size_t i = scaling->input - node->first;
        TRY(node->kind == OP_AFFINE && affine->starts[i + 1] == affine->starts[i] + 1);
        double weight = affine->weights[affine->starts[i]];
        Element source = affine->sources[affine->starts[i]];
        RowSum row = node_bias_row(node, i);
        row_add_term(&row, weight, bounds->lower[source], bounds->upper[source]);
        Inexact bias = {affine->bias[i], row_error(&row, &node->rounding)};
        *scaling =
            (Scaling){source, inexact_multiply(scaling->scale, (Inexact){weight, 0}),
                      inexact_add(scaling->shift, inexact_multiply(scaling->scale, bias)), false};
    }
    return inexact_least_size(scaling->scale) > 0;
}

// Marks what depends on the inputs by a way that passes no tree.
static bool mark_untamed(const Graph *graph, bool is_proven, bool *untamed, Error *error) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Reads reads = node_operator(node)->reads(node);
        bool any = node->kind == OP_INPUT;
        for (size_t k = 0; node->kind != OP_ENSEMBLE && k < reads.count; k++)
            any |= untamed[reads_at(reads, k)];
        if (any && node->kind != OP_INPUT && !node_is_linear(node) &&
            !(node->measures_ball && !is_proven))
            return FAIL(error,
                        "node '%.200s' (%.100s) is nonlinear in the inputs, which the search over "
                        "trees cannot take" MILP_ADVICE,
                        node->name, node->origin);
        for (size_t i = 0; i < node->size; i++) {
            untamed[node->first + i] = any && node->kind != OP_AFFINE;
            for (uint32_t k = node->kind == OP_AFFINE ? node->affine.starts[i] : 0;
                 node->kind == OP_AFFINE && k < node->affine.starts[i + 1]; k++)
                untamed[node->first + i] |= untamed[node->affine.sources[k]];
        }
    }
    return true;
}

// The inputs that may round into the cell, and those that do with room to spare.
static Slab invert_cell(const Axis *axis, size_t cell, const Scaling *scaling) {
    double ends[] = {cell_least(axis, cell), cell_greatest(axis, cell)};
    if (scaling->direct)
        return (Slab){ends[0], ends[1], ends[0], ends[1], (uint32_t)cell, false};
    const FloatFormat *format = float_format(axis->type);
    double outer[2];
    double inner[2];
    for (int side = 0; side < 2; side++) {
        Inexact end = {ends[side], format->unit * fabs(ends[side]) + format->smallest};
        Inexact x =
            inexact_divide(inexact_add(end, inexact_negate(scaling->shift)), scaling->scale);
        int at = scaling->scale.value > 0 ? side : !side;
        double outwards = at ? 1 : -1;
        bool is_cut = side ? cell + 1 < axis->cell_count : cell > 0;
        outer[at] = outwards * (is_cut ? round_up(outwards * x.value + x.error) : INFINITY);
        inner[at] = is_cut ? x.value - outwards * REPLAY_ROOM * x.error : outer[at];
    }
    return (Slab){outer[0], outer[1], inner[0], inner[1], (uint32_t)cell, false};
}

static double clamp(double value, double lower, double upper) {
    return lesser(greater(value, lower), upper);
}

// Returns false if no value of the input is left.
static bool fit_slab(const Space *space, size_t input, const Box *inner, Slab *slab) {
    const Coordinate *coordinate = &space->coordinates[input];
    Element element = space->graph->variables[ROLE_INPUT][input];
    double lower = space->bounds.lower[element];
    double upper = space->bounds.upper[element];
    slab->lower = clamp(slab->lower, lower, upper);
    slab->upper = clamp(slab->upper, lower, upper);
    FloatType type = space->in_doubles ? FLOAT_64 : coordinate->type;
    slab->low = -float_floor(type, -greater(slab->low, inner->lower[input]));
    slab->high = float_floor(type, lesser(slab->high, inner->upper[input]));
    if (coordinate->whole)
        *slab = (Slab){ceil(slab->lower), floor(slab->upper), ceil(slab->low),
                       floor(slab->high), slab->cell,         false};
    if (!(slab->low <= slab->high)) {
        double middle = slab->lower / 2 + slab->upper / 2;
        slab->low = slab->high = coordinate->whole ? round(middle) : middle;
        slab->doubtful = true;
    }
    return slab->lower <= slab->upper;
}

static bool cut_coordinate(Space *space, size_t input, const Scaling *scaling, const Box *inner,
                           Arena *arena, Error *error) {
    Coordinate *coordinate = &space->coordinates[input];
    const Axis *axis = coordinate->axis;
    Element element = space->graph->variables[ROLE_INPUT][input];
    double lower = space->bounds.lower[element];
    double upper = space->bounds.upper[element];
    size_t cells = axis ? axis->cell_count : 1;
    coordinate->slabs = NEW(arena, Slab, cells);
    coordinate->starts = NEW(arena, uint32_t, cells + 1);
    TRY(arena_ok(arena, error));
    for (size_t cell = 0; cell < cells; cell++) {
        Slab slab =
            axis ? invert_cell(axis, cell, scaling) : (Slab){lower, upper, lower, upper, 0, false};
        if (axis && scaling->direct) { // the box's own ends need not be of the type
            slab.low = slab.lower = cell == 0 ? lower : slab.lower;
            slab.high = slab.upper = cell + 1 == cells ? upper : slab.upper;
        }
        if (fit_slab(space, input, inner, &slab))
            coordinate->slabs[coordinate->count++] = slab;
        coordinate->starts[cell + 1] = (uint32_t)coordinate->count;
    }
    // Where the box holds no value of the type, a replay takes the nearest.
    if (coordinate->count == 1)
        coordinate->slabs->doubtful = false;
    return true;
}

static bool assign_axes(Space *space, const bool *untamed, const uint32_t *input_of_element,
                        Scaling *scalings, Error *error) {
    for (size_t a = 0; a < space->grid.count; a++) {
        const Axis *axis = &space->grid.axes[a];
        space->input_of[a] = NO_AXIS;
        space->stacked |= axis->cell_count > 1 && !untamed[axis->element];
        if (axis->cell_count == 1 || !untamed[axis->element])
            continue;
        Scaling scaling;
        if (!find_scaling(space, axis->element, &scaling))
            return FAIL(error,
                        "node '%.200s' splits on a sum of several inputs, which the search over "
                        "trees cannot take" MILP_ADVICE,
                        axis->reader->name);
        uint32_t input = space->input_of[a] = input_of_element[scaling.input];
        if (space->coordinates[input].axis)
            return FAIL(error,
                        "node '%.200s' splits on X_%u in a second scale, which the search over "
                        "trees cannot take" MILP_ADVICE "%s",
                        axis->reader->name, input,
                        graph_covers_execution(space->graph) ? ", or try --real" : "");
        space->coordinates[input].axis = axis;
        space->coordinates[input].whole &= scaling.direct || !space->is_proven;
        scalings[input] = scaling;
    }
    return true;
}

bool space_build(Space *space, const Box *inner, Arena *arena, Error *error) {
    const Graph *graph = space->graph;
    TRY(grid_build(&space->grid, graph, space->bounds.lower, space->bounds.upper, arena, error));
    space->count = graph->variable_count[ROLE_INPUT];
    space->coordinates = NEW(arena, Coordinate, space->count);
    space->input_of = NEW(arena, uint32_t, space->grid.count);
    Scaling *scalings = NEW(arena, Scaling, space->count);
    bool *untamed = NEW(arena, bool, graph->element_count);
    uint32_t *input_of_element = NEW(arena, uint32_t, graph->element_count);
    TRY(arena_ok(arena, error) && mark_untamed(graph, space->is_proven, untamed, error));
    uint32_t input = 0;
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++)
        for (Element e = port->first;
             port->role == ROLE_INPUT && e < port->first + shape_size(&port->shape); e++) {
            space->coordinates[input] =
                (Coordinate){.type = port->type, .whole = graph_is_whole(graph, e)};
            input_of_element[e] = input++;
        }
    TRY(assign_axes(space, untamed, input_of_element, scalings, error));
    for (size_t i = 0; i < space->count; i++)
        TRY(cut_coordinate(space, i, &scalings[i], inner, arena, error));
    return true;
}

bool space_separate(Space *space, size_t input, Arena *arena, Error *error) {
    Coordinate *coordinate = &space->coordinates[input];
    const Slab *old = coordinate->slabs;
    const Slab *end = old + coordinate->count;
    double values = 0;
    for (const Slab *slab = old; slab < end; slab++)
        values += slab->upper - slab->lower + 1;
    if (!coordinate->whole || values > MOST_SEPARATE_VALUES)
        return true;
    coordinate->slabs = NEW(arena, Slab, (size_t)values);
    TRY(arena_ok(arena, error));
    coordinate->count = 0;
    for (size_t cell = 0; cell < (coordinate->axis ? coordinate->axis->cell_count : 1); cell++) {
        for (; old < end && old->cell == cell; old++)
            for (int step = 0; step <= (int)(old->upper - old->lower); step++) {
                double x = old->lower + step;
                coordinate->slabs[coordinate->count++] =
                    (Slab){x, x, x, x, old->cell, old->doubtful || x < old->low || x > old->high};
            }
        coordinate->starts[cell + 1] = (uint32_t)coordinate->count;
    }
    return true;
}

// The middle is the safest from another program's rounding.
double space_place(const Space *space, size_t input, size_t slab) {
    const Coordinate *coordinate = &space->coordinates[input];
    double low = coordinate->slabs[slab].low;
    double high = coordinate->slabs[slab].high;
    if (coordinate->pull)
        return coordinate->pull > 0 ? high : low;
    double x = space->center ? space->center[input] : low / 2 + high / 2;
    x = coordinate->whole ? round(x) : format_round(float_format(coordinate->type), x);
    return clamp(x, low, high);
}

double space_end(const Space *space, size_t input, const Slab *slab, int side) {
    const Coordinate *coordinate = &space->coordinates[input];
    Element element = space->graph->variables[ROLE_INPUT][input];
    double end = side > 0 ? slab->upper : slab->lower;
    if (!space->is_proven || !coordinate->axis || coordinate->whole)
        return end;
    double outermost = (side > 0 ? space->bounds.upper : space->bounds.lower)[element];
    end = (side > 0 ? float_after : float_before)(coordinate->axis->type, end);
    return coordinate->axis->element == element && side * end < side * outermost ? end : outermost;
}
