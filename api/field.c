// Random fields: opening, printing, compiling and solving them.
#include "api/problem.h"
#include "api/program.h"
#include "mrf/dump.h"
#include "mrf/search/map.h"
#include "mrf/uai.h"

#include <stdlib.h>

struct milpc_field {
    Field field;
};

bool milpc_is_field_path(const char *path) {
    return uai_is_field_path(path);
}

static void release_field(void *opened) {
    field_free(&((milpc_field *)opened)->field);
}

static bool open_field(ApiCall *call, const char *path, const char *evidence_path) {
    milpc_field *opened = call_result(call, sizeof *opened, release_field);
    TRY(opened && uai_read(path, &opened->field, &call->error));
    return !evidence_path || uai_read_evidence(evidence_path, &opened->field, &call->error);
}

milpc_status milpc_open_field(const char *path, const char *evidence_path, milpc_field **field,
                              milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && open_field(&call, path, evidence_path);
    return call_end(&call, ok, field);
}

static bool fill_with_field(FILE *stream, const void *field, Error *error) {
    (void)error;
    dump_field(field, stream);
    return true;
}

milpc_status milpc_dump_field(const milpc_field *field, milpc_text **text, milpc_error *error) {
    ApiCall call;
    bool ok =
        call_begin(&call, NULL, error) && call_text_result(&call, fill_with_field, &field->field);
    return call_end(&call, ok, text);
}

static bool settings_of(ApiCall *call, milpc_relaxation relaxation, int clique,
                        MapSettings *settings) {
    static const Relaxation RELAXATIONS[RELAXATION_COUNT] = {
        [MILPC_EXACT] = RELAXATION_NONE,        [MILPC_QP_RL] = RELAXATION_QP_RL,
        [MILPC_SOCP_MS] = RELAXATION_SOCP_MS,   [MILPC_SDP_L] = RELAXATION_SDP_L,
        [MILPC_LP_S] = RELAXATION_LP_S,         [MILPC_SOCP_C] = RELAXATION_SOCP_C,
        [MILPC_LP_CYCLE] = RELAXATION_LP_CYCLE, [MILPC_SOCP_Q] = RELAXATION_SOCP_Q};
    if ((unsigned)relaxation >= RELAXATION_COUNT)
        return FAIL(&call->error, "there is no relaxation %d", (int)relaxation);
    if (clique && (clique < MIN_CLIQUE || clique > MAX_CLIQUE))
        return FAIL(&call->error, "a clique has %d to %d variables, not %d", MIN_CLIQUE, MAX_CLIQUE,
                    clique);
    *settings = (MapSettings){.relaxation = RELAXATIONS[relaxation],
                              .clique = clique ? (uint32_t)clique : MIN_CLIQUE,
                              .gap = call->options.gap};
    return true;
}

static bool publish(ApiCall *call, const Field *field, const MapAnswer *found) {
    milpc_map_answer *answer = call_result(call, sizeof *answer, NULL);
    TRY(answer);
    *answer = (milpc_map_answer){.outcome = public_outcome(found->outcome),
                                 .method = found->method,
                                 .bound = found->bound,
                                 .energy = found->energy,
                                 .variable_count = field->variable_count};
    if (found->emptied != NO_VARIABLE)
        answer->reason =
            arena_format(result_arena(answer), "variable %u has no label left", found->emptied);
    if (found->labels)
        answer->labels = COPY(result_arena(answer), uint32_t, found->labels, field->variable_count);
    return true;
}

milpc_status milpc_map(const milpc_field *field, milpc_relaxation relaxation, int clique,
                       const milpc_options *options, milpc_map_answer **answer,
                       milpc_error *error) {
    ApiCall call;
    MapSettings settings;
    MapAnswer found = {0};
    bool ok = call_begin(&call, options, error) &&
              settings_of(&call, relaxation, clique, &settings) &&
              map_solve(&field->field, &settings, &call.job, &found, &call.error) &&
              publish(&call, &field->field, &found);
    free(found.labels);
    return call_end(&call, ok, answer);
}

milpc_status milpc_compile_field(const milpc_field *field, milpc_relaxation relaxation,
                                 const milpc_options *options, milpc_program **program,
                                 milpc_error *error) {
    ApiCall call;
    MapSettings settings;
    Program lowered = {0};
    bool ok = call_begin(&call, options, error) && settings_of(&call, relaxation, 0, &settings) &&
              map_compile(&field->field, settings.relaxation, call.options.prefix, &call.job,
                          &lowered, &call.error) &&
              publish_field_program(&call, &lowered);
    program_free(&lowered);
    return call_end(&call, ok, program);
}
