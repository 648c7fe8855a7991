// Holds each sample to the model and the region, and runs the model on it.
#include "api/certify/survey.h"
#include "frontend/region.h"
#include "frontend/text.h"

#include <math.h>

bool survey_blame(const Survey *survey, size_t sample, Error *error) {
    const milpc_data *data = survey->data;
    if (data->lines)
        error_prefix(error, "sample %zu, on line %zu: ", data->first + sample, data->lines[sample]);
    else
        error_prefix(error, "sample %zu: ", data->first + sample);
    return false;
}

static bool check_scores(const Graph *graph, Error *error) {
    size_t first = region_first_score(graph);
    for (size_t j = 1; j < graph->variable_count[ROLE_OUTPUT]; j++)
        if (graph_owner(graph, graph->variables[ROLE_OUTPUT][j])->kind == OP_LABEL)
            return FAIL(error, "Y_%zu is a label among the scores; --output picks the scores", j);
    return graph->variable_count[ROLE_OUTPUT] - first > 1 ||
           FAIL(error, "accuracy needs a score per class, but the model has only one output");
}

static bool find_class(const Graph *graph, double label, size_t *place, Error *error) {
    size_t first = region_first_score(graph);
    size_t count = graph->variable_count[ROLE_OUTPUT] - first;
    const Label *own = first ? &graph_owner(graph, graph->variables[ROLE_OUTPUT][0])->label : NULL;
    if (own && own->count != count)
        return FAIL(error, "the model has %zu classes, but %zu scores; --output picks the scores",
                    own->count, count);
    for (*place = 0; *place < count; ++*place)
        if (label == (own ? own->classes[*place] : (double)*place))
            return true;
    error_set(error, "there is no label %s: the model's classes are ", text_digits(label).text);
    if (!own)
        error_append(error, "0 to %zu", count - 1);
    for (size_t k = 0; own && k < count && k <= 20; k++)
        error_append(error, k == 20 ? ", ..." : k ? ", %.9g" : "%.9g", own->classes[k]);
    return false;
}

// A ball around such a sample may hold no point at all, and would be certified for that.
static bool check_discrete(const Graph *graph, const milpc_region *region, const double *x,
                           Error *error) {
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        if (x[i] != floor(x[i]) && graph_is_whole(graph, graph->variables[ROLE_INPUT][i]))
            return FAIL(error, "X_%zu = %s must be a whole number", i, text_digits(x[i]).text);
    for (size_t g = 0; g < region->one_hot_count; g++) {
        const milpc_indices *group = &region->one_hot[g];
        double sum = 0;
        for (size_t k = 0; k < group->count; k++)
            sum += x[group->values[k]] < 0 ? INFINITY : x[group->values[k]];
        if (group->count && sum != 1)
            return FAIL(error, "the group of X_%zu is not one-hot", group->values[0]);
    }
    return true;
}

static bool check_units(const Survey *survey, const double *x, Error *error) {
    const milpc_box *box = &survey->plan->region.box;
    Intervals clip = {box->lower, box->upper, box->count};
    bool ok =
        region_check_center(&survey->model->problem.graph, x, box->count ? &clip : NULL, error);
    for (size_t i = 0; ok && survey->data->is_bytes && !box->count && i < survey->size; i++)
        ok = x[i] <= 1 || FAIL(error, "the units of its values are not clear");
    if (!ok && survey->data->is_bytes)
        error_append(error, "\nfor uint8 data, give --clip=0:255 and --eps in those units, with "
                            "--std 255 if the model takes 0 to 1");
    return ok;
}

// `marked` is the model's graph with the region's integers.
static bool classify(const Survey *survey, const Graph *marked, size_t sample, Error *error) {
    const Graph *graph = &survey->model->problem.graph;
    SampleState *state = &survey->samples[sample];
    milpc_vector x = {survey_center(survey, sample), survey->size, survey->data->shape};
    TRY(check_inputs(graph, &x, error) && check_units(survey, x.values, error) &&
        check_discrete(marked, &survey->plan->region, x.values, error) &&
        find_class(graph, survey->data->labels[sample], &state->label, error));
    Arena arena = {0};
    milpc_vector y = {0};
    bool ok = evaluate_outputs(graph, x.values, &arena, &y, error);
    size_t first = region_first_score(graph);
    state->correct = ok;
    for (size_t j = first; ok && j < y.count; j++)
        state->correct &= j == first + state->label || y.values[j] < y.values[first + state->label];
    arena_free(&arena);
    return ok;
}

bool survey_classify(Survey *survey, Error *error) {
    const milpc_region *region = &survey->plan->region;
    milpc_problem marked = problem_borrow(survey->model);
    bool ok = check_scores(&marked.problem.graph, error) &&
              mark_integers(&marked, region->integers, error);
    for (size_t g = 0; ok && g < region->one_hot_count; g++)
        ok = mark_integers(&marked, region->one_hot[g], error);
    // There is no report without these, so the deadline does not end them.
    Job job = survey->call->job;
    job.deadline = INFINITY;
    size_t count = survey->data->count;
    for (size_t s = 0; ok && s < count; s++) {
        job_report(&job, (Progress){"clean", s, count, .bound = NAN, .incumbent = NAN});
        ok = job_expired(&job) ? FAIL(error, "stopped before the clean accuracy was known")
                               : classify(survey, &marked.problem.graph, s, error) ||
                                     survey_blame(survey, s, error);
    }
    problem_release(&marked);
    return ok;
}
