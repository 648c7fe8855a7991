// From an open problem to its program, within the call's time.
#include "api/pipeline.h"
#include "api/program.h"
#include "ir/operator.h"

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

static bool compile(ApiCall *call, const milpc_problem *opened, const milpc_objective *objective,
                    Problem *problem) {
    double spare = fmin(seconds_to_write(&opened->problem.graph), call->options.timeout);
    Pipeline pipeline = {.objective = objective,
                         .last = PASS_TIGHTEN,
                         .spare_seconds = spare,
                         .lowers = true,
                         .expands_links = call->options.tolerance > 0};
    TRY(pipeline_run(call, opened, pipeline, problem));
    LowerSettings settings = lower_settings(&call->options);
    settings.named = true;
    settings.tolerance = call->options.tolerance;
    Job job = call->job;
    job.deadline += LOWERING_GRACE;
    Lowered lowered;
    return lower_problem(problem, &settings, &job, &lowered, &call->error) &&
           publish_network_program(call, problem, &lowered);
}

milpc_status milpc_compile(const milpc_problem *problem, const milpc_objective *objective,
                           const milpc_options *options, milpc_program **program,
                           milpc_error *error) {
    ApiCall call;
    Problem copy = {0};
    bool ok = call_begin(&call, options, error) && compile(&call, problem, objective, &copy);
    graph_free(&copy.graph);
    return call_end(&call, ok, program);
}
