#include "search/loose/parts.h"

#include "support/random.h"

#include <stdlib.h>
#include <string.h>

static bool support_has(const Support *support, uint32_t input) {
    for (size_t k = 0; k < support->count; k++)
        if (support->inputs[k] == input)
            return true;
    return false;
}

// False if there are too many.
static bool support_join(Support *support, const Support *other) {
    for (size_t k = 0; k < other->count; k++) {
        if (support_has(support, other->inputs[k]))
            continue;
        TRY(support->count < MOST_PART_INPUTS);
        support->inputs[support->count++] = other->inputs[k];
    }
    return true;
}

static bool find_supports(const SparseGoal *sparse, Support *supports) {
    for (uint32_t v = 0; v < sparse->count; v++) {
        supports[v] = (Support){{v}, v < sparse->inputs};
        for (size_t k = 0; k < sparse->rows[v].count; k++)
            TRY(support_join(&supports[v], &supports[sparse->rows[v].terms[k].variable]));
    }
    return true;
}

// The latest part that has all these inputs, or a new one. NULL without memory.
static LoosePart *part_for(Parts *parts, const Support *support) {
    for (size_t p = parts->count; p-- > 0;) {
        Support both = parts->parts[p].support;
        if (support_join(&both, support) && both.count == parts->parts[p].support.count)
            return &parts->parts[p];
    }
    if (!GROW(&parts->arena, parts->parts, parts->capacity, parts->count + 1))
        return NULL;
    for (size_t k = 0; k < support->count; k++)
        parts->sharers[support->inputs[k]]++;
    parts->parts[parts->count] = (LoosePart){.support = *support};
    return &parts->parts[parts->count++];
}

// `visits` has, per variable, the last part that has it.
static void add_neurons(Parts *parts, LoosePart *part, uint32_t variable,
                        const LoosePart **visits) {
    const SparseRow *row = &parts->sparse->rows[variable];
    if (variable < parts->sparse->inputs || visits[variable] == part)
        return;
    visits[variable] = part;
    for (size_t k = 0; k < row->count; k++)
        add_neurons(parts, part, row->terms[k].variable, visits);
    if (!parts->arena.exhausted &&
        GROW(&parts->arena, part->neurons, part->capacities[1], part->neuron_count + 1))
        part->neurons[part->neuron_count++] = variable;
}

static double sum_terms(const RowTerm *terms, size_t count, const double *values) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += terms[k].weight * values[terms[k].variable];
    return sum;
}

void part_add_point(Parts *parts, LoosePart *part, const double *x) {
    const SparseGoal *sparse = parts->sparse;
    PartPoint point = {0};
    for (size_t k = 0; k < part->support.count; k++) {
        Range side = sparse->ranges[part->support.inputs[k]];
        parts->values[part->support.inputs[k]] = x[k];
        point.shares[k] = (float)((x[k] - side.lower) / (side.upper - side.lower + DBL_MIN));
    }
    for (const uint32_t *v = part->neurons; v < part->neurons + part->neuron_count; v++)
        parts->values[*v] =
            greater(sparse->rows[*v].constant +
                        sum_terms(sparse->rows[*v].terms, sparse->rows[*v].count, parts->values),
                    0);
    point.value = sum_terms(part->terms, part->term_count, parts->values);
    if (!parts->arena.exhausted &&
        GROW(&parts->arena, part->points, part->capacities[2], part->point_count + 1))
        part->points[part->point_count++] = point;
}

// Its corners, and points that are mostly on its faces.
static void start_part(Parts *parts, LoosePart *part, Random *random) {
    const Support *support = &part->support;
    size_t corners = (size_t)1 << support->count;
    for (size_t p = 0; p < corners + PART_SAMPLES; p++) {
        double x[MOST_PART_INPUTS] = {0};
        for (size_t k = 0; k < support->count; k++) {
            Range side = parts->sparse->ranges[support->inputs[k]];
            double share = p < corners ? (double)(p >> k & 1U)
                                       : lesser(greater(random_between(random, -0.5, 1.5), 0), 1);
            x[k] = side.lower + share * (side.upper - side.lower);
            part->prices[k] =
                parts->coefficients[support->inputs[k]] / parts->sharers[support->inputs[k]];
        }
        part_add_point(parts, part, x);
    }
}

// Wide terms go first, so that narrower ones join their parts.
static bool group_terms(Parts *parts, const Support *supports) {
    const SparseRow *wire = parts->sparse->goals;
    for (size_t width = MOST_PART_INPUTS + 1; width-- > 0;)
        for (const RowTerm *term = wire->terms; term < wire->terms + wire->count; term++) {
            if (term->variable < parts->sparse->inputs)
                parts->coefficients[term->variable] = term->weight;
            if (term->variable < parts->sparse->inputs || supports[term->variable].count != width)
                continue;
            LoosePart *part = parts->count < MOST_PARTS && width
                                  ? part_for(parts, &supports[term->variable])
                                  : NULL;
            TRY(part &&
                GROW(&parts->arena, part->terms, part->capacities[0], part->term_count + 1));
            part->terms[part->term_count++] = *term;
        }
    return true;
}

