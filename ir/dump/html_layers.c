// The graph, a node a row, with its bound widths, in blocks that fold.
#include "ir/dump/folds.h"
#include "ir/dump/html.h"
#include "ir/dump/html_edges.h"
#include "support/rounding.h"

enum { MOST_DECADES = 12, MOST_NODES_UNFOLDED = 32 };

// Powers of ten.
typedef struct {
    double least, greatest;
} Scale;

typedef struct {
    const View *view;
    Scale scale;
    EdgeDrawing edges;
    Folds folds;
    size_t next_fold, smooth_count;
} GraphRows;

// From the smallest median to the greatest width. What is narrower stops at the left edge.
static Scale width_scale(const View *view) {
    double greatest = DBL_MIN;
    for (size_t n = 0; n < view->node_count; n++)
        greatest = greater(greatest, view->nodes[n].greatest_width);
    // Bounds that explode must not push ordinary widths off the scale.
    double negligible = lesser(greatest * pow(10, -MOST_DECADES), 1e-6);
    double least = greatest;
    for (size_t n = 0; n < view->node_count; n++)
        if (view->nodes[n].median_width > negligible)
            least = lesser(least, view->nodes[n].median_width);
    return greatest > DBL_MIN ? (Scale){ceil(log10(least)) - 1, ceil(log10(greatest))}
                              : (Scale){-1, 0};
}

static double percent_along(Scale scale, double width) {
    return 100 * greater((log10(width) - scale.least) / (scale.greatest - scale.least), 0);
}

static void print_bounds(FILE *stream, const NodeView *node, Scale scale) {
    fprintf(stream, "<span title=\"%s to %s\">%.4g to %.4g</span>", number_text(node->lower).text,
            number_text(node->upper).text, node->lower + 0.0, node->upper + 0.0);
    double from = percent_along(scale, node->least_width);
    fprintf(stream,
            "<span class=\"number\">%.4g</span><span title=\"widths from %s to %s\">"
            "<span class=\"track\"><i class=\"range\" style=\"left:%.1f%%;width:%.1f%%\"></i>"
            "<i class=\"dot\" style=\"left:%.1f%%\"></i></span></span>",
            node->median_width, number_text(node->least_width).text,
            number_text(node->greatest_width).text, from,
            percent_along(scale, node->greatest_width) - from,
            percent_along(scale, node->median_width));
}

static void print_values(FILE *stream, const GraphRows *rows, const NodeView *node) {
    fprintf(stream, "<span>%s</span>", shape_text(&node->node->shape).text);
    if (rows->view->has_bounds)
        print_bounds(stream, node, rows->scale);
}

static void print_ports(FILE *stream, const View *view, size_t first, size_t end) {
    for (size_t p = 0; p < view->port_count; p++)
        if (first <= view->ports[p].node && view->ports[p].node < end)
            fprintf(stream, "<mark>%s</mark>", view->ports[p].variables);
}

static void print_name(FILE *stream, const NodeView *node, size_t index) {
    fprintf(stream, "<small>%%%zu</small> <b>%s</b> <bdi>", index, node->kind);
    html_text(stream, node->name);
    fputs("</bdi>", stream);
}

void html_node_link(FILE *stream, const View *view, size_t index) {
    fprintf(stream, "<a href=\"#n%zu\">", index);
    print_name(stream, &view->nodes[index], index);
    fputs("</a>", stream);
}

static void print_attributes(FILE *stream, const NodeView *node) {
    fputs(*node->attributes ? " · " : "", stream);
    html_text(stream, node->attributes);
}

