// The graph, a node a row, with its bound widths; and the nodes that need binaries.
#include "ir/dump/html.h"
#include "support/rounding.h"

// In pixels. The graph's edges are drawn beside rows of this height.
enum { ROW_HEIGHT = 52 };
enum { LANE_WIDTH = 12, MOST_LANES = 12, MARGIN = 10, MOST_DECADES = 12 };

// Powers of ten.
typedef struct {
    double least, greatest;
} Scale;

// An edge that skips rows runs beside them, in a lane that its source holds until its last reader.
// Returns the number of lanes; `lanes[n]` counts from 1. Past the limit, lanes are shared.
static size_t assign_lanes(const View *view, size_t *last_reader, size_t *lanes) {
    for (size_t n = 0; n < view->node_count; n++)
        for (size_t k = 0; k < view->nodes[n].operand_count; k++)
            last_reader[view->nodes[n].operands[k]] = n;
    size_t busy_until[MOST_LANES + 1] = {0};
    size_t count = 0;
    for (size_t n = 0; n < view->node_count; n++) {
        if (last_reader[n] <= n + 1)
            continue;
        size_t lane = 1;
        while (lane < MOST_LANES && busy_until[lane] > n)
            lane++;
        busy_until[lane] = last_reader[n];
        lanes[n] = lane;
        count = lane > count ? lane : count;
    }
    return count;
}

static size_t row_middle(size_t row) {
    return row * ROW_HEIGHT + ROW_HEIGHT / 2;
}

static void print_edge(FILE *stream, size_t x, size_t from, size_t to, size_t lane) {
    fprintf(stream, "<path d=\"M%zu %zu", x, row_middle(from));
    if (to == from + 1) {
        fprintf(stream, "v%d\"/>\n", ROW_HEIGHT);
        return;
    }
    size_t aside = (lane + 1) * LANE_WIDTH;
    int bend = ROW_HEIGHT / 2;
    fprintf(stream, "q-%zu 0 -%zu %dV%zuq0 %d %zu %d\"/>\n", aside, aside, bend,
            row_middle(to) - bend, bend, aside, bend);
}

static bool print_edges(FILE *stream, View *view, Error *error) {
    size_t *last_reader = NEW(&view->arena, size_t, view->node_count);
    size_t *lanes = NEW(&view->arena, size_t, view->node_count);
    if (!last_reader || !lanes)
        return FAIL_MEMORY(error);
    size_t lane_count = assign_lanes(view, last_reader, lanes);
    size_t x = MARGIN + (lane_count ? lane_count + 1 : 0) * LANE_WIDTH;
    fprintf(stream, "<svg width=\"%zu\" height=\"%zu\" aria-hidden=\"true\">\n", x + MARGIN,
            view->node_count * ROW_HEIGHT);
    for (size_t n = 0; n < view->node_count; n++) {
        const NodeView *node = &view->nodes[n];
        for (size_t k = 0; k < node->operand_count; k++)
            print_edge(stream, x, node->operands[k], n, lanes[node->operands[k]]);
    }
    for (size_t n = 0; n < view->node_count; n++)
        fprintf(stream, "<circle class=\"%s\" cx=\"%zu\" cy=\"%zu\" r=\"7\"/>\n",
                view->nodes[n].kind, x, row_middle(n));
    fputs("</svg>\n", stream);
    return true;
}

// From the smallest median to the greatest width. What is narrower stops at the left edge.
static Scale width_scale(const View *view) {
    double greatest = DBL_MIN;
    for (size_t n = 0; n < view->node_count; n++)
        greatest = greater(greatest, view->nodes[n].greatest_width);
    double least = greatest;
    for (size_t n = 0; n < view->node_count; n++)
        if (view->nodes[n].median_width > greatest * pow(10, -MOST_DECADES))
            least = lesser(least, view->nodes[n].median_width);
    return greatest > DBL_MIN ? (Scale){ceil(log10(least)) - 1, ceil(log10(greatest))}
                              : (Scale){-1, 0};
}

static double percent_along(Scale scale, double width) {
    return 100 * greater((log10(width) - scale.least) / (scale.greatest - scale.least), 0);
}

static void print_bounds(FILE *stream, const NodeView *node, Scale scale) {
    fprintf(stream, "<td title=\"%s to %s\">%.4g to %.4g</td>", number_text(node->lower).text,
            number_text(node->upper).text, node->lower + 0.0, node->upper + 0.0);
    double from = percent_along(scale, node->least_width);
    fprintf(stream,
            "<td class=\"number\">%.4g</td><td title=\"widths from %s to %s\">"
            "<span class=\"track\"><i class=\"range\" style=\"left:%.1f%%;width:%.1f%%\"></i>"
            "<i class=\"dot\" style=\"left:%.1f%%\"></i></span></td>",
            node->median_width, number_text(node->least_width).text,
            number_text(node->greatest_width).text, from,
            percent_along(scale, node->greatest_width) - from,
            percent_along(scale, node->median_width));
}

