// What each answer says of the other radii, and the file that keeps the answers between runs.
#include "api/certify/survey.h"
#include "frontend/table.h"
#include "frontend/text.h"
#include "support/decimal.h"
#include "support/file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HEADER[] = "sample,eps,verdict,allowed,question\n";
static const char *const VERDICTS[] = {[MILPC_UNKNOWN] = "unknown",
                                       [MILPC_TIMED_OUT] = "timed-out",
                                       [MILPC_INFEASIBLE] = "unsat",
                                       [MILPC_SOLVED] = "sat"};

static bool learn(const Survey *survey, size_t sample, Finding finding, Error *error) {
    SampleState *state = &survey->samples[sample];
    const milpc_vector *radii = &survey->plan->radii;
    if (finding.outcome == MILPC_INFEASIBLE)
        state->safe = fmax(state->safe, finding.eps);
    if (finding.outcome == MILPC_SOLVED)
        state->broken = fmin(state->broken, finding.eps);
    for (size_t r = 0; r < radii->count; r++)
        if (radii->values[r] == finding.eps)
            state->tried[r] = fmax(state->tried[r],
                                   finding.outcome == MILPC_UNKNOWN ? INFINITY : finding.seconds);
    return state->safe < state->broken ||
           FAIL(error, "an unsat at %s contradicts a sat at %s", number_text(state->safe).text,
                number_text(state->broken).text);
}

double survey_certified_radius(const Survey *survey, size_t sample) {
    const milpc_vector *radii = &survey->plan->radii;
    double largest = NAN;
    for (size_t r = 0; r < radii->count && radii->values[r] <= survey->samples[sample].safe; r++)
        largest = radii->values[r];
    return largest;
}

bool survey_lacks_proof(const Survey *survey, size_t sample) {
    const char *folder = survey->plan->proofs;
    double eps = survey_certified_radius(survey, sample);
    return folder && !isnan(eps) &&
           !(file_is_regular(survey_path(survey, folder, sample, eps, "proof").text) &&
             file_is_regular(survey_path(survey, folder, sample, eps, "npy").text));
}

static bool read_whole_cell(const char *cell, double *value) {
    return text_number(cell, value) == strchr(cell, '\0') && *value >= 0;
}

// The header, and the lines of other questions, are passed over.
static bool recall(void *context, const WideRow *row, Error *error) {
    const Survey *survey = context;
    double number = 0;
    if (row->count != 5 || !read_whole_cell(row->cells[0], &number))
        return true;
    number -= (double)survey->data->first;
    if (number < 0 || number >= (double)survey->data->count ||
        strcmp(row->cells[4], survey->samples[(size_t)number].key.text) != 0)
        return true;
    size_t sample = (size_t)number;
    Finding finding = {0};
    while (finding.outcome <= MILPC_SOLVED && strcmp(row->cells[2], VERDICTS[finding.outcome]) != 0)
        finding.outcome++;
    if (finding.outcome > MILPC_SOLVED || !read_whole_cell(row->cells[1], &finding.eps) ||
        !read_whole_cell(row->cells[3], &finding.seconds))
        return FAIL(error, "this line is damaged");
    const char *folder = survey->plan->counterexamples;
    if (finding.outcome == MILPC_SOLVED && folder &&
        !file_is_regular(survey_path(survey, folder, sample, finding.eps, "npy").text))
        return true;
    return learn(survey, sample, finding, error);
}

static bool fail_system(const Survey *survey, Error *error) {
    return FAIL(error, "%s: %s", survey->plan->results, strerror(errno));
}

// Drops a last line that a kill left unfinished.
static bool read_results(Survey *survey, Bytes bytes, Error *error) {
    const char *path = survey->plan->results;
    int file = fileno(survey->results);
    if (lseek(file, 0, SEEK_END) != (off_t)bytes.size ||
        (bytes.size && strncmp(text_skip_mark(bytes.data), HEADER, strlen(HEADER) - 1) != 0))
        return FAIL(error, "%s: exists, and does not hold the results of certify", path);
    while (bytes.size && bytes.data[bytes.size - 1] != '\n')
        bytes.data[--bytes.size] = '\0';
    TRY(table_scan(path, bytes.data, bytes.size, ',', recall, survey, error));
    return (ftruncate(file, (off_t)bytes.size) == 0 &&
            fputs(bytes.size ? "" : HEADER, survey->results) != EOF &&
            fflush(survey->results) == 0) ||
           fail_system(survey, error);
}

bool survey_resume(Survey *survey, Error *error) {
    const char *path = survey->plan->results;
    if (!path)
        return true;
    survey->results = fopen(path, "ae");
    if (!survey->results)
        return fail_system(survey, error);
    if (!file_is_regular(path))
        return true;
    if (!file_lock(survey->results))
        return FAIL(error, "%s: another run is writing to it", path);
    Bytes bytes;
    TRY(file_read(path, MAX_TABLE_BYTES, &bytes, error));
    bool ok = read_results(survey, bytes, error);
    free(bytes.data);
    return ok;
}

// The line outlives a kill. Waiting for the disk as well would take longer than most answers.
bool survey_record(const Survey *survey, size_t sample, Finding finding, Error *error) {
    TRY(learn(survey, sample, finding, error));
    return !survey->results ||
           (fprintf(survey->results, "%zu,%s,%s,%s,%s\n", survey->data->first + sample,
                    number_text(finding.eps).text, VERDICTS[finding.outcome],
                    number_text(finding.seconds).text, survey->samples[sample].key.text) > 0 &&
            fflush(survey->results) == 0) ||
           fail_system(survey, error);
}
