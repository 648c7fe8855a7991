// The trees of ensembles as nested lists, as many as a page can hold.
#include "ir/dump/html.h"
#include "ir/ensemble.h"

#include <stdlib.h>
#include <string.h>

// A line is a node of a tree.
enum { MOST_LINES = 8000, MOST_LINES_OF_TREE = 511, MOST_TREES = 200, MOST_LEVELS = 24 };
enum { MOST_VOTES = 10, MOST_INTERVALS = 8 };

typedef struct {
    FILE *stream;
    const View *view;
    const Node *node;
    const Trees *trees;
} TreePrinter;

// The fewest digits that give the value back in its own type.
static NumberText threshold_text(FloatType type, double value) {
    NumberText text;
    for (int digits = 1; type != FLOAT_64 && digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text.text, sizeof text.text, "%.*g", digits, value);
        double rounded = strtod(text.text, NULL);
        if (format_round(float_format(type), rounded) == value)
            return number_text(rounded);
    }
    return number_text(value);
}

static void print_feature(const TreePrinter *printer, const TreeNode *split) {
    const Graph *graph = &printer->view->problem->graph;
    Element element = printer->node->ensemble.features[split->feature];
    const Node *owner = graph_owner(graph, element);
    if (owner->kind == OP_INPUT)
        fprintf(printer->stream, "X_%zu", graph_input_number(graph, element));
    else
        fprintf(printer->stream, "%%%td[%u]", owner - graph->nodes, element - owner->first);
}

// The model's x < 0.5 is stored as x ≤ 0.49999997, so the shorter of the two is shown.
static void print_threshold(FILE *stream, FloatType type, double cut, unsigned side) {
    NumberText at = threshold_text(type, cut);
    NumberText after = threshold_text(type, float_after(type, cut));
    if (isfinite(cut) && strlen(after.text) + 1 < strlen(at.text))
        fprintf(stream, " %s %s", side ? "≥" : "&lt;", after.text);
    else
        fprintf(stream, " %s %s", side ? "&gt;" : "≤", at.text);
}

// The values that go to the second side.
static void print_intervals(FILE *stream, FloatType type, const double *cuts, size_t count) {
    size_t intervals = (count + 1) / 2;
    for (size_t k = 0; k < intervals && k < MOST_INTERVALS; k++) {
        double least = float_after(type, cuts[2 * k]);
        double greatest = 2 * k + 1 < count ? cuts[2 * k + 1] : INFINITY;
        fprintf(stream, "%s%s", k ? ", " : "", threshold_text(type, least).text);
        if (least < greatest)
            fprintf(stream, " to %s", threshold_text(type, greatest).text);
    }
    if (intervals > MOST_INTERVALS)
        fprintf(stream, " and %zu more", intervals - MOST_INTERVALS);
}

static void print_condition(const TreePrinter *printer, const TreeNode *split, unsigned side) {
    FloatType type = printer->trees->types[split->feature];
    print_feature(printer, split);
    if (split->count == 1) {
        print_threshold(printer->stream, type, printer->trees->cuts[split->first], side);
        return;
    }
    fputs(side ? " ∈ {" : " ∉ {", printer->stream);
    print_intervals(printer->stream, type, printer->trees->cuts + split->first, split->count);
    fputc('}', printer->stream);
}

static void print_leaf(const TreePrinter *printer, const TreeNode *leaf) {
    FILE *stream = printer->stream;
    fputs(" → <b>", stream);
    size_t count = 0;
    for (uint32_t k = leaf->first; k < leaf->first + leaf->count; k++) {
        const Vote *vote = &printer->trees->votes[k];
        if (vote->value == 0 || count++ >= MOST_VOTES)
            continue;
        fputs(count > 1 ? ", " : "", stream);
        if (printer->node->size > 1)
            fprintf(stream, "[%u] ", vote->output);
        fprintf(stream, "%.6g", vote->value);
    }
    if (!count)
        fputs(leaf->kind == TREE_FAILURE ? "no value" : "0", stream);
    if (count > MOST_VOTES)
        fprintf(stream, " and %zu more", count - MOST_VOTES);
    fputs("</b>", stream);
}

