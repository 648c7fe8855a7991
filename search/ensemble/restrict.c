// Copies the live part of a field, so that a step costs less the deeper the search is.
#include "search/ensemble/tree_field.h"

#include "support/rounding.h"

#include <string.h>

bool sieve_reserve(Sieve *sieve, const TreeField *field, Arena *arena, Error *error) {
    const TreeFieldSize *size = &field->size;
    *sieve = (Sieve){NEW(arena, uint32_t, size->cells + 1), NEW(arena, uint32_t, size->leaves + 1),
                     NEW(arena, uint32_t, size->segments + 1),
                     NEW(arena, bool, size->cells + size->segments + 1)};
    return arena_ok(arena, error);
}

// Counts the live ones before each.
static void rank(const bool *dead, size_t first, size_t end, uint32_t *ranks) {
    for (size_t i = first; i < end; i++)
        ranks[i + 1] = ranks[i] + !dead[i];
}

static bool allows_live_cell(const TreeField *field, const Sieve *sieve, const LeafRun *run) {
    return sieve->cell_ranks[field->segments[run->first].first] <
           sieve->cell_ranks[field->segments[run->end - 1].end];
}

static bool has_live_leaf(const Sieve *sieve, const LeafRun *run) {
    return sieve->leaf_ranks[run->first_leaf] < sieve->leaf_ranks[run->end_leaf];
}

static void kill_leaves(TreeField *field, const Sieve *sieve, const FactorEdge *edge) {
    const LeafRun *end = field->runs + edge->end_run;
    for (const LeafRun *run = field->runs + edge->first_run; run < end;) {
        bool lives = false;
        for (const LeafRun *next = runs_together(run, end); run < next; run++)
            lives |= allows_live_cell(field, sieve, run);
        for (uint32_t leaf = run[-1].first_leaf; !lives && leaf < run[-1].end_leaf; leaf++)
            field->dead_leaves[leaf] = true;
    }
}

// Returns whether it may have killed any.
static bool kill_cells(TreeField *field, Sieve *sieve, const FactorEdge *edge) {
    bool *allowed = sieve->marks;
    for (uint32_t s = edge->first_segment; s < edge->end_segment; s++)
        allowed[s] = false;
    for (const LeafRun *run = field->runs + edge->first_run; run < field->runs + edge->end_run;
         run++)
        if (has_live_leaf(sieve, run))
            for (uint32_t s = run->first; s < run->end; s++)
                allowed[s] = true;
    bool killed = false;
    for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
        const CellSegment *segment = &field->segments[s];
        if (allowed[s] || sieve->cell_ranks[segment->first] == sieve->cell_ranks[segment->end])
            continue;
        memset(field->dead_cells + segment->first, true, segment->end - segment->first);
        killed = true;
    }
    return killed;
}

// Ends with each live leaf allowing a live cell of every variable, and each live cell being allowed
// by a live leaf of every tree. Returns false if some variable or tree has none.
static bool propagate(TreeField *field, Sieve *sieve) {
    const FactorEdge *end = field->edges + field->size.edges;
    for (bool killed = true; killed;) {
        rank(field->dead_cells, 0, field->size.cells, sieve->cell_ranks);
        for (size_t v = 0; v < field->size.variables; v++)
            TRY(sieve->cell_ranks[field->cell_starts[v]] <
                sieve->cell_ranks[field->cell_starts[v + 1]]);
        for (const FactorEdge *edge = field->edges; edge < end; edge++)
            kill_leaves(field, sieve, edge);
        rank(field->dead_leaves, 0, field->size.leaves, sieve->leaf_ranks);
        for (size_t t = 0; t < field->size.trees; t++)
            TRY(sieve->leaf_ranks[field->trees[t].first_leaf] <
                sieve->leaf_ranks[field->trees[t].end_leaf]);
        killed = false;
        for (const FactorEdge *edge = field->edges; edge < end; edge++)
            killed |= kill_cells(field, sieve, edge);
    }
    return true;
}

static void copy_cells(const TreeField *parent, const Sieve *sieve, TreeField *child) {
    size_t rows = parent->size.rows;
    for (size_t v = 0; v <= parent->size.variables; v++)
        child->cell_starts[v] = sieve->cell_ranks[parent->cell_starts[v]];
    for (size_t c = 0; c < parent->size.cells; c++) {
        if (parent->dead_cells[c])
            continue;
        for (size_t r = 0; r < rows; r++)
            child->cell_weights[child->size.cells * rows + r] = parent->cell_weights[c * rows + r];
        child->origins[child->size.cells++] = parent->origins[c];
    }
}

