#include "cli/source.h"

#include "cli/indices.h"
#include "cli/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// What is read from options, and lent to `milpc_open`.
typedef struct {
    milpc_vector *mean, *std, *center;
    milpc_box *box;
    milpc_instance *instance;
    milpc_network *networks; // with their names from malloc
    size_t network_count;
    milpc_indices integers, *one_hot; // from malloc
    size_t one_hot_count;
} SourceParts;

static const char *query_path(const Arguments *arguments) {
    return arguments->operands[is_given(arguments, OPTION_NETWORK) ? 0 : 1];
}

static Status check_operands(const Arguments *arguments) {
    const OptionValue *networks = &arguments->values[OPTION_NETWORK];
    if (networks->given && arguments->operand_count != 1)
        return usage_error(arguments, "with --network, give the query file and no MODEL");
    if (arguments->operand_count == 0)
        return usage_error(arguments, "give a MODEL, an ONNX file");
    for (size_t i = 0; i < networks->count; i++)
        if (!strchr(networks->texts[i], '='))
            return usage_error(arguments, "--network takes NAME=FILE, not '%s'",
                               networks->texts[i]);
    if (is_given(arguments, OPTION_MINIMIZE) && is_given(arguments, OPTION_MAXIMIZE))
        return usage_error(arguments, "give --minimize or --maximize, not both");
    return STATUS_ANSWERED;
}

static Status check_region(const Arguments *arguments, RegionNeed need) {
    bool center = is_given(arguments, OPTION_CENTER);
    int regions = (query_path(arguments) != NULL) + is_given(arguments, OPTION_BOX) + center;
    if (need == REGION_AROUND_CENTER)
        return center ? STATUS_ANSWERED : usage_error(arguments, "give --center FILE");
    if (regions > 1)
        return usage_error(arguments, "give one REGION: a VNN-LIB file, --box or --center");
    if (!center && (is_given(arguments, OPTION_EPS) || is_given(arguments, OPTION_CLIP) ||
                    (is_given(arguments, OPTION_NORM) && need != REGION_OF_SLOPES)))
        return usage_error(arguments, "--eps, --norm and --clip go with --center");
    if (center && !is_given(arguments, OPTION_EPS))
        return usage_error(arguments, "--center needs --eps");
    if (regions == 0 &&
        (need == REGION_REQUIRED || need == REGION_OF_SLOPES || is_given(arguments, OPTION_LABEL)))
        return usage_error(arguments,
                           "give a MODEL and a REGION: a VNN-LIB file, --box=LO:HI, or --center "
                           "FILE --eps E; a VNN-LIB 2.0 query takes --network NAME=FILE");
    return STATUS_ANSWERED;
}

static Status read_numbers(const Arguments *arguments, SourceParts *pieces) {
    milpc_error error;
    const char *text = text_of(arguments, OPTION_MEAN);
    if (text && milpc_parse_vector(text, &pieces->mean, &error))
        return usage_error(arguments, "--mean: %s", error.message);
    text = text_of(arguments, OPTION_STD);
    if (text && milpc_parse_vector(text, &pieces->std, &error))
        return usage_error(arguments, "--std: %s", error.message);
    OptionId box = is_given(arguments, OPTION_BOX) ? OPTION_BOX : OPTION_CLIP;
    text = text_of(arguments, box);
    if (text && milpc_parse_box(text, &pieces->box, &error))
        return usage_error(arguments, "--%s: %s", OPTIONS[box].name, error.message);
    text = text_of(arguments, OPTION_CENTER);
    if (text && milpc_read_vector(text, &pieces->center, &error))
        return fail("%s", error.message);
    return STATUS_ANSWERED;
}

static Status read_integers(const Arguments *arguments, SourceParts *pieces) {
    const char *text = text_of(arguments, OPTION_INTEGER);
    const OptionValue *groups = &arguments->values[OPTION_ONE_HOT];
    pieces->one_hot = calloc(groups->count + 1, sizeof *pieces->one_hot);
    if (!pieces->one_hot)
        return fail("out of memory");
    pieces->one_hot_count = groups->count;
    Status status =
        text ? read_indices(arguments, OPTION_INTEGER, text, &pieces->integers) : STATUS_ANSWERED;
    for (size_t g = 0; g < groups->count && !status; g++)
        status = read_indices(arguments, OPTION_ONE_HOT, groups->texts[g], &pieces->one_hot[g]);
    return status;
}

static milpc_vector or_empty(const milpc_vector *vector) {
    return vector ? *vector : (milpc_vector){0};
}

// MODEL may name several networks, as VNN-COMP's lists and scripts do.
static Status find_instance(const Arguments *arguments, SourceParts *pieces,
                            const milpc_instance **instance) {
    *instance = arguments->instance;
    if (*instance || is_given(arguments, OPTION_NETWORK) ||
        access(arguments->operands[0], F_OK) == 0)
        return STATUS_ANSWERED;
    milpc_error error;
    if (milpc_make_instance(arguments->operands[0], query_path(arguments), &pieces->instance,
                            &error))
        return fail("%s", error.message);
    *instance = pieces->instance->networks->name ? pieces->instance : NULL;
    return STATUS_ANSWERED;
}

