// The integer columns at a given input, from which a solver completes a first solution.
#include "backend/lowering/lowering.h"

bool run_at_start(Lowering *lowering, Error *error) {
    const Graph *graph = &lowering->problem->graph;
    const double *start = lowering->settings->start;
    lowering->at_start = NEW(&lowering->arena, double, graph->element_count);
    return arena_ok(&lowering->arena, error) &&
           (!start || graph_evaluate(graph, start, lowering->at_start, error));
}

Column starting_at(Lowering *lowering, double value, Column column) {
    Lowered *lowered = lowering->lowered;
    if (!lowering->settings->start || column == NO_COLUMN)
        return column;
    if (!GROW(&lowering->program->arena, lowered->start, lowering->start_capacity,
              (size_t)column + 1)) {
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
        return column;
    }
    while (lowered->start_count <= (size_t)column)
        lowered->start[lowered->start_count++] = NAN;
    lowered->start[column] = value;
    return column;
}
