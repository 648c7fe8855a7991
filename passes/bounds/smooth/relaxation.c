// The ranges and lines of a batch.
#include "passes/bounds/smooth/relaxation.h"

#include "passes/bounds/smooth/forms.h"
#include "passes/bounds/smooth/planes.h"
#include "passes/proof/relaxation.h"

#include <string.h>

void relaxation_reserve(LaneRelaxation *relaxation, Cone *cone, Trace *trace,
                        size_t most_generators, Arena *arena) {
    const Circuit *circuit = cone->circuit;
    size_t slots = circuit->wire_count + 1;
    *relaxation = (LaneRelaxation){
        .cone = cone,
        .ranges = NEW(arena, LaneRange, slots),
        .lines = NEW(arena, LaneLines, circuit->neuron_count),
        .tilts = NEW(arena, FloatLanes, circuit->term_count),
        .first_tilt = NEW(arena, size_t, circuit->neuron_count),
        .values = NEW(arena, Lanes, slots),
        .noise = NEW(arena, Lanes, slots),
    };
    if (circuit->prover) {
        relaxation->trace = trace;
        relaxation->demands = NEW(arena, uint8_t, slots);
        relaxation->formed = NEW(arena, LaneRange, slots);
        relaxation->form_slopes = NEW(arena, Lanes, circuit->neuron_count);
    }
    circuit_bounds_reserve(&relaxation->local, circuit, arena);
    forms_reserve(relaxation, most_generators, arena);
}

void relaxation_open(LaneRelaxation *relaxation, size_t generators) {
    const Cone *cone = relaxation->cone;
    for (size_t n = 0, tilts = 0; n < cone->neuron_count; n++) {
        relaxation->first_tilt[n] = tilts;
        tilts += smooth_unit(cone, n) ? smooth_unit(cone, n)->terms : 0;
    }
    if (relaxation->trace)
        relaxation_find_demands(relaxation);
    relaxation->keeps_choices = false;
    relaxation->generators = generators <= relaxation->most_generators ? generators : 0;
    if (relaxation->generators)
        forms_open(relaxation);
}

VECTORIZED static void copy_root_ranges(LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    for (Slot slot = 1; slot < cone->slot_count; slot++) {
        Range root = wire_range(cone->bounds, cone->wire_at[slot]);
        LaneRange *range = &relaxation->ranges[slot];
        FOR_LANES(l) {
            range->lower.at[l] = root.lower;
            range->upper.at[l] = root.upper;
        }
    }
}

void relaxation_begin(LaneRelaxation *relaxation, int lanes) {
    relaxation->lanes = lanes;
    relaxation->localized = false;
    relaxation->empty = (Lanes){{0}};
    memset(relaxation->restrictions, 0, sizeof relaxation->restrictions);
    copy_root_ranges(relaxation);
    // An active ReLU shares its input's slot, and may be known to stay further from zero.
    const Cone *cone = relaxation->cone;
    for (const Wire *wire = cone->stable;
         !relaxation->trace && wire < cone->stable + cone->stable_count; wire++) {
        Slot slot = cone->slot_of[*wire];
        for (int l = 0; slot != ZERO_SLOT && l < lanes &&
                        cone->bounds->lower[*wire] > relaxation->ranges[slot].lower.at[l];
             l++)
            relaxation_narrow(relaxation, l, slot, wire_range(cone->bounds, *wire));
    }
}

void relaxation_narrow(LaneRelaxation *relaxation, int lane, Slot slot, Range range) {
    Range old = lane_range(relaxation, slot, lane);
    if (range.lower > old.upper || range.upper < old.lower || range.lower > range.upper)
        relaxation->empty.at[lane] = 1;
    range = range_narrow(old, range);
    relaxation->ranges[slot].lower.at[lane] = range.lower;
    relaxation->ranges[slot].upper.at[lane] = range.upper;
}

VECTORIZED static void draw_relu(LaneRelaxation *relaxation, size_t n) {
    const ConeNeuron *neuron = &relaxation->cone->neurons[n];
    const LaneRange *pre = &relaxation->ranges[neuron->pre];
    LaneLines *lines = &relaxation->lines[n];
    LaneRange out;
    if (!relaxation->keeps_choices)
        FOR_LANES(l) {
            lines->choice.at[l] = pre->upper.at[l] > -pre->lower.at[l] ? 1.0F : 0.0F;
        }
    FOR_LANES(l) {
        double low = lesser(pre->lower.at[l], 0);
        double high = greater(pre->upper.at[l], 0);
        double slope = high / greater(high - low, DBL_TRUE_MIN);
        double choice = lines->choice.at[l];
        double offset = greater(-slope * low, (1 - slope) * high);
        lines->slope[ABOVE].at[l] = slope;
        lines->offset[ABOVE].at[l] = offset;
        lines->slope[BELOW].at[l] = offset > 0 ? choice : slope;
        lines->offset[BELOW].at[l] = 0;
        out.lower.at[l] = greater(pre->lower.at[l], 0);
        out.upper.at[l] = high;
    }
    narrow_lanes(relaxation, neuron->out, &out);
}

static void set_lines(LaneLines *lines, int lane, Lines drawn) {
    lines->slope[BELOW].at[lane] = drawn.slopes.lower;
    lines->slope[ABOVE].at[lane] = drawn.slopes.upper;
    lines->offset[BELOW].at[lane] = drawn.offsets.lower;
    lines->offset[ABOVE].at[lane] = drawn.offsets.upper;
}

