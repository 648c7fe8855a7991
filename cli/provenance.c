#include "cli/provenance.h"

#include "cli/print.h"

static json_t *json_files(const milpc_provenance *provenance) {
    json_t *files = json_array();
    for (const milpc_source *at = provenance->sources;
         at < provenance->sources + provenance->source_count; at++)
        json_array_append_new(files, json_pack("{ss so ss?}", "role", at->role, "path",
                                               json_text(at->path), "sha256", at->sha256));
    return files;
}

static json_t *json_options(const Arguments *arguments) {
    json_t *options = json_object();
    for (const OptionId *id =
             OPTION_LIST(MODEL_OPTIONS, REGION_OPTIONS, OBJECTIVE_OPTIONS, OPTION_LIMIT,
                         OPTION_RISING, OPTION_FALLING, OPTION_INPUTS, OPTION_ONLY);
         *id; id++) {
        const OptionValue *value = &arguments->values[*id];
        json_t *texts = value->texts ? json_array() : value->text ? json_text(value->text) : NULL;
        for (size_t k = 0; value->texts && k < value->count; k++)
            json_array_append_new(texts, json_text(value->texts[k]));
        if (texts)
            json_object_set_new(options, OPTIONS[*id].name, texts);
    }
    return options;
}

Status print_json_with_provenance(json_t *object, const Arguments *arguments,
                                  const milpc_problem *problem, bool over_reals) {
    milpc_provenance *provenance = NULL;
    milpc_error error;
    if (milpc_trace_sources(problem, &provenance, &error)) {
        json_decref(object);
        return fail("%s", error.message);
    }
    json_t *more = json_pack("{ss ss so ss* so}", "version", milpc_version(), "meaning",
                             over_reals || provenance->real ? "reals" : "execution", "files",
                             json_files(provenance), "center_sha256", provenance->center_sha256,
                             "options", json_options(arguments));
    milpc_free(provenance);
    if (json_object_update_new(object, more) == 0)
        return print_json(object);
    json_decref(object);
    return print_json(NULL);
}