static bool reaches(const TreePrinter *printer, const TreeNode *split, unsigned side) {
    const Bounds *bounds = &printer->view->problem->bounds;
    return !printer->view->has_bounds ||
           ensemble_reaches(&printer->node->ensemble, split, side, bounds->lower, bounds->upper);
}

// Of the subtree whose nodes end at `end`.
static size_t leaf_count(const TreeNode *root, const TreeNode *end) {
    return (size_t)(end - root + 1) / 2;
}

static void print_subtree(const TreePrinter *printer, const TreeNode *at, const TreeNode *end,
                          int levels) {
    FILE *stream = printer->stream;
    if (at->kind != TREE_SPLIT) {
        print_leaf(printer, at);
        return;
    }
    if (!levels) {
        fprintf(stream, " <small>… %zu leaves left out</small>", leaf_count(at, end));
        return;
    }
    fputs("<ul>", stream);
    for (unsigned side = 0; side < 2; side++) {
        fputs(reaches(printer, at, side) ? "<li>" : "<li class=\"unreached\">", stream);
        print_condition(printer, at, side);
        print_subtree(printer, split_child(printer->trees, at, side),
                      side ? end : split_child(printer->trees, at, 1), levels - 1);
        fputs("</li>\n", stream);
    }
    fputs("</ul>", stream);
}

static size_t line_count(const Trees *trees, const TreeNode *at, int levels) {
    if (at->kind != TREE_SPLIT || !levels)
        return 1;
    return 1 + line_count(trees, split_child(trees, at, 0), levels - 1) +
           line_count(trees, split_child(trees, at, 1), levels - 1);
}

// Returns the number of its lines.
static size_t print_tree(const TreePrinter *printer, size_t tree) {
    const Trees *trees = printer->trees;
    const TreeNode *root = &trees->nodes[trees->roots[tree]];
    const TreeNode *end = &trees->nodes[trees->roots[tree + 1]];
    int levels = 1;
    while (levels < MOST_LEVELS && line_count(trees, root, levels + 1) <= MOST_LINES_OF_TREE)
        levels++;
    size_t lines = line_count(trees, root, levels);
    size_t leaves = leaf_count(root, end);
    fprintf(printer->stream, "<details class=\"tree\"%s><summary>Tree %zu <small>%zu lea%s",
            tree ? "" : " open", tree, leaves, leaves == 1 ? "f" : "ves");
    if (lines < (size_t)(end - root))
        fprintf(printer->stream, ", cut off after %d levels", levels);
    fputs("</small></summary>", printer->stream);
    print_subtree(printer, root, end, levels);
    fputs("</details>\n", printer->stream);
    return lines;
}

void html_trees(FILE *stream, const View *view) {
    size_t ensembles = 0;
    for (size_t n = 0; n < view->node_count; n++)
        ensembles += node_has_trees(view->nodes[n].node);
    if (!ensembles)
        return;
    fprintf(stream,
            "<section id=\"trees\">\n<h2>Trees</h2>\n<p>An ensemble sums the leaves that its trees "
            "reach. Where it has several outputs, [k] names the one that a value is added to.%s"
            "</p>\n",
            view->has_bounds ? " Branches that the bounds rule out are struck through." : "");
    size_t lines = 0;
    size_t served = 0;
    for (size_t n = 0; n < view->node_count; n++) {
        const Node *node = view->nodes[n].node;
        if (!node_has_trees(node))
            continue;
        TreePrinter printer = {stream, view, node, node->ensemble.trees};
        fprintf(stream, "<div id=\"d%zu\" class=\"ensemble\"><h3>", n);
        html_node_link(stream, view, n);
        fputs("</h3>\n", stream);
        size_t allowance = MOST_LINES * ++served / ensembles;
        size_t shown = 0;
        while (shown < printer.trees->count && shown < MOST_TREES && lines < allowance)
            lines += print_tree(&printer, shown++);
        if (shown < printer.trees->count)
            fprintf(stream, "<p>These are the first %zu of %zu trees.</p>\n", shown,
                    printer.trees->count);
        fputs("</div>\n", stream);
    }
    fputs("</section>\n", stream);
}
