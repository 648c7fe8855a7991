#include "cli/outputs.h"

#include "cli/print.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// `word` is a file, or names several networks.
static bool spares_word(const char *output, const char *word, milpc_error *error) {
    milpc_instance *instance = NULL;
    bool spared = !milpc_check_output(output, word, error);
    if (spared && !milpc_make_instance(word, NULL, &instance, NULL) && instance->networks->name)
        for (size_t i = 0; spared && i < instance->network_count; i++)
            spared = !milpc_check_output(output, instance->networks[i].path, error);
    milpc_free(instance);
    return spared;
}

static const char *after_equals(const char *word) {
    const char *equals = strchr(word, '=');
    return equals ? equals + 1 : word;
}

static bool spares_inputs(const Arguments *arguments, const char *output, milpc_error *error) {
    bool spared = true;
    for (size_t i = 0; spared && i < arguments->operand_count; i++)
        spared = spares_word(output, arguments->operands[i], error);
    const OptionValue *networks = &arguments->values[OPTION_NETWORK];
    for (size_t i = 0; spared && i < networks->count; i++)
        spared = !milpc_check_output(output, after_equals(networks->texts[i]), error);
    for (OptionId id = 0; spared && id < OPTION_COUNT; id++)
        if (OPTIONS[id].kind == VALUE_PATH && is_given(arguments, id))
            spared = !milpc_check_output(output, text_of(arguments, id), error);
    return spared;
}

static bool is_a_stream(const struct stat *file) {
    struct stat stream;
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev &&
            stream.st_ino == file->st_ino)
            return true;
    return false;
}

// Not a device or a pipe, nor the file behind /dev/stdout.
static bool is_removable(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && !is_a_stream(&file);
}

Status remove_output(const char *path) {
    char target[PATH_MAX];
    if (is_removable(path) && (!realpath(path, target) || unlink(target) != 0))
        return fail("%s: %s", path, strerror(errno));
    return STATUS_ANSWERED;
}

// A run that fails must not delete any other file, such as the model in `--result model.onnx`.
static bool holds_an_answer(OptionId id, const char *path) {
    static const char *const RESULTS[] = {"sat",   "unsat", "unknown", "timeout",
                                          "error", "MPE",   NULL};
    static const char *const WITNESSES[] = {"\x93NUMPY", NULL};
    static const char *const PROOFS[] = {"milpc proof\n", NULL};
    static const char *const *const STARTS[OPTION_COUNT] = {
        [OPTION_RESULT] = RESULTS, [OPTION_WITNESS] = WITNESSES, [OPTION_PROOF] = PROOFS};
    FILE *stream = STARTS[id] && is_removable(path) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    char start[16] = "";
    start[fread(start, 1, sizeof start - 1, stream)] = '\0';
    fclose(stream);
    for (const char *const *word = STARTS[id]; *word; word++)
        if (strncmp(start, *word, strlen(*word)) == 0)
            return true;
    return false;
}

// A mistyped path should cost neither an input nor an hour's search.
static Status prepare_output(const Arguments *arguments, OptionId id) {
    const char *path = text_of(arguments, id);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT && access(dirname(folder), W_OK) == 0
                   ? STATUS_ANSWERED
                   : fail("%s: %s", path, strerror(errno));
    if (S_ISDIR(file.st_mode))
        return fail("%s: %s", path, strerror(EISDIR));
    milpc_error error;
    if (!spares_inputs(arguments, path, &error))
        return fail("%s", error.message);
    return holds_an_answer(id, path) ? remove_output(path) : STATUS_ANSWERED;
}

Status prepare_outputs(const Arguments *arguments) {
    Status status = STATUS_ANSWERED;
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (OPTIONS[id].kind == VALUE_NEW_PATH && is_given(arguments, id) &&
            prepare_output(arguments, id))
            status = STATUS_FAILED;
    static const OptionId ANSWERS[] = {OPTION_RESULT, OPTION_WITNESS, OPTION_PROOF};
    for (size_t k = 0; k < 3 && !status; k++) {
        OptionId a = ANSWERS[k / 2];
        OptionId b = ANSWERS[k ? 2 : 1];
        if (is_given(arguments, a) && is_given(arguments, b) &&
            milpc_check_output(text_of(arguments, a), text_of(arguments, b), NULL))
            return usage_error(arguments, "--%s and --%s name the same file", OPTIONS[a].name,
                               OPTIONS[b].name);
    }
    return status;
}

static bool spares_other_words(const char *output, int count, char **words) {
    for (int i = 0; i < count; i++) {
        // As in --network=f=model.onnx.
        const char *value = after_equals(words[i]);
        if (words[i] != output && value != output &&
            !(spares_word(output, words[i], NULL) && spares_word(output, value, NULL) &&
              spares_word(output, after_equals(value), NULL)))
            return false;
    }
    return true;
}

void remove_earlier_answers(const Arguments *arguments, int count, char **words) {
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const char *path = text_of(arguments, id);
        if (path && holds_an_answer(id, path) && spares_other_words(path, count, words))
            (void)remove_output(path);
    }
}
