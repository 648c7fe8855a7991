#include "ir/curves/arc.h"

// Up to here a multiple of π is off by 1e-10, and what follows from it by the square of that.
#define FARTHEST_WAVE 1e6
// A runtime's exponential may stop falling at a few times the least normal number.
enum { UNDERFLOWS = 4 };

const CurveRow *curve_row(const Curve *curve) {
    static const CurveRow *const ROWS[CURVE_KIND_COUNT] = {
        [CURVE_SIGMOID] = &SIGMOID_CURVE,
        [CURVE_TANH] = &TANH_CURVE,
        [CURVE_ERF] = &ERF_CURVE,
        [CURVE_SOFTPLUS] = &SOFTPLUS_CURVE,
        [CURVE_SILU] = &SILU_CURVE,
        [CURVE_GELU] = &GELU_CURVE,
        [CURVE_GELU_TANH] = &GELU_TANH_CURVE,
        [CURVE_HARD_SWISH] = &HARD_SWISH_CURVE,
        [CURVE_ELU] = &ELU_CURVE,
        [CURVE_EXP] = &EXP_CURVE,
        [CURVE_LOG] = &LOG_CURVE,
        [CURVE_SQRT] = &SQRT_CURVE,
        [CURVE_RECIPROCAL] = &RECIPROCAL_CURVE,
        [CURVE_SQUARE] = &SQUARE_CURVE,
        [CURVE_POWER] = &POWER_CURVE,
        [CURVE_SIN] = &SIN_CURVE,
        [CURVE_COS] = &COS_CURVE,
    };
    return ROWS[curve->kind];
}

CurveStretch stretch_of_wave(double phase, double x) {
    if (!(fabs(x) < FARTHEST_WAVE))
        return (CurveStretch){NAN, CONVEX};
    double half_waves = floor(x / M_PI + phase);
    half_waves += (half_waves + 1 - phase) * M_PI <= x;
    half_waves -= (half_waves - phase) * M_PI > x;
    return (CurveStretch){(half_waves + 1 - phase) * M_PI, (int)half_waves % 2 ? CONVEX : CONCAVE};
}

CurveDomain curve_domain(const Curve *curve) {
    return curve_row(curve)->domain ? curve_row(curve)->domain(curve) : DOMAIN_ALL;
}

CurveDomain node_domain(const Node *node) {
    if (node->kind == OP_CURVE)
        return curve_domain(&node->curve);
    return node->kind == OP_PRODUCT && node->product.divides ? DOMAIN_NOT_ZERO : DOMAIN_ALL;
}

bool graph_has_domains(const Graph *graph) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node_domain(node) != DOMAIN_ALL)
            return true;
    return false;
}

bool domain_contains(CurveDomain domain, const FloatFormat *format, Range x) {
    double least = format ? format->smallest : DBL_MIN;
    return domain == DOMAIN_ALL || x.lower >= (domain == DOMAIN_NOT_NEGATIVE ? 0 : least) ||
           (domain == DOMAIN_NOT_ZERO && x.upper <= -least);
}

double curve_error_scale(const Curve *curve, double x, double y) {
    switch (curve_row(curve)->accuracy) {
    case ACCURATE_RELATIVELY:
        return fabs(y);
    case ACCURATE_TO_EXPONENT:
        return y == 0 ? 0 : fabs(y) * (1 + fabs(log(fabs(y))));
    case ACCURATE_ABSOLUTELY:
        return greater(greater(fabs(y), fabs(curve->a * curve->b)), 1);
    default:
        return greater(fabs(x), 1);
    }
}

// A subnormal argument may count as zero, which shows where the curve is steep there.
static double underflow_error(const Curve *curve, const FloatFormat *format, Range x) {
    bool steep = curve_domain(curve) == DOMAIN_NOT_NEGATIVE && x.lower < format->smallest;
    return UNDERFLOWS * format->smallest +
           (steep ? 2 * curve_at(curve, format->smallest).value : 0);
}

double curve_run_error(const Curve *curve, const RunError *run, Range x, Range y) {
    if (!run->format)
        return 0;
    double scale = curve_error_scale(curve, range_magnitude(x), range_magnitude(y));
    return round_up(rounding_growth(run->format, run->products) * scale * (1 + CURVE_ERROR) +
                    underflow_error(curve, run->format, x));
}

Range curve_enclose(const Curve *curve, const RunError *run, Range x) {
    Range y = arc_of(curve, x).values;
    if (!run->format)
        return y;
    double error = curve_run_error(curve, run, x, y);
    Range widened = range_round_out((Range){y.lower - error, y.upper + error});
    Accuracy accuracy = curve_row(curve)->accuracy;
    if (accuracy > ACCURATE_TO_EXPONENT)
        return widened;
    // An error that is relative spares the end nearer zero, and the sign.
    double share = rounding_growth(run->format, run->products) *
                   (accuracy == ACCURATE_RELATIVELY ? 2 : 3 + log(run->format->largest));
    double kept = greater(1 - share, 0);
    double lost = underflow_error(curve, run->format, x);
    if (y.lower >= 0)
        widened.lower = greater(greater(y.lower * kept - 2 * lost, 0), widened.lower);
    if (y.upper <= 0)
        widened.upper = lesser(lesser(y.upper * kept + 2 * lost, 0), widened.upper);
    return widened;
}