void parts_find(Parts *parts, const SparseGoal *sparse) {
    *parts = (Parts){.sparse = sparse};
    Arena *arena = &parts->arena;
    parts->coefficients = NEW(arena, double, sparse->inputs);
    parts->sharers = NEW(arena, uint32_t, sparse->inputs);
    parts->values = NEW(arena, double, sparse->count);
    Support *supports = NEW(arena, Support, sparse->count);
    const LoosePart **visits = NEW(arena, const LoosePart *, sparse->count);
    if (arena->exhausted || !find_supports(sparse, supports) || !group_terms(parts, supports) ||
        parts->count < 2)
        parts->count = 0;
    Random random = {0};
    for (size_t p = 0; p < parts->count; p++) {
        LoosePart *part = &parts->parts[p];
        for (size_t k = 0; k < part->term_count; k++)
            add_neurons(parts, part, part->terms[k].variable, visits);
        start_part(parts, part, &random);
    }
}

const PartPoint *part_best_point(const Parts *parts, const LoosePart *part, double *value) {
    double slopes[MOST_PART_INPUTS] = {0};
    double offset = 0;
    for (size_t k = 0; k < part->support.count; k++) {
        Range side = parts->sparse->ranges[part->support.inputs[k]];
        slopes[k] = part->prices[k] * (side.upper - side.lower);
        offset += part->prices[k] * side.lower;
    }
    const PartPoint *best = part->points;
    *value = INFINITY;
    for (const PartPoint *point = part->points; point < part->points + part->point_count; point++) {
        double priced = point->value + offset;
        for (size_t k = 0; k < part->support.count; k++)
            priced += slopes[k] * point->shares[k];
        best = priced < *value ? point : best;
        *value = lesser(priced, *value);
    }
    return best;
}

// How much a part's terms vary over its points, on average.
static double typical_spread(const Parts *parts) {
    double total = 0;
    for (const LoosePart *part = parts->parts; part < parts->parts + parts->count; part++) {
        Range values = {INFINITY, -INFINITY};
        for (size_t p = 0; p < part->point_count; p++)
            values = range_hull(values, (Range){part->points[p].value, part->points[p].value});
        total += values.upper - values.lower;
    }
    return total / (double)parts->count;
}

// A part pays more for an input that it takes more of than the others do.
void parts_tune_prices(Parts *parts, double first_share, const Job *job) {
    const PartPoint **best = NEW(&parts->arena, const PartPoint *, parts->count);
    double *means = parts->values;
    double step = first_share * typical_spread(parts);
    for (int round = 0; best && round < PRICE_STEPS && !job_expired(job); round++) {
        memset(means, 0, parts->sparse->inputs * sizeof *means);
        for (size_t p = 0; p < parts->count; p++) {
            const Support *support = &parts->parts[p].support;
            best[p] = part_best_point(parts, &parts->parts[p], &(double){0});
            for (size_t k = 0; k < support->count; k++)
                means[support->inputs[k]] +=
                    (double)best[p]->shares[k] / parts->sharers[support->inputs[k]];
        }
        for (size_t p = 0; p < parts->count; p++)
            for (size_t k = 0; k < parts->parts[p].support.count; k++) {
                uint32_t input = parts->parts[p].support.inputs[k];
                double width =
                    parts->sparse->ranges[input].upper - parts->sparse->ranges[input].lower;
                parts->parts[p].prices[k] +=
                    width > 0 ? step * (best[p]->shares[k] - means[input]) / width : 0;
            }
        step *= PRICE_STEP_DECAY;
    }
}

double parts_remainder(const Parts *parts) {
    const SparseGoal *sparse = parts->sparse;
    double *left = memcpy(parts->values, parts->coefficients, sparse->inputs * sizeof *left);
    double size = sparse->goals->size;
    for (const LoosePart *part = parts->parts; part < parts->parts + parts->count; part++)
        for (size_t k = 0; k < part->support.count; k++) {
            left[part->support.inputs[k]] -= part->prices[k];
            size +=
                fabs(part->prices[k]) * range_magnitude(sparse->ranges[part->support.inputs[k]]);
        }
    double least = sparse->goals->constant - sparse->goals->error;
    for (size_t i = 0; i < sparse->inputs; i++)
        least += lesser(left[i] * sparse->ranges[i].lower, left[i] * sparse->ranges[i].upper);
    // That pays for adding up the parts' bounds too.
    return least - 16 * sum_error(sparse->inputs + parts->count) * size;
}
