// The order of work: the cheap search on every sample, then rounds with ever more time.
#include "api/certify/survey.h"
#include "api/solve.h"
#include "support/decimal.h"
#include "support/inexact.h"
#include "support/rounding.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A search starts afresh in each round, so the rounds before its last add a third to that one.
enum { FIRST_ROUND_SECONDS = 1, ROUND_GROWTH = 4 };

typedef struct {
    const Survey *survey;
    double seconds; // for each question; 0 in the cheap round
    size_t *waiting, count;
    int threads; // for each question
    atomic_size_t next, done;
    atomic_bool failed;
    Error *error;
} SurveyRound;

static double most_seconds(const Survey *survey) {
    return survey->plan->seconds > 0 ? survey->plan->seconds : INFINITY;
}

// NULL after a failure.
static milpc_answer *ask(const SurveyRound *round, size_t sample, double eps, const char *proof,
                         Error *error) {
    const Survey *survey = round->survey;
    milpc_region region = survey->plan->region;
    region.center = (milpc_vector){survey_center(survey, sample), .count = survey->size};
    region.eps = eps;
    region.labelling = MILPC_LABEL_GIVEN;
    region.label = survey->samples[sample].label;
    milpc_options options = survey->call->options;
    options.threads = round->threads;
    options.progress = NULL;
    options.proof = proof;
    options.timeout = fmin(proof || !round->seconds ? most_seconds(survey) : round->seconds,
                           fmax(0, survey->call->job.deadline - clock_now()));
    ApiCall call;
    milpc_problem ball = {0};
    Question question = {QUESTION_VERIFY, &ball, .no_branching = !proof && !round->seconds};
    bool ok = call_begin(&call, &options, NULL) &&
              problem_around(survey->model, &region, &ball, &call.error) &&
              (proof ? question_prove : question_answer)(&call, &question);
    milpc_answer *answer = NULL;
    if (call_end(&call, ok, &answer))
        error_set(error, "at eps %s: %s", number_text(eps).text,
                  ok ? "out of memory" : call.error.message);
    problem_release(&ball);
    return answer;
}

// Never too small.
static double distance(const Survey *survey, const double *center, const double *x) {
    milpc_norm norm = survey->plan->region.norm;
    double total = 0;
    for (size_t i = 0; i < survey->size; i++) {
        double step = x[i] == center[i] ? 0 : add_up(fmax(x[i], center[i]), -fmin(x[i], center[i]));
        total = norm == MILPC_NORM_INF
                    ? fmax(total, step)
                    : add_up(total, norm == MILPC_NORM_1 ? step : multiply_up(step, step));
    }
    return norm == MILPC_NORM_2 && total > 0 ? round_up(sqrt(total)) : total;
}

static bool save_point(const Survey *survey, const double *x, const char *path, Error *error) {
    milpc_error failure;
    return !milpc_write_inputs(survey->model, &(milpc_vector){x, .count = survey->size}, path,
                               &failure) ||
           FAIL(error, "%s", failure.message);
}

static bool keep_counterexample(const Survey *survey, size_t sample, const double *x,
                                Finding finding, Error *error) {
    SampleState *state = &survey->samples[sample];
    const char *folder = survey->plan->counterexamples;
    double farther = state->broken;
    finding.eps = fmin(finding.eps, distance(survey, survey_center(survey, sample), x));
    state->x = state->x ? state->x : malloc(survey->size * sizeof *x);
    if (!state->x)
        return FAIL_MEMORY(error);
    memcpy(state->x, x, survey->size * sizeof *x);
    TRY(!folder ||
        save_point(survey, x, survey_path(survey, folder, sample, finding.eps, "npy").text, error));
    TRY(survey_record(survey, sample, finding, error));
    if (folder && isfinite(farther))
        (void)unlink(survey_path(survey, folder, sample, farther, "npy").text);
    return true;
}

// The middle one of those that the round has yet to try, whose answer settles half of them; or NaN.
static double next_radius(const SurveyRound *round, size_t sample) {
    const SampleState *state = &round->survey->samples[sample];
    const milpc_vector *radii = &round->survey->plan->radii;
    double open[MAX_RADII];
    size_t count = 0;
    for (size_t r = 0; r < radii->count; r++)
        if (state->safe < radii->values[r] && radii->values[r] < state->broken &&
            state->tried[r] < round->seconds)
            open[count++] = radii->values[r];
    return count ? open[state->correct ? count / 2 : 0] : NAN;
}

