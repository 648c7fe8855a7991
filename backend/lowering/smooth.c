// A smooth unit lies in a band. Its argument is a mean of two neighbouring breakpoints, which a
// Gray code picks with ⌈log₂ k⌉ binaries for k pieces (Vielma and Nemhauser).
#include "backend/lowering/lowering.h"

// Relative to its size. A value that varies less is a constant, and needs no unit of its own.
#define LEAST_BAND_SPREAD 1e-6

// Names the columns and rows of one node's bands, by counting them.
typedef struct {
    Lowering *lowering;
    size_t bands, weights, bits;
} BandWriter;

static bool gray_bit(size_t piece, unsigned bit) {
    return (piece ^ piece >> 1U) >> bit & 1U;
}

// A breakpoint may have weight only if the code agrees with one of its pieces'.
void choose_piece(Lowering *lowering, size_t pieces, Column first, size_t start, size_t *bits) {
    for (unsigned bit = 0; (pieces - 1) >> bit; bit++, ++*bits) {
        Column binary = add_binary(lowering, make_name(lowering, "z", *bits));
        if (start < pieces)
            starting_at(lowering, gray_bit(start, bit), binary);
        for (int set = 0; set < 2; set++) {
            for (size_t k = 0; k <= pieces; k++)
                if (gray_bit(k ? k - 1 : 0, bit) == set &&
                    gray_bit(k < pieces ? k : k - 1, bit) == set)
                    sum_add_column(lowering, 1, first + (Column)k);
            (set ? sum_add_column : sum_add_complement)(lowering, -1, binary);
            sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, set ? "on" : "off", *bits));
        }
    }
}

// Takes the sum as the band's argument, and returns the column of its value. Both are measured from
// the first breakpoint, so that an offset does not meet a solver's tolerance on the weights.
static Column add_band(BandWriter *writer, const CurveBand *band) {
    Lowering *lowering = writer->lowering;
    const BandPoint *points = band->points;
    size_t index = writer->bands++;
    Column first = (Column)lowering->program->column_count;
    Range values = points->y;
    for (size_t k = 0; k <= band->pieces; k++) {
        Column weight = add_fraction(lowering, make_name(lowering, "w", writer->weights++));
        sum_add_column(lowering, points->x - points[k].x, weight);
        values = (Range){lesser(points[k].y.lower, values.lower),
                         greater(points[k].y.upper, values.upper)};
    }
    sum_add_constant(lowering, -points->x);
    sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "at", index));
    Column value = add_fraction(lowering, make_name(lowering, "y", index));
    Program *program = lowering->program;
    if (program->state)
        return NO_COLUMN;
    program->lower[value] = values.lower;
    program->upper[value] = values.upper;
    if (lowering->magnitudes &&
        values.upper - values.lower >
            LEAST_BAND_SPREAD * range_magnitude(values) + 4 * UNDERFLOW_SLACK)
        program->magnitude[value] = values.upper - values.lower;
    for (size_t k = 0; k <= band->pieces; k++)
        sum_add_column(lowering, 1, first + (Column)k);
    sum_add_constant(lowering, -1);
    sum_constrain(lowering, EQUAL_TO_ZERO, make_name(lowering, "mean", index));
    for (int above = 0; above < 2; above++) {
        double origin = above ? points->y.upper : points->y.lower;
        for (size_t k = 1; k <= band->pieces; k++)
            sum_add_column(lowering, (above ? points[k].y.upper : points[k].y.lower) - origin,
                           first + (Column)k);
        sum_add_constant(lowering, origin);
        sum_add_column(lowering, -1, value);
        sum_constrain(lowering, above ? AT_LEAST_ZERO : AT_MOST_ZERO,
                      make_name(lowering, above ? "above" : "below", index));
    }
    choose_piece(lowering, band->pieces, first, SIZE_MAX, &writer->bits);
    return value;
}

// Adds weight·(factor − its middle). A quotient's second factor is the column `reciprocal`.
static void add_deviation(Lowering *lowering, const Node *node, size_t operand, Column reciprocal,
                          double weight) {
    if (node->product.divides && operand % 2)
        sum_add_column(lowering, weight, reciprocal);
    else
        sum_add_element(lowering, weight, node->product.operands[operand]);
    sum_add_constant(lowering,
                     -weight * factor_of(node, &lowering->problem->bounds, operand).middle);
}

// Leaves the sum of products in the sum. `squares` has room for two columns per term.
static void add_products(BandWriter *writer, const Node *node, size_t i, Column *squares) {
    Lowering *lowering = writer->lowering;
    const Bounds *bounds = &lowering->problem->bounds;
    const ElementBands *bands = lowering->approximation.bands[node->first + i];
    size_t operands = 2 * node->product.terms;
    size_t first = operands * i;
    Column reciprocal = NO_COLUMN;
    if (node->product.divides) {
        sum_add_element(lowering, 1, node->product.operands[first + 1]);
        reciprocal = add_band(writer, &bands->curve);
    }
    for (size_t k = 0; k < operands; k++) {
        size_t pair = first + k - k % 2;
        CenteredFactor a = factor_of(node, bounds, pair);
        CenteredFactor b = factor_of(node, bounds, pair + 1);
        squares[k] = NO_COLUMN;
        if (a.radius == 0 || b.radius == 0)
            continue;
        add_deviation(lowering, node, pair, reciprocal, 1 / a.radius);
        add_deviation(lowering, node, pair + 1, reciprocal, (k % 2 ? -1 : 1) / b.radius);
        squares[k] = add_band(writer, &bands->square);
    }
    for (size_t k = 0; k < operands; k += 2) {
        CenteredFactor a = factor_of(node, bounds, first + k);
        CenteredFactor b = factor_of(node, bounds, first + k + 1);
        add_deviation(lowering, node, first + k, reciprocal, b.middle);
        add_deviation(lowering, node, first + k + 1, reciprocal, a.middle);
        sum_add_constant(lowering, a.middle * b.middle);
        sum_add_column(lowering, a.radius * b.radius / 4, squares[k]);
        sum_add_column(lowering, -a.radius * b.radius / 4, squares[k + 1]);
    }
}

void lower_smooth(Lowering *lowering, const Node *node, NodeReport *report) {
    BandWriter writer = {.lowering = lowering};
    Column *squares =
        NEW(&lowering->arena, Column, node->kind == OP_PRODUCT ? 2 * node->product.terms : 0);
    report->choices = node->size;
    for (size_t i = 0;
         squares && i < node->size && !lowering->program->state && !job_expired(lowering->job);
         i++) {
        size_t bits = writer.bits;
        if (!lowering->uses[node->first + i])
            continue;
        if (node->kind == OP_PRODUCT) {
            add_products(&writer, node, i, squares);
        } else {
            sum_add_element(lowering, 1, node->curve.source + (Element)i);
            sum_add_column(
                lowering, 1,
                add_band(&writer, &lowering->approximation.bands[node->first + i]->curve));
        }
        report->open += writer.bits > bits;
        sum_define(lowering, node, i);
    }
}

void note_tolerance(Lowering *lowering) {
    const char *notes[] = {"Smooth units are relaxed to bands. Every point of the network is kept.",
                           arena_format(&lowering->program->arena,
                                        "No output is further than %.17g from the network's.",
                                        lowering->approximation.error)};
    program_add_notes(lowering->program, notes, sizeof notes / sizeof *notes);
}
