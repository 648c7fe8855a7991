#include "passes/bounds/circuit_bounds.h"

#include "ir/product.h"
#include "support/tuning.h"

#include <stdatomic.h>
#include <string.h>

// Of a plane under a product, each no larger than the product may be.
enum { PLANE_TERMS = 8 };

void wire_narrow(CircuitBounds *bounds, Wire wire, Range range) {
    range = range_narrow(wire_range(bounds, wire), range);
    bounds->lower[wire] = range.lower;
    bounds->upper[wire] = range.upper;
}

static double magnitude(const CircuitBounds *bounds, Wire wire) {
    return greater(-bounds->lower[wire], bounds->upper[wire]);
}

// Returns the size of the terms with the error, which pays for rounding the error too.
static double refresh_sum(CircuitBounds *bounds, Wire wire, double *error) {
    const WireInfo *info = &bounds->circuit->wires[wire];
    const Gate *gate = &bounds->circuit->gates[info->source];
    size_t index = wire - gate->block.outputs->element;
    RowSum terms =
        block_row(&gate->block, gate->block.outputs[index], bounds->lower, bounds->upper);
    RowSum bias = row_of_bias(info->bias, fabs(info->bias), 0);
    RowSum row = row_join(&bias, &terms);
    *error = info->slack;
    if (gate->rounding) {
        RowSum whole = gate->folded ? row_join(&gate->folded[index], &terms) : row;
        *error += row_error(&whole, gate->rounding);
    }
    Range range;
    row_enclose(&row, *error, &range.lower, &range.upper);
    if (!bounds->circuit->sums_keep_bounds)
        wire_narrow(bounds, wire, range);
    return row.positive + row.negative + *error;
}

static double refresh_relu(CircuitBounds *bounds, Wire wire) {
    uint32_t index = bounds->circuit->wires[wire].source;
    const Neuron *neuron = &bounds->circuit->neurons[index];
    Range pre = bounds->ranges[index] = wire_range(bounds, neuron->pre);
    wire_narrow(bounds, wire, (Range){greater(pre.lower, 0), greater(pre.upper, 0)});
    if (neuron->maximum != NO_WIRE) {
        Range left = wire_range(bounds, neuron->left);
        Range right = wire_range(bounds, neuron->right);
        wire_narrow(bounds, neuron->maximum,
                    (Range){greater(left.lower, right.lower), greater(left.upper, right.upper)});
    }
    // For the chord, whose intercept may underflow.
    return 2 * magnitude(bounds, neuron->pre) + UNDERFLOW_SLACK;
}

// Its lines pay for their own rounding, since they steepen as its range shrinks.
static void refresh_stairs(CircuitBounds *bounds, Wire wire) {
    uint32_t index = bounds->circuit->wires[wire].source;
    const Neuron *neuron = &bounds->circuit->neurons[index];
    Range pre = wire_range(bounds, neuron->pre);
    pre = bounds->ranges[index] = range_narrow(pre, range_snap(pre, neuron->quantum));
    wire_narrow(bounds, wire, stairs_levels(neuron->stairs, pre));
}

// Returns its error in a run, with what a pass rounds in McCormick's planes.
static double refresh_smooth(CircuitBounds *bounds, Wire wire) {
    const Circuit *circuit = bounds->circuit;
    uint32_t index = circuit->wires[wire].source;
    const SmoothUnit *unit = circuit->neurons[index].smooth;
    Range pre = bounds->ranges[index] = wire_range(bounds, circuit->neurons[index].pre);
    if (unit->curve) {
        CurveArc arc = arc_of(unit->curve, pre);
        bounds->lines[index] = curve_lines(&arc, circuit->serial_rounding);
        wire_narrow(bounds, wire,
                    unit->run->format ? curve_enclose(unit->curve, unit->run, pre) : arc.values);
        return curve_run_error(unit->curve, unit->run, pre, arc.values);
    }
    RowSum row = {0};
    double size = 0;
    for (const Wire *pair = unit->factors; pair < unit->factors + 2 * unit->terms; pair += 2) {
        row_add_product(&row, wire_range(bounds, pair[0]), wire_range(bounds, pair[1]));
        size += magnitude(bounds, pair[0]) * magnitude(bounds, pair[1]);
    }
    double error = 0;
    wire_narrow(bounds, wire, products_enclose(&row, unit->run, &error));
    return error + PLANE_TERMS * (circuit->serial_rounding + sum_error(unit->terms)) * size;
}