static bool decide(const SurveyRound *round, size_t sample, double eps, Error *error) {
    const Survey *survey = round->survey;
    milpc_answer *answer = ask(round, sample, eps, NULL, error);
    TRY(answer);
    Finding finding = {answer->outcome, eps, round->seconds};
    if (finding.outcome == MILPC_UNKNOWN && !round->seconds)
        finding.outcome = MILPC_TIMED_OUT;
    // The end of the whole run says nothing of what the round's time would have done.
    bool cut_short = finding.outcome != MILPC_INFEASIBLE && job_expired(&survey->call->job);
    bool ok = finding.outcome == MILPC_SOLVED
                  ? keep_counterexample(survey, sample, answer->x.values, finding, error)
                  : cut_short || survey_record(survey, sample, finding, error);
    milpc_free(answer);
    return ok;
}

// It replaces the proof at the radius `smaller`, which may be NaN.
static bool prove(const SurveyRound *round, size_t sample, double smaller, Error *error) {
    const Survey *survey = round->survey;
    const char *folder = survey->plan->proofs;
    double eps = survey_certified_radius(survey, sample);
    milpc_answer *answer =
        ask(round, sample, eps, survey_path(survey, folder, sample, eps, "proof").text, error);
    TRY(answer);
    bool written = answer->has_proof;
    bool refuted = answer->outcome == MILPC_SOLVED;
    milpc_free(answer);
    if (!written)
        return !refuted || FAIL(error, "the proof's search contradicts an unsat");
    if (smaller < eps) {
        (void)unlink(survey_path(survey, folder, sample, smaller, "proof").text);
        (void)unlink(survey_path(survey, folder, sample, smaller, "npy").text);
    }
    return save_point(survey, survey_center(survey, sample),
                      survey_path(survey, folder, sample, eps, "npy").text, error);
}

static bool take_turn(const SurveyRound *round, size_t sample, Error *error) {
    const Survey *survey = round->survey;
    const Job *job = &survey->call->job;
    double before = survey_certified_radius(survey, sample);
    while (!job_expired(job) && !isnan(next_radius(round, sample)))
        TRY(decide(round, sample, next_radius(round, sample), error));
    return job_expired(job) || !survey_lacks_proof(survey, sample) ||
           prove(round, sample, before, error);
}

static void work(void *shared, int thread) {
    SurveyRound *round = shared;
    const Job *job = &round->survey->call->job;
    const char *phase = round->seconds ? "search" : "attack and bounds";
    for (size_t k; !round->failed && !job_expired(job) && (k = round->next++) < round->count;) {
        if (thread == 0)
            job_report(
                job, (Progress){phase, round->done, round->count, .bound = NAN, .incumbent = NAN});
        Error error;
        if (!take_turn(round, round->waiting[k], &error) &&
            !atomic_exchange(&round->failed, true)) {
            survey_blame(round->survey, round->waiting[k], &error);
            *round->error = error;
        }
        round->done++;
    }
}

// Lists the samples that have work left in the round.
static void find_waiting(SurveyRound *round) {
    for (size_t s = 0; s < round->survey->data->count; s++)
        if (!isnan(next_radius(round, s)) ||
            (!round->seconds && survey_lacks_proof(round->survey, s)))
            round->waiting[round->count++] = s;
}

bool survey_work(Survey *survey, Error *error) {
    const Job *job = &survey->call->job;
    size_t *waiting = NEW(&survey->arena, size_t, survey->data->count);
    TRY(arena_ok(&survey->arena, error));
    for (double seconds = 0; !job_expired(job);) {
        SurveyRound round = {survey, seconds, waiting, .error = error};
        find_waiting(&round);
        // Samples share out better than one search does, as long as there are enough of them.
        bool apart = round.count >= (size_t)job->threads;
        round.threads = apart ? 1 : job->threads;
        if (apart)
            job_share(job, work, &round);
        else
            work(&round, 0);
        TRY(!round.failed);
        SurveyRound last = {survey, most_seconds(survey), .waiting = waiting};
        find_waiting(&last);
        if (!last.count || survey->plan->no_branching)
            break;
        seconds = fmin(seconds ? seconds * ROUND_GROWTH : FIRST_ROUND_SECONDS, last.seconds);
    }
    return true;
}
