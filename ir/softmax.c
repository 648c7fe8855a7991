// The nodes between the scores and the result are exact. The last carries all of a runtime's error.
#include "ir/softmax.h"

#include "ir/curves/curve.h"

// A score with a bias below this is masked by a large number, which would swallow what it is added
// to.
#define MASKING_BIAS (-1024.0)
// The exponential of this is 0 in every type.
#define VANISHING_LOGARITHM (-1e4)

// Rows of two terms at most, for an affine node.
typedef struct {
    uint32_t *starts;
    Element *sources;
    double *weights, *bias;
    size_t count;
} Pairs;

static bool pairs_reserve(Pairs *pairs, size_t rows, Arena *arena, Error *error) {
    *pairs = (Pairs){NEW(arena, uint32_t, rows + 1), NEW(arena, Element, 2 * rows),
                     NEW(arena, double, 2 * rows), NEW(arena, double, rows), 0};
    return arena_ok(arena, error);
}

// a + weight·b.
static void pairs_add(Pairs *pairs, Element a, double weight, Element b) {
    uint32_t at = pairs->starts[pairs->count];
    pairs->sources[at] = a;
    pairs->sources[at + 1] = b;
    pairs->weights[at] = 1;
    pairs->weights[at + 1] = weight;
    pairs->starts[++pairs->count] = at + 2;
}

static Node pairs_node(const Node *like, const Pairs *pairs) {
    return (Node){OP_AFFINE, like->name, like->origin, shape_vector(pairs->count),
                  .affine = {pairs->starts, pairs->sources, pairs->weights, pairs->bias}};
}

static bool add_curve_after(Graph *graph, Node *node, Curve curve, Error *error) {
    TRY(graph_add(graph, node, error));
    node->kind = OP_CURVE;
    node->curve = curve;
    node->curve.source = node->first;
    return graph_add(graph, node, error);
}

typedef struct {
    Element *players; // `width` places for each row
    size_t *counts;   // per row
    size_t rows, width;
} Tournament;

static bool is_faint(const Graph *graph, Element score) {
    const Node *node = graph_owner(graph, score);
    return node->kind == OP_AFFINE && node->affine.bias[score - node->first] < MASKING_BIAS;
}

// The faint come last, so that no strong score is measured from one.
static void enter(const Graph *graph, const Element *scores, Tournament *tournament) {
    for (size_t r = 0, first = 0; r < tournament->rows; r++, first += tournament->width)
        for (int faint = 0; faint < 2; faint++)
            for (size_t k = first; k < first + tournament->width; k++)
                if (scores[k] != MASKED_SCORE && is_faint(graph, scores[k]) == faint)
                    tournament->players[first + tournament->counts[r]++] = scores[k];
}

static bool play_round(Graph *graph, const Node *like, Tournament *tournament, size_t games,
                       Error *error) {
    Pairs differences;
    Pairs sums;
    TRY(pairs_reserve(&differences, games, &graph->arena, error) &&
        pairs_reserve(&sums, games, &graph->arena, error));
    // The three nodes of a round follow each other.
    Element excess = (Element)(graph->element_count + games);
    for (size_t r = 0; r < tournament->rows; r++) {
        Element *players = tournament->players + r * tournament->width;
        size_t count = tournament->counts[r];
        for (size_t k = 0; k + 1 < count; k += 2, excess++) {
            pairs_add(&differences, players[k + 1], -1, players[k]);
            pairs_add(&sums, players[k], 1, excess);
            players[k / 2] = excess + (Element)games;
        }
        if (count % 2)
            players[count / 2] = players[count - 1];
        tournament->counts[r] = (count + 1) / 2;
    }
    Node nodes[] = {pairs_node(like, &differences), pairs_node(like, &sums)};
    return add_curve_after(graph, &nodes[0], (Curve){.kind = CURVE_SOFTPLUS}, error) &&
           graph_add(graph, &nodes[1], error);
}

static size_t count_games(const Tournament *tournament) {
    size_t games = 0;
    for (size_t r = 0; r < tournament->rows; r++)
        games += tournament->counts[r] / 2;
    return games;
}

// A runtime's relative error in a share is an absolute one in its logarithm. Bias parts of ±1 make
// room for that.
static bool add_logarithms(Graph *graph, Node *node, RunError run, Error *error) {
    double *sizes = NEW(&graph->arena, double, shape_size(&node->shape));
    TRY(arena_ok(&graph->arena, error));
    for (size_t i = 0; i < shape_size(&node->shape); i++)
        sizes[i] = 2;
    run.bias_additions = 1;
    run.bias_sizes = sizes;
    node->rounding.run = run.format ? run : (RunError){0};
    return graph_add(graph, node, error);
}

static bool add_shares(Graph *graph, Softmax softmax, Tournament *tournament, Node *node,
                       Error *error) {
    enter(graph, softmax.scores, tournament);
    for (size_t games; (games = count_games(tournament));)
        TRY(play_round(graph, node, tournament, games, error));
    Pairs logarithms;
    TRY(pairs_reserve(&logarithms, shape_size(&node->shape), &graph->arena, error));
    for (size_t i = 0; i < shape_size(&node->shape); i++) {
        if (softmax.scores[i] != MASKED_SCORE) {
            pairs_add(&logarithms, softmax.scores[i], -1,
                      tournament->players[i - i % softmax.width]);
            continue;
        }
        logarithms.bias[i] = VANISHING_LOGARITHM;
        logarithms.starts[++logarithms.count] = logarithms.starts[i];
    }
    // Two exponentials, the sum, and the differences from the greatest score.
    RunError run = {node->rounding.run.format,
                    .products = 2 * (LIBRARY_ROUNDINGS + (unsigned)softmax.width)};
    Shape shape = node->shape;
    *node = pairs_node(node, &logarithms);
    node->shape = shape;
    if (softmax.logarithm)
        return add_logarithms(graph, node, run, error);
    TRY(add_curve_after(graph, node, (Curve){.kind = CURVE_EXP, .never_positive = true}, error));
    graph->nodes[graph->node_count - 1].rounding.run = node->rounding.run = run;
    return true;
}

bool graph_add_softmax(Graph *graph, Softmax softmax, Node *node, Error *error) {
    Arena scratch = {0};
    size_t size = shape_size(&node->shape);
    Tournament tournament = {NEW(&scratch, Element, size + 1),
                             NEW(&scratch, size_t, size / softmax.width), size / softmax.width,
                             softmax.width};
    bool ok = arena_ok(&scratch, error) && add_shares(graph, softmax, &tournament, node, error);
    arena_free(&scratch);
    return ok;
}
