// The nodes that need binaries.
#include "ir/dump/html.h"
#include "support/rounding.h"

// With nothing settled.
static size_t most_binaries(const NodeView *node) {
    Census census = census_of_node(node->node, &(Bounds){0});
    return census.kinks + census.candidates;
}

void html_binaries(FILE *stream, const View *view) {
    if (!view->census.activations && !view->census.candidates)
        return;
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
        fprintf(stream, "<tr class=\"%s\"><td>", node->kind);
        html_node_link(stream, view, n);
        fprintf(stream,
                "</td><td>%s</td><td><span class=\"track\">"
                "<i class=\"all\" style=\"width:%.1f%%\"></i><i style=\"width:%.1f%%\"></i></span>"
                "</td><td class=\"number\">%zu</td><td class=\"number\">%.0f%%</td></tr>\n",
                node->decisions, 100 * (double)most_binaries(node) / longest,
                100 * (double)binaries / longest, binaries, 100 * (double)binaries / total);
    }
    fputs("</table>\n</section>\n", stream);
}
