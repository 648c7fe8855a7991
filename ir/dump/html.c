#include "ir/dump/html.h"

static void print_head(FILE *stream, const View *view) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; img-src data:; script-src ",
          stream);
    html_script_source(stream);
    fputs("\">\n<title>", stream);
    html_text(stream, view->title);
    fputs(" · milpc</title>\n", stream);
    html_style(stream);
    fputs("</head>\n", stream);
}

static void print_figure(FILE *stream, const char *label, size_t part, size_t whole) {
    fprintf(stream, "<div><dt>%s</dt><dd>%zu", label, part);
    if (whole)
        fprintf(stream, " <small>of %zu</small>", whole);
    fputs("</dd></div>\n", stream);
}

static void print_summary(FILE *stream, const View *view) {
    const Graph *graph = &view->problem->graph;
    const Census *census = &view->census;
    fputs("<h1>", stream);
    html_text(stream, view->title);
    fputs("</h1>\n<dl>\n", stream);
    print_figure(stream, "Inputs", graph->variable_count[ROLE_INPUT], 0);
    print_figure(stream, "Outputs", graph->variable_count[ROLE_OUTPUT], 0);
    print_figure(stream, "Nodes", graph->node_count, 0);
    if (census->activations)
        print_figure(stream, "Open activations", census->open, census->activations);
    if (census->candidates)
        print_figure(stream, "Selectors", census->selectors, census->candidates);
    print_figure(stream, "Network binaries", census_binaries(census), 0);
    fputs("</dl>\n", stream);
}

bool write_html(FILE *stream, View *view, Error *error) {
    print_head(stream, view);
    fputs("<body>\n", stream);
    print_summary(stream, view);
    html_controls(stream);
    TRY(html_points(stream, view, error));
    html_binaries(stream, view);
    TRY(html_layers(stream, view, error));
    html_smooth(stream, view);
    html_trees(stream, view);
    if (view->has_bounds) {
        fputs("<section id=\"property\">\n<h2>Property</h2>\n<pre>", stream);
        print_property(stream, SYNTAX_HTML, view->problem);
        fputs("</pre>\n</section>\n", stream);
    }
    html_script(stream);
    fputs("</body>\n</html>\n", stream);
    return true;
}
