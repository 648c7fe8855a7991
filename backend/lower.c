#include "backend/lowering/lowering.h"
#include "support/rounding.h"

#include <stdlib.h>

// X_i and Y_j come first, in the order that lower.h promises.
static void add_port_columns(Lowering *lowering, Role role, const char *letter) {
    const Graph *graph = &lowering->problem->graph;
    // The inputs' bounds are the region itself.
    const double *lower = role == ROLE_INPUT ? lowering->lower : lowering->wide_lower;
    const double *upper = role == ROLE_INPUT ? lowering->upper : lowering->wide_upper;
    for (size_t i = 0; i < graph->variable_count[role]; i++) {
        Element element = graph->variables[role][i];
        add_continuous(lowering, element, lower[element], upper[element],
                       make_name(lowering, letter, i));
    }
}

static void lower_inputs(Lowering *lowering) {
    const Graph *graph = &lowering->problem->graph;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        Element element = graph->variables[ROLE_INPUT][i];
        const Node *node = graph_owner(graph, element);
        if (graph_is_whole(graph, element))
            keep_whole(lowering, (Column)i,
                       (Range){lowering->lower[element], lowering->upper[element]});
        if (lowering->lower[element] == lowering->upper[element])
            sum_add_constant(lowering, lowering->lower[element]);
        else
            sum_add_column(lowering, 1, (Column)i);
        sum_define(lowering, node, element - node->first);
    }
}

static void lower_outputs(Lowering *lowering) {
    const Graph *graph = &lowering->problem->graph;
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++) {
        Element element = graph->variables[ROLE_OUTPUT][j];
        Column column = (Column)(graph->variable_count[ROLE_INPUT] + j);
        if (lowering->polyline.count)
            sum_add_corners(lowering, -1, j);
        else
            sum_add_element(lowering, -1, element);
        fit_magnitude(lowering, column, element);
        // A constant is no harder to solve for being small.
        double *magnitude = &lowering->program->magnitude[column];
        if (!lowering->sum.form.count && !lowering->settings->for_worker)
            *magnitude = greater(*magnitude, 1);
        sum_add_column(lowering, 1, column);
        sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "output", j));
    }
}

static void lower_linear(Lowering *lowering, const Node *node) {
    const Operator *op = node_operator(node);
    Block *block = &lowering->scratch.block;
    size_t blocks = op->layout(node).count;
    for (size_t b = 0; b < blocks && !lowering->program->state && !job_expired(lowering->job);
         b++) {
        op->block(node, b, block);
        for (const Tap *out = block->outputs; out < block->outputs + block->output_count; out++) {
            if (!lowering->uses[out->element])
                continue;
            for (const Tap *in = block->inputs; in < block->inputs + block->input_count; in++)
                sum_add_element(lowering, block->weights[out->weight + in->weight], in->element);
            sum_add_constant(lowering, op->bias(node, out->element - node->first));
            sum_define(lowering, node, out->element - node->first);
        }
    }
}

static void release_form(Form *form) {
    free(form->values);
    *form = (Form){0};
}

static void lower_node(Lowering *lowering, int32_t index) {
    const Node *node = &lowering->problem->graph.nodes[index];
    const Program *program = lowering->program;
    NodeReport *report = &lowering->lowered->nodes[index];
    size_t first_column = program->column_count;
    name_after_node(lowering, node);
    if (node_is_linear(node))
        lower_linear(lowering, node);
    else if (node_is_staircase(node))
        lower_stairs(lowering, node, report);
    else if (node->kind == OP_SELECT)
        lower_select(lowering, node);
    else if (node->kind == OP_ACTIVATION)
        lower_activation(lowering, node, report);
    else if (node->kind == OP_MAX)
        lower_max(lowering, node, report);
    else if (node_is_smooth(node) && lowering->approximation.bands)
        lower_smooth(lowering, node, report);
    else if (node->kind == OP_ENSEMBLE)
        lower_ensemble(lowering, node);
    for (size_t j = first_column; j < program->column_count; j++)
        report->binaries += program->integer[j];

    Reads reads = node_operator(node)->reads(node);
    for (size_t k = 0; k < reads.count; k++)
        if (lowering->last_reader[reads_at(reads, k)] == index)
            release_form(&lowering->forms[reads_at(reads, k)]);
}

