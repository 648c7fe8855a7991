#include "backend/tolerance/band.h"

#include <stdlib.h>

// Each narrows a piece's length down by half.
enum { LENGTH_HALVINGS = 6 };

// Of the range. A solver cannot tell the ends of a shorter piece apart.
#define SHORTEST_PIECE 0x1p-20

// A piece's chord, and how far the curve lies above it, at least and at most.
typedef struct {
    double end, from, to;
    Range excess;
} Piece;

static Piece piece_of(const Curve *curve, Range x) {
    CurveArc arc = arc_of(curve, x);
    double slope = x.upper > x.lower ? (arc.to - arc.from) / (x.upper - x.lower) : 0;
    Line below = arc_line_of_slope(&arc, 1, slope);
    Line above = arc_line_of_slope(&arc, -1, slope);
    Range excess = {INFINITY, -INFINITY};
    for (int end = 0; end < 2; end++) {
        double at = end ? x.upper : x.lower;
        double chord = end ? arc.to : arc.from;
        double slack =
            4 * DBL_EPSILON * (fabs(slope * at) + fabs(chord) + range_magnitude(arc.values));
        excess = (Range){lesser(below.slope * at + below.offset - chord - slack, excess.lower),
                         greater(above.slope * at + above.offset - chord + slack, excess.upper)};
    }
    return (Piece){x.upper, arc.from, arc.to, excess};
}

static bool fits(const Piece *piece, double wanted) {
    return piece->excess.upper - piece->excess.lower <= wanted;
}

// Starts from a guess of its length. The piece is empty if none fits.
static Piece longest_piece(const Curve *curve, Range x, double guess, double wanted) {
    Piece best = {.end = x.lower};
    double too_far = INFINITY;
    for (int halvings = 0; halvings < LENGTH_HALVINGS && best.end < x.upper;) {
        double end = lesser(x.lower + guess, x.upper);
        if (end == x.lower)
            break;
        Piece piece = piece_of(curve, (Range){x.lower, end});
        if (fits(&piece, wanted))
            best = piece;
        else
            too_far = end;
        halvings += best.end > x.lower && isfinite(too_far);
        guess = isinf(too_far) ? 2 * guess : (best.end - x.lower) / 2 + (too_far - x.lower) / 2;
        if (x.lower + guess >= too_far)
            break;
    }
    return best;
}

// A breakpoint takes the wider of its two pieces' excesses.
static void join_pieces(const Piece *pieces, double start, BandPoint *points, CurveBand *band) {
    Range before = {0, 0};
    for (size_t k = 0; k <= band->pieces; k++) {
        const Piece *left = &pieces[k ? k - 1 : 0];
        const Piece *right = &pieces[k < band->pieces ? k : k - 1];
        Range excess = {lesser(left->excess.lower, right->excess.lower),
                        greater(left->excess.upper, right->excess.upper)};
        double value = k ? left->to : left->from;
        points[k] =
            (BandPoint){k ? left->end : start, {value + excess.lower, value + excess.upper}};
        if (k)
            band->error = greater(greater(greater(before.upper, excess.upper) - left->excess.lower,
                                          left->excess.upper - lesser(before.lower, excess.lower)),
                                  band->error);
        before = excess;
    }
    band->error = round_up(band->error);
    band->points = points;
}

bool band_around(const Curve *curve, Range x, double wanted, Arena *arena, CurveBand *band) {
    Piece *pieces = malloc(MOST_BAND_PIECES * sizeof *pieces);
    TRY(pieces);
    *band = (CurveBand){.pieces = x.lower == x.upper};
    *pieces = piece_of(curve, (Range){x.lower, x.lower});
    double at = x.lower;
    for (double length = x.upper - x.lower; at < x.upper &&
                                            length > SHORTEST_PIECE * (x.upper - x.lower) &&
                                            band->pieces < MOST_BAND_PIECES;) {
        Piece piece = pieces[band->pieces++] =
            longest_piece(curve, (Range){at, x.upper}, 2 * length, wanted);
        length = piece.end - at;
        at = piece.end;
    }
    BandPoint *points = at == x.upper ? NEW(arena, BandPoint, band->pieces + 1) : NULL;
    if (points)
        join_pieces(pieces, x.lower, points, band);
    free(pieces);
    return points;
}
