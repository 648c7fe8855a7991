#include "api/program.h"

#include "api/problem.h"
#include "backend/write.h"
#include "ir/dump/spelling.h"

#include <math.h>
#include <string.h>

// Where a MaxPool's elements lay in the graph, which the program outlives.
typedef struct {
    bool is_pool;
    Element first, source;
    size_t size;
    Shape shape, input_shape;
} PoolPlace;

typedef struct {
    milpc_program program; // first, so that the caller's pointer is ours
    Lowered lowered;
    PoolPlace *places; // per layer
} Compiled;

static bool list_layers(const Graph *graph, Compiled *compiled, Error *error) {
    Arena *arena = result_arena(compiled);
    milpc_layer *layers = NEW(arena, milpc_layer, graph->node_count);
    compiled->places = NEW(arena, PoolPlace, graph->node_count);
    TRY(arena_ok(arena, error));
    size_t count = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        const NodeReport *report = &compiled->lowered.nodes[n];
        if (node->kind != OP_ACTIVATION && node->kind != OP_MAX && !node_is_smooth(node))
            continue;
        compiled->program.smooth_binaries += node_is_smooth(node) ? report->binaries : 0;
        const Pool *pool = node->kind == OP_MAX ? node->max.pool : NULL;
        if (pool)
            compiled->places[count] = (PoolPlace){true,       node->first, pool->source,
                                                  node->size, node->shape, pool->input_shape};
        layers[count++] = (milpc_layer){
            .name = printable(arena, node->name),
            .origin = printable(arena, node->origin),
            .is_maximum = node->kind == OP_MAX,
            .total = report->choices,
            .settled = report->choices - report->open,
            .binaries = report->binaries,
        };
    }
    compiled->program.layers = layers;
    compiled->program.layer_count = count;
    return true;
}

static milpc_program public_program(const Program *program, milpc_sense sense) {
    static const int32_t NO_ROWS[] = {0};
    return (milpc_program){
        .columns = program->column_count,
        .rows = program->row_count,
        .nonzeros = program->nonzero_count,
        .binaries = program_integer_count(program),
        .sense = sense,
        .objective = program->cost,
        .objective_constant = program->constant,
        .column_lower = program->lower,
        .column_upper = program->upper,
        .is_binary = program->integer,
        .is_integer = program->integer,
        .row_lower = program->row_lower,
        .row_upper = program->row_upper,
        .row_starts = program->starts ? program->starts : NO_ROWS,
        .entry_columns = program->columns,
        .entry_values = program->values,
        .objective_scale = 1,
    };
}

static void release_compiled(void *compiled) {
    lowered_free(&((Compiled *)compiled)->lowered);
}

static Compiled *take_over(ApiCall *call, Lowered *lowered) {
    Compiled *compiled = call_result(call, sizeof *compiled, release_compiled);
    if (compiled)
        compiled->lowered = *lowered;
    else
        lowered_free(lowered);
    return compiled;
}

static bool tell_binaries_apart(Compiled *compiled, Error *error) {
    milpc_program *program = &compiled->program;
    bool *is_binary = COPY(result_arena(compiled), bool, program->is_integer, program->columns);
    TRY(arena_ok(result_arena(compiled), error));
    for (size_t i = 0; i < program->input_count; i++)
        if (is_binary[i] && (program->column_lower[i] < 0 || program->column_upper[i] > 1)) {
            is_binary[i] = false;
            program->binaries--;
        }
    program->is_binary = is_binary;
    return true;
}

static bool list_for_embedding(const Problem *problem, Compiled *compiled, Error *error) {
    Arena *arena = result_arena(compiled);
    const Lowered *lowered = &compiled->lowered;
    milpc_program *program = &compiled->program;
    program->y_bounds =
        (milpc_box){gather_role(&problem->graph, ROLE_OUTPUT, problem->bounds.lower, arena).values,
                    gather_role(&problem->graph, ROLE_OUTPUT, problem->bounds.upper, arena).values,
                    program->output_count};
    milpc_threshold *thresholds = NEW(arena, milpc_threshold, lowered->threshold_count);
    double *start = lowered->start ? NEW(arena, double, program->columns) : NULL;
    TRY(arena_ok(arena, error));
    for (size_t k = 0; k < lowered->threshold_count; k++) {
        Threshold at = lowered->thresholds[k];
        thresholds[k] = (milpc_threshold){(size_t)at.column, at.input, at.below, at.above};
    }
    for (size_t j = 0; start && j < program->columns; j++)
        start[j] = j < lowered->start_count ? lowered->start[j] : NAN;
    program->thresholds = thresholds;
    program->threshold_count = lowered->threshold_count;
    program->start = start;
    return true;
}