static void print_name(FILE *stream, const NodeView *node) {
    fprintf(stream, "<b>%s</b> <bdi>", node->kind);
    html_text(stream, node->name);
    fputs("</bdi>", stream);
}

static void print_details(FILE *stream, const NodeView *node) {
    html_text(stream, node->origin);
    fputs(*node->attributes ? " · " : "", stream);
    html_text(stream, node->attributes);
}

static void print_row(FILE *stream, const View *view, size_t index, Scale scale) {
    const NodeView *node = &view->nodes[index];
    fprintf(stream, "<tr id=\"n%zu\" class=\"%s\"><td title=\"", index, node->kind);
    html_text(stream, node->name);
    fputs("&#10;", stream);
    print_details(stream, node);
    fputs("\"><div>", stream);
    print_name(stream, node);
    fputs("</div><div>", stream);
    for (size_t p = 0; p < view->port_count; p++)
        if (view->ports[p].node == index)
            fprintf(stream, "<mark>%s</mark>", view->ports[p].variables);
    fputs("<small>", stream);
    print_details(stream, node);
    fprintf(stream, "</small></div></td><td>%s</td>", shape_text(&node->node->shape).text);
    if (view->has_bounds)
        print_bounds(stream, node, scale);
    fputs("</tr>\n", stream);
}

static bool print_graph(FILE *stream, View *view, Error *error) {
    fprintf(stream, "<section id=\"graph\">\n<h2>Graph</h2>\n<p>%s</p>\n",
            view->has_bounds
                ? "Values flow downwards. Each bar spans the widths of a node's bounds, on a "
                  "logarithmic scale, with a dot at the median. Wide bounds make large big-Ms."
                : "Values flow downwards. Give a region to see the bounds of each node.");
    fprintf(stream, "<div class=\"graph\" style=\"--row:%dpx\">\n", ROW_HEIGHT);
    TRY(print_edges(stream, view, error));
    Scale scale = width_scale(view);
    fputs("<table>\n<tr><th>Node</th><th style=\"width:130px\">Shape</th>", stream);
    if (view->has_bounds)
        fprintf(stream,
                "<th style=\"width:170px\">Bounds</th>"
                "<th class=\"number\" style=\"width:100px\">Median width</th>"
                "<th style=\"width:20%%\"><span class=\"axis\"><span>%g</span><span>%g</span>"
                "</span></th>",
                pow(10, scale.least), pow(10, scale.greatest));
    fputs("</tr>\n", stream);
    for (size_t n = 0; n < view->node_count; n++)
        print_row(stream, view, n, scale);
    fputs("</table>\n</div>\n</section>\n", stream);
    return true;
}

// With nothing settled.
static size_t most_binaries(const NodeView *node) {
    Census census = census_of_node(node->node, &(Bounds){0});
    return census.kinks + census.candidates;
}

static void print_binaries(FILE *stream, const View *view) {
    double longest = 1;
    for (size_t n = 0; n < view->node_count; n++)
        longest = greater(longest, (double)most_binaries(&view->nodes[n]));
    fputs("<section id=\"binaries\">\n<h2>Where the binaries come from</h2>\n"
          "<p>An activation needs a binary while its bounds leave its piece open, and a maximum "
          "needs a selector for each candidate that competes. Grey is what is settled.</p>\n"
          "<table>\n<tr><th>Node</th><th style=\"width:270px\">Decisions</th>"
          "<th style=\"width:28%\"></th><th class=\"number\" style=\"width:80px\">Binaries</th>"
          "<th class=\"number\" style=\"width:64px\">Share</th></tr>\n",
          stream);
    double total = greater((double)census_binaries(&view->census), 1);
    for (size_t n = 0; n < view->node_count; n++) {
        const NodeView *node = &view->nodes[n];
        if (!*node->decisions)
            continue;
        size_t binaries = census_binaries(&node->census);
        fprintf(stream, "<tr class=\"%s\"><td><a href=\"#n%zu\">", node->kind, n);
        print_name(stream, node);
        fprintf(stream,
                "</a></td><td>%s</td><td><span class=\"track\">"
                "<i class=\"all\" style=\"width:%.1f%%\"></i><i style=\"width:%.1f%%\"></i></span>"
                "</td><td class=\"number\">%zu</td><td class=\"number\">%.0f%%</td></tr>\n",
                node->decisions, 100 * (double)most_binaries(node) / longest,
                100 * (double)binaries / longest, binaries, 100 * (double)binaries / total);
    }
    fputs("</table>\n</section>\n", stream);
}

bool html_layers(FILE *stream, View *view, Error *error) {
    if (view->census.activations || view->census.candidates)
        print_binaries(stream, view);
    return print_graph(stream, view, error);
}