static void refresh_in_order(CircuitBounds *bounds, Wire first, Wire end) {
    const Circuit *circuit = bounds->circuit;
    for (Wire wire = first; wire < end; wire++) {
        WireKind kind = circuit->wires[wire].kind;
        double error = kind == WIRE_SMOOTH ? refresh_smooth(bounds, wire) : 0;
        if (kind == WIRE_STAIRS)
            refresh_stairs(bounds, wire);
        double terms = kind == WIRE_SUM    ? refresh_sum(bounds, wire, &error)
                       : kind == WIRE_RELU ? refresh_relu(bounds, wire)
                                           : 0;
        bounds->noise[wire] =
            error + (kind == WIRE_SUM ? circuit->rounding : circuit->serial_rounding) *
                        (terms + magnitude(bounds, wire));
    }
}

// Wires of a linear layer, which threads take in runs.
typedef struct {
    CircuitBounds *bounds;
    atomic_size_t next;
    size_t end, run;
} SharedRefresh;

static void refresh_runs(void *shared, int thread) {
    (void)thread;
    SharedRefresh *refresh = shared;
    for (size_t first; (first = atomic_fetch_add(&refresh->next, refresh->run)) < refresh->end;) {
        size_t end = first + refresh->run < refresh->end ? first + refresh->run : refresh->end;
        refresh_in_order(refresh->bounds, (Wire)first, (Wire)end);
    }
}

void wires_refresh(CircuitBounds *bounds, Wire first, Wire end, const Job *job) {
    const Circuit *circuit = bounds->circuit;
    for (size_t k = circuit_layer_of(circuit, first); k < circuit->layer_count && first < end;
         k++) {
        const Layer *layer = &circuit->layers[k];
        Wire stop = layer->end < end ? layer->end : end;
        size_t runs = layer->node && node_is_linear(layer->node)
                          ? layer->products / INTERVAL_TASK_PRODUCTS
                          : 0;
        if (runs > 1)
            job_share(
                job, refresh_runs,
                &(SharedRefresh){bounds, first, stop, (layer->end - layer->first) / runs + 1});
        else
            refresh_in_order(bounds, first, stop);
        first = stop;
    }
}

void circuit_bounds_reserve(CircuitBounds *bounds, const Circuit *circuit, Arena *arena) {
    *bounds =
        (CircuitBounds){circuit,
                        NEW(arena, double, circuit->wire_count),
                        NEW(arena, double, circuit->wire_count),
                        NEW(arena, double, circuit->wire_count),
                        NEW(arena, Range, circuit->neuron_count),
                        circuit->smooth_count ? NEW(arena, Lines, circuit->neuron_count) : NULL,
                        NEW(arena, Tap, circuit->probe_count)};
}

bool circuit_bounds_open(CircuitBounds *bounds, const Circuit *circuit, const Job *job,
                         Arena *arena, Error *error) {
    circuit_bounds_reserve(bounds, circuit, arena);
    TRY(arena_ok(arena, error));
    for (Wire wire = 0; wire < circuit->wire_count; wire++) {
        bounds->lower[wire] = circuit->known[wire].lower;
        bounds->upper[wire] = circuit->known[wire].upper;
    }
    wires_refresh(bounds, 0, (Wire)circuit->wire_count, job);
    return true;
}

void circuit_bounds_localize(CircuitBounds *local, const CircuitBounds *bounds, const Range *box,
                             const Range *ranges) {
    const Circuit *circuit = bounds->circuit;
    memcpy(local->lower, bounds->lower, circuit->wire_count * sizeof *local->lower);
    memcpy(local->upper, bounds->upper, circuit->wire_count * sizeof *local->upper);
    for (Wire input = 0; input < circuit->input_count; input++)
        wire_narrow(local, input, box[input]);
    for (size_t n = 0; n < circuit->neuron_count; n++)
        wire_narrow(local, circuit->neurons[n].pre,
                    circuit->neurons[n].stairs ? range_round_out(ranges[n]) : ranges[n]);
    refresh_in_order(local, 0, circuit_probe(circuit, 0));
}

size_t count_unstable(const CircuitBounds *bounds) {
    size_t count = 0;
    for (size_t n = 0; n < bounds->circuit->neuron_count; n++)
        count += neuron_is_unstable(&bounds->circuit->neurons[n], bounds->ranges[n]);
    return count;
}

void probe_aim(CircuitBounds *bounds, Wire probe, Wire wire) {
    const Circuit *circuit = bounds->circuit;
    bounds->probed[circuit->wires[probe].source].element = wire;
    bounds->lower[probe] = -bounds->upper[wire];
    bounds->upper[probe] = -bounds->lower[wire];
    bounds->noise[probe] = 2 * circuit->rounding * magnitude(bounds, wire);
}

Block probe_gate(const CircuitBounds *bounds, Tap *output) {
    static const double minus_one = -1;
    Tap *input = &bounds->probed[bounds->circuit->wires[output->element].source];
    return (Block){output, input, 1, 1, &minus_one};
}
