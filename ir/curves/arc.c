// Every line has its offset proven for whatever slope it was given, so the searches for tangent
// points need not be exact.
#include "ir/curves/arc.h"

// A range with more stretches, or more extrema, gets flat lines.
enum { MOST_STRETCHES = 5, MOST_TURNS = 2 };
enum { SEEKING_STEPS = 7 };

static void include(Range *hull, double value) {
    double slack = CURVE_ERROR * fabs(value) + UNDERFLOW_SLACK;
    *hull = (Range){lesser(isinf(value) ? value : value - slack, hull->lower),
                    greater(isinf(value) ? value : value + slack, hull->upper)};
}

CurveArc arc_of(const Curve *curve, Range x) {
    const CurveRow *row = curve_row(curve);
    CurveArc arc = {curve,
                    x,
                    {INFINITY, -INFINITY},
                    row->at(curve, x.lower).value,
                    row->at(curve, x.upper).value};
    include(&arc.values, arc.from);
    include(&arc.values, arc.to);
    double at = row->turn ? row->turn(curve, x.lower) : INFINITY;
    for (int turns = 0; row->turn && at < x.upper && turns < MOST_TURNS; turns++) {
        include(&arc.values, row->at(curve, at).value);
        at = row->turn(curve, at);
    }
    if (!(at >= x.upper) || isnan(arc.from) || isnan(arc.to))
        arc.values = row->values;
    arc.values = range_narrow(row->values, arc.values);
    // Between ends that are not negative, these rows are not, and a root that follows needs that.
    if (row->accuracy <= ACCURATE_TO_EXPONENT && arc.from >= 0 && arc.to >= 0 && !signbit(arc.from))
        arc.values.lower = greater(arc.values.lower, 0);
    return arc;
}

// The stretches that bend towards a side, and so may be touched from it inside.
typedef struct {
    Range at[MOST_STRETCHES];
    int count;
} Bows;

static bool find_bows(const CurveArc *arc, int side, Bows *bows) {
    const CurveRow *row = curve_row(arc->curve);
    bows->count = 0;
    double x = arc->x.lower;
    for (int k = 0; k < MOST_STRETCHES; k++) {
        CurveStretch stretch = row->stretch(arc->curve, x);
        TRY(stretch.end > x);
        if ((int)stretch.bend == side)
            bows->at[bows->count++] = (Range){x, lesser(stretch.end, arc->x.upper)};
        if (stretch.end >= arc->x.upper)
            return true;
        x = stretch.end;
    }
    return false;
}

typedef struct {
    double x;
    Tangent tangent;
} Contact;

// Just inside an end, since at a kink the row may give the other stretch's slope.
static Contact touch(const CurveArc *arc, Range bow, double x) {
    if (x <= bow.lower)
        x = nextafter(bow.lower, bow.upper);
    else if (x >= bow.upper)
        x = nextafter(bow.upper, bow.lower);
    return (Contact){x, curve_at(arc->curve, x)};
}

// What a contact is sought for: that its tangent passes through a point, or has a slope.
typedef struct {
    bool through;
    double x, value;
} Aim;

static double miss(Aim aim, Contact contact) {
    Tangent tangent = contact.tangent;
    return (aim.through ? tangent.value + tangent.slope * (aim.x - contact.x) : tangent.slope) -
           aim.value;
}

// False position, by the Illinois rule. Returns the contact that misses as `kept` does, or the
// closer of the two if no root lies between them.
static Contact seek(const CurveArc *arc, Aim aim, Contact kept, Contact other) {
    double misses[] = {miss(aim, kept), miss(aim, other)};
    if (!(misses[0] * misses[1] < 0))
        return fabs(misses[1]) < fabs(misses[0]) ? other : kept;
    Contact ends[] = {kept, other};
    for (int step = 0, last = -1; step < SEEKING_STEPS; step++) {
        double share = lesser(greater(misses[0] / (misses[0] - misses[1]), 0.02), 0.98);
        double x = ends[0].x + share * (ends[1].x - ends[0].x);
        Contact contact = {x, curve_at(arc->curve, x)};
        double missed = miss(aim, contact);
        int end = (missed < 0) != (misses[0] < 0);
        ends[end] = contact;
        misses[end] = missed;
        misses[!end] /= end == last ? 2 : 1;
        last = end;
    }
    return aim.through || fabs(miss(aim, ends[0])) < fabs(miss(aim, ends[1])) ? ends[0] : ends[1];
}

// The least of side·(f − slope·x) over a bow, which lies beyond its tangent.
static double least_over_bow(const CurveArc *arc, int side, double slope, Range bow,
                             Contact contact) {
    Tangent tangent = contact.tangent;
    double tilt = side * (tangent.slope - slope);
    double size = fabs(tangent.value) + fabs(tangent.slope) * range_magnitude(arc->x);
    double least = side * (tangent.value - slope * contact.x) - CURVE_ERROR * size +
                   lesser(tilt * (bow.lower - contact.x), tilt * (bow.upper - contact.x));
    return isnan(least) ? -INFINITY : least;
}

