// What tells a sample's question from every other.
#include "api/certify/survey.h"
#include "support/decimal.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <string.h>

// With their size, so that no two lists of parts run together alike.
static void add_bytes(struct sha256_ctx *hash, const void *bytes, size_t size) {
    sha256_update(hash, sizeof size, (const uint8_t *)&size);
    if (size)
        sha256_update(hash, size, bytes);
}

static void add_texts(struct sha256_ctx *hash, const char *const *texts, size_t count) {
    add_bytes(hash, &count, sizeof count);
    for (size_t i = 0; i < count; i++)
        add_bytes(hash, texts[i], strlen(texts[i]));
}

static QuestionKey finish(struct sha256_ctx *hash) {
    uint8_t digest[KEY_DIGITS / 2];
    QuestionKey key = {""};
    sha256_digest(hash, sizeof digest, digest);
    base16_encode_update(key.text, sizeof digest, digest);
    return key;
}

static bool add_model(struct sha256_ctx *hash, const Survey *survey, const milpc_network *network,
                      Error *error) {
    milpc_provenance *provenance = NULL;
    milpc_error failure;
    if (milpc_trace_sources(survey->model, &provenance, &failure))
        return FAIL(error, "%s", failure.message);
    for (size_t k = 0; k < provenance->source_count; k++) {
        // A pipe cannot be read again, so it matches no other run.
        double now = clock_now();
        if (provenance->sources[k].sha256)
            add_texts(hash, &provenance->sources[k].sha256, 1);
        else
            add_bytes(hash, &now, sizeof now);
    }
    milpc_free(provenance);
    add_bytes(hash, network->bytes, network->bytes ? network->byte_count : 0);
    add_texts(hash, network->shapes, network->shape_count);
    add_texts(hash, network->outputs, network->output_count);
    add_bytes(hash, network->mean.values, network->mean.count * sizeof(double));
    add_bytes(hash, network->std.values, network->std.count * sizeof(double));
    return true;
}

static void add_question(struct sha256_ctx *hash, const milpc_region *region,
                         const milpc_options *options) {
    const uint32_t choices[] = {region->real, region->norm, milpc_checksum_options(0, options)};
    add_bytes(hash, choices, sizeof choices);
    add_texts(hash, (const char *[]){milpc_version()}, 1);
    add_bytes(hash, region->box.lower, region->box.count * sizeof(double));
    add_bytes(hash, region->box.upper, region->box.count * sizeof(double));
    add_bytes(hash, region->integers.values, region->integers.count * sizeof(size_t));
    for (size_t g = 0; g < region->one_hot_count; g++)
        add_bytes(hash, region->one_hot[g].values, region->one_hot[g].count * sizeof(size_t));
}

bool survey_identify(Survey *survey, const milpc_network *network, Error *error) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    if (survey->plan->identity) {
        (void)snprintf(survey->identity.text, sizeof survey->identity, "%s",
                       survey->plan->identity);
    } else {
        TRY(add_model(&hash, survey, network, error));
        add_question(&hash, &survey->plan->region, &survey->call->options);
        survey->identity = finish(&hash);
    }
    for (size_t s = 0; s < survey->data->count; s++) {
        add_bytes(&hash, survey->identity.text, KEY_DIGITS);
        add_bytes(&hash, survey_center(survey, s), survey->size * sizeof(double));
        add_bytes(&hash, &survey->samples[s].label, sizeof(size_t));
        survey->samples[s].key = finish(&hash);
    }
    return true;
}

EvidencePath survey_path(const Survey *survey, const char *folder, size_t sample, double eps,
                         const char *ending) {
    const SampleState *state = &survey->samples[sample];
    EvidencePath path;
    (void)snprintf(path.text, sizeof path.text, "%s/sample-%zu-label-%zu-eps-%s-%.12s.%s", folder,
                   survey->data->first + sample, state->label, number_text(eps).text,
                   state->key.text, ending);
    return path;
}