Range relaxation_steps(const LaneRelaxation *relaxation, int lane, Slot slot) {
    const Restrictions *restrictions = &relaxation->restrictions[lane];
    Range range = lane_range(relaxation, slot, lane);
    for (const Restriction *at = restrictions->at; at < restrictions->at + restrictions->count;
         at++)
        if (at->is_riser && at->slot == slot)
            range = range_narrow(range, at->side > 0 ? (Range){-INFINITY, at->limit}
                                                     : (Range){at->limit, INFINITY});
    return range;
}

static void draw_stairs(LaneRelaxation *relaxation, size_t n) {
    const Cone *cone = relaxation->cone;
    const ConeNeuron *at = &cone->neurons[n];
    const Neuron *neuron = &cone->circuit->neurons[at->neuron];
    for (int l = 0; l < relaxation->lanes; l++) {
        Range x = relaxation_steps(relaxation, l, at->pre);
        x = range_narrow(x, range_snap(x, neuron->quantum));
        Range levels = stairs_levels(neuron->stairs, x);
        set_lines(&relaxation->lines[n], l,
                  levels.lower == levels.upper
                      ? (Lines){{0, 0}, levels}
                      : stair_lines(neuron->stairs, x, cone->circuit->serial_rounding));
        relaxation_narrow(relaxation, l, at->out, levels);
    }
}

static double chosen_point(Range x, double choice) {
    return (1 - choice) * x.lower + choice * x.upper;
}

static void draw_curve(LaneRelaxation *relaxation, size_t n) {
    const Cone *cone = relaxation->cone;
    const ConeNeuron *neuron = &cone->neurons[n];
    const SmoothUnit *unit = smooth_unit(cone, n);
    LaneLines *lines = &relaxation->lines[n];
    lines->over = relaxation->ranges[neuron->pre];
    CurveArc arc = {.x = {NAN, NAN}};
    Lines drawn = {0};
    Range out = {0};
    for (int l = 0; l < relaxation->lanes; l++) {
        Range x = lane_range(relaxation, neuron->pre, l);
        // Lanes often share a range.
        if (x.lower != arc.x.lower || x.upper != arc.x.upper) {
            arc = arc_of(unit->curve, x);
            drawn = curve_lines(&arc, cone->circuit->serial_rounding);
            out = unit->run->format ? curve_enclose(unit->curve, unit->run, x) : arc.values;
        }
        lines->from.at[l] = arc.from;
        lines->to.at[l] = arc.to;
        set_lines(lines, l, drawn);
        relaxation_narrow(relaxation, l, neuron->out, out);
        if (!relaxation->keeps_choices)
            lines->choice.at[l] = 0.5F;
    }
}

void relaxation_redraw(LaneRelaxation *relaxation, size_t neuron, int lane, int side) {
    const Cone *cone = relaxation->cone;
    const Curve *curve = smooth_unit(cone, neuron)->curve;
    LaneLines *lines = &relaxation->lines[neuron];
    CurveArc arc = {curve,
                    {lines->over.lower.at[lane], lines->over.upper.at[lane]},
                    curve_row(curve)->values,
                    lines->from.at[lane],
                    lines->to.at[lane]};
    Line line =
        curve_line(&arc, side == BELOW ? 1 : -1, chosen_point(arc.x, lines->choice.at[lane]),
                   cone->circuit->serial_rounding);
    // A flat one is the whole curve's, and no gain.
    if (line.slope != 0 && isfinite(line.offset)) {
        lines->slope[side].at[lane] = line.slope;
        lines->offset[side].at[lane] = line.offset;
    }
}

static void draw_neuron(LaneRelaxation *relaxation, size_t n, NeuronSort sort) {
    if (sort == SORT_RELU)
        draw_relu(relaxation, n);
    else if (sort == SORT_STAIRS)
        draw_stairs(relaxation, n);
    else if (sort == SORT_CURVE)
        draw_curve(relaxation, n);
    else if (!relaxation->keeps_choices)
        memset(relaxation->tilts + relaxation->first_tilt[n], 0,
               smooth_unit(relaxation->cone, n)->terms * sizeof(FloatLanes));
    if (relaxation->generators)
        forms_through_neuron(relaxation, n, sort);
}

void relaxation_draw(LaneRelaxation *relaxation) {
    const Cone *cone = relaxation->cone;
    if (relaxation->generators)
        forms_begin(relaxation);
    for (size_t s = cone->step_count; s-- > 0;) {
        const ConeStep *step = &cone->steps[s];
        if (step->weights && relaxation->generators)
            forms_through_gate(relaxation, step);
        for (size_t n = step->end; !step->weights && n-- > step->first;)
            draw_neuron(relaxation, n, step->sort);
    }
}

void relaxation_localize(LaneRelaxation *relaxation, int lane) {
    const Cone *cone = relaxation->cone;
    const Circuit *circuit = cone->circuit;
    CircuitBounds *local = &relaxation->local;
    memcpy(local->lower, cone->bounds->lower, circuit->wire_count * sizeof *local->lower);
    memcpy(local->upper, cone->bounds->upper, circuit->wire_count * sizeof *local->upper);
    for (Slot slot = 1; slot < cone->slot_count; slot++)
        wire_narrow(local, cone->wire_at[slot], lane_range(relaxation, slot, lane));
    wires_refresh(local, 0, circuit_probe(circuit, 0), &(Job){.threads = 1});
    for (Slot slot = 1; slot < cone->slot_count; slot++) {
        Wire wire = cone->wire_at[slot];
        for (int l = 0; !relaxation->localized && l < LANES; l++)
            relaxation->noise[slot].at[l] = cone->noise[slot];
        if (circuit->wires[wire].kind != WIRE_PROBE)
            relaxation->noise[slot].at[lane] = lesser(local->noise[wire], cone->noise[slot]);
        relaxation_narrow(relaxation, lane, slot, wire_range(local, wire));
    }
    relaxation->localized = true;
}
