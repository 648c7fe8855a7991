// CROWN's rate of arithmetic beside a plain OpenBLAS product, and its gain from a second thread.
//
// usage: bench_crown MODEL PROPERTY
#include "bench/timing.h"
#include "frontend/onnx/import.h"
#include "frontend/validate.h"
#include "frontend/vnnlib/vnnlib.h"
#include "passes/bounds/sweep.h"
#include "passes/bounds/translate.h"
#include "passes/passes.h"

#include <cblas.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

enum { ORDER = 512, SECONDS = 15 };

// Counts the arithmetic that is done in lanes that are in use. Skipped neurons count for nothing.
static bool bound_and_count(const Sweep *sweep, int thread, const Wire *wires, size_t count,
                            Range *found) {
    Cone *cone = &sweep->workspaces[thread].cone;
    crown_bound(cone, sweep->bounds->ranges, sweep->box, wires, count, found);
    *(atomic_size_t *)sweep->bounder.context += 2 * (2 * count) * cone->products;
    return true;
}

static bool time_crown(const Problem *problem, int threads, double *seconds, double *flops,
                       Error *error) {
    Job job = {.deadline = INFINITY, .threads = threads, .pool = thread_pool_new(threads)};
    atomic_size_t counted = 0;
    Bounder bounder = crown_bounder();
    bounder.bound = bound_and_count;
    bounder.context = &counted;
    Translation translation;
    Circuit *circuit = &translation.circuit;
    CircuitBounds bounds;
    Sweep sweep = {0};
    bool ok = translate_graph(&translation, problem, &problem->bounds, error) &&
              circuit_finish(circuit, 0, error) &&
              circuit_bounds_open(&bounds, circuit, &job, &circuit->arena, error) &&
              sweep_open(&sweep, &bounds, &job, 0, error);
    double start = clock_now();
    ok = ok && sweep_neurons(&sweep, bounder, 0, circuit->stage_count, error);
    *seconds = clock_now() - start;
    *flops = (double)counted;
    sweep_close(&sweep);
    circuit_free(circuit);
    thread_pool_free(job.pool);
    return ok;
}

static bool measure(const char *model, const char *property, Problem *problem, Error *error) {
    Graph *graph = &problem->graph;
    Job job = {.deadline = INFINITY, .threads = 1};
    Query query;
    TRY(vnnlib_read(property, false, &graph->arena, &query, error) &&
        onnx_import_file(graph, model, &(OnnxOptions){0}, error));
    TRY(vnnlib_bind(&query, graph, &problem->property, error) &&
        graph_validate(&problem->graph, error));
    TRY(pass_fuse(problem, &job, error) && pass_intervals(problem, &job, error));
    double *factor = NEW(&graph->arena, double, ORDER *ORDER);
    double *product = NEW(&graph->arena, double, ORDER *ORDER);
    TRY(arena_ok(&graph->arena, error));
    for (int k = 0; k < ORDER * ORDER; k++)
        factor[k] = sin(k);

    openblas_set_num_threads(1);
    double seconds[3][MOST_REPEATS];
    double flops = 0;
    int repeat = 0;
    for (double until = clock_now() + SECONDS; repeats_again(repeat, until); repeat++) {
        double start = clock_now();
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, ORDER, ORDER, ORDER, 1, factor,
                    ORDER, factor, ORDER, 0, product, ORDER);
        seconds[0][repeat] = clock_now() - start;
        TRY(time_crown(problem, 1, &seconds[1][repeat], &flops, error) &&
            time_crown(problem, 2, &seconds[2][repeat], &flops, error));
    }
    double crown[] = {median(seconds[1], repeat), median(seconds[2], repeat)};
    double blas_rate = 2e-9 * ORDER * ORDER * ORDER / median(seconds[0], repeat);
    double crown_rate = 1e-9 * flops / crown[0];
    printf("| OpenBLAS kernel | dgemm GFLOP/s | CROWN GFLOP/s | ratio | 1 thread, ms | 2 threads, "
           "ms | ratio |\n"
           "| --- | --- | --- | --- | --- | --- | --- |\n");
    printf("| %s | %.1f | %.1f | %.2f | %.1f | %.1f | %.2f |\n", openblas_get_corename(), blas_rate,
           crown_rate, crown_rate / blas_rate, 1e3 * crown[0], 1e3 * crown[1], crown[0] / crown[1]);
    return true;
}

int main(int count, char **words) {
    if (count != 3) {
        fputs("usage: bench_crown MODEL PROPERTY\n", stderr);
        return 2;
    }
    Problem problem = {0};
    Error error;
    bool ok = measure(words[1], words[2], &problem, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    graph_free(&problem.graph);
    return !ok;
}