static Status list_networks(const Arguments *arguments, SourceParts *pieces) {
    const milpc_instance *instance = NULL;
    if (find_instance(arguments, pieces, &instance))
        return STATUS_FAILED;
    const OptionValue *values = arguments->values;
    const OptionValue *named = &values[OPTION_NETWORK];
    size_t count = named->given ? named->count : 1;
    count = instance ? instance->network_count : count;
    if (arguments->second_model && (instance || named->given))
        return usage_error(arguments, "give two models, A and B");
    count += arguments->second_model != NULL;
    pieces->networks = calloc(count, sizeof *pieces->networks);
    if (!pieces->networks)
        return fail("out of memory");
    pieces->network_count = count;
    for (size_t i = 0; i < count; i++) {
        const char *name = instance ? instance->networks[i].name : NULL;
        const char *path = instance ? instance->networks[i].path
                           : i      ? arguments->second_model
                                    : arguments->operands[0];
        size_t length = name ? strlen(name) : 0;
        if (named->given) {
            name = named->texts[i];
            length = strcspn(name, "=");
            path = name + length + 1;
        }
        pieces->networks[i] = (milpc_network){
            .name = name ? strndup(name, length) : NULL,
            .path = path,
            .shapes = values[OPTION_SHAPE].texts,
            .shape_count = values[OPTION_SHAPE].count,
            .outputs = values[OPTION_OUTPUT].texts,
            .output_count = values[OPTION_OUTPUT].count,
            .mean = or_empty(pieces->mean),
            .std = or_empty(pieces->std),
        };
        if (name && !pieces->networks[i].name)
            return fail("out of memory");
    }
    return STATUS_ANSWERED;
}

static milpc_region region_of(const Arguments *arguments, RegionNeed need,
                              const SourceParts *pieces) {
    milpc_region region = {
        .vnnlib_path = query_path(arguments),
        .admit_refused = need == REGION_TO_SHOW,
        .real = is_given(arguments, OPTION_REAL),
        .box = pieces->box ? *pieces->box : (milpc_box){0},
        .center = or_empty(pieces->center),
        .eps = is_given(arguments, OPTION_EPS) ? number_of(arguments, OPTION_EPS) : INFINITY,
        .labelling = need == REGION_AROUND_CENTER ? MILPC_LABEL_PREDICTED : MILPC_LABEL_NONE,
        .label = (size_t)number_of(arguments, OPTION_LABEL),
        .integers = pieces->integers,
        .one_hot = pieces->one_hot,
        .one_hot_count = pieces->one_hot_count,
        .norm = need == REGION_AROUND_CENTER || need == REGION_OF_SLOPES
                    ? MILPC_NORM_INF
                    : (milpc_norm)number_of(arguments, OPTION_NORM),
        .compares = arguments->second_model,
    };
    if (is_given(arguments, OPTION_LABEL))
        region.labelling = MILPC_LABEL_GIVEN;
    return region;
}

static Status open_pieces(const Arguments *arguments, RegionNeed need, const SourceParts *pieces,
                          milpc_problem **problem) {
    milpc_region region = region_of(arguments, need, pieces);
    milpc_error error;
    if (milpc_open(pieces->networks, pieces->network_count, &region, problem, &error))
        return fail("%s", error.message);
    return STATUS_ANSWERED;
}

static void pieces_free(SourceParts *pieces) {
    milpc_free(pieces->mean);
    milpc_free(pieces->std);
    milpc_free(pieces->center);
    milpc_free(pieces->box);
    milpc_free(pieces->instance);
    for (size_t i = 0; i < pieces->network_count; i++)
        free((char *)pieces->networks[i].name);
    free(pieces->networks);
    free((size_t *)pieces->integers.values);
    for (size_t g = 0; g < pieces->one_hot_count; g++)
        free((size_t *)pieces->one_hot[g].values);
    free(pieces->one_hot);
}

Status with_networks(const Arguments *arguments, RegionNeed need,
                     Status (*question)(const Arguments *arguments, const milpc_problem *problem)) {
    SourceParts pieces = {0};
    milpc_problem *problem = NULL;
    Status status = check_operands(arguments);
    status = status ? status : check_region(arguments, need);
    status = status ? status : read_numbers(arguments, &pieces);
    status = status ? status : read_integers(arguments, &pieces);
    status = status ? status : list_networks(arguments, &pieces);
    status = status ? status : open_pieces(arguments, need, &pieces, &problem);
    pieces_free(&pieces);
    status = status ? status : question(arguments, problem);
    milpc_free(problem);
    return status;
}

Status with_two_models(const Arguments *arguments, ProblemQuestion *question) {
    if (arguments->operand_count < 2)
        return usage_error(arguments, "give two models, A and B, and a REGION");
    Arguments first = *arguments;
    first.second_model = first.operands[1];
    first.operands[1] = first.operands[2];
    first.operand_count--;
    return with_networks(&first, REGION_REQUIRED, question);
}

Status with_model(const Arguments *arguments, ModelQuestion *question) {
    Arguments alone = *arguments;
    alone.operands[1] = NULL;
    SourceParts pieces = {0};
    Status status = read_numbers(&alone, &pieces);
    status = status ? status : read_integers(&alone, &pieces);
    status = status ? status : list_networks(&alone, &pieces);
    if (!status && pieces.network_count > 1)
        status = usage_error(arguments, "give one MODEL");
    milpc_region region = region_of(&alone, REGION_OPTIONAL, &pieces);
    status = status ? status : question(arguments, pieces.networks, &region);
    pieces_free(&pieces);
    return status;
}

milpc_objective objective_of(const Arguments *arguments) {
    if (is_given(arguments, OPTION_MINIMIZE))
        return (milpc_objective){MILPC_MINIMIZE, text_of(arguments, OPTION_MINIMIZE)};
    if (is_given(arguments, OPTION_MAXIMIZE))
        return (milpc_objective){MILPC_MAXIMIZE, text_of(arguments, OPTION_MAXIMIZE)};
    return (milpc_objective){MILPC_NO_OBJECTIVE, NULL};
}