static void print_node(FILE *stream, GraphRows *rows, size_t index) {
    const NodeView *node = &rows->view->nodes[index];
    fprintf(stream, "<div id=\"n%zu\" class=\"row node %s\">", index,
            node_is_smooth(node->node) ? "smooth" : node->kind);
    edges_print_node(stream, &rows->edges, index);
    fputs("<span class=\"what\" title=\"", stream);
    html_text(stream, node->name);
    fputs("&#10;", stream);
    html_text(stream, node->origin);
    print_attributes(stream, node);
    fputs("\"><span>", stream);
    print_name(stream, node, index);
    fputs("</span><span>", stream);
    print_ports(stream, rows->view, index, index + 1);
    fputs("<small>", stream);
    if (node_has_trees(node->node))
        fprintf(stream, "<a href=\"#d%zu\">trees</a> · ", index);
    else if (node_is_smooth(node->node) && rows->smooth_count++ < MOST_CARDS)
        fprintf(stream, "<a href=\"#d%zu\">ranges</a> · ", index);
    fputs("<bdi>", stream);
    html_text(stream, node->origin);
    fputs("</bdi>", stream);
    print_attributes(stream, node);
    fputs("</small></span></span>", stream);
    print_values(stream, rows, node);
    fputs("</div>\n", stream);
}

static bool starts_unfolded(const View *view, const NodeFold *fold) {
    for (size_t n = fold->first; n < fold->end; n++)
        if (view->nodes[n].node->kind == OP_UNSUPPORTED)
            return true;
    return view->node_count <= MOST_NODES_UNFOLDED ||
           2 * (fold->end - fold->first) > view->node_count;
}

static void print_heading(FILE *stream, const GraphRows *rows, const NodeFold *fold) {
    const View *view = rows->view;
    fputs("<summary class=\"row\">", stream);
    edges_print_fold(stream, &rows->edges, fold->first, fold->end);
    fputs("<span class=\"what\"><span><strong><bdi>", stream);
    html_text(stream, fold->label);
    fputs("</bdi></strong></span><span>", stream);
    print_ports(stream, view, fold->first, fold->end);
    fprintf(stream, "<small>%zu nodes, %%%zu to %%%zu", fold->end - fold->first, fold->first,
            fold->end - 1);
    size_t binaries = 0;
    for (size_t n = fold->first; n < fold->end; n++)
        binaries += census_binaries(&view->nodes[n].census);
    if (binaries)
        fprintf(stream, " · %zu binar%s", binaries, binaries == 1 ? "y" : "ies");
    fputs("</small></span></span>", stream);
    print_values(stream, rows, &view->nodes[fold->end - 1]);
    fputs("</summary>\n", stream);
}

static void print_rows(FILE *stream, GraphRows *rows, size_t first, size_t end, int depth) {
    for (size_t n = first; n < end;) {
        if (rows->next_fold == rows->folds.count || rows->folds.at[rows->next_fold].first != n) {
            print_node(stream, rows, n++);
            continue;
        }
        const NodeFold *fold = &rows->folds.at[rows->next_fold++];
        fprintf(stream, "<details style=\"--depth:%d\"%s>", depth + 1,
                starts_unfolded(rows->view, fold) ? " open" : "");
        print_heading(stream, rows, fold);
        print_rows(stream, rows, n, fold->end, depth + 1);
        fputs("</details>\n", stream);
        n = fold->end;
    }
}

bool html_layers(FILE *stream, View *view, Error *error) {
    GraphRows rows = {view, .scale = width_scale(view)};
    TRY(edges_start(view, &rows.edges, error) && find_folds(view, &rows.folds, error));
    fprintf(stream, "<section id=\"graph\">\n<h2>Graph</h2>\n<p>Values flow downwards. %s%s</p>\n",
            rows.folds.count ? "A folded block shows the values of its last node. " : "",
            view->has_bounds ? "Each bar spans the widths of a node's bounds, on a logarithmic "
                               "scale, with a dot at the median. Wide bounds make large big-Ms."
                             : "Give a region to see the bounds of each node.");
    fprintf(stream,
            "<div class=\"graph%s\" style=\"--row:%dpx;--edges:%zupx\">\n"
            "<div class=\"row titles\"><span></span><span>Node</span><span>Shape</span>",
            view->has_bounds ? " bounded" : "", ROW_HEIGHT, rows.edges.width);
    if (view->has_bounds)
        fprintf(stream,
                "<span>Bounds</span><span class=\"number\">Median width</span>"
                "<span class=\"axis\"><span>%g</span><span>%g</span></span>",
                pow(10, rows.scale.least), pow(10, rows.scale.greatest));
    fputs("</div>\n", stream);
    print_rows(stream, &rows, 0, view->node_count, 0);
    fputs("</div>\n</section>\n", stream);
    return true;
}
