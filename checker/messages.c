// Bounds a sum over trees and inputs. A message is a step function of one feature, which is added
// to one tree and taken from that feature. So whatever the messages are, the least leaf of each
// tree and the least cell of each feature add up to a lower bound.
#include "checker/leaves.h"
#include "checker/pass.h"

#include <fenv.h>
#include <stdlib.h>

// A message has this value from past the cut, up to that of its next piece.
typedef struct {
    uint64_t tree;
    Element feature;
    double cut, value;
    double before; // the value of the piece before
    bool is_last;
} MessagePiece;

typedef struct {
    BackwardPass *pass;
    Arena arena;
    MessagePiece *pieces;
    size_t count, capacity;
    const MessagePiece *first, *end; // of the tree in hand
    double *coefficients;            // per element
    const double *of_outputs;
    bool *has_cells; // per element
    FloatType *types;
    double least;
    LeafWalk walk;
} MessageSum;

static bool read_pieces(MessageSum *sum, ProofCursor *cursor, Error *error) {
    const Wiring *wiring = sum->pass->state->wiring;
    uint64_t tree = 0;
    for (uint64_t pieces; (pieces = read_below(cursor, UINT32_MAX));) {
        tree += read_below(cursor, UINT32_MAX);
        MessagePiece piece = {tree, .cut = -INFINITY};
        Name name = (Name)read_below(cursor, wiring->statement->name_count);
        TRY(!cursor->damaged && state_value(sum->pass->state, name, &piece.feature));
        for (uint64_t k = 0; k < pieces && !cursor->damaged; k++) {
            double cut =
                k ? cut_of_feature(wiring->graph, piece.feature, read_double(cursor)) : -INFINITY;
            if (cut < piece.cut)
                return FAIL(error, "the cuts of a message are out of order");
            piece = (MessagePiece){tree,        piece.feature,  cut, read_double(cursor),
                                   piece.value, k + 1 == pieces};
            if (!GROW(&sum->arena, sum->pieces, sum->capacity, sum->count + 1))
                return FAIL_MEMORY(error);
            sum->pieces[sum->count++] = piece;
        }
    }
    return !cursor->damaged;
}

// Rounds to nearest, as a split does.
static Range cells_of(const CheckState *state, Element feature, FloatType type) {
    Range x = state_feature_range(state, feature, type);
    if (graph_is_whole(state->wiring->graph, feature))
        return (Range){x.lower - 1, x.upper};
    const FloatFormat *format = float_format(type);
    return (Range){float_before(type, format_round(format, x.lower)),
                   format_round(format, x.upper)};
}

static bool find_cells(MessageSum *sum, const Node *node, Element *features, Error *error) {
    const CheckState *state = sum->pass->state;
    const Trees *trees = node->ensemble.trees;
    for (size_t f = 0; f < trees->feature_count; f++) {
        Element feature = features[f] = state->wiring->original[node->ensemble.features[f]];
        if (sum->has_cells[feature] && sum->types[feature] != trees->types[f])
            return FAIL(error, "trees split on one value in two types");
        sum->has_cells[feature] = true;
        sum->types[feature] = trees->types[f];
        fesetround(FE_TONEAREST);
        Range cells = sum->walk.cells[feature] = cells_of(state, feature, trees->types[f]);
        fesetround(FE_DOWNWARD);
        if (!isfinite(cells.lower) || !isfinite(cells.upper))
            return FAIL(error, "a feature may overflow its type");
    }
    return true;
}

static bool overlaps(Range cells, double from, double to) {
    return greater(cells.lower, from) < lesser(cells.upper, to);
}

static void visit_leaf(const LeafWalk *walk, const TreeNode *leaf) {
    MessageSum *sum = walk->context;
    if (leaf->kind == TREE_FAILURE)
        return;
    double value = 0;
    for (const Vote *vote = walk->trees->votes + leaf->first;
         vote < walk->trees->votes + leaf->first + leaf->count; vote++)
        value += sum->of_outputs[vote->output] * vote->value;
    double least = DBL_MAX;
    for (const MessagePiece *piece = sum->first; piece < sum->end; piece++) {
        if (overlaps(walk->cells[piece->feature], piece->cut,
                     piece->is_last ? INFINITY : piece[1].cut))
            least = lesser(piece->value, least);
        value += piece->is_last ? least : 0;
        least = piece->is_last ? DBL_MAX : least;
    }
    sum->least = lesser(value, sum->least);
}