// Joins the segments that no live run tells apart, and drops those without a live cell.
static void copy_segments(const TreeField *parent, Sieve *sieve, const FactorEdge *edge,
                          TreeField *child) {
    bool *begins = sieve->marks;
    for (uint32_t s = edge->first_segment; s <= edge->end_segment; s++)
        begins[s] = false;
    for (const LeafRun *run = parent->runs + edge->first_run; run < parent->runs + edge->end_run;
         run++)
        if (has_live_leaf(sieve, run) && allows_live_cell(parent, sieve, run))
            begins[run->first] = begins[run->end] = true;
    bool is_new = true;
    for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
        const CellSegment *old = &parent->segments[s];
        CellSegment segment = {sieve->cell_ranks[old->first], sieve->cell_ranks[old->end],
                               old->message};
        sieve->segment_ranks[s] = (uint32_t)child->size.segments;
        is_new |= begins[s];
        if (segment.first == segment.end)
            continue;
        if (!is_new) {
            const CellSegment *before = &child->segments[--child->size.segments];
            segment.first = before->first;
            segment.message = greater(before->message, segment.message);
        }
        child->segments[child->size.segments++] = segment;
        is_new = false;
    }
    sieve->segment_ranks[edge->end_segment] = (uint32_t)child->size.segments;
}

// `shift` takes the rank of a leaf of this tree to its number in the child.
static void copy_runs(const TreeField *parent, const Sieve *sieve, const FactorEdge *edge,
                      uint32_t shift, TreeField *child) {
    const LeafRun *end = parent->runs + edge->end_run;
    LeafRun *lone = NULL; // the last run, if it is the only one of its leaves
    for (const LeafRun *run = parent->runs + edge->first_run; run < end;) {
        LeafRun *first = child->runs + child->size.runs;
        LeafRun *added = first;
        for (const LeafRun *next = runs_together(run, end); run < next; run++) {
            LeafRun copy = {sieve->leaf_ranks[run->first_leaf] - shift,
                            sieve->leaf_ranks[run->end_leaf] - shift,
                            sieve->segment_ranks[run->first], sieve->segment_ranks[run->end], 0};
            if (has_live_leaf(sieve, run) && allows_live_cell(parent, sieve, run))
                *added++ = copy;
        }
        if (added == first + 1 && lone && lone->first == first->first && lone->end == first->end) {
            lone->end_leaf = first->end_leaf;
        } else if (added > first) {
            lone = added == first + 1 ? first : NULL;
            child->size.runs += (size_t)(added - first);
        }
    }
}

// With one edge, each run is one leaf.
static void fold_tree(TreeField *child, const TreeFactor *tree) {
    size_t rows = child->size.rows;
    if (tree->first_edge == tree->end_edge) {
        for (size_t r = 0; r < rows; r++)
            child->constants[r] += child->leaf_weights[tree->first_leaf * rows + r];
        return;
    }
    const FactorEdge *edge = &child->edges[--child->size.edges];
    for (const LeafRun *run = child->runs + edge->first_run; run < child->runs + edge->end_run;
         run++)
        for (size_t c = child->segments[run->first].first; c < child->segments[run->end - 1].end;
             c++)
            for (size_t r = 0; r < rows; r++)
                child->cell_weights[c * rows + r] +=
                    child->leaf_weights[run->first_leaf * rows + r];
    child->size.runs = edge->first_run;
    child->size.segments = edge->first_segment;
}

