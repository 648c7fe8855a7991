// Scopes in names come first. Nodes that they leave loose are grouped by the shape of the graph.
#include "ir/dump/folds.h"

#include <string.h>

enum { MOST_SCOPE_LEVELS = 8, SHORT_RUN = 16 };

typedef enum { BY_BRANCH, BY_ONNX_NODE, BY_COUNT } Grouping;

static void add_fold(View *view, Folds *folds, NodeFold fold) {
    if (!view->arena.exhausted && GROW(&view->arena, folds->at, folds->capacity, folds->count + 1))
        folds->at[folds->count++] = fold;
}

// From a fork up to where its paths have met again, with the unit that follows: a residual block.
static size_t end_of_branch(const View *view, size_t first, size_t end) {
    size_t join = first ? view->nodes[first - 1].last_reader : 0;
    if (join <= first)
        return first + 1;
    for (size_t n = first; n < join && join < end; n++)
        if (view->nodes[n].last_reader > join)
            join = view->nodes[n].last_reader;
    if (join + 1 >= end)
        return end;
    OpKind next = view->nodes[join + 1].node->kind;
    bool unit_follows =
        view->nodes[join].last_reader == join + 1 && (next == OP_ACTIVATION || next == OP_CURVE);
    return join + 1 + unit_follows;
}

static size_t end_of_onnx_node(const View *view, size_t first, size_t end) {
    size_t n = first + 1;
    while (n < end && !strcmp(view->nodes[n].name, view->nodes[first].name))
        n++;
    return n;
}

static void fold_by_count(View *view, Folds *folds, size_t first, size_t end) {
    if (end - first <= 2 * SHORT_RUN)
        return;
    size_t length = SHORT_RUN;
    while (end - first > 2 * SHORT_RUN * length)
        length *= SHORT_RUN;
    for (size_t n = first; n + 1 < end; n += length) {
        size_t stop = n + length < end ? n + length : end;
        add_fold(view, folds, (NodeFold){n, stop, "run"});
        fold_by_count(view, folds, n, stop);
    }
}

static void fold_loose(View *view, Folds *folds, size_t first, size_t end, Grouping grouping) {
    if (grouping == BY_COUNT) {
        fold_by_count(view, folds, first, end);
        return;
    }
    bool branches = grouping == BY_BRANCH;
    size_t loose = first;
    for (size_t n = first, stop = 0; n < end; n = stop) {
        stop = branches ? end_of_branch(view, n, end) : end_of_onnx_node(view, n, end);
        bool is_all = n == first && stop == end;
        if (stop - n < 2 || is_all || (branches && end - first <= SHORT_RUN))
            continue;
        fold_loose(view, folds, loose, n, grouping + 1);
        add_fold(view, folds, (NodeFold){n, stop, branches ? "branch" : view->nodes[n].name});
        fold_loose(view, folds, n, stop, grouping + 1);
        loose = stop;
    }
    fold_loose(view, folds, loose, end, grouping + 1);
}

// The length, with its slash, of the scope that follows the first `known` bytes; or 0.
static size_t next_scope(const char *name, size_t known) {
    const char *slash = strchr(name + known + strspn(name + known, "/"), '/');
    return slash ? (size_t)(slash - name) + 1 : 0;
}

static size_t end_of_scope(const View *view, size_t first, size_t end, size_t length) {
    size_t n = first + 1;
    while (length && n < end && !strncmp(view->nodes[n].name, view->nodes[first].name, length))
        n++;
    return n;
}

// All these names share their first `known` bytes.
static void fold_scopes(View *view, Folds *folds, size_t first, size_t end, size_t known,
                        int level) {
    size_t loose = first;
    for (size_t n = first, stop = 0; n < end && level < MOST_SCOPE_LEVELS; n = stop) {
        const char *name = view->nodes[n].name;
        size_t length = next_scope(name, known);
        stop = end_of_scope(view, n, end, length);
        if (stop - n < 2)
            continue;
        // A scope that holds nothing but another one is not worth a click.
        while (end_of_scope(view, n, stop, next_scope(name, length)) == stop)
            length = next_scope(name, length);
        fold_loose(view, folds, loose, n, BY_BRANCH);
        const char *label = arena_format(&view->arena, "%.*s", (int)length - 1, name);
        add_fold(view, folds, (NodeFold){n, stop, label});
        fold_scopes(view, folds, n, stop, length, level + 1);
        loose = stop;
    }
    fold_loose(view, folds, loose, end, BY_BRANCH);
}

bool find_folds(View *view, Folds *folds, Error *error) {
    *folds = (Folds){0};
    fold_scopes(view, folds, 0, view->node_count, 0, 0);
    return arena_ok(&view->arena, error);
}