static Line flat_line(const CurveArc *arc, int side) {
    return (Line){0, side > 0 ? arc->values.lower : arc->values.upper};
}

// Between its bows the curve bends away, so the rest of the minimum lies at the arc's ends.
static Line prove(const CurveArc *arc, int side, double slope, double least) {
    double reach = range_magnitude(arc->x);
    least = lesser(side * (arc->from - slope * arc->x.lower), least);
    least = lesser(side * (arc->to - slope * arc->x.upper), least);
    double size = greater(fabs(arc->from), fabs(arc->to)) +
                  (fabs(slope) + curve_row(arc->curve)->slope_cancels) * reach;
    double offset = side * (least - CURVE_ERROR * size - UNDERFLOW_SLACK * (1 + reach));
    return isfinite(offset) ? (Line){slope, offset} : flat_line(arc, side);
}

static Line line_over_bows(const CurveArc *arc, int side, double slope, const Bows *bows) {
    double least = INFINITY;
    for (const Range *bow = bows->at; bow < bows->at + bows->count; bow++) {
        Contact contact = seek(arc, (Aim){false, .value = slope}, touch(arc, *bow, bow->lower),
                               touch(arc, *bow, bow->upper));
        least = lesser(least_over_bow(arc, side, slope, *bow, contact), least);
    }
    return prove(arc, side, slope, least);
}

Line arc_line_of_slope(const CurveArc *arc, int side, double slope) {
    Bows bows;
    return find_bows(arc, side, &bows) ? line_over_bows(arc, side, slope, &bows)
                                       : flat_line(arc, side);
}

static double chord_slope(const CurveArc *arc) {
    double width = arc->x.upper - arc->x.lower;
    return width > 0 ? (arc->to - arc->from) / width : 0;
}

// A tangent that would cut the arc beyond its bow slides back until it passes through that end. If
// none does, the chord is the closest line.
static Line line_over_one_bow(const CurveArc *arc, int side, Range bow, double near) {
    Contact contact = touch(arc, bow, near);
    double slope = contact.tangent.slope;
    Aim right = {true, arc->x.upper, arc->to};
    Aim left = {true, arc->x.lower, arc->from};
    bool cuts_right = bow.upper < right.x && side * miss(right, contact) > 0;
    bool cuts_left = bow.lower > left.x && side * miss(left, contact) > 0;
    if (cuts_right != cuts_left) {
        Aim aim = cuts_right ? right : left;
        Contact farthest = touch(arc, bow, cuts_right ? bow.lower : bow.upper);
        bool clears = side * miss(aim, farthest) <= 0;
        contact = clears ? seek(arc, aim, farthest, contact) : farthest;
        slope = clears ? contact.tangent.slope : chord_slope(arc);
    }
    return prove(arc, side, slope, least_over_bow(arc, side, slope, bow, contact));
}

Line arc_line(const CurveArc *arc, int side, double near) {
    Bows bows;
    Line flat = flat_line(arc, side);
    if (!find_bows(arc, side, &bows))
        return flat;
    Line line = bows.count == 1 ? line_over_one_bow(arc, side, bows.at[0], near)
                                : line_over_bows(arc, side, chord_slope(arc), &bows);
    // At an end the two tie, but for the slack.
    double inside = near + (range_middle(arc->x) - near) / 64;
    return side * (line.slope * inside + line.offset - flat.offset) > 0 ? line : flat;
}

// The slope is monotone over each stretch. Only a wave has too many, and its slope is at most 1.
Range curve_slopes(const Curve *curve, Range x) {
    if (!domain_contains(curve_domain(curve), NULL, x))
        return (Range){-INFINITY, INFINITY};
    CurveArc arc = arc_of(curve, x);
    double first = curve_at(curve, x.lower).slope;
    Range slopes = {first, first};
    for (int side = -1; side <= 1; side += 2) {
        Bows bows;
        if (!find_bows(&arc, side, &bows))
            return (Range){-1, 1};
        for (const Range *bow = bows.at; bow < bows.at + bows.count; bow++)
            for (int end = 0; end < 2; end++) {
                double slope = touch(&arc, *bow, end ? bow->upper : bow->lower).tangent.slope;
                slopes = range_hull(slopes, isnan(slope) ? (Range){-INFINITY, INFINITY}
                                                         : (Range){slope, slope});
            }
    }
    double error = CURVE_ERROR * (range_magnitude(slopes) + 1);
    return (Range){slopes.lower - error, slopes.upper + error};
}

double curve_split_point(const Curve *curve, Range x) {
    double quarter = x.upper / 4 - x.lower / 4;
    double end = curve_row(curve)->stretch(curve, x.lower + quarter).end;
    return end < x.upper - quarter ? end : range_middle(x);
}
