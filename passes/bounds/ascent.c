#include "passes/bounds/ascent.h"

#include "support/rounding.h"
#include "support/tuning.h"

typedef struct {
    Ascent *ascent;
    Lanes constant, error;
    // Adam's weights on the new gradient and its square, which make its moments unbiased averages.
    float mean_weight, square_weight;
    float rate, primal_weight;
} AscentPass;

void ascent_reserve(Ascent *ascent, Cone *cone, size_t most_constraints, Arena *arena) {
    *ascent = (Ascent){
        .cone = cone,
        .neurons = NEW(arena, AscentNeuron, cone->circuit->neuron_count),
        .constraints = NEW(arena, AscentConstraint, most_constraints),
        .best = cone->circuit->prover ? NEW(arena, BestDuals, cone->circuit->neuron_count) : NULL};
}

static float float_below(double value) {
    float nearest = (float)value;
    return nearest > value ? nearest - (fabsf(nearest) * FLT_EPSILON + FLT_MIN) : nearest;
}

// The slope of the line that bounds a neuron on the side that its coefficient asks for.
static inline float slope_of(float coefficient, float lower, float upper, float alpha) {
    float open = coefficient < 0 ? upper / (upper - lower) : alpha;
    return upper <= 0 ? 0 : lower >= 0 ? 1 : open;
}

VECTORIZED static void start_neurons(Ascent *ascent, const Range *ranges) {
    for (size_t n = 0; n < ascent->cone->neuron_count; n++) {
        uint32_t index = ascent->cone->neurons[n].neuron;
        // A staircase keeps its lines, and must not look like a ReLU to split.
        Range range = ascent->cone->circuit->neurons[index].stairs ? (Range){0, 0} : ranges[index];
        float lower = float_below(range.lower);
        float upper = -float_below(-range.upper);
        AscentNeuron *neuron = &ascent->neurons[n];
        *neuron = (AscentNeuron){0};
        FOR_LANES(l) {
            neuron->lower.at[l] = lower;
            neuron->upper.at[l] = upper;
            neuron->alpha.value.at[l] = upper > -lower ? 1.0F : 0.0F;
        }
        if (ascent->best)
            ascent->best[n].first_slopes =
                (Range){neuron->alpha.value.at[0], slope_of(-1, lower, upper, 0)};
    }
}

void ascent_begin(Ascent *ascent, const Range *ranges, const Range *box) {
    ascent->box = box;
    ascent->facets = NULL;
    ascent->tilts_facets = false;
    ascent->constraint_count = 0;
    for (int l = 0; l < LANES; l++) {
        ascent->objective[l] = ZERO_SLOT;
        ascent->sign[l] = 0;
        ascent->has_risen[l] = false;
        ascent->enough.at[l] = ascent->bound.at[l] = -INFINITY;
    }
    start_neurons(ascent, ranges);
}

static inline const Facet *facet_of(const Ascent *ascent, size_t n) {
    const Facet *facet =
        ascent->facets ? &ascent->facets->of[ascent->cone->neurons[n].neuron] : NULL;
    return facet && facet->count ? facet : NULL;
}

VECTORIZED static void relax(const Cone *cone, size_t first, size_t end, void *context) {
    AscentPass *pass = context;
    Lanes constant = pass->constant;
    Lanes error = pass->error;
    for (size_t n = first; n < end; n++) {
        AscentNeuron *neuron = &pass->ascent->neurons[n];
        const double *out = cone->slots[cone->neurons[n].out].at;
        double *pre = cone->slots[cone->neurons[n].pre].at;
        double noise = cone->noise[cone->neurons[n].out];
        const Facet *facet = facet_of(pass->ascent, n);
        if (facet) {
            FOR_LANES(l) {
                bool is_open = neuron->lower.at[l] < 0 && neuron->upper.at[l] > 0;
                neuron->by_facet.at[l] =
                    is_open && out[l] < -FLT_MIN ? (float)(-FACET_SHARE * out[l]) : 0;
            }
            facet_backward(facet, cone, &neuron->by_facet, &constant);
        }
        FOR_LANES(l) {
            // The side follows the coefficient itself, which may vanish in single precision.
            double a = out[l];
            double lower = neuron->lower.at[l];
            double upper = neuron->upper.at[l];
            double beta = neuron->beta.value.at[l];
            double slope = slope_of(a < 0 ? -1.0F : 1.0F, neuron->lower.at[l], neuron->upper.at[l],
                                    neuron->alpha.value.at[l]);
            double intercept = greater(-slope * lower, (1 - slope) * upper);
            neuron->coefficient.at[l] = (float)a;
            a += neuron->by_facet.at[l];
            pre[l] += a * slope - beta;
            constant.at[l] += lesser(a, 0) * intercept + beta * (beta > 0 ? lower : upper);
            error.at[l] += fabs(beta) * noise;
        }
    }
    pass->constant = constant;
    pass->error = error;
}

