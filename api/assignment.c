// The assignments of an enumeration, each as a problem of its own.
#include "api/enumeration.h"
#include "frontend/onnx/limits.h"
#include "ir/box.h"
#include "support/file.h"

#include <stdlib.h>

// Well above the tolerance to which a point meets an equation.
#define CELL_CLEARANCE 1e-5

struct Enumeration {
    milpc_network network; // as bytes, so that a change to its file changes nothing
    Query query;
    bool real;
    Truncations least;
    size_t spans[MOST_TRUNCATIONS], count;
    milpc_indices wholes; // the inputs that take only whole numbers
    Box box;
};

size_t assignment_count(const Enumeration *enumeration) {
    return enumeration->count;
}

static Truncations assignment_at(const Enumeration *enumeration, size_t index) {
    Truncations assignment = enumeration->least;
    for (size_t k = assignment.count; k-- > 0; index /= enumeration->spans[k])
        assignment.values[k] += (double)(index % enumeration->spans[k]);
    return assignment;
}

bool assignment_holds(const Enumeration *enumeration, size_t index, const double *x) {
    Truncations assignment = assignment_at(enumeration, index);
    for (size_t k = 0; k < assignment.count; k++)
        TRY(trunc(x[assignment.inputs[k]]) == assignment.values[k]);
    return true;
}

void assignment_blame(const Enumeration *enumeration, size_t index, Error *error) {
    Truncations assignment = assignment_at(enumeration, index);
    for (size_t k = assignment.count; k-- > 0;)
        error_prefix(error, "%s X_%zu at %.0f%s", k ? "" : "with", assignment.inputs[k],
                     assignment.values[k], k + 1 < assignment.count ? "," : ": ");
}

// NULL unless the input is rounded before it is truncated.
static const FloatFormat *rounding_of(const milpc_problem *opened, size_t input) {
    const Graph *graph = &opened->problem.graph;
    Element element = graph->variables[ROLE_INPUT][input];
    return opened->enumeration->real || graph_is_whole(graph, element)
               ? NULL
               : graph_owner(graph, element)->rounding.run.format;
}

// The bound on side·X of a cell: see `CellKind`.
static Formula cell_side(const milpc_problem *opened, CellKind kind, double value, Term *term) {
    const Graph *graph = &opened->problem.graph;
    const FloatFormat *format = rounding_of(opened, term->index);
    double end = term->coefficient * value;
    double limit = end;
    if (end >= 0 && !graph_is_whole(graph, term_element(graph, term)))
        limit += kind == CELL_OUTER ? 1 : greater(1 - CELL_CLEARANCE * (end + 1), 0.5);
    else if (format && kind == CELL_OUTER)
        limit = float_after(format->type, end);
    return (Formula){limit > end ? FORMULA_BELOW : FORMULA_AT_MOST,
                     .expression = {term, 1, -limit}};
}

bool assignment_confine(const milpc_problem *opened, size_t index, CellKind kind, Problem *problem,
                        Error *error) {
    Truncations assignment = assignment_at(opened->enumeration, index);
    size_t sides = 2 * assignment.count;
    Formula *parts = NEW(&problem->graph.arena, Formula, sides + 1);
    Term *terms = NEW(&problem->graph.arena, Term, sides);
    TRY(arena_ok(&problem->graph.arena, error));
    for (size_t k = 0; k < sides; k++) {
        terms[k] = (Term){ROLE_INPUT, (uint32_t)assignment.inputs[k / 2], k % 2 ? 1 : -1};
        parts[k] = cell_side(opened, kind, assignment.values[k / 2], &terms[k]);
    }
    parts[sides] = opened->problem.property;
    problem->property = (Formula){FORMULA_AND, .children = parts, .child_count = sides + 1};
    return true;
}

bool assignment_open(ApiCall *call, const milpc_problem *opened, size_t index, milpc_problem *one) {
    const Enumeration *enumeration = opened->enumeration;
    Error *error = &call->error;
    Graph *graph = &one->problem.graph;
    Truncations assignment = assignment_at(enumeration, index);
    Models models = {&enumeration->network, 1, &enumeration->query, .real = enumeration->real};
    *one = (milpc_problem){.has_region = true, .real = enumeration->real};
    TRY(import_graphs(call, &models, &assignment, one) &&
        attach_products(one, &enumeration->query, error));
    for (Role role = 0; role < ROLE_COUNT; role++)
        if (graph->variable_count[role] != opened->problem.graph.variable_count[role])
            return FAIL(error, "the model's outputs lack the sizes that it declares");
    return mark_integers(one, enumeration->wholes, error) &&
           assignment_confine(opened, index, CELL_OUTER, &one->problem, error);
}

