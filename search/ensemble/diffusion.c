#include "search/ensemble/diffusion.h"

#include "support/rounding.h"

#include <string.h>

static unsigned floor_log2(size_t count) {
    return 63 - (unsigned)__builtin_clzll(count);
}

bool diffusion_reserve(Diffusion *diffusion, const TreeField *field, Arena *arena, Error *error) {
    const TreeFieldSize *size = &field->size;
    size_t widest = 1;
    for (size_t v = 0; v < size->variables; v++) {
        size_t cells = field->cell_starts[v + 1] - field->cell_starts[v];
        widest = cells > widest ? cells : widest;
    }
    *diffusion = (Diffusion){.beliefs = NEW(arena, double, size->leaves),
                             .marginals = NEW(arena, double, size->segments),
                             .tree_bounds = NEW(arena, double, size->trees),
                             .cell_gains = NEW(arena, double, size->cells),
                             .cell_bounds = NEW(arena, double, size->cells),
                             .changes = NEW(arena, double, size->cells + 1),
                             .table = NEW(arena, double, (floor_log2(widest) + 1) * widest)};
    return arena_ok(arena, error);
}

static double greatest_of(const double *values, size_t first, size_t end) {
    double best = values[first];
    for (size_t i = first + 1; i < end; i++)
        best = greater(values[i], best);
    return best;
}

// Gives the runs their segments' messages, and their leaves the change.
static void pass_to_leaves(TreeField *field, const FactorEdge *edge, double *beliefs) {
    LeafRun *end = field->runs + edge->end_run;
    for (LeafRun *run = field->runs + edge->first_run, *next = NULL; run < end; run = next) {
        double message = -INFINITY;
        for (next = run; next < end && next->first_leaf == run->first_leaf; next++)
            for (uint32_t s = next->first; s < next->end; s++)
                message = greater(field->segments[s].message, message);
        double change = message - run->message;
        for (uint32_t leaf = run->first_leaf; leaf < run->end_leaf; leaf++)
            beliefs[leaf] += change;
        for (; run < next; run++)
            run->message = message;
    }
}

static void combine(const double *weights, size_t count, size_t rows, const double *multipliers,
                    double *gains) {
    for (size_t i = 0; i < count; i++) {
        gains[i] = multipliers[0] * weights[i * rows];
        for (size_t r = 1; r < rows; r++)
            gains[i] += multipliers[r] * weights[i * rows + r];
    }
}

void diffusion_load(Diffusion *diffusion, TreeField *field, const double *multipliers, bool plain) {
    const TreeFieldSize *size = &field->size;
    combine(field->leaf_weights, size->leaves, size->rows, multipliers, diffusion->beliefs);
    combine(field->cell_weights, size->cells, size->rows, multipliers, diffusion->cell_gains);
    for (size_t k = 0; k < size->runs; k++)
        field->runs[k].message = 0;
    for (size_t e = 0; !plain && e < size->edges; e++)
        pass_to_leaves(field, &field->edges[e], diffusion->beliefs);
}

static void find_marginals(Diffusion *diffusion, const TreeField *field, const FactorEdge *edge) {
    double *marginals = diffusion->marginals;
    for (uint32_t s = edge->first_segment; s < edge->end_segment; s++)
        marginals[s] = -INFINITY;
    for (const LeafRun *run = field->runs + edge->first_run; run < field->runs + edge->end_run;
         run++) {
        double best =
            greatest_of(diffusion->beliefs, run->first_leaf, run->end_leaf) - run->message;
        for (uint32_t s = run->first; s < run->end; s++)
            marginals[s] = greater(best, marginals[s]);
    }
}

// Sets `cell_bounds` to the best that a variable and its trees can do with each of its cells.
static void gather(Diffusion *diffusion, const TreeField *field, size_t variable) {
    uint32_t first = field->cell_starts[variable];
    uint32_t end = field->cell_starts[variable + 1];
    double *changes = diffusion->changes;
    for (uint32_t c = first; c < end; c++)
        changes[c] = 0;
    for (uint32_t k = field->edge_starts[variable]; k < field->edge_starts[variable + 1]; k++) {
        const FactorEdge *edge = &field->edges[field->edges_by_variable[k]];
        find_marginals(diffusion, field, edge);
        double before = 0;
        for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
            changes[field->segments[s].first] += diffusion->marginals[s] - before;
            before = diffusion->marginals[s];
        }
    }
    double sum = 0;
    for (uint32_t c = first; c < end; c++) {
        sum += changes[c];
        diffusion->cell_bounds[c] = sum + diffusion->cell_gains[c];
    }
}

// Level k of the table has the greatest of each 2^k values in a row.
static void fill_table(double *table, const double *values, size_t count) {
    memcpy(table, values, count * sizeof *table);
    for (size_t half = 1; 2 * half <= count; half *= 2, table += count)
        for (size_t i = 0; i + 2 * half <= count; i++)
            table[count + i] = greater(table[i], table[i + half]);
}

static double look_up(const double *table, size_t count, size_t first, size_t end) {
    unsigned level = floor_log2(end - first);
    table += level * count;
    return greater(table[first], table[end - ((size_t)1 << level)]);
}

