// The smooth units of one argument. Each is one file here and one row of the table in curve.c, and
// all else knows it only through that row.
#ifndef MILPC_IR_CURVES_CURVE_H
#define MILPC_IR_CURVES_CURVE_H

#include "ir/graph.h"
#include "support/range.h"

// A row's value and slope are within this share of the true ones, short of underflow. That is over
// twice the worst that libm's few units in the last place become in any row.
#define CURVE_ERROR 0x1p-40

// What docs/smooth.md assumes of a runtime's library functions, in roundings.
enum { LIBRARY_ROUNDINGS = 32 };

// The standard a and b of CURVE_GELU_TANH, and how far, as a share, a file's may be from them.
#define GELU_LINEAR 0.79788456080286536
#define GELU_CUBIC (GELU_LINEAR * 0.044715)
#define GELU_LATITUDE 2e-7

typedef struct {
    double value, slope;
} Tangent;

typedef enum { CONCAVE = -1, CONVEX = 1 } Bend;

// From a point up to `end`, the curve bends one way. Neighbours bend differently, and may meet in
// a kink. The end is NaN where doubles cannot place it.
typedef struct {
    double end;
    Bend bend;
} CurveStretch;

typedef enum { DOMAIN_ALL, DOMAIN_NOT_NEGATIVE, DOMAIN_POSITIVE, DOMAIN_NOT_ZERO } CurveDomain;

// What a runtime's error in y = f(x) is a share of.
typedef enum {
    ACCURATE_RELATIVELY,  // |y|
    ACCURATE_TO_EXPONENT, // |y|·(1 + |log |y||)
    ACCURATE_ABSOLUTELY,  // the greater of 1 and |y|
    ACCURATE_TO_ARGUMENT, // the greater of 1 and |x|
} Accuracy;

typedef struct {
    const char *name;
    // Not finite outside the domain.
    Tangent (*at)(const Curve *curve, double x);
    CurveStretch (*stretch)(const Curve *curve, double x);
    // The first extremum past x: infinite if there is none, NaN as for a stretch. NULL if monotone.
    double (*turn)(const Curve *curve, double x);
    CurveDomain (*domain)(const Curve *curve); // NULL for all numbers
    Range values;                              // that it never leaves
    Accuracy accuracy;
    bool slope_cancels; // so that its error is a share of 1 + |slope|
} CurveRow;

extern const CurveRow SIGMOID_CURVE, TANH_CURVE, ERF_CURVE, SOFTPLUS_CURVE, SILU_CURVE, GELU_CURVE,
    GELU_TANH_CURVE, HARD_SWISH_CURVE, ELU_CURVE, EXP_CURVE, LOG_CURVE, SQRT_CURVE,
    RECIPROCAL_CURVE, SQUARE_CURVE, POWER_CURVE, SIN_CURVE, COS_CURVE;

const CurveRow *curve_row(const Curve *curve);

static inline Tangent curve_at(const Curve *curve, double x) {
    return curve_row(curve)->at(curve, x);
}

CurveDomain curve_domain(const Curve *curve);
// The same of a curve's node, or of a quotient's, whose argument is its divisor.
CurveDomain node_domain(const Node *node);

bool graph_has_domains(const Graph *graph);

static inline Element node_argument(const Node *node, size_t index) {
    return node->kind == OP_CURVE ? node->curve.source + (Element)index
                                  : node->product.operands[2 * index + 1];
}

// Whether a range lies in a domain, even if `format`, which may be NULL, flushes subnormals.
bool domain_contains(CurveDomain domain, const FloatFormat *format, Range x);

// What the error of a run is a share of, at a point or at the greatest sizes over a range.
double curve_error_scale(const Curve *curve, double x, double y);
// Bounds how far a run lies from the true value, given the ranges of the argument and that value.
double curve_run_error(const Curve *curve, const RunError *run, Range x, Range y);
// Encloses the values of all runs.
Range curve_enclose(const Curve *curve, const RunError *run, Range x);

// For the rows' own files.
static inline Tangent logistic_tangent(double x) {
    double decay = exp(-fabs(x));
    double share = 1 / (1 + decay);
    return (Tangent){x < 0 ? decay * share : share, decay * share * share};
}

// Convex between ±inflection, and concave outside.
static inline CurveStretch stretch_of_dip(double inflection, double x) {
    if (x >= inflection)
        return (CurveStretch){INFINITY, CONCAVE};
    return x < -inflection ? (CurveStretch){-inflection, CONCAVE}
                           : (CurveStretch){inflection, CONVEX};
}

// Of sin(x + π·phase).
CurveStretch stretch_of_wave(double phase, double x);

#endif