static bool may_go_on(const Lowering *lowering, Error *error) {
    if (job_expired(lowering->job))
        return FAIL(error, "stopped before the program was built");
    return program_ok(lowering->program, error) && arena_ok(&lowering->arena, error);
}

static bool prepare(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    Lowered *lowered = lowering->lowered;
    Arena *kept = &lowering->program->arena;
    TRY(program_set_prefix(lowering->program, lowering->settings->prefix, error));
    lowered->nodes = NEW(kept, NodeReport, graph->node_count);
    lowering->forms = NEW(&lowering->arena, Form, graph->element_count);
    TRY(may_go_on(lowering, error));
    TRY(scratch_reserve(graph, &lowering->arena, &lowering->scratch, error));
    if (graph_find(graph, OP_ENSEMBLE)) {
        TRY(grid_build(&lowering->grid, graph, lowering->lower, lowering->upper, &lowering->arena,
                       error));
        lowering->cut_columns = NEW(&lowering->arena, Column, lowering->grid.count);
    }
    if (graph_jumps(graph))
        lowering->sides =
            arena_allocate(&lowering->arena, graph->element_count, sizeof *lowering->sides);
    TRY(count_uses(lowering, error) && plan_leeways(lowering, error) &&
        run_at_start(lowering, error) && plan_segment(lowering, error));
    if (graph_find_smooth(graph) && !lowering->problem->bounds.empty)
        TRY(approximate(lowering->problem, lowering->uses, lowering->settings, lowering->job,
                        &lowering->approximation, error));
    lowered->error = lowering->approximation.error;
    return plan_scales(lowering, error);
}

static bool lower_all(Lowering *lowering, Error *error) {

    TRY(prepare(lowering, error));
    name_after_prefix(lowering);
    add_port_columns(lowering, ROLE_INPUT, "X_");

    add_port_columns(lowering, ROLE_OUTPUT, "Y_");
    TRY(may_go_on(lowering, error));
    lower_inputs(lowering);
    if (lowering->polyline.count)
        lower_segment(lowering);
    for (int32_t n = 0;
         !lowering->polyline.count && n < (int32_t)lowering->problem->graph.node_count; n++) {
        lower_node(lowering, n);
        TRY(may_go_on(lowering, error));
    }
    name_after_prefix(lowering);

    lower_outputs(lowering);
    lower_property(lowering);
    lower_objective(lowering);
    TRY(may_go_on(lowering, error));
    if (!lowering->settings->for_worker)
        TRY(rescale_program(lowering, error));
    if (lowering->cut_count)
        note_trees(lowering->program);
    if (lowering->approximation.bands)
        note_tolerance(lowering);
    if (lowering->sides)
        note_jumps(lowering->program);
    return may_go_on(lowering, error);
}

bool lower_problem(const Problem *problem, const LowerSettings *settings, const Job *job,
                   Lowered *lowered, Error *error) {
    *lowered = (Lowered){0};
    Lowering lowering = {.problem = problem,
                         .settings = settings,
                         .job = job,
                         .lower = problem->bounds.lower,
                         .upper = problem->bounds.upper,
                         .wide_lower = problem->bounds.lower,
                         .wide_upper = problem->bounds.upper,
                         .lowered = lowered,
                         .program = &lowered->program};
    bool ok = lower_all(&lowering, error);
    for (size_t e = 0; lowering.forms && e < problem->graph.element_count; e++)
        release_form(&lowering.forms[e]);
    arena_free(&lowering.approximation.arena);
    arena_free(&lowering.arena);
    if (!ok)
        lowered_free(lowered);
    return ok;
}

void lowered_free(Lowered *lowered) {

    program_free(&lowered->program);
    *lowered = (Lowered){0};
}
