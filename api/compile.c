// From an open problem to its program, within the call's time.
#include "api/pipeline.h"
#include "api/program.h"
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

static bool place(ApiCall *call, const milpc_placement *placement, double spare_seconds,
                  Problem *problem, LowerSettings *settings) {
    Error *error = &call->error;
    settings->is_placed = true;
    settings->pushes = placement->pushes;
    settings->start = placement->start.values;
    TRY(!settings->start || check_inputs(&problem->graph, &placement->start, error));
    const milpc_problem *context = placement->context;
    if (!context)
        return true;
    if (context->refusal || !context->has_region)
        return FAIL(error, "a context needs a region, and networks that milpc takes");
    Job job = call->job;
    job.deadline -= spare_seconds;
    Affine feed;
    // A tolerance must hold wherever the solver may go, which is not only where the networks do.
    return read_feed(&placement->feed, &problem->graph, &feed, error) &&
           (graph_find_smooth(&problem->graph) ||
            tighten_in_context(problem, &context->problem, &feed, bounds_level(&call->options),
                               &job, error));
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
