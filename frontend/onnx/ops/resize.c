// Resize and Upsample, which interpolate along one axis after another.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"

#include <math.h>

enum { MODE_NEAREST, MODE_LINEAR, MODE_CUBIC, MODE_BILINEAR };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, TF_CROP };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

// onnxruntime takes a coordinate this near to a half for a tie.
#define TIE_WIDTH 1e-6F

typedef struct {
    int mode, transformation, rounding;
    bool old; // Upsample, or Resize of opset 10
    bool antialias, exclude_outside;
    double cubic, extrapolation;
} Method;

typedef struct {
    int axis;
    int64_t from, to;
    double scale, roi_start, roi_end;
} Stretch;

static bool read_method(Call *call, Method *method) {
    static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", NULL};
    static const char *const transformations[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    *method = (Method){.old = call->variant || call->opset < 11,
                       .antialias = attribute_integer(call, "antialias", 0),
                       .exclude_outside = attribute_integer(call, "exclude_outside", 0),
                       .cubic = attribute_real(call, "cubic_coeff_a", -0.75),
                       .extrapolation = attribute_real(call, "extrapolation_value", 0)};
    TRY(attribute_choice(call, "mode", modes, &method->mode) &&
        attribute_choice(call, "coordinate_transformation_mode", transformations,
                         &method->transformation) &&
        attribute_choice(call, "nearest_mode", roundings, &method->rounding));
    if (method->old)
        method->transformation = ASYMMETRIC;
    return true;
}

static double source_coordinate(const Method *method, const Stretch *s, double position) {
    double from = (double)s->from;
    double to = (double)s->to;
    double centered = (position + 0.5) / s->scale - 0.5;
    switch (method->transformation) {
    case SYMMETRIC:
        return from / 2 * (1 - to / (s->scale * from)) + centered;
    case PYTORCH:
        return to > 1 ? centered : 0;
    case ALIGN_CORNERS:
        return to > 1 ? position * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return position / s->scale;
    case TF_NEAREST:
        return centered + 0.5;
    case TF_CROP:
        return (s->roi_start + (s->roi_end - s->roi_start) * (to > 1 ? position / (to - 1) : 0.5)) *
               (from - 1);
    default:
        return centered;
    }
}

// The same with onnxruntime's roundings, which decide the close calls: which neighbour is nearest,
// and what lies outside a crop. Each product is stored, so that it is not fused with a sum.
static float runtime_coordinate(const Method *method, const Stretch *s, float position) {
    float from = (float)s->from;
    float to = (float)s->to;
    float scale = (float)s->scale;
    float shifted = (position + 0.5F) / scale;
    switch (method->transformation) {
    case SYMMETRIC: {
        float offset = from / 2 * (1 - to / (scale * from));
        return (float)(offset + (position + 0.5) / scale - 0.5);
    }
    case PYTORCH:
        return to > 1 ? shifted - 0.5F : 0;
    case ALIGN_CORNERS:
        return to > 1 ? position * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return position / scale;
    case TF_NEAREST:
        return shifted;
    case TF_CROP: {
        float start = (float)s->roi_start;
        float end = (float)s->roi_end;
        float first = start * (from - 1);
        return to > 1 ? first + position * (end - start) * (from - 1) / (to - 1)
                      : (start + end) / 2 * (from - 1);
    }
    default:
        return shifted - 0.5F;
    }
}

static float nearest(const Method *method, const Stretch *s, float coordinate) {
    int rounding = method->rounding;
    if (method->old)
        rounding = s->scale < 1 ? CEIL : FLOOR;
    bool tie = fabsf(coordinate - floorf(coordinate) - 0.5F) <= TIE_WIDTH;
    if (rounding == FLOOR || (tie && rounding == PREFER_FLOOR))
        return floorf(coordinate);
    return rounding == CEIL || tie ? ceilf(coordinate) : roundf(coordinate);
}

// The filter's weight at a distance: a tent, or Keys' cubic.
static double filter(const Method *method, double distance) {
    double a = method->cubic;
    if (method->mode != MODE_CUBIC)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

static size_t inside(int64_t position, int64_t length) {
    return position < 0 ? 0 : (size_t)(position < length ? position : length - 1);
}

// Antialiasing widens the filter when shrinking.
static double filter_scale(const Method *method, const Stretch *s) {
    return method->antialias ? fmin(s->scale, 1) : 1;
}

static int64_t reach(const Method *method, const Stretch *s) {
    return saturate(ceil((method->mode == MODE_CUBIC ? 2 : 1) / filter_scale(method, s)));
}

// Halving and doubling along straight lines leave every coordinate and weight exact.
static bool has_exact_weights(const Method *method, const Stretch *s) {
    int transformation = method->transformation;
    return method->mode == MODE_NEAREST ||
           (method->mode != MODE_CUBIC && !method->antialias && s->from < 1 << 10 &&
            s->scale == power_of_two_below(s->scale) && s->scale <= 1 << 10 &&
            transformation != SYMMETRIC && transformation != ALIGN_CORNERS &&
            transformation != TF_CROP);
}

// What a few roundings of the coordinate, and of the filter itself, do to the weights together. A
// runtime makes them in float32.
static double weights_error(const Method *method, const Stretch *s, bool as_it_runs) {
    if (has_exact_weights(method, s))
        return 0;
    double extent = (double)s->from * greater(fabs(s->roi_start) + fabs(s->roi_end), 1) + 4;
    double slope = method->mode == MODE_CUBIC ? 3 * (1 + fabs(method->cubic)) : 1;
    return 3 * (as_it_runs ? FLT_EPSILON : DBL_EPSILON) * extent * slope * filter_scale(method, s) *
           2 * (double)reach(method, s);
}

// Adds the row that samples the line of x's elements `start`, `start + stride`, and so on.
static void sample(const Method *method, const Stretch *s, size_t position, const Value *x,
                   size_t start, size_t stride, Rows *rows) {
    float rounded = runtime_coordinate(method, s, (float)position);
    if (method->transformation == TF_CROP && !(rounded >= 0 && rounded <= (float)(s->from - 1))) {
        rows_next(rows, method->extrapolation);
        return;
    }
    if (method->mode == MODE_NEAREST) {
        rows_copy(rows, x, start + inside(saturate(nearest(method, s, rounded)), s->from) * stride);
        return;
    }
    double coordinate = source_coordinate(method, s, (double)position);
    bool as_it_runs = rows->importer->as_it_runs;
    double error = weights_error(method, s, as_it_runs);
    // A runtime's coordinate may lie across a whole number from ours.
    int64_t span = reach(method, s) + (as_it_runs && error > 0);
    int64_t last = saturate(floor(coordinate)) + span;
    int64_t first = last + 1 - 2 * span;
    if (method->exclude_outside) {
        first = first > 0 ? first : 0;
        last = last < s->from ? last : s->from - 1;
    }
    double scale = filter_scale(method, s);
    double total = 0;
    for (int64_t k = first; k <= last; k++)
        total += filter(method, fabs((double)k - coordinate) * scale);
    double weight = 0; // positions beyond an edge share its element, and one term
    for (int64_t k = first; k <= last; k++) {
        weight += filter(method, fabs((double)k - coordinate) * scale);
        if (k == last || inside(k + 1, s->from) != inside(k, s->from)) {
            double share = weight / total;
            Inexact real = {share, error * (1 + fabs(share)) / fabs(total)};
            if (share != 0 || as_it_runs)
                rows_add_scaled(rows, (Number){share, real, fabs(share)}, x,
                                start + inside(k, s->from) * stride);
            weight = 0;
        }
    }
    rows_next(rows, 0);
}

static bool stretch(Call *call, const Method *method, const Stretch *s, Value *x) {
    if (!(s->scale > 0 && s->scale < LARGEST_INTEGER) || !s->from)
        return FAIL(call->error, "axis %d is empty, or its scale is out of range", s->axis);
    Shape shape = x->shape;
    shape.dims[s->axis] = s->to;
    Rows rows;
    TRY(rows_begin(call, shape, (size_t)(2 * reach(method, s) + 2), &rows));
    call->importer->meaning_matters |= !has_exact_weights(method, s);
    // A runtime may resize all axes in one sum, over products of their weights. The error of
    // cubic weights has room for the longer sum.
    if (method->mode != MODE_NEAREST)
        rows.rounding.run.products = 4;
    size_t stride = (size_t)shape_stride(&shape, s->axis);
    for (size_t i = 0; i < rows.size; i++) {
        size_t line = i / stride / (size_t)s->to;
        sample(method, s, i / stride % (size_t)s->to, x,
               line * (size_t)s->from * stride + i % stride, stride, &rows);
    }
    return rows_finish(call, &rows, x->type, x);
}

static bool apply_aspect_policy(Call *call, Integers axes, Stretch *stretches, size_t count) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    int policy = 0;
    TRY(attribute_choice(call, "keep_aspect_ratio_policy", policies, &policy));
    for (size_t i = 0; i < axes.count && policy != STRETCH; i++)
        if (axes.at[i] < 0)
            return REFUSE(call, "onnxruntime skips a negative axis under keep_aspect_ratio_policy, "
                                "and ONNX does not; count its axes from 0");
    double common = NAN;
    for (size_t i = 0; i < count; i++)
        common = (policy == NOT_LARGER ? fmin : fmax)(common, stretches[i].scale);
    for (size_t i = 0; i < count && policy != STRETCH; i++) {
        stretches[i].scale = common;
        stretches[i].to = saturate(roundf((float)common * (float)stretches[i].from));
    }
    return true;
}

static bool read_stretches(Call *call, const Method *method, Stretch stretches[MAX_RANK],
                           size_t *count) {
    const Shape *shape = &call->inputs[0]->shape;
    bool crops = method->transformation == TF_CROP;
    Integers given_axes;
    Integers sizes;
    Value scales;
    Value roi;
    int axes[MAX_RANK];
    TRY(read_integers(call, "axes", NO_INPUT, &given_axes) &&
        resolve_axes(call, given_axes, shape->rank, axes, count) &&
        read_reals(call, "roi", crops ? 1 : NO_INPUT, &roi) &&
        read_reals(call, "scales", method->old ? 1 : 2, &scales) &&
        read_integers(call, "sizes", 3, &sizes));
    if ((sizes.count ? sizes.count : scales.size) != *count || (crops && roi.size != 2 * *count))
        return FAIL(call->error, "its scales, sizes or roi do not fit %zu axes", *count);
    for (size_t i = 0; i < *count; i++) {
        Stretch *s = &stretches[i];
        *s = (Stretch){.axis = axes[i], .from = shape->dims[axes[i]]};
        s->scale = sizes.count ? (double)sizes.at[i] / (double)s->from : scales.numbers[i];
        s->to = sizes.count ? sizes.at[i] : saturate((float)s->scale * (float)s->from);
        s->roi_start = crops ? roi.numbers[i] : 0;
        s->roi_end = crops ? roi.numbers[*count + i] : 1;
    }
    return !sizes.count || apply_aspect_policy(call, given_axes, stretches, *count);
}

// onnxruntime has a second kernel, for antialiasing and for cubic resizing with channels last.
// It copies every axis that keeps its length, even under a scale such as 1.1; the first kernel does
// so only if all axes keep theirs. ONNX's text would resample them.
static bool find_copying(Call *call, const Method *method, const Stretch *stretches, size_t count,
                         bool *copies) {
    bool same_shape = true;
    bool channels_last = false;
    for (const Stretch *s = stretches; s < stretches + count; s++) {
        same_shape &= s->from == s->to;
        channels_last |= call->inputs[0]->shape.rank == 4 && s->axis == 1 && s->scale != 1;
    }
    bool second_kernel = method->antialias || (method->mode == MODE_CUBIC && channels_last);
    *copies = same_shape || second_kernel;
    if (second_kernel && channels_last && method->transformation == TF_CROP)
        return REFUSE(call, "ONNX and onnxruntime disagree on a cubic or antialiased crop with the "
                            "channels last; put them first");
    return true;
}

bool lower_resize(Call *call) {
    Method method;
    Stretch stretches[MAX_RANK];
    size_t count = 0;
    bool copies = false;
    TRY(read_method(call, &method) && read_stretches(call, &method, stretches, &count) &&
        find_copying(call, &method, stretches, count, &copies));
    call->outputs[0] = *call->inputs[0];
    for (const Stretch *s = stretches; s < stretches + count; s++) {
        if (s->from != s->to || (s->scale != 1 && !copies))
            TRY(stretch(call, &method, s, call->outputs));
        else if (s->roi_start != 0 || s->roi_end != 1)
            return REFUSE(call,
                          "ONNX and onnxruntime disagree on a roi along axis %d, which keeps its "
                          "length; crop it with a Slice",
                          s->axis);
    }
    return true;
}
