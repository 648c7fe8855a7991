// The centre and the counterexample: their inputs, and the outputs that they give.
#include "ir/dump/html.h"
#include "ir/replay.h"
#include "support/rounding.h"

enum { MOST_ROWS = 100 };

// How far rounding to the model's input type may move a point that was typed in decimals.
#define TYPED_TOLERANCE 1e-6

// Each has a value per element of the graph. Without a counterexample, that one is NULL.
typedef struct {
    const double *center, *counterexample;
} Points;

static bool evaluate(View *view, const double *x, const double **result, Error *error) {
    double *values = NEW(&view->arena, double, view->problem->graph.element_count);
    *result = values;
    return values ? graph_evaluate(&view->problem->graph, x, values, error) : FAIL_MEMORY(error);
}

// The bounds of the inputs, and their middle.
typedef struct {
    double *lower, *upper, *middle;
} InputBox;

static bool gather_box(View *view, InputBox *box, Error *error) {
    const Graph *graph = &view->problem->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    double *all = NEW(&view->arena, double, 3 * inputs);
    if (!all)
        return FAIL_MEMORY(error);
    *box = (InputBox){all, all + inputs, all + 2 * inputs};
    for (size_t i = 0; i < inputs; i++) {
        box->lower[i] = view->problem->bounds.lower[graph->variables[ROLE_INPUT][i]];
        box->upper[i] = view->problem->bounds.upper[graph->variables[ROLE_INPUT][i]];
        box->middle[i] = box->lower[i] / 2 + box->upper[i] / 2;
    }
    return true;
}

// The point comes from the user, who may have taken the wrong file.
static bool print_replay(FILE *stream, View *view, const InputBox *box, Error *error) {
    const Graph *graph = &view->problem->graph;
    const double *given = view->dump->counterexample;
    double *x = COPY(&view->arena, double, given, graph->variable_count[ROLE_INPUT]);
    double *values = NEW(&view->arena, double, graph->element_count);
    if (!x || !values)
        return FAIL_MEMORY(error);
    bool holds = false;
    TRY(replay_point(view->problem, box->lower, box->upper, x, values, &holds, error));
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        holds = holds && fabs(x[i] - given[i]) <= TYPED_TOLERANCE * greater(fabs(x[i]), 1);
    fputs(holds ? "<p>This point satisfies every assertion.</p>\n"
                : "<p><b class=\"found\">This point is no counterexample: it does not satisfy "
                  "every assertion.</b></p>\n",
          stream);
    return true;
}

static double percent_between(double value, double least, double greatest) {
    double fraction = (value - least) / (greatest - least);
    return 100 * lesser(greater(fraction, 0), 1);
}

static void print_number(FILE *stream, double value) {
    fprintf(stream, "<td class=\"number\" title=\"%s\">%.6g</td>", number_text(value).text,
            value + 0.0);
}

static void print_row(FILE *stream, const Bounds *bounds, const Points *points, Element element,
                      double least, double greatest) {
    print_number(stream, points->center[element]);
    if (points->counterexample)
        print_number(stream, points->counterexample[element]);
    print_number(stream, bounds->lower[element]);
    print_number(stream, bounds->upper[element]);
    double from = percent_between(bounds->lower[element], least, greatest);
    fprintf(stream,
            "<td><span class=\"track\"><i class=\"range\" style=\"left:%.1f%%;width:%.1f%%\"></i>"
            "<i class=\"dot\" style=\"left:%.1f%%\"></i>",
            from, percent_between(bounds->upper[element], least, greatest) - from,
            percent_between(points->center[element], least, greatest));
    if (points->counterexample)
        fprintf(stream, "<i class=\"dot found\" style=\"left:%.1f%%\"></i>",
                percent_between(points->counterexample[element], least, greatest));
    fputs("</span></td></tr>\n", stream);
}

static void print_table(FILE *stream, const View *view, const PortView *shown,
                        const Points *points) {
    const Bounds *bounds = &view->problem->bounds;
    const Port *port = shown->port;
    size_t size = shape_size(&port->shape);
    size_t rows = size < MOST_ROWS ? size : MOST_ROWS;
    double least = INFINITY;
    double greatest = -INFINITY;
    for (size_t i = 0; i < rows; i++) {
        least = lesser(least, bounds->lower[port->first + i]);
        greatest = greater(greatest, bounds->upper[port->first + i]);
    }
    fprintf(stream,
            "<table>\n<tr><th style=\"width:90px\">Variable</th>"
            "<th class=\"number\"><b>●</b> Centre</th>%s<th class=\"number\">Lower bound</th>"
            "<th class=\"number\">Upper bound</th><th style=\"width:36%%\"></th></tr>\n",
            points->counterexample ? "<th class=\"number\" style=\"width:140px\">"
                                     "<b class=\"found\">●</b> Counterexample</th>"
                                   : "");
    for (size_t i = 0; i < rows; i++) {
        fprintf(stream, "<tr><td>%c_%zu</td>", role_letter(port->role), shown->first_variable + i);
        print_row(stream, bounds, points, port->first + (Element)i, least, greatest);
    }
    fputs("</table>\n", stream);
    if (rows < size)
        fprintf(stream, "<p>These are the first %zu of %zu.</p>\n", rows, size);
}

static void print_port(FILE *stream, const View *view, const PortView *shown,
                       const Points *points) {
    const Port *port = shown->port;
    fprintf(stream, "<h3><mark>%s</mark><bdi>", role_name(port->role));
    html_text(stream, shown->name);
    fprintf(stream, "</bdi> <small>%s</small></h3>\n", shape_text(&port->shape).text);
    const double *found = points->counterexample ? points->counterexample + port->first : NULL;
    if (port->role != ROLE_INPUT ||
        !html_pictures(stream, &port->shape, points->center + port->first, found))
        print_table(stream, view, shown, points);
}

// Bounds show that the graph has passed validation, and so can be evaluated.
bool html_points(FILE *stream, View *view, Error *error) {
    const Dump *dump = view->dump;
    if (!view->has_bounds)
        return !dump->counterexample ||
               FAIL(error, "a counterexample is shown beside bounds, which need a region and the "
                           "intervals pass");
    if (view->problem->bounds.empty && !dump->counterexample)
        return true;
    InputBox box;
    Points points = {0};
    TRY(gather_box(view, &box, error));
    TRY(evaluate(view, dump->center ? dump->center : box.middle, &points.center, error));
    fprintf(stream, "<section id=\"points\">\n<h2>%s</h2>\n",
            dump->counterexample ? "Counterexample" : "Inputs and outputs");
    if (dump->counterexample)
        TRY(evaluate(view, dump->counterexample, &points.counterexample, error) &&
            print_replay(stream, view, &box, error));
    if (!dump->center)
        fputs("<p>The centre is the middle of the inputs' bounds.</p>\n", stream);
    for (size_t p = 0; p < view->port_count; p++)
        print_port(stream, view, &view->ports[p], &points);
    fputs("</section>\n", stream);
    return true;
}
