// From a plan to the accuracies.
#include "api/certify/survey.h"
#include "frontend/sheet.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_FILE_NAME = 160 };

static bool check_plan(const milpc_plan *plan, const milpc_options *options, Error *error) {
    const milpc_vector *radii = &plan->radii;
    if (!radii->count || radii->count > MAX_RADII)
        return FAIL(error, "give 1 to %d radii, not %zu", MAX_RADII, radii->count);
    for (size_t r = 0; r < radii->count; r++) {
        if (!(radii->values[r] >= 0) || isinf(radii->values[r]))
            return FAIL(error, "eps must be finite and at least 0, not %g", radii->values[r]);
        if (r && radii->values[r] <= radii->values[r - 1])
            return FAIL(error, "the radii must rise");
    }
    if (options->method == MILPC_METHOD_MILP)
        return FAIL(error, "certify takes only the default method");
    return !options->proof || FAIL(error, "certify writes its proofs into the plan's folder");
}

static bool prepare_folder(const char *folder, Error *error) {
    if (!folder)
        return true;
    struct stat found;
    if (strlen(folder) > PATH_MAX - LONGEST_FILE_NAME)
        return FAIL(error, "%.200s: %s", folder, strerror(ENAMETOOLONG));
    if ((mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST) || stat(folder, &found) != 0 ||
        access(folder, W_OK) != 0)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    return S_ISDIR(found.st_mode) || FAIL(error, "%s: %s", folder, strerror(ENOTDIR));
}

static bool begin(Survey *survey, const milpc_network *network, Error *error) {
    const milpc_data *data = survey->data;
    if (!data->count || data->count > MAX_SAMPLES)
        return FAIL(error, "give 1 to %d samples, not %zu", MAX_SAMPLES, data->count);
    if ((unsigned)data->shape.rank > MILPC_MAX_RANK)
        return FAIL(error, "a sample has at most %d axes", MILPC_MAX_RANK);
    survey->size = 1;
    for (int axis = 0; axis < data->shape.rank; axis++)
        survey->size *= (size_t)data->shape.dims[axis];
    milpc_error failure;
    if (milpc_open(network, 1, &(milpc_region){.real = survey->plan->region.real}, &survey->model,
                   &failure))
        return FAIL(error, "%s", failure.message);
    size_t radii = survey->plan->radii.count;
    double *tried = NEW(&survey->arena, double, data->count *radii);
    survey->samples = NEW(&survey->arena, SampleState, data->count);
    TRY(arena_ok(&survey->arena, error));
    for (size_t i = 0; i < data->count * radii; i++)
        tried[i] = -1;
    for (size_t s = 0; s < data->count; s++)
        survey->samples[s] =
            (SampleState){.safe = -INFINITY, .broken = INFINITY, .tried = tried + s * radii};
    return true;
}

static milpc_sample publish_sample(const Survey *survey, size_t s, Arena *arena) {
    const SampleState *state = &survey->samples[s];
    const milpc_plan *plan = survey->plan;
    milpc_outcome *outcomes = NEW(arena, milpc_outcome, plan->radii.count);
    for (size_t r = 0; outcomes && r < plan->radii.count; r++)
        outcomes[r] = plan->radii.values[r] <= state->safe     ? MILPC_INFEASIBLE
                      : plan->radii.values[r] >= state->broken ? MILPC_SOLVED
                      : isinf(state->tried[r])                 ? MILPC_UNKNOWN
                                                               : MILPC_TIMED_OUT;
    milpc_sample sample = {state->label, state->correct, outcomes,
                           isfinite(state->safe) ? state->safe : NAN,
                           .broken = isfinite(state->broken) ? state->broken : NAN};
    if (state->x)
        sample.x =
            (milpc_vector){COPY(arena, double, state->x, survey->size), .count = survey->size};
    if (plan->counterexamples && isfinite(state->broken))
        sample.counterexample = arena_format(
            arena, "%s", survey_path(survey, plan->counterexamples, s, state->broken, "npy").text);
    double eps = survey_certified_radius(survey, s);
    if (plan->proofs && !isnan(eps) && !survey_lacks_proof(survey, s)) {
        sample.proof =
            arena_format(arena, "%s", survey_path(survey, plan->proofs, s, eps, "proof").text);
        sample.center =
            arena_format(arena, "%s", survey_path(survey, plan->proofs, s, eps, "npy").text);
    }
    return sample;
}

static bool publish(const Survey *survey, Error *error) {
    milpc_certification *result = call_result(survey->call, sizeof *result, NULL);
    TRY(result);
    Arena *arena = result_arena(result);
    const milpc_vector *radii = &survey->plan->radii;
    milpc_sample *samples = NEW(arena, milpc_sample, survey->data->count);
    milpc_accuracy *accuracies = NEW(arena, milpc_accuracy, radii->count);
    TRY(arena_ok(arena, error));
    *result = (milpc_certification){samples,
                                    survey->data->count,
                                    0,
                                    accuracies,
                                    radii->count,
                                    .identity = arena_format(arena, "%s", survey->identity.text)};
    for (size_t r = 0; r < radii->count; r++)
        accuracies[r].eps = radii->values[r];
    for (size_t s = 0; s < result->count; s++) {
        samples[s] = publish_sample(survey, s, arena);
        TRY(arena_ok(arena, error));
        result->clean += samples[s].correct;
        result->missing_proofs += survey_lacks_proof(survey, s);
        for (size_t r = 0; samples[s].correct && r < radii->count; r++) {
            accuracies[r].attacked += samples[s].outcomes[r] != MILPC_SOLVED;
            accuracies[r].certified += samples[s].outcomes[r] == MILPC_INFEASIBLE;
            accuracies[r].unknown += samples[s].outcomes[r] == MILPC_UNKNOWN;
        }
    }
    return true;
}

static bool certify(ApiCall *call, const milpc_network *network, const milpc_data *data,
                    const milpc_plan *plan) {
    Error *error = &call->error;
    Survey survey = {call, data, .plan = plan};
    bool ok = check_plan(plan, &call->options, error) && begin(&survey, network, error) &&
              survey_match_columns(&survey, error) && survey_classify(&survey, error) &&
              survey_identify(&survey, network, error) &&
              prepare_folder(plan->counterexamples, error) && prepare_folder(plan->proofs, error) &&
              survey_resume(&survey, error) && survey_work(&survey, error) &&
              publish(&survey, error);
    if (survey.results)
        (void)fclose(survey.results);
    for (size_t s = 0; survey.samples && s < data->count; s++)
        free(survey.samples[s].x);
    arena_free(&survey.arena);
    milpc_free(survey.model);
    return ok;
}

milpc_status milpc_certify(const milpc_network *network, const milpc_data *data,
                           const milpc_plan *plan, const milpc_options *options,
                           milpc_certification **certification, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, options, error) && certify(&call, network, data, plan);
    return call_end(&call, ok, certification);
}