static bool add_trees(MessageSum *sum, double *total, Error *error) {
    const Graph *graph = sum->walk.graph;
    uint64_t tree = 0;
    sum->end = sum->pieces;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind != OP_ENSEMBLE)
            continue;
        const Trees *trees = sum->walk.trees = node->ensemble.trees;
        Element *features = NEW(&sum->arena, Element, trees->feature_count);
        TRY(arena_ok(&sum->arena, error) && find_cells(sum, node, features, error));
        sum->walk.features = features;
        sum->of_outputs = sum->coefficients + node->first;
        for (size_t t = 0; t < trees->count; t++, tree++) {
            for (sum->first = sum->end;
                 sum->end < sum->pieces + sum->count && sum->end->tree == tree; sum->end++)
                if (!sum->has_cells[sum->end->feature])
                    return FAIL(error, "a message is about no feature");
            sum->least = DBL_MAX;
            leaves_walk(&sum->walk, &trees->nodes[trees->roots[t]]);
            *total += sum->least;
        }
    }
    return sum->end == sum->pieces + sum->count || FAIL(error, "a message goes to no tree");
}

static int compare_pieces(const void *first, const void *second) {
    const MessagePiece *a = first;
    const MessagePiece *b = second;
    if (a->feature != b->feature)
        return a->feature < b->feature ? -1 : 1;
    return (a->cut > b->cut) - (a->cut < b->cut);
}

// A real number that rounds into a cell lies between the values of the type on either side.
static double least_in_cell(const MessageSum *sum, Element feature, double from, double to) {
    const CheckState *state = sum->pass->state;
    if (sum->coefficients[feature] == 0)
        return 0;
    FloatType type = sum->types[feature];
    Range cell = graph_is_whole(sum->walk.graph, feature)
                     ? (Range){from + 1, to}
                     : (Range){float_floor(type, from), float_after(type, to)};
    return least_product(sum->coefficients[feature],
                         range_narrow(state_range(state, feature), cell));
}

// An input's own term goes with its messages, if it has any.
static void add_features(MessageSum *sum, double *total) {
    if (sum->count)
        qsort(sum->pieces, sum->count, sizeof *sum->pieces, compare_pieces);
    double level = 0;
    double least = DBL_MAX;
    for (const MessagePiece *piece = sum->pieces; piece < sum->pieces + sum->count; piece++) {
        bool ends = piece + 1 == sum->pieces + sum->count || piece[1].feature != piece->feature;
        double to = ends ? INFINITY : piece[1].cut;
        level += piece->before - piece->value;
        if (overlaps(sum->walk.cells[piece->feature], piece->cut, to))
            least = lesser(level + least_in_cell(sum, piece->feature, piece->cut, to), least);
        if (ends) {
            *total += least;
            sum->coefficients[piece->feature] = level = 0;
            least = DBL_MAX;
        }
    }
}

static bool add_all(MessageSum *sum, double *total, Error *error) {
    const BackwardPass *pass = sum->pass;
    const Graph *graph = sum->walk.graph;
    sum->coefficients = NEW(&sum->arena, double, graph->element_count);
    sum->has_cells = NEW(&sum->arena, bool, graph->element_count);
    sum->types = NEW(&sum->arena, FloatType, graph->element_count);
    sum->walk.cells = NEW(&sum->arena, Range, graph->element_count);
    TRY(arena_ok(&sum->arena, error));
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++)
        sum->coefficients[end->value] = end->coefficient.at[0];
    TRY(add_trees(sum, total, error));
    // The trees have counted these, and one may be another's feature.
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++)
        if (wiring_node(pass->state->wiring, end->value)->kind == OP_ENSEMBLE)
            sum->coefficients[end->value] = 0;
    add_features(sum, total);
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++)
        *total +=
            least_product(sum->coefficients[end->value], state_range(pass->state, end->value));
    return true;
}

bool messages_least(BackwardPass *pass, ProofCursor *cursor, bool computes, double *least) {
    CheckState *state = pass->state;
    MessageSum sum = {.pass = pass,
                      .walk = {state->wiring->graph, .visit = visit_leaf, .context = &sum}};
    *least = 0;
    bool ok = (state->enclosed == (double)state->wiring->graph->node_count ||
               FAIL(&state->error, "some value has no finite range yet")) &&
              read_pieces(&sum, cursor, &state->error) &&
              (!computes || add_all(&sum, least, &state->error));
    arena_free(&sum.arena);
    return ok;
}