bool publish_network_program(ApiCall *call, const Problem *problem, Lowered *lowered) {
    static const milpc_sense SENSES[] = {[SENSE_NONE] = MILPC_NO_OBJECTIVE,
                                         [SENSE_MINIMIZE] = MILPC_MINIMIZE,
                                         [SENSE_MAXIMIZE] = MILPC_MAXIMIZE};
    Error *error = &call->error;
    Compiled *compiled = take_over(call, lowered);
    TRY(compiled);
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    size_t outputs = problem->graph.variable_count[ROLE_OUTPUT];
    int32_t *columns = NEW(result_arena(compiled), int32_t, inputs + outputs);
    if (!columns)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < inputs + outputs; i++)
        columns[i] = (int32_t)i;
    milpc_program *program = &compiled->program;
    *program = public_program(&compiled->lowered.program, SENSES[problem->sense]);
    program->maxpool_binaries = compiled->lowered.maxpool_binaries;
    program->error = compiled->lowered.error;
    program->x_columns = columns;
    program->y_columns = columns + inputs;
    program->x_scales = compiled->lowered.port_scales;
    program->y_scales = compiled->lowered.port_scales + inputs;
    program->objective_scale = compiled->lowered.objective_scale;
    program->input_count = inputs;
    program->output_count = outputs;
    return tell_binaries_apart(compiled, error) && list_layers(&problem->graph, compiled, error) &&
           list_for_embedding(problem, compiled, error);
}

bool publish_field_program(ApiCall *call, Program *program) {
    Compiled *compiled = take_over(call, &(Lowered){.program = *program});
    *program = (Program){0};
    TRY(compiled);
    compiled->program = public_program(&compiled->lowered.program, MILPC_MINIMIZE);
    return true;
}

milpc_status milpc_check_program_path(const char *path, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && program_check_path(path, &call.error);
    return call_end(&call, ok, NULL);
}

milpc_status milpc_write_program(const milpc_program *program, const char *path,
                                 const milpc_options *options, milpc_error *error) {
    const Compiled *compiled = (const Compiled *)program;
    ApiCall call;
    bool ok = call_begin(&call, options, error) &&
              program_write(&compiled->lowered.program, path, &call.job, &call.error);
    return call_end(&call, ok, NULL);
}

static const char **copy_names(const char **names, size_t count, char letter, Arena *arena) {
    const char **copies = NEW(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = names[i] ? COPY(arena, char, names[i], strlen(names[i]) + 1)
                             : arena_format(arena, "%c%zu", letter, i);
    return copies;
}

// Selectors and layers both come in the order of their nodes.
static size_t list_selectors(const Compiled *compiled, milpc_selector *selectors) {
    const Selector *next = compiled->lowered.selectors;
    const Selector *end = next + compiled->lowered.selector_count;
    size_t count = 0;
    for (size_t layer = 0; layer < compiled->program.layer_count; layer++) {
        const PoolPlace *place = &compiled->places[layer];
        for (; place->is_pool && next < end && next->output < place->first + place->size; next++) {
            if (next->output < place->first)
                continue;
            milpc_selector *selector = &selectors[count++];
            *selector = (milpc_selector){
                .column = (size_t)next->column, .layer = layer, .rank = place->shape.rank};
            shape_coordinates(&place->shape, next->output - place->first, selector->output);
            shape_coordinates(&place->input_shape, next->input - place->source, selector->input);
        }
    }
    return count;
}

static bool make_legend(ApiCall *call, const Compiled *compiled) {
    milpc_legend *legend = call_result(call, sizeof *legend, NULL);
    TRY(legend);
    Arena *arena = result_arena(legend);
    const Program *program = &compiled->lowered.program;
    legend->column_names = copy_names(program->column_names, program->column_count, 'C', arena);
    legend->row_names = copy_names(program->row_names, program->row_count, 'R', arena);
    milpc_selector *selectors = NEW(arena, milpc_selector, compiled->lowered.maxpool_binaries);
    TRY(arena_ok(arena, &call->error));
    legend->selectors = selectors;
    legend->selector_count = list_selectors(compiled, selectors);
    return true;
}

milpc_status milpc_program_legend(const milpc_program *program, milpc_legend **legend,
                                  milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && make_legend(&call, (const Compiled *)program);
    return call_end(&call, ok, legend);
}