void ascent_evaluate(Ascent *ascent, Lanes *bounds) {
    const Cone *cone = ascent->cone;
    AscentPass pass = {.ascent = ascent};
    cone_clear(cone);
    // What meets in a slot may cancel, so each seed pays for its own share of the rounding.
    for (int l = 0; l < LANES; l++) {
        cone->slots[ascent->objective[l]].at[l] = ascent->sign[l];
        pass.error.at[l] = cone->noise[ascent->objective[l]];
    }
    for (size_t c = 0; c < ascent->constraint_count; c++) {
        const AscentConstraint *constraint = &ascent->constraints[c];
        FOR_LANES(l) {
            cone->slots[constraint->slot].at[l] += constraint->multiplier.value.at[l];
            pass.error.at[l] += constraint->multiplier.value.at[l] * cone->noise[constraint->slot];
        }
    }
    cone_backward(cone, relax, &pass, STAIRS_BY_LINES, &pass.constant, &pass.error);
    cone_minimize(cone, ascent->box, &pass.constant);
    FOR_LANES(l) {
        bounds->at[l] = pass.constant.at[l] - pass.error.at[l];
    }
}

// A step of about unit length.
static inline float adam(Dual *dual, int l, float gradient, float mean_weight,
                         float square_weight) {
    float mean = dual->mean.at[l] + mean_weight * (gradient - dual->mean.at[l]);
    float square = dual->square.at[l] + square_weight * (gradient * gradient - dual->square.at[l]);
    dual->mean.at[l] = mean;
    dual->square.at[l] = square;
    return mean / sqrtf(square + 1e-30F);
}

static inline float clamp(float value, float low, float high) {
    return value > low ? (value < high ? value : high) : low; // NaN gives `low`
}

// Runs the minimizing corner through the chosen lines: its values are the gradients.
VECTORIZED static void climb(const Cone *cone, size_t first, size_t end, void *context) {
    const AscentPass pass = *(const AscentPass *)context;
    FloatLanes typical = {{0}};
    for (size_t n = first; n < end; n++)
        FOR_LANES(l) {
            typical.at[l] +=
                fabsf(pass.ascent->neurons[n].coefficient.at[l]) / (float)(end - first);
        }
    for (size_t n = end; n-- > first;) {
        AscentNeuron *neuron = &pass.ascent->neurons[n];
        const double *pre = cone->slots[cone->neurons[n].pre].at;
        double *out = cone->slots[cone->neurons[n].out].at;
        FOR_LANES(l) {
            float v = (float)pre[l];
            float a = neuron->coefficient.at[l];
            float lower = neuron->lower.at[l];
            float upper = neuron->upper.at[l];
            float alpha = neuron->alpha.value.at[l];
            float beta = neuron->beta.value.at[l];
            float slope = slope_of(a, lower, upper, alpha);
            out[l] = slope * (v - (a < 0 && lower < 0 ? lower : 0));
            neuron->primal.at[l] += pass.primal_weight * (v - neuron->primal.at[l]);

            float step =
                adam(&neuron->alpha, l, a > 0 ? a * v : 0, pass.mean_weight, pass.square_weight);
            neuron->alpha.value.at[l] = clamp(alpha + pass.rate * step, 0, 1);

            float end_in_play = beta > 0 ? lower : beta < 0 ? upper : clamp(v, lower, upper);
            step = adam(&neuron->beta, l, end_in_play - v, pass.mean_weight, pass.square_weight);
            float moved =
                beta + BETA_RATE * pass.rate * step * (fabsf(a) + typical.at[l] + fabsf(beta));
            float side = beta != 0 ? beta : end_in_play - v;
            neuron->beta.value.at[l] = moved * side > 0 ? moved : 0;
        }
        const Facet *facet = facet_of(pass.ascent, n);
        if (!facet)
            continue;
        Lanes plane;
        facet_forward(facet, cone, &plane);
        FOR_LANES(l) {
            out[l] += neuron->by_facet.at[l] > 0 ? FACET_SHARE * (plane.at[l] - out[l]) : 0;
        }
        if (pass.ascent->tilts_facets)
            facet_tilt(pass.ascent->facets, cone->neurons[n].neuron, cone, &neuron->by_facet,
                       pass.rate);
    }
}

static void climb_constraints(const AscentPass *pass) {
    const Ascent *ascent = pass->ascent;
    for (size_t c = 0; c < ascent->constraint_count; c++) {
        AscentConstraint *constraint = &ascent->constraints[c];
        const double *value = ascent->cone->slots[constraint->slot].at;
        FOR_LANES(l) {
            float multiplier = constraint->multiplier.value.at[l];
            float step = adam(&constraint->multiplier, l, (float)value[l], pass->mean_weight,
                              pass->square_weight);
            multiplier += pass->rate * step * (constraint->unit.at[l] + multiplier);
            constraint->multiplier.value.at[l] =
                constraint->unit.at[l] > 0 ? clamp(multiplier, 0, FLT_MAX) : 0;
        }
    }
}