static void copy_tree(const TreeField *parent, Sieve *sieve, const TreeFactor *old,
                      TreeField *child) {
    TreeFieldSize *size = &child->size;
    TreeFactor tree = {(uint32_t)size->leaves, (uint32_t)size->leaves, (uint32_t)size->edges, 0,
                       old->origin};
    for (size_t leaf = old->first_leaf; leaf < old->end_leaf; leaf++) {
        if (parent->dead_leaves[leaf])
            continue;
        for (size_t r = 0; r < size->rows; r++)
            child->leaf_weights[tree.end_leaf * size->rows + r] =
                parent->leaf_weights[leaf * size->rows + r];
        tree.end_leaf++;
    }
    for (const FactorEdge *at = parent->edges + old->first_edge; at < parent->edges + old->end_edge;
         at++) {
        FactorEdge edge = {(uint32_t)size->trees, at->variable, .first_run = (uint32_t)size->runs,
                           .first_segment = (uint32_t)size->segments};
        copy_segments(parent, sieve, at, child);
        if (size->segments == edge.first_segment + 1) {
            size->segments--;
            continue;
        }
        copy_runs(parent, sieve, at, sieve->leaf_ranks[old->first_leaf] - tree.first_leaf, child);
        edge.end_run = (uint32_t)size->runs;
        edge.end_segment = (uint32_t)size->segments;
        child->edges[size->edges++] = edge;
    }
    tree.end_edge = (uint32_t)size->edges;
    if (tree.end_edge - tree.first_edge < (parent->is_proven ? 1U : 2U)) {
        fold_tree(child, &tree);
        return;
    }
    size->leaves = tree.end_leaf;
    child->trees[size->trees++] = tree;
}

static bool dominates(const TreeField *field, size_t a, size_t b) {
    size_t rows = field->size.rows;
    for (size_t r = 0; r < rows; r++)
        TRY(field->is_proven
                ? field->cell_weights[a * rows + r] == field->cell_weights[b * rows + r]
                : field->cell_weights[a * rows + r] >= field->cell_weights[b * rows + r]);
    return true;
}

static void drop_dominated_cells(TreeField *field, Sieve *sieve) {
    TreeFieldSize *size = &field->size;
    bool *begins = sieve->marks;
    memset(begins, false, size->cells);
    for (size_t v = 0; v < size->variables; v++)
        begins[field->cell_starts[v]] = true;
    for (size_t s = 0; s < size->segments; s++)
        begins[field->segments[s].first] = true;
    uint32_t kept = 0;
    uint32_t first = 0;
    for (size_t c = 0; c < size->cells; c++) {
        sieve->cell_ranks[c] = kept;
        first = begins[c] ? kept : first;
        if (kept > first && dominates(field, kept - 1, c))
            continue;
        while (kept > first && dominates(field, c, kept - 1))
            kept--;
        for (size_t r = 0; r < size->rows; r++)
            field->cell_weights[kept * size->rows + r] = field->cell_weights[c * size->rows + r];
        field->origins[kept++] = field->origins[c];
    }
    sieve->cell_ranks[size->cells] = kept;
    size->cells = kept;
    for (size_t v = 0; v <= size->variables; v++)
        field->cell_starts[v] = sieve->cell_ranks[field->cell_starts[v]];
    for (CellSegment *at = field->segments; at < field->segments + size->segments; at++)
        *at = (CellSegment){sieve->cell_ranks[at->first], sieve->cell_ranks[at->end], at->message};
}

static void index_edges(TreeField *field) {
    uint32_t *starts = field->edge_starts;
    for (size_t e = 0; e < field->size.edges; e++)
        starts[field->edges[e].variable + 2]++;
    for (size_t v = 0; v < field->size.variables; v++)
        starts[v + 2] += starts[v + 1];
    for (uint32_t e = 0; e < field->size.edges; e++)
        field->edges_by_variable[starts[field->edges[e].variable + 1]++] = e;
}

bool tree_field_restrict(TreeField *parent, Sieve *sieve, TreeField *child, bool *empty,
                         Error *error) {
    *child = (TreeField){0};
    *empty = !propagate(parent, sieve);
    if (*empty)
        return true;
    if (!tree_field_reserve(child, parent->size, error)) {
        arena_free(&child->arena);
        return false;
    }
    size_t row_bytes = parent->size.rows * sizeof(double);
    memcpy(child->constants, parent->constants, row_bytes);
    memcpy(child->multipliers, parent->multipliers, row_bytes);
    memcpy(child->steps, parent->steps, row_bytes);
    child->is_proven = parent->is_proven;
    copy_cells(parent, sieve, child);
    for (size_t t = 0; t < parent->size.trees; t++)
        copy_tree(parent, sieve, &parent->trees[t], child);
    drop_dominated_cells(child, sieve);
    index_edges(child);
    return true;
}
