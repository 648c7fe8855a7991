// Pruned layers, and those that spell out a wiring or several networks side by side, are nearly all
// zeros. As sparse maps, they let a backward pass visit only what a neuron depends on.
#include "ir/rewrite.h"
#include "passes/passes.h"

// A term of a sparse map takes about as long as this many weights of a dense one.
enum { TERM_COST = 12 };
enum { FEWEST_WEIGHTS = 4096, MOST_TERMS = 1 << 26 };

// Of one sample. It stops counting once they are too many to gain from.
static bool count_terms(const Dense *dense, size_t *terms) {
    size_t weights = dense->rows * dense->columns;
    TRY(weights >= FEWEST_WEIGHTS);
    *terms = 0;
    for (size_t k = 0; k < weights; k++) {
        *terms += dense->weights[k] != 0;
        TRY(*terms <= weights / TERM_COST);
    }
    return *terms * dense->batch <= MOST_TERMS;
}

// A dense layer has one entry for each of its rows, and a sparse map one for each element.
static const double *spread_rows(const Node *node, const double *rows, Arena *arena) {
    double *spread = rows ? NEW(arena, double, node->size) : NULL;
    for (size_t i = 0; spread && i < node->size; i++)
        spread[i] = rows[i % node->dense.rows];
    return spread;
}

static bool make_sparse(Node *node, size_t terms, Arena *arena, Error *error) {
    Dense dense = node->dense;
    uint32_t *starts = NEW(arena, uint32_t, node->size + 1);
    Element *sources = NEW(arena, Element, terms * dense.batch);
    double *weights = NEW(arena, double, terms *dense.batch);
    const double *bias = spread_rows(node, dense.bias, arena);
    Rounding *rounding = &node->rounding;
    rounding->stored.biases = spread_rows(node, rounding->stored.biases, arena);
    rounding->run.bias_sizes = spread_rows(node, rounding->run.bias_sizes, arena);
    TRY(arena_ok(arena, error));
    uint32_t count = 0;
    for (size_t i = 0; i < node->size; starts[++i] = count) {
        const double *row = dense.weights + i % dense.rows * dense.columns;
        for (size_t c = 0; c < dense.columns; c++)
            if (row[c] != 0) {
                sources[count] = dense.source + (Element)(i / dense.rows * dense.columns + c);
                weights[count++] = row[c];
            }
    }
    node->kind = OP_AFFINE;
    node->affine = (Affine){starts, sources, weights, bias};
    return true;
}

static bool copy_sparsely(Rewrite *rewrite, Error *error) {
    for (size_t n = 0; n < rewrite->old.node_count; n++) {
        const Node *old = &rewrite->old.nodes[n];
        Node node = *old;
        size_t terms = 0;
        TRY(rewrite_redirect(rewrite, &node, error));
        // Under an absolute error, a stored zero may not be one.
        if (node.kind == OP_DENSE && node.rounding.stored.absolute == 0 &&
            count_terms(&node.dense, &terms))
            TRY(make_sparse(&node, terms, &rewrite->graph->arena, error));
        TRY(rewrite_add(rewrite, old, &node, error));
    }
    return true;
}

bool pass_sparsify(Problem *problem, const Job *job, Error *error) {
    (void)job;
    return rewrite_graph(problem, copy_sparsely, NULL, error);
}
