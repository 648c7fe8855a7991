// The convolutions of ResNet-18, forward and backward, beside OpenBLAS on a product of the same
// size in double precision. OpenBLAS is given its matrix ready-made; we gather ours from the
// tensor.
#include "bench/timing.h"
#include "ir/operator.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    int64_t in_channels, out_channels, side, kernel, stride;
} ConvShape;

static double *wave(Graph *graph, size_t count) {
    double *values = NEW(&graph->arena, double, count);
    for (size_t k = 0; values && k < count; k++)
        values[k] = sin((double)k);
    return values;
}

static bool add_conv(Graph *graph, ConvShape shape, Node *conv, Error *error) {
    int64_t side = shape.side / shape.stride;
    int64_t pad = shape.kernel / 2;
    Node input = {OP_INPUT, .shape = {4, {1, shape.in_channels, shape.side, shape.side}}};
    *conv = (Node){OP_CONV, .shape = {4, {1, shape.out_channels, side, side}}};
    conv->conv = (Conv){
        0,
        1,
        1,
        (size_t)shape.in_channels,
        (size_t)shape.out_channels,
        {2,
         false,
         {shape.side, shape.side},
         {side, side},
         {shape.kernel, shape.kernel},
         {shape.stride, shape.stride},
         {1, 1},
         {pad, pad},
         {pad, pad}},
        wave(graph, (size_t)(shape.in_channels * shape.out_channels * shape.kernel * shape.kernel)),
        wave(graph, (size_t)shape.out_channels)};
    return graph_add(graph, &input, error) && graph_add(graph, conv, error);
}

static bool measure(Graph *graph, ConvShape shape, Error *error) {
    Node conv;
    Scratch scratch;
    TRY(add_conv(graph, shape, &conv, error) &&
        scratch_reserve(graph, &graph->arena, &scratch, error));
    int rows = (int)shape.out_channels;
    int columns = (int)conv.size / rows;
    int depth = (int)(shape.in_channels * shape.kernel * shape.kernel);
    double *values = wave(graph, graph->element_count);
    double *gradient = wave(graph, graph->element_count);
    double *matrix = wave(graph, (size_t)depth * (size_t)columns);
    TRY(arena_ok(&graph->arena, error));
    double seconds[3][MOST_REPEATS];
    int repeat = 0;
    for (double until = clock_now() + 1; repeats_again(repeat, until); repeat++) {
        double start = clock_now();
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1,
                    conv.conv.weights, depth, matrix, columns, 0, values + conv.first, columns);
        double multiplied = clock_now();
        conv_forward(&conv, &scratch.panel, values);
        double evaluated = clock_now();
        conv_backward(&conv, &scratch.panel, gradient);
        seconds[0][repeat] = multiplied - start;
        seconds[1][repeat] = evaluated - multiplied;
        seconds[2][repeat] = clock_now() - evaluated;
    }
    double blas = median(seconds[0], repeat);
    printf("| %d × %d × %d | %.0f | %.2f | %.2f |\n", rows, depth, columns,
           2e-9 * rows * depth * columns / blas, blas / median(seconds[1], repeat),
           blas / median(seconds[2], repeat));
    return true;
}

int main(void) {
    const ConvShape shapes[] = {{3, 64, 224, 7, 2},   {64, 64, 56, 3, 1},   {64, 128, 56, 3, 2},
                                {128, 128, 28, 3, 1}, {256, 256, 14, 3, 1}, {512, 512, 7, 3, 1}};
    openblas_set_num_threads(1);
    printf("| Product | OpenBLAS (%s), GFLOP/s | Forward, over that | Backward, over that |\n"
           "| --- | --- | --- | --- |\n",
           openblas_get_corename());
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        Graph graph = {0};
        Error error;
        bool ok = measure(&graph, shapes[k], &error);
        graph_free(&graph);
        if (!ok) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
    }
    return 0;
}
