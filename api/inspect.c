// The questions that need no search: evaluation, bounds and dumps.
#include "api/pipeline.h"
#include "ir/census.h"
#include "ir/dump/dump.h"
#include "ir/operator.h"
#include "passes/bounds/circuit_dump.h"
#include "search/execution.h"

// What a dump is given to run the network on its points, and to print each element's bounds.
#define SECONDS_PER_PRODUCT 3e-9
#define SECONDS_PER_ELEMENT 1e-6

static bool evaluate(ApiCall *call, const Graph *graph, const milpc_vector *x) {
    milpc_vector *y = call_result(call, sizeof *y, NULL);
    TRY(y && check_inputs(graph, x, &call->error));
    for (size_t i = 0; i < x->count; i++)
        if (x->values[i] != floor(x->values[i]) &&
            graph_is_whole(graph, graph->variables[ROLE_INPUT][i]))
            return FAIL(&call->error, "the value for X_%zu is %g, not a whole number", i,
                        x->values[i]);
    return evaluate_outputs(graph, x->values, result_arena(y), y, &call->error);
}

milpc_status milpc_eval(const milpc_problem *problem, const milpc_vector *x, milpc_vector **y,
                        milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) &&
              (!problem->refusal || FAIL(&call.error, "%s", problem->refusal)) &&
              evaluate(&call, &problem->problem.graph, x);
    return call_end(&call, ok, y);
}

static bool enclose(ApiCall *call, const Problem *problem) {
    milpc_enclosure *enclosure = call_result(call, sizeof *enclosure, NULL);
    TRY(enclosure);
    const Graph *graph = &problem->graph;
    Arena *arena = result_arena(enclosure);
    *enclosure = (milpc_enclosure){
        .lower = gather_role(graph, ROLE_OUTPUT, problem->bounds.lower, arena),
        .upper = gather_role(graph, ROLE_OUTPUT, problem->bounds.upper, arena),
        .unstable = census_of_graph(graph, &problem->bounds).open,
        .empty = problem->bounds.empty,
    };
    return true;
}

milpc_status milpc_bounds(const milpc_problem *problem, const milpc_options *options,
                          milpc_enclosure **enclosure, milpc_error *error) {
    ApiCall call;
    Problem copy = {0};
    Pipeline pipeline = {.last = PASS_TIGHTEN, .as_it_runs = true, .keep_relus = true};
    bool ok = call_begin(&call, options, error) && pipeline_run(&call, problem, pipeline, &copy) &&
              execution_check_finite(&copy.bounds, &call.error) && enclose(&call, &copy);
    graph_free(&copy.graph);
    return call_end(&call, ok, enclosure);
}

static bool fill_with_dump(FILE *stream, const void *dump, Error *error) {
    return dump_write(stream, dump, error);
}

typedef struct {
    const Problem *problem;
    const Job *job;
} CircuitDump;

static bool fill_with_circuit(FILE *stream, const void *content, Error *error) {
    const CircuitDump *dump = content;
    return circuit_dump(stream, dump->problem, dump->job, error);
}

static bool dump_problem(ApiCall *call, const milpc_problem *opened, milpc_format format,
                         const char *after, const milpc_vector *counterexample, Problem *copy) {
    static const DumpFormat FORMATS[] = {[MILPC_FORMAT_TEXT] = DUMP_TEXT,
                                         [MILPC_FORMAT_JSON] = DUMP_JSON,
                                         [MILPC_FORMAT_DOT] = DUMP_DOT,
                                         [MILPC_FORMAT_HTML] = DUMP_HTML};
    Error *error = &call->error;
    if ((unsigned)format > MILPC_FORMAT_HTML)
        return FAIL(error, "there is no format %d", (int)format);
    if (opened->refusal && !counterexample)
        return call_text_result(
            call, fill_with_dump,
            &(Dump){&(Problem){.graph = opened->problem.graph, .property.kind = FORMULA_AND},
                    FORMATS[format], opened->title, NULL, NULL});
    if (counterexample && !check_inputs(&opened->problem.graph, counterexample, error)) {
        error_prefix(error, "the counterexample: ");
        return false;
    }
    const Graph *graph = &opened->problem.graph;
    Pipeline pipeline = {.last = opened->has_region ? PASS_TIGHTEN : PASS_PRUNE,
                         .spare_seconds = SECONDS_PER_PRODUCT * graph_products(graph) +
                                          SECONDS_PER_ELEMENT * (double)graph->element_count};
    TRY(!after || pass_find(after, &pipeline.last, error));
    if (pipeline.last == PASS_CIRCUIT && format != MILPC_FORMAT_TEXT)
        return FAIL(error, "the circuit is shown only as text");
    TRY(pipeline_run(call, opened, pipeline, copy));
    if (pipeline.last == PASS_CIRCUIT && !graph_has_circuit(&copy->graph))
        return FAIL(error, "labels and probabilities have no circuit");
    if (pipeline.last == PASS_CIRCUIT)
        return call_text_result(call, fill_with_circuit, &(CircuitDump){copy, &call->job});
    return call_text_result(call, fill_with_dump,
                            &(Dump){copy, FORMATS[format], opened->title, opened->center,
                                    counterexample ? counterexample->values : NULL});
}

milpc_status milpc_dump(const milpc_problem *problem, milpc_format format, const char *after,
                        const milpc_vector *counterexample, const milpc_options *options,
                        milpc_text **text, milpc_error *error) {
    ApiCall call;
    Problem copy = {0};
    bool ok = call_begin(&call, options, error) &&
              dump_problem(&call, problem, format, after, counterexample, &copy);
    graph_free(&copy.graph);
    return call_end(&call, ok, text);
}
