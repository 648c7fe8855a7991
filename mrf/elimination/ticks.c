#include "mrf/elimination/ticks.h"

#include "support/rounding.h"

#define MOST_TICKS 0x1p52
// Keeps the tick of a field whose costs are all equal away from underflow.
#define SMALLEST_RANGE 0x1p-10

// Returns the greatest energy above the floor, rounded up.
static double measure(const Field *field, const Factor *factors, TickScale *scale) {
    double sum = field->constant;
    double error = 0;
    double range = 0;
    size_t count = field_factor_count(field);
    for (const Factor *factor = factors; factor < factors + count; factor++) {
        double least = factor_least(factor);
        double greatest = least;
        for (uint32_t k = 0; k < factor->length; k++)
            greatest = isinf(factor->costs[k]) ? greatest : greater(factor->costs[k], greatest);
        sum += least;
        error += least == 0 ? 0 : DBL_EPSILON * fabs(sum);
        range += greatest - least;
    }
    scale->floor = round_down(sum - error);
    return range * (1 + sum_error(count));
}

static void count_table(const Factor *factor, const TickScale *scale, double *ticks) {
    double least = factor_least(factor);
    // The shortfall pays for rounding the difference and the product.
    double per_cost = (1 - 2 * DBL_EPSILON) / scale->tick;
    for (uint32_t k = 0; k < factor->length; k++) {
        double count = (factor->costs[k] - least) * per_cost;
        ticks[k] = count < scale->ceiling ? whole_ticks(count) : INFINITY;
    }
}

static bool count_all(const Field *field, double limit, Arena *scratch, Field *counted,
                      TickScale *scale, Error *error) {
    Factor *factors = field_factors(field, scratch);
    double *ticks = NEW(scratch, double, field_entry_count(field));
    TRY(arena_ok(scratch, error));
    double range = measure(field, factors, scale);
    range = greater(lesser(round_up(limit - scale->floor), range), SMALLEST_RANGE);
    scale->tick = 2 * power_of_two_below(range) / MOST_TICKS;
    scale->ceiling = whole_ticks(range / scale->tick) + 1;
    for (size_t f = 0; f < field_factor_count(field); ticks += factors[f++].length) {
        count_table(&factors[f], scale, ticks);
        factors[f].costs = ticks;
    }
    return field_rebuild(field, factors, field_factor_count(field), counted, error);
}

bool ticks_count(const Field *field, double limit, Field *counted, TickScale *scale, Error *error) {
    *counted = (Field){0};
    Arena scratch = {0};
    bool ok = count_all(field, limit, &scratch, counted, scale, error);
    arena_free(&scratch);
    return ok;
}

double ticks_to_energy(const TickScale *scale, double ticks) {
    return round_down(scale->floor + ticks * scale->tick);
}

double ticks_reaching(const TickScale *scale, double energy) {
    double ticks = round_up(round_up(round_up(energy)) - scale->floor) / scale->tick;
    return ticks < scale->ceiling ? whole_ticks(greater(ticks, 0)) + 1 : scale->ceiling;
}
