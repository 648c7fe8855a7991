// An optimum often lies at a jump, where rounding decides which value the model gives.
#include "ir/execute.h"
#include "ir/replay.h"
#include "ir/units/unit.h"

enum { SIDE_RUNS = EXECUTION_SHAKEN + 6 };
// Of the largest output: what rounding moves outputs by when no jump is crossed.
#define SAME_OUTPUTS 1e-6

// A tree's side is not kept, so its sum must serve.
static bool same_sides(const Graph *graph, const double *real, const double *run) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool trees = node->kind == OP_ENSEMBLE;
        double size = 0;
        for (Element e = node->first; trees && e < node->first + node->size; e++)
            size = greater(fabs(real[e]), size);
        for (Element e = node->first;
             (trees || node_is_staircase(node)) && e < node->first + node->size; e++)
            TRY(fabs(real[e] - run[e]) <= 16 * SAME_OUTPUTS * size);
    }
    return true;
}

static bool same_outputs(const Graph *graph, const double *real, const double *run) {
    const Element *outputs = graph->variables[ROLE_OUTPUT];
    double size = 0;
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++)
        size = greater(fabs(real[outputs[j]]), size);
    for (size_t j = 0; j < graph->variable_count[ROLE_OUTPUT]; j++)
        TRY(fabs(real[outputs[j]] - run[outputs[j]]) <= SAME_OUTPUTS * size);
    return true;
}

static bool compare_runs(const Graph *graph, const double *x, bool *keeps, Arena *arena,
                         Error *error) {
    double *real = NEW(arena, double, graph->element_count);
    double *run = NEW(arena, double, graph->element_count);
    double *rounded = NEW(arena, double, graph->variable_count[ROLE_INPUT]);
    TRY(arena_ok(arena, error) && graph_evaluate(graph, x, real, error));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        const FloatFormat *format =
            graph_owner(graph, graph->variables[ROLE_INPUT][i])->rounding.run.format;
        rounded[i] = format ? format_round(format, x[i]) : x[i];
    }
    for (int execution = 0; execution < SIDE_RUNS && *keeps; execution++) {
        TRY(graph_execute(graph, (Execution)execution, rounded, run, error));
        *keeps = same_sides(graph, real, run) || same_outputs(graph, real, run);
    }
    return true;
}

bool replay_keeps_sides(const Problem *problem, const double *x, bool *keeps, Error *error) {
    const Graph *graph = problem->typed ? problem->typed : problem_imported(problem);
    *keeps = true;
    Arena arena = {0};
    bool ok = (!graph_jumps(graph) && !graph_find(graph, OP_ENSEMBLE)) ||
              compare_runs(graph, x, keeps, &arena, error);
    arena_free(&arena);
    return ok;
}
