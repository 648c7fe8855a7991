#include "passes/bounds/twins/lines.h"

// How far apart two lines are in the middle of a range.
static double gap_between(Lines lines, Range range) {
    return (lines.slopes.upper - lines.slopes.lower) * range_middle(range) + lines.offsets.upper -
           lines.offsets.lower;
}

bool twin_lines(const CircuitBounds *bounds, const Range *ranges, uint32_t neuron, Lines *lines) {
    const Circuit *circuit = bounds->circuit;
    const Neuron *own = &circuit->neurons[neuron];
    const Twin *twin = own->twin;
    Range gap = ranges[twin->difference];
    Range slopes = own->smooth ? curve_slopes(own->smooth->curve,
                                              range_hull(ranges[neuron], ranges[twin->neuron]))
                               : (Range){0, 1};
    double spread = slopes.upper - slopes.lower;
    TRY(spread * range_magnitude(gap) <
        TWIN_ADVANTAGE * (own->smooth ? gap_between(bounds->lines[neuron], ranges[neuron])
                                      : range_chord(ranges[neuron]).intercept));
    Chord chord = range_is_unstable(gap) ? range_chord(gap) : (Chord){gap.lower >= 0, 0};
    Wire out = circuit->neurons[twin->neuron].out;
    double sizes =
        twin->scale * range_magnitude(wire_range(bounds, out)) +
        range_magnitude(slopes) * (range_magnitude(ranges[neuron]) + range_magnitude(gap) +
                                   twin->scale * range_magnitude(ranges[twin->neuron]));
    double offset = spread * chord.intercept + twin->scale * bounds->noise[out] +
                    twin->unit_noise_weight * bounds->noise[twin->unit] +
                    2 * circuit->serial_rounding * sizes + UNDERFLOW_SLACK;
    offset = round_up(round_up(offset));
    *lines = (Lines){{slopes.upper - spread * chord.slope, slopes.lower + spread * chord.slope},
                     {-offset, offset}};
    return true;
}

VECTORIZED static void hand_on(const Cone *cone, size_t n, Lanes *constant) {
    ConeTwin *twin = &cone->twins[n];
    Lanes c = twin->coefficient = cone->slots[cone->neurons[n].out];
    Lanes p;
    Lines lines = twin->lines;
    double scale = twin->scale;
    cone->slots[cone->neurons[n].out] = (Lanes){{0}};
    FOR_LANES(l) {
        p.at[l] = c.at[l] * (c.at[l] < 0 ? lines.slopes.upper : lines.slopes.lower);
        constant->at[l] -= fabs(c.at[l]) * lines.offsets.upper;
    }
    // These slots may be one, so each gets a loop.
    double *slots[] = {cone->slots[cone->neurons[n].pre].at, cone->slots[twin->pre].at,
                       cone->slots[twin->out].at};
    FOR_LANES(l) {
        slots[0][l] += p.at[l];
    }
    FOR_LANES(l) {
        slots[1][l] -= scale * p.at[l];
    }
    FOR_LANES(l) {
        slots[2][l] += scale * c.at[l];
    }
}

void twins_backward(const Cone *cone, const ConeStep *step, Lanes *constant) {
    for (size_t n = step->first; n < step->end; n++)
        if (cone->twins[n].scale > 0)
            hand_on(cone, n, constant);
}

void twins_restore(const Cone *cone, const ConeStep *step) {
    for (size_t n = step->first; n < step->end; n++)
        if (cone->twins[n].scale > 0)
            cone->slots[cone->neurons[n].out] = cone->twins[n].coefficient;
}
