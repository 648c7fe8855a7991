#include "mrf/search/map.h"

#include "mrf/consistency.h"
#include "mrf/reduce.h"
#include "mrf/relaxations/convex.h"
#include "mrf/search/state.h"
#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

static bool is_quadratic(Relaxation relaxation) {
    return relaxation == RELAXATION_QP_RL || relaxation == RELAXATION_SOCP_MS;
}

static bool admits(const Field *field, Relaxation relaxation, Error *error) {
    static const char *const FOR_PAIRS[RELAXATION_COUNT] = {
        [RELAXATION_QP_RL] = "qp-rl",       [RELAXATION_SOCP_MS] = "socp-ms",
        [RELAXATION_SDP_L] = "sdp-l",       [RELAXATION_SOCP_C] = "socp-c",
        [RELAXATION_LP_CYCLE] = "lp-cycle", [RELAXATION_SOCP_Q] = "socp-q"};
    if (!field->hyperedge_count || !FOR_PAIRS[relaxation])
        return true;
    const Factor *factor = field->hyperedges;
    error_set(error,
              "%s is defined for pairwise fields, and this one has a factor over the %u variables",
              FOR_PAIRS[relaxation], factor->arity);
    for (uint32_t k = 0; k < factor->arity; k++)
        error_append(error, " %u", factor->scope[k]);
    error_append(error, "; the exact search and lp-s take any factor");
    return false;
}

static void spread_evenly(MapSearch *search) {
    const Field *field = &search->field;
    for (uint32_t a = 0; a < field->variable_count; a++)
        for (uint32_t p = field->first_node[a]; p < field->first_node[a + 1]; p++)
            search->y[p] = 1.0 / field_labels(field, a);
}

static bool relax_in_one_piece(MapSearch *search, bool *converged, Error *error) {
    ConvexResult result;
    spread_evenly(search);
    TRY((is_quadratic(search->settings.relaxation) ? solve_quadratic : solve_semidefinite)(
        &search->field, search->solver, search->job, search->y, &result, error));
    map_round(search);
    map_offer_bound(search, result.bound, "duals");
    *converged = map_certifies(search, result.objective);
    return true;
}

static bool relax_by_cuts(MapSearch *search, bool *converged, Error *error) {
    FieldModel model;
    bool compact = field_largest_cost(&search->field) <= LARGEST_MODERATE_COST;
    Cutting cutting = {0};
    bool ok = map_cut(search, compact, &model, &cutting, error);
    *converged = cutting.converged;
    model_free(&model);
    if (ok && !*converged && isinf(search->energy)) {
        spread_evenly(search);
        map_round(search);
    }
    return ok;
}

static bool run(MapSearch *search, bool *converged, Error *error) {
    Relaxation relaxation = search->settings.relaxation;
    TRY(admits(search->given, relaxation, error));
    // Folding changes the convex term of the QP, and the value of no other relaxation.
    TRY(field_reduce(search->given, !is_quadratic(relaxation), &search->field, error));
    double floor = field_floor(&search->field);
    if (isinf(floor)) {
        map_offer_bound(search, floor, "tables");
        return true;
    }
    if (is_quadratic(relaxation) || relaxation == RELAXATION_SDP_L)
        return relax_in_one_piece(search, converged, error);
    map_offer_bound(search, floor, "tables");
    if (map_is_closed(search))
        return true;
    return relaxation == RELAXATION_NONE ? map_exact(search, error)
                                         : relax_by_cuts(search, converged, error);
}

static bool conclude(const MapSearch *search, bool converged, MapAnswer *answer, Error *error) {
    if (search->bound == INFINITY)
        answer->outcome = OUTCOME_INFEASIBLE;
    else if (converged || map_is_closed(search))
        answer->outcome = OUTCOME_SOLVED;
    else if (job_expired(search->job))
        answer->outcome = OUTCOME_TIMED_OUT;
    answer->method = search->method;
    answer->bound = isinf(search->bound) ? NAN : lesser(search->bound, search->energy);
    if (answer->outcome == OUTCOME_INFEASIBLE)
        return field_propagate(search->given, NULL, &answer->emptied, error);
    if (isinf(search->energy))
        return true;
    size_t bytes = search->given->variable_count * sizeof *answer->labels;
    answer->labels = malloc(bytes + 1);
    if (!answer->labels)
        return FAIL_MEMORY(error);
    memcpy(answer->labels, search->best_labels, bytes);
    answer->energy = search->energy;
    return true;
}

// A wider gap would leave a relaxation short of its value, and none is out of rounding's reach.
static double usable_gap(const MapSettings *settings) {
    return settings->relaxation == RELAXATION_NONE ? greater(settings->gap, SMALLEST_GAP) : 1e-7;
}

bool map_solve(const Field *field, const MapSettings *settings, const Job *job, MapAnswer *answer,
               Error *error) {
    *answer = (MapAnswer){.bound = NAN, .energy = NAN, .emptied = NO_VARIABLE};
    MapSettings used = *settings;
    used.gap = usable_gap(settings);
    used.bucket_entries = used.bucket_entries ? used.bucket_entries : BUCKET_ENTRIES;
    MapSearch search;
    bool converged = false;
    bool ok = map_begin(field, &used, job, &search, error) && run(&search, &converged, error) &&
              conclude(&search, converged, answer, error);
    map_end(&search);
    return ok;
}

static bool fail_infeasible(const Field *field, Error *error) {
    uint32_t emptied = NO_VARIABLE;
    TRY(field_propagate(field, NULL, &emptied, error));
    error_set(error, "a table of the field allows nothing, so it is infeasible");
    if (emptied != NO_VARIABLE)
        error_append(error, ": variable %u has no label left", emptied);
    return false;
}

static bool compile(MapSearch *search, FieldModel *model, Error *error) {
    Relaxation relaxation = search->settings.relaxation;
    if (relaxation != RELAXATION_NONE && relaxation != RELAXATION_LP_S &&
        relaxation != RELAXATION_LP_CYCLE)
        return FAIL(error, "only the integer program, lp-s and lp-cycle are linear programs");
    TRY(admits(search->given, relaxation, error) &&
        field_reduce(search->given, false, &search->field, error));
    if (isinf(field_floor(&search->field)))
        return fail_infeasible(search->given, error);
    Cutting cutting = {.converged = true};
    if (relaxation == RELAXATION_LP_CYCLE)
        TRY(map_cut(search, false, model, &cutting, error));
    else
        TRY(model_lower(&search->field, false, search->job, model, error));
    if (job_expired(search->job))
        return FAIL(error, "the time ran out before the program was whole");
    if (!cutting.converged && !map_is_closed(search))
        return FAIL(error, "Clp failed before every cycle inequality held");
    if (relaxation != RELAXATION_NONE && model->program.column_count)
        memset(model->program.integer, 0, model->program.column_count * sizeof(bool));
    return true;
}

bool map_compile(const Field *field, Relaxation relaxation, const char *prefix, const Job *job,
                 Program *program, Error *error) {
    MapSettings settings = {.relaxation = relaxation};
    settings.gap = usable_gap(&settings);
    MapSearch search;
    FieldModel model = {0};
    bool ok = map_begin(field, &settings, job, &search, error) && compile(&search, &model, error) &&
              model_prefix_names(&model, prefix, error);
    *program = model.program;
    model.program = (Program){0};
    model_free(&model);
    map_end(&search);
    return ok;
}
