// A card for each smooth node: its curve over its arguments, or the ranges of its factors.
#include "ir/curves/curve.h"
#include "ir/dump/html.h"

enum { SAMPLES = 80 };
// In pixels.
enum { PLOT_WIDTH = 240, PLOT_HEIGHT = 110, PLOT_MARGIN = 6, LABEL_HEIGHT = 16 };

static const Range NO_RANGE = {INFINITY, -INFINITY};

static Range bounds_of(const View *view, Element element) {
    return (Range){view->problem->bounds.lower[element], view->problem->bounds.upper[element]};
}

// Unlike the width, it cannot overflow.
static double half_width(Range range) {
    return range.upper / 2 - range.lower / 2;
}

static double share_along(Range range, double value) {
    return half_width(range) > 0 ? (value / 2 - range.lower / 2) / half_width(range) : 0.5;
}

static double pixel_across(Range x, double value) {
    return PLOT_WIDTH * share_along(x, value);
}

static double pixel_down(Range y, double value) {
    return PLOT_HEIGHT - PLOT_MARGIN - (PLOT_HEIGHT - 2 * PLOT_MARGIN) * share_along(y, value);
}

static double sample_place(Range x, int sample) {
    double share = (double)sample / SAMPLES;
    return lesser(greater((1 - share) * x.lower + share * x.upper, x.lower), x.upper);
}

// The value at a sample, or all values up to the next if the curve turns there: points alone would
// miss a narrow dip, and make a fast wave look slow.
static Range sample_values(const Curve *curve, Range x, int sample) {
    Range step = {sample_place(x, sample), sample_place(x, sample + 1)};
    const CurveRow *row = curve_row(curve);
    if (row->turn && !(row->turn(curve, step.lower) >= step.upper))
        return curve_enclose(curve, &(RunError){0}, step);
    double value = curve_at(curve, step.lower).value;
    return (Range){value, value};
}

static void print_plot(FILE *stream, const Curve *curve, Range x, const Range *widest) {
    Range values[SAMPLES + 1];
    Range y = NO_RANGE;
    for (int k = 0; k <= SAMPLES; k++) {
        values[k] = sample_values(curve, x, k);
        if (!isfinite(values[k].lower) || !isfinite(values[k].upper))
            return;
        y = range_hull(y, values[k]);
    }
    fprintf(stream,
            "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">"
            "<rect width=\"%d\" height=\"%d\"/>",
            PLOT_WIDTH, PLOT_HEIGHT + LABEL_HEIGHT, curve_row(curve)->name, PLOT_WIDTH,
            PLOT_HEIGHT);
    if (widest)
        fprintf(stream, "<rect class=\"widest\" x=\"%.1f\" width=\"%.1f\" height=\"%d\"/>",
                pixel_across(x, widest->lower),
                pixel_across(x, widest->upper) - pixel_across(x, widest->lower), PLOT_HEIGHT);
    if (x.lower < 0 && 0 < x.upper)
        fprintf(stream, "<path d=\"M%.1f 0v%d\"/>", pixel_across(x, 0), PLOT_HEIGHT);
    if (y.lower < 0 && 0 < y.upper)
        fprintf(stream, "<path d=\"M0 %.1fh%d\"/>", pixel_down(y, 0), PLOT_WIDTH);
    fputs("<path class=\"curve\" d=\"M", stream);
    for (int k = 0; k <= SAMPLES; k++) {
        fprintf(stream, " %d,%.1f", k * PLOT_WIDTH / SAMPLES, pixel_down(y, values[k].lower));
        if (values[k].lower < values[k].upper)
            fprintf(stream, " %d,%.1f", k * PLOT_WIDTH / SAMPLES, pixel_down(y, values[k].upper));
    }
    fprintf(stream,
            "\"/><text y=\"%d\">%.4g</text><text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.4g</text>"
            "</svg><small>The curve spans %.4g to %.4g</small>",
            PLOT_HEIGHT + LABEL_HEIGHT - 3, x.lower + 0.0, PLOT_WIDTH,
            PLOT_HEIGHT + LABEL_HEIGHT - 3, x.upper + 0.0, y.lower + 0.0, y.upper + 0.0);
}

static void print_range(FILE *stream, const char *label, Range range) {
    fprintf(stream, "<div>%s %.4g to %.4g</div>", label, range.lower + 0.0, range.upper + 0.0);
}

static void print_curve(FILE *stream, const View *view, const NodeView *shown) {
    const Curve *curve = &shown->node->curve;
    CurveDomain domain = curve_domain(curve);
    bool bounded = view->has_bounds && shown->node->size;
    Range all = domain == DOMAIN_ALL ? (Range){-4, 4} : (Range){0.25, 4};
    if (bounded)
        all = bounds_of(view, curve->source);
    Range widest = all;
    for (Element i = 1; bounded && i < shown->node->size; i++) {
        Range range = bounds_of(view, curve->source + i);
        all = range_hull(all, range);
        widest = half_width(range) > half_width(widest) ? range : widest;
    }
    // Elements may lie on both sides of a pole.
    print_plot(stream, curve, domain_contains(domain, NULL, all) ? all : widest,
               bounded ? &widest : NULL);
    fputs("<figcaption>", stream);
    if (bounded) {
        print_range(stream, "Arguments", all);
        print_range(stream, "Widest argument", widest);
    }
    html_text(stream, shown->attributes);
    fputs("</figcaption>", stream);
}

static void print_product(FILE *stream, const View *view, const NodeView *shown) {
    const Product *product = &shown->node->product;
    if (product->terms > 1)
        fprintf(stream, "<figcaption>Each element sums %zu products a·b", product->terms);
    else
        fprintf(stream, "<figcaption>Each element is a%sb", product->divides ? " / " : "·");
    if (view->has_bounds && shown->node->size) {
        Range factors[2] = {NO_RANGE, NO_RANGE};
        for (size_t k = 0; k < 2 * product->terms * shown->node->size; k++)
            factors[k % 2] = range_hull(factors[k % 2], bounds_of(view, product->operands[k]));
        print_range(stream, "a from", factors[0]);
        print_range(stream, "b from", factors[1]);
        print_range(stream, "Values", (Range){shown->lower, shown->upper});
    }
    fputs("</figcaption>", stream);
}

void html_smooth(FILE *stream, const View *view) {
    if (!graph_find_smooth(&view->problem->graph))
        return;
    fprintf(stream,
            "<section id=\"smooth\">\n<h2>Smooth units</h2>\n<p>%s</p>\n<div class=\"cards\">\n",
            view->has_bounds ? "Each curve is drawn over the bounds of all its arguments, and "
                               "shaded over the widest. The more it bends there, the looser are "
                               "the lines that enclose it."
                             : "Give a region to see each curve over the bounds of its arguments.");
    size_t count = 0;
    for (size_t n = 0; n < view->node_count; n++) {
        const NodeView *shown = &view->nodes[n];
        if (!node_is_smooth(shown->node) || count++ >= MOST_CARDS)
            continue;
        fprintf(stream, "<figure id=\"d%zu\" class=\"smooth\">", n);
        html_node_link(stream, view, n);
        (shown->node->kind == OP_CURVE ? print_curve : print_product)(stream, view, shown);
        fputs("</figure>\n", stream);
    }
    fputs("</div>\n", stream);
    if (count > MOST_CARDS)
        fprintf(stream, "<p>These are the first %d of %zu smooth nodes.</p>\n", MOST_CARDS, count);
    fputs("</section>\n", stream);
}
