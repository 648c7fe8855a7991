#include "mrf/search/state.h"

#include "mrf/search/labelling.h"
#include "support/rounding.h"

#include <string.h>

// Relative, or absolute below 1.
#define RELAXATION_TOLERANCE 1e-5

bool map_begin(const Field *field, const MapSettings *settings, const Job *job, MapSearch *search,
               Error *error) {
    *search = (MapSearch){.given = field,
                          .settings = *settings,
                          .job = job,
                          .solver = solver_new(),
                          .energy = INFINITY,
                          .bound = -INFINITY,
                          .method = "none"};
    search->y = NEW(&search->arena, double, field->node_count);
    search->labels = NEW(&search->arena, uint32_t, field->variable_count);
    search->given_labels = NEW(&search->arena, uint32_t, field->variable_count);
    search->best_labels = NEW(&search->arena, uint32_t, field->variable_count);
    return search->solver ? arena_ok(&search->arena, error) : FAIL_MEMORY(error);
}

void map_end(MapSearch *search) {
    solver_free(search->solver);
    field_free(&search->field);
    arena_free(&search->arena);
}

static void offer_labels(MapSearch *search, const Field *field) {
    for (uint32_t a = 0; a < field->variable_count; a++)
        search->given_labels[a] = field->label[field->first_node[a] + search->labels[a]];
    double energy = field_energy(search->given, search->given_labels);
    if (energy < search->energy) {
        search->energy = energy;
        memcpy(search->best_labels, search->given_labels, field->variable_count * sizeof(uint32_t));
    }
}

void map_round(MapSearch *search) {
    labelling_round(&search->field, search->y, search->job, search->labels);
    offer_labels(search, &search->field);
}

void map_descend(MapSearch *search, const Field *field) {
    memset(search->y, 0, field->node_count * sizeof *search->y);
    for (uint32_t a = 0; a < field->variable_count; a++)
        search->y[field->first_node[a] + search->labels[a]] = 1;
    labelling_round(field, search->y, search->job, search->labels);
    offer_labels(search, field);
}

void map_anneal(MapSearch *search, double sweeps, double most_work) {
    const Field *field = &search->field;
    double work = field->variable_count + 4.0 * field->edge_count +
                  8.0 * (double)field->first_incident[field->variable_count];
    memset(search->labels, 0, field->variable_count * sizeof *search->labels);
    labelling_anneal(field, (size_t)lesser(sweeps, most_work / work), search->job, search->labels);
    map_descend(search, field);
}

void map_round_values(MapSearch *search, const FieldModel *model, const double *values) {
    const Field *field = &search->field;
    for (uint32_t a = 0; a < field->variable_count; a++)
        for (uint32_t i = 0; i < field_labels(field, a); i++)
            search->y[field->first_node[a] + i] = model_weight(model, values, a, i);
    map_round(search);
}

void map_offer_bound(MapSearch *search, double bound, const char *method) {
    // What was pruned is no better than the best labelling.
    bound = lesser(bound, search->energy);
    if (bound > search->bound) {
        search->bound = bound;
        search->method = method;
    }
    job_report(search->job, (Progress){.phase = method,
                                       .bound = isinf(search->bound) ? NAN : search->bound,
                                       .incumbent = isinf(search->energy) ? NAN : search->energy});
}

static bool is_within(double bound, double value, double gap) {
    return isfinite(value) && value - bound <= gap_allowance(gap, value);
}

bool map_settles(const MapSearch *search, double bound) {
    return bound == INFINITY || is_within(bound, search->energy, search->settings.gap);
}

bool map_certifies(const MapSearch *search, double objective) {
    return is_within(search->bound, objective, RELAXATION_TOLERANCE);
}
