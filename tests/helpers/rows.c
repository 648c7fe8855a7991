#include "helpers/rows.h"

#include "helpers/suite.h"
#include "passes/passes.h"

Node add_row(Graph *graph, const Node *source, const double *weights, double bias,
             Rounding rounding) {
    Arena *arena = &graph->arena;
    uint32_t starts[] = {0, (uint32_t)source->size};
    Element *sources = NEW(arena, Element, source->size);
    for (Element k = 0; k < source->size; k++)
        sources[k] = source->first + k;
    Affine affine = {COPY(arena, uint32_t, starts, 2), sources,
                     COPY(arena, double, weights, source->size), COPY(arena, double, &bias, 1)};
    return add_node(graph, (Node){.kind = OP_AFFINE, .rounding = rounding, .affine = affine}, 1);
}

Problem line_problem(double weight, double bias, Rounding rounding, double low, double high) {
    Problem problem = {0};
    Node input = add_input(&problem.graph, 1);
    Node sum = add_row(&problem.graph, &input, &weight, bias, rounding);
    add_output(&problem.graph, &sum);
    set_box(&problem, low, high);
    return problem;
}

void find_bounds(Problem *problem) {
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(pass_intervals(problem, &job, &error), error);
}
