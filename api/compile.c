// From an open problem to its program, within the call's time.
#include "api/pipeline.h"
#include "api/program.h"
#include "ir/box.h"
#include "ir/operator.h"
#include "search/context.h"

#include <math.h>

// What lowering and writing are given, per weight that the network applies: several times what they
// take on an idle machine.
#define SECONDS_PER_NONZERO 4e-7
// How far past the timeout lowering may run, since failing would waste all the work before it.
#define LOWERING_GRACE 0.5

static double seconds_to_write(const Graph *graph) {
    return SECONDS_PER_NONZERO *
           (graph_products(graph) + (double)(graph->element_count + graph->candidate_count));
}

static InputSegment segment_of_box(Problem *problem) {
    Graph *graph = &problem->graph;
    InputSegment ends = {
        gather_role(graph, ROLE_INPUT, problem->bounds.lower, &graph->arena).values,
        gather_role(graph, ROLE_INPUT, problem->bounds.upper, &graph->arena).values};
    size_t varying = 0;
    for (size_t i = 0; ends.from && ends.to && i < graph->variable_count[ROLE_INPUT]; i++)
        varying += ends.from[i] != ends.to[i];
    return varying == 1 ? ends : (InputSegment){0};
}

// The context is one variable, and no network. The feed has been checked.
static bool segment_of_feed(const Problem *context, const Affine *feed, Graph *graph,
                            InputSegment *segment, Error *error) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *from = COPY(&graph->arena, double, feed->bias, inputs);
    double *to = COPY(&graph->arena, double, feed->bias, inputs);
    Box box;
    TRY(box_of_formula(&box, &context->property, 1, &graph->arena, error) &&
        arena_ok(&graph->arena, error));
    for (size_t i = 0; i < inputs; i++)
        for (uint32_t k = feed->starts[i]; k < feed->starts[i + 1]; k++) {
            from[i] += feed->weights[k] * *box.lower;
            to[i] += feed->weights[k] * *box.upper;
        }
    if (!box.empty && isfinite(*box.upper - *box.lower))
        *segment = (InputSegment){from, to};
    return true;
}

static bool place(ApiCall *call, const milpc_placement *placement, double spare_seconds,
                  Problem *problem, LowerSettings *settings) {
    Error *error = &call->error;
    settings->is_placed = true;
    settings->pushes = placement->pushes;
    settings->steps = placement->steps;
    settings->start = placement->start.values;
    TRY(!settings->start || check_inputs(&problem->graph, &placement->start, error));
    settings->segment = segment_of_box(problem);
    const milpc_problem *context = placement->context;
    // A tolerance must hold wherever the solver may go, which is not only where the networks do.
    if (!context || graph_find_smooth(&problem->graph))
        return true;
    if (context->refusal || !context->has_region)
        return FAIL(error, "a context needs a region, and networks that milpc takes");
    Job job = call->job;
    job.deadline -= spare_seconds;
    Affine feed;
    TRY(read_feed(&placement->feed, &problem->graph, &feed, error) &&
        tighten_in_context(problem, &context->problem, &feed, bounds_level(&call->options), &job,
                           error));
    return context->signature.input_count > 1 || context->signature.output_count ||
           segment_of_feed(&context->problem, &feed, &problem->graph, &settings->segment, error);
}

static bool compile(ApiCall *call, const milpc_problem *opened, const milpc_objective *objective,
                    const milpc_placement *placement, Problem *problem) {
    double spare = fmin(seconds_to_write(&opened->problem.graph), call->options.timeout);
    Pipeline pipeline = {.objective = objective,
                         .last = PASS_TIGHTEN,
                         .spare_seconds = spare,
                         .lowers = true,
                         .expands_links = call->options.tolerance > 0};
    TRY(pipeline_run(call, opened, pipeline, problem));
    LowerSettings settings = lower_settings(&call->options);
    settings.named = !placement;
    TRY(!placement || place(call, placement, spare, problem, &settings));
    settings.tolerance = call->options.tolerance;
    Job job = call->job;
    job.deadline += LOWERING_GRACE;
    Lowered lowered;
    return lower_problem(problem, &settings, &job, &lowered, &call->error) &&
           publish_network_program(call, problem, &lowered);
}

static milpc_status make_program(const milpc_problem *problem, const milpc_objective *objective,
                                 const milpc_placement *placement, const milpc_options *options,
                                 milpc_program **program, milpc_error *error) {
    ApiCall call;
    Problem copy = {0};
    bool ok =
        call_begin(&call, options, error) && compile(&call, problem, objective, placement, &copy);
    graph_free(&copy.graph);
    return call_end(&call, ok, program);
}

milpc_status milpc_compile(const milpc_problem *problem, const milpc_objective *objective,
                           const milpc_options *options, milpc_program **program,
                           milpc_error *error) {
    return make_program(problem, objective, NULL, options, program, error);
}

milpc_status milpc_compile_placed(const milpc_problem *problem, const milpc_placement *placement,
                                  const milpc_options *options, milpc_program **program,
                                  milpc_error *error) {
    return make_program(problem, NULL, placement, options, program, error);
}