VECTORIZED static void keep_best_duals(Ascent *ascent, const Lanes *bounds) {
    FloatLanes rises;
    for (int l = 0; l < LANES; l++) {
        rises.at[l] = bounds->at[l] > ascent->bound.at[l] ? 1.0F : 0.0F;
        ascent->has_risen[l] |= rises.at[l] > 0;
    }
    for (size_t n = 0; n < ascent->cone->neuron_count; n++) {
        const AscentNeuron *neuron = &ascent->neurons[n];
        BestDuals *best = &ascent->best[n];
        FOR_LANES(l) {
            float coefficient = neuron->coefficient.at[l];
            float slope = slope_of(coefficient, neuron->lower.at[l], neuron->upper.at[l],
                                   neuron->alpha.value.at[l]);
            float beta = neuron->beta.value.at[l];
            best->coefficient.at[l] = rises.at[l] > 0 ? coefficient : best->coefficient.at[l];
            best->slope.at[l] = rises.at[l] > 0 ? slope : best->slope.at[l];
            best->beta.at[l] = rises.at[l] > 0 ? beta : best->beta.at[l];
            best->by_facet.at[l] = rises.at[l] > 0 ? neuron->by_facet.at[l] : best->by_facet.at[l];
        }
    }
    for (AscentConstraint *at = ascent->constraints;
         at < ascent->constraints + ascent->constraint_count; at++)
        for (int l = 0; l < LANES; l++)
            at->best.at[l] = rises.at[l] > 0 ? at->multiplier.value.at[l] : at->best.at[l];
}

static bool record_bounds(Ascent *ascent) {
    Lanes bounds;
    ascent_evaluate(ascent, &bounds);
    if (ascent->best)
        keep_best_duals(ascent, &bounds);
    bool finished = true;
    for (int l = 0; l < LANES; l++) {
        ascent->bound.at[l] = greater(bounds.at[l], ascent->bound.at[l]);
        finished &= ascent->bound.at[l] > ascent->enough.at[l];
    }
    return finished;
}

void ascent_run(Ascent *ascent, Schedule schedule, const Job *job) {
    AscentPass pass = {.ascent = ascent, .rate = schedule.first_rate};
    float decay = powf(schedule.last_rate / schedule.first_rate, 1.0F / (float)schedule.steps);
    float mean_total = 0;
    float square_total = 0;
    for (int step = 0; !record_bounds(ascent) && step < schedule.steps && !job_expired(job);
         step++) {
        mean_total = 1 + ADAM_MEAN_MEMORY * mean_total;
        square_total = 1 + ADAM_SQUARE_MEMORY * square_total;
        pass.mean_weight = 1 / mean_total;
        pass.square_weight = 1 / square_total;
        pass.primal_weight = 2 / (float)(step + 2);

        cone_take_corner(ascent->cone, ascent->box);
        cone_forward(ascent->cone, climb, &pass, STAIRS_BY_LINES);
        climb_constraints(&pass);
        pass.rate *= decay;
    }
}

static double width(const CircuitBounds *bounds, Wire wire) {
    return bounds->upper[wire] - bounds->lower[wire];
}

void ascent_bound(Ascent *ascent, const Range *box, const Wire *wires, size_t count,
                  const Wire *constraints, size_t constraint_count, Schedule schedule,
                  const Job *job, Range *found) {
    Cone *cone = ascent->cone;
    const CircuitBounds *bounds = cone->bounds;
    cone_begin(cone, bounds->ranges);
    Slot slots[WIRES_PER_PASS];
    for (size_t k = 0; k < count; k++)
        slots[k] = cone_need(cone, wires[k]);
    for (size_t c = 0; c < constraint_count; c++)
        ascent->constraints[c] = (AscentConstraint){.slot = cone_need(cone, constraints[c])};
    cone_finish(cone);
    ascent_begin(ascent, bounds->ranges, box);
    ascent->constraint_count = constraint_count;
    for (size_t l = 0; l < 2 * count; l++) {
        ascent->objective[l] = slots[l / 2];
        ascent->sign[l] = l % 2 ? -1 : 1;
        ascent->enough.at[l] = INFINITY;
        for (size_t c = 0; c < constraint_count; c++)
            ascent->constraints[c].unit.at[l] =
                (float)(width(bounds, wires[l / 2]) / (width(bounds, constraints[c]) + FLT_MIN));
    }
    if (cone->neuron_count == 0 && constraint_count == 0)
        schedule.steps = 0;
    ascent_run(ascent, schedule, job);
    for (size_t k = 0; k < count; k++)
        found[k] = (Range){ascent->bound.at[2 * k], -ascent->bound.at[2 * k + 1]};
}
