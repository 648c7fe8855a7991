// Any bytes are refused with a message, or give a graph that is well formed and can be evaluated.
#include "frontend/onnx/import.h"

#include <stdlib.h>

enum { MOST_ELEMENTS_EVALUATED = 2000 };

static void evaluate(const Graph *graph) {
    Error error;
    double *x = calloc(graph->element_count, sizeof *x);
    double *values = calloc(graph->element_count, sizeof *values);
    if (!x || !values || !graph_evaluate(graph, x, values, &error))
        abort();
    free(x);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Graph graph = {0};
    Error error;
    error.message[0] = '\0';
    bool imported = onnx_import_bytes(&graph, bytes, size, &(OnnxOptions){0}, &error);
    if (imported ? !graph_check(&graph, &error) : !error.message[0])
        abort();
    if (imported && graph.element_count <= MOST_ELEMENTS_EVALUATED)
        evaluate(&graph);
    graph_free(&graph);
    return 0;
}