// Shares what the cells are worth equally among the trees, as in the star update of MPLP.
static void scatter(Diffusion *diffusion, TreeField *field, size_t variable) {
    uint32_t first = field->cell_starts[variable];
    size_t count = field->cell_starts[variable + 1] - first;
    const uint32_t *edges = field->edges_by_variable + field->edge_starts[variable];
    size_t degree = field->edge_starts[variable + 1] - field->edge_starts[variable];
    double share = 1 / (double)degree;
    fill_table(diffusion->table, diffusion->cell_bounds + first, count);
    for (size_t k = 0; k < degree; k++) {
        const FactorEdge *edge = &field->edges[edges[k]];
        CellSegment *segments = field->segments;
        double greatest = -INFINITY;
        for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
            double worth = look_up(diffusion->table, count, segments[s].first - first,
                                   segments[s].end - first);
            segments[s].message = share * worth - diffusion->marginals[s];
            greatest = greater(segments[s].message, greatest);
        }
        for (uint32_t s = edge->first_segment; s < edge->end_segment; s++)
            segments[s].message -= greatest; // or they would drift, and cost digits
        pass_to_leaves(field, edge, diffusion->beliefs);
    }
}

void diffusion_sweep(Diffusion *diffusion, TreeField *field, bool backwards) {
    for (size_t k = 0; k < field->size.variables; k++) {
        size_t variable = backwards ? field->size.variables - 1 - k : k;
        if (field->edge_starts[variable] == field->edge_starts[variable + 1])
            continue;
        gather(diffusion, field, variable);
        scatter(diffusion, field, variable);
    }
}

// The best cell of a variable, less the messages to its trees. Adds the size of its terms to
// `size`.
static double variable_bound(Diffusion *diffusion, const TreeField *field, size_t variable,
                             bool plain, double *size) {
    uint32_t first = field->cell_starts[variable];
    uint32_t end = field->cell_starts[variable + 1];
    double *changes = diffusion->changes;
    for (uint32_t c = first; c < end; c++)
        changes[c] = 0;
    for (uint32_t k = field->edge_starts[variable]; !plain && k < field->edge_starts[variable + 1];
         k++) {
        const FactorEdge *edge = &field->edges[field->edges_by_variable[k]];
        double before = 0;
        double largest = 0;
        for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
            changes[field->segments[s].first] += field->segments[s].message - before;
            before = field->segments[s].message;
            largest = greater(fabs(before), largest);
        }
        *size += largest;
    }
    double sum = 0;
    double best = -INFINITY;
    double largest = 0;
    for (uint32_t c = first; c < end; c++) {
        sum += changes[c];
        best = greater(diffusion->cell_gains[c] - sum, best);
        largest = greater(fabs(diffusion->cell_gains[c]), largest);
    }
    *size += largest;
    return best;
}

// A bound has at most three roundings for each segment, two for each cell and edge, and a few for
// each tree and variable; then as many again for a cell's. No partial sum passes four times `size`.
// The rounding of the weighted rows is the caller's to allow for.
double diffusion_bound(Diffusion *diffusion, TreeField *field, const double *multipliers,
                       bool plain) {
    const TreeFieldSize *counts = &field->size;
    diffusion_load(diffusion, field, multipliers, plain);
    double total = 0;
    combine(field->constants, 1, counts->rows, multipliers, &total);
    double size = fabs(total);
    for (size_t t = 0; t < counts->trees; t++) {
        const TreeFactor *tree = &field->trees[t];
        double least = INFINITY;
        double best = -INFINITY;
        for (uint32_t leaf = tree->first_leaf; leaf < tree->end_leaf; leaf++) {
            least = lesser(diffusion->beliefs[leaf], least);
            best = greater(diffusion->beliefs[leaf], best);
        }
        total += diffusion->tree_bounds[t] = best;
        size += greater(-least, best);
    }
    for (size_t v = 0; v < counts->variables; v++) {
        double own = variable_bound(diffusion, field, v, plain, &size);
        total += own;
        gather(diffusion, field, v);
        for (uint32_t k = field->edge_starts[v]; k < field->edge_starts[v + 1]; k++)
            own += diffusion->tree_bounds[field->edges[field->edges_by_variable[k]].tree];
        for (uint32_t c = field->cell_starts[v]; c < field->cell_starts[v + 1]; c++)
            diffusion->cell_bounds[c] -= own;
    }
    double bound = diffusion->total = total;
    for (size_t c = 0; c < counts->cells; c++)
        diffusion->cell_bounds[c] += total;
    for (size_t v = 0; !field->is_proven && v < counts->variables; v++)
        bound = lesser(
            greatest_of(diffusion->cell_bounds, field->cell_starts[v], field->cell_starts[v + 1]),
            bound);
    size_t roundings = 3 * (counts->segments + counts->cells + counts->edges + counts->trees) + 4;
    diffusion->error = 4 * size * sum_error(roundings) + UNDERFLOW_SLACK;
    return bound;
}

size_t diffusion_prune(const Diffusion *diffusion, TreeField *field, double least) {
    size_t killed = 0;
    least -= diffusion->error;
    for (size_t c = 0; c < field->size.cells; c++) {
        killed += !field->dead_cells[c] && diffusion->cell_bounds[c] < least;
        field->dead_cells[c] |= diffusion->cell_bounds[c] < least;
    }
    for (size_t t = 0; t < field->size.trees; t++) {
        double others = diffusion->total - diffusion->tree_bounds[t];
        for (uint32_t leaf = field->trees[t].first_leaf; leaf < field->trees[t].end_leaf; leaf++) {
            killed += !field->dead_leaves[leaf] && others + diffusion->beliefs[leaf] < least;
            field->dead_leaves[leaf] |= others + diffusion->beliefs[leaf] < least;
        }
    }
    return killed;
}