static const char *const *copy_texts(const char *const *texts, size_t count, Arena *arena) {
    const char **copies = NEW(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = arena_format(arena, "%s", texts[i]);
    return copies;
}

static bool keep_network(const milpc_network *given, milpc_network *kept, Arena *arena,
                         Error *error) {
    Bytes file = {0};
    TRY(!given->path || file_read(given->path, MAX_MODEL_BYTES, &file, error));
    *kept = *given;
    kept->path = kept->name = NULL;
    kept->byte_count = given->path ? file.size : given->byte_count;
    kept->bytes = COPY(arena, char, given->path ? file.data : given->bytes, kept->byte_count);
    free(file.data);
    kept->shapes = copy_texts(given->shapes, given->shape_count, arena);
    kept->outputs = copy_texts(given->outputs, given->output_count, arena);
    kept->mean.values = COPY(arena, double, given->mean.values, given->mean.count);
    kept->std.values = COPY(arena, double, given->std.values, given->std.count);
    return arena_ok(arena, error);
}

// Whether side·X < end is asserted, which a box cannot say.
static bool excludes_end(const Formula *formula, size_t input, double side, double end) {
    const Expression *bound = &formula->expression;
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        if (excludes_end(&formula->children[i], input, side, end))
            return true;
    return formula->kind == FORMULA_BELOW && formula_is_input_bound(formula) &&
           expression_is_exact(bound) && bound->terms->index == input &&
           bound->terms->coefficient == side && bound->constant == -end;
}

// The greatest that side·X may become.
static double last_value(const milpc_problem *opened, size_t input, double side) {
    const Enumeration *enumeration = opened->enumeration;
    const Graph *graph = &opened->problem.graph;
    const FloatFormat *format = rounding_of(opened, input);
    double end = side * (side > 0 ? enumeration->box.upper : enumeration->box.lower)[input];
    if (!format && excludes_end(&opened->problem.property, input, side, end))
        end = nextafter(end, -INFINITY);
    if (graph_is_whole(graph, graph->variables[ROLE_INPUT][input]))
        return floor(end);
    return trunc(format ? greater(format_round(format, end), end) : end);
}

static bool count_assignments(const milpc_problem *opened, Enumeration *enumeration,
                              Error *refusal) {
    double count = 1;
    for (size_t k = 0; k < enumeration->least.count; k++) {
        size_t input = enumeration->least.inputs[k];
        bool empty = enumeration->box.empty; // any one value then shows it
        double least = empty ? 0 : -last_value(opened, input, -1) + 0.0;
        double span = empty ? 1 : greater(last_value(opened, input, 1) - least + 1, 1);
        TRY(fabs(least) + span <= LARGEST_WHOLE);
        count *= span;
        enumeration->least.values[k] = least;
        enumeration->spans[k] = (size_t)span;
    }
    if (count > MOST_ASSIGNMENTS) {
        error_append(refusal,
                     "\nits integer inputs take %.3g values together, and verify tries at most %d",
                     count, MOST_ASSIGNMENTS);
        return false;
    }
    enumeration->count = (size_t)count;
    return true;
}

bool enumeration_open(ApiCall *call, const Models *models, const Truncations *truncations,
                      Error *refusal, milpc_problem *opened) {
    Graph *graph = &opened->problem.graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    Enumeration *enumeration = NEW(&graph->arena, Enumeration, 1);
    size_t *wholes = NEW(&graph->arena, size_t, inputs);
    TRY(opened->has_region && arena_ok(&graph->arena, &call->error));
    *enumeration = (Enumeration){.query = *models->query,
                                 .real = models->real,
                                 .least = *truncations,
                                 .wholes = {wholes, 0}};
    enumeration->least.pinned = true;
    for (size_t i = 0; i < inputs; i++)
        if (graph_is_whole(graph, graph->variables[ROLE_INPUT][i]))
            wholes[enumeration->wholes.count++] = i;
    opened->enumeration = enumeration;
    TRY(box_of_formula(&enumeration->box, &opened->problem.property, inputs, &graph->arena,
                       &call->error) &&
        count_assignments(opened, enumeration, refusal) &&
        keep_network(models->networks, &enumeration->network, &graph->arena, &call->error));
    milpc_problem first;
    bool ok = assignment_open(call, opened, 0, &first);
    problem_release(&first);
    if (!ok) {
        assignment_blame(enumeration, 0, &call->error);
        error_append(refusal, "\nnor does it help to try each value of its integer inputs: %s",
                     call->error.message);
        return false;
    }
    opened->refusal = arena_format(
        &graph->arena, "%s\nonly verify takes it, by trying each value of its integer inputs",
        refusal->message);
    return true;
}
