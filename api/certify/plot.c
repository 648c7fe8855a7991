// The accuracies against the radius, as SVG.
#include "api/call.h"

enum { LEFT = 64, RIGHT = 608, TOP = 44, BOTTOM = 344, TICKS = 5 };
enum { CLEAN, ATTACKED, CERTIFIED, SERIES_COUNT };

static const struct {
    const char *name, *colour, *dashes;
} SERIES[SERIES_COUNT] = {
    {"clean", "#666666", "2 4"}, {"attacked", "#d55e00", "8 5"}, {"certified", "#0072b2", "none"}};

static double widest(const milpc_certification *result) {
    double eps = result->accuracies[result->radius_count - 1].eps;
    return eps > 0 ? eps : 1;
}

static void put_axes(FILE *stream, const milpc_certification *result) {
    for (int tick = 0; tick <= TICKS; tick++) {
        int x = LEFT + (RIGHT - LEFT) * tick / TICKS;
        int y = BOTTOM - (BOTTOM - TOP) * tick / TICKS;
        fprintf(stream,
                "<path d='M%d %dH%d M%d %dV%d' stroke='#dddddd'/>\n"
                "<text x='%d' y='%d' text-anchor='end'>%d%%</text>\n"
                "<text x='%d' y='%d' text-anchor='middle'>%.3g</text>\n",
                LEFT, y, RIGHT, x, TOP, BOTTOM, LEFT - 8, y + 4, 100 * tick / TICKS, x, BOTTOM + 20,
                widest(result) / TICKS * tick);
    }
    fprintf(stream,
            "<text x='%d' y='%d' text-anchor='middle'>radius</text>\n"
            "<text transform='translate(16 %d) rotate(-90)' text-anchor='middle'>accuracy on %zu "
            "samples</text>\n",
            (LEFT + RIGHT) / 2, BOTTOM + 44, (TOP + BOTTOM) / 2, result->count);
}

static void put_series(FILE *stream, const milpc_certification *result, int series) {
    int legend = LEFT + 130 * series;
    fprintf(stream, "<g id='%s' fill='%s'>\n<text x='%d' y='24'>%s</text>\n", SERIES[series].name,
            SERIES[series].colour, legend + 38, SERIES[series].name);
    double from_x = 0;
    double from_y = 0;
    for (size_t r = 0; r < result->radius_count; r++) {
        const milpc_accuracy *at = &result->accuracies[r];
        const size_t counts[] = {result->clean, at->attacked, at->certified};
        double share = (double)counts[series] / (double)result->count;
        double x = LEFT + (RIGHT - LEFT) * (at->eps / widest(result));
        double y = BOTTOM - (BOTTOM - TOP) * share;
        // The first point has no line before it, so the legend's is drawn.
        fprintf(
            stream,
            "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2' stroke-dasharray='%s'/>\n"
            "<circle cx='%.1f' cy='%.1f' r='%d'><title>%zu at %g</title></circle>\n",
            r ? from_x : legend, r ? from_y : 20, r ? x : legend + 30, r ? y : 20,
            SERIES[series].colour, SERIES[series].dashes, x, y, series == ATTACKED ? 5 : 3,
            counts[series], at->eps);
        from_x = x;
        from_y = y;
    }
    fputs("</g>\n", stream);
}

static bool put_plot(FILE *stream, const void *content, Error *error) {
    (void)error;
    fputs("<svg xmlns='http://www.w3.org/2000/svg' width='640' height='400' viewBox='0 0 640 400' "
          "font-family='sans-serif' font-size='13'>\n<title>Accuracy against the radius</title>\n"
          "<rect width='640' height='400' fill='white'/>\n",
          stream);
    put_axes(stream, content);
    for (int series = 0; series < SERIES_COUNT; series++)
        put_series(stream, content, series);
    fputs("</svg>\n", stream);
    return true;
}

milpc_status milpc_plot_accuracy(const milpc_certification *certification, milpc_text **svg,
                                 milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && call_text_result(&call, put_plot, certification);
    return call_end(&call, ok, svg);
}
