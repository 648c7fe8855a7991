// Runs `verify` on each instance of a list in a process of its own, so that a crash costs only one.
#include "cli/print.h"
#include "cli/watch.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1024 };

static const char *const VERDICTS[] = {"sat", "unsat", "unknown", "timed-out", "error"};
enum { VERDICT_COUNT = sizeof VERDICTS / sizeof *VERDICTS, VERDICT_ERROR = VERDICT_COUNT - 1 };

typedef struct {
    const Arguments *arguments;
    milpc_instance_list *list;
    milpc_journal *journal;
    size_t counts[VERDICT_COUNT], done;
    const char **verdicts; // of each instance; NULL while it is pending
    milpc_text *proof;     // the path for the instance in hand, or NULL
} Batch;

// Any other word counts as an error.
static size_t find_verdict(const char *word) {
    size_t verdict = 0;
    while (verdict < VERDICT_ERROR && strcmp(word, VERDICTS[verdict]) != 0)
        verdict++;
    return verdict;
}

static double timeout_of(const Batch *batch, const milpc_instance *instance) {
    return is_given(batch->arguments, OPTION_EACH_TIMEOUT)
               ? number_of(batch->arguments, OPTION_EACH_TIMEOUT)
               : instance->timeout;
}

static _Noreturn void verify_in_child(const Batch *batch, const milpc_instance *instance,
                                      pid_t parent, int out, int err) {
    milpc_free(batch->journal); // or a child that is still dying after a kill would hold the lock
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || dup2(out, STDOUT_FILENO) < 0 || dup2(err, STDERR_FILENO) < 0)
        _exit(STATUS_FAILED);
    Arguments own = *batch->arguments;
    own.command = &VERIFY_COMMAND;
    own.operands[0] = instance->model_path;
    own.operands[1] = instance->property_path;
    own.operand_count = 2;
    own.instance = instance;
    own.values[OPTION_JSON].given = false;
    own.values[OPTION_EXPECT] = (OptionValue){0};
    own.values[OPTION_PROOF] =
        (OptionValue){batch->proof, .text = batch->proof ? batch->proof->data : NULL};
    double timeout = timeout_of(batch, instance);
    own.values[OPTION_TIMEOUT] = (OptionValue){isfinite(timeout), .number = timeout};
    watch_begin(&own);
    // An instance that is cut short must not pass for one that ran out of time.
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    Status status = VERIFY_COMMAND.run(&own);
    fflush(stdout);
    _exit((int)status);
}

// The start of a file, without a last line break.
static void read_start(int file, char text[MESSAGE_BYTES]) {
    ssize_t size = pread(file, text, MESSAGE_BYTES - 1, 0);
    text[size > 0 ? size - (text[size - 1] == '\n') : 0] = '\0';
}

static const char *read_verdict(int ending, int out, int err, char message[MESSAGE_BYTES]) {
    if (WIFSIGNALED(ending)) {
        snprintf(message, MESSAGE_BYTES, "crashed: %s", strsignal(WTERMSIG(ending)));
        return VERDICTS[VERDICT_ERROR];
    }
    read_start(out, message);
    message[strcspn(message, "\n")] = '\0';
    size_t verdict = WEXITSTATUS(ending) == STATUS_ANSWERED ? find_verdict(message) : VERDICT_ERROR;
    read_start(err, message);
    return VERDICTS[verdict];
}

static bool wait_for(pid_t child, int *ending) {
    for (;;) {
        if (watch_interrupted())
            kill(child, SIGKILL);
        if (waitpid(child, ending, 0) == child)
            return true;
        if (errno != EINTR)
            return false;
    }
}

// The library writes under this name until a file is whole.
static void remove_unfinished_proof(const char *path, pid_t writer) {
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s.%d.part", path, (int)writer) < PATH_MAX)
        (void)unlink(part);
}

// After Ctrl-C, it leaves the verdict NULL.
static Status verify_apart(const Batch *batch, const milpc_instance *instance, const char **verdict,
                           char message[MESSAGE_BYTES]) {
    int out = memfd_create("stdout", MFD_CLOEXEC);
    int err = memfd_create("stderr", MFD_CLOEXEC);
    pid_t parent = getpid();
    pid_t child = out < 0 || err < 0 ? -1 : fork();
    if (child == 0)
        verify_in_child(batch, instance, parent, out, err);
    int ending = 0;
    Status status = child > 0 && wait_for(child, &ending)
                        ? STATUS_ANSWERED
                        : fail("cannot run an instance: %s", strerror(errno));
    if (!status && !watch_interrupted())
        *verdict = read_verdict(ending, out, err, message);
    if (batch->proof && child > 0)
        remove_unfinished_proof(batch->proof->data, child);
    close(out);
    close(err);
    return status;
}

static void count(Batch *batch, size_t index, const milpc_record *record) {
    batch->verdicts[index] = VERDICTS[find_verdict(record->verdict)];
    batch->counts[find_verdict(record->verdict)]++;
    batch->done++;
}

static Status run_instance(Batch *batch, size_t index, milpc_record record) {
    const milpc_instance *instance = &batch->list->instances[index];
    fprintf(stderr, "[%zu/%zu] ", index + 1, batch->list->count);
    print_untrusted(stderr, instance->model);
    fputc(' ', stderr);
    print_untrusted(stderr, instance->property);
    char message[MESSAGE_BYTES] = "";
    record.message = message;
    double start = watch_seconds();
    if (verify_apart(batch, instance, &record.verdict, message))
        return STATUS_FAILED;
    record.seconds = watch_seconds() - start;
    milpc_error error;
    if (record.verdict && milpc_append_record(batch->journal, &record, &error))
        return fail("%s", error.message);
    if (record.verdict)
        count(batch, index, &record);
    fprintf(stderr, ": %s, %.2f s%s", record.verdict ? record.verdict : "pending", record.seconds,
            *message ? "\n  " : "");
    print_untrusted(stderr, message);
    fputc('\n', stderr);
    return STATUS_ANSWERED;
}

// It is 0 without options, as it is for a list in Python. The ids' values are in stored results.
static uint32_t checksum_of_options(const Arguments *arguments) {
    uint32_t sum = 0;
    for (const OptionId *id = OPTION_LIST(MODEL_OPTIONS); *id; id++) {
        const OptionValue *value = &arguments->values[*id];
        for (size_t k = 0; k < (value->texts ? value->count : value->given); k++)
            for (const char *at = value->texts ? value->texts[k] : value->text; *at; at++)
                sum = (sum + *id + k) * 16777619U + (unsigned char)*at;
    }
    milpc_options options = watch_options(arguments);
    return milpc_checksum_options(sum, &options);
}

// Lists keep a model's instances together, so it is read once for all of them.
static bool repeats_models(const milpc_instance_list *list, size_t index) {
    const milpc_instance *instance = &list->instances[index];
    return index && instance->network_count == 1 && instance[-1].network_count == 1 &&
           strcmp(instance->model_path, instance[-1].model_path) == 0;
}

static Status name_proof(Batch *batch, const milpc_record *record) {
    const char *folder = text_of(batch->arguments, OPTION_PROOFS);
    milpc_error error;
    milpc_free(batch->proof);
    return folder && milpc_name_proof(folder, record, &batch->proof, &error)
               ? fail("%s", error.message)
               : STATUS_ANSWERED;
}

static Status prepare_proofs(const Arguments *arguments) {
    const char *folder = text_of(arguments, OPTION_PROOFS);
    if (!folder)
        return STATUS_ANSWERED;
    if (number_of(arguments, OPTION_METHOD) == MILPC_METHOD_MILP)
        return fail("--method milp rests on CBC's tolerances, so it has no --proof");
    (void)mkdir(folder, ACCESSPERMS);
    DIR *opened = access(folder, W_OK) == 0 ? opendir(folder) : NULL;
    return opened && closedir(opened) == 0 ? STATUS_ANSWERED
                                           : fail("%s: %s", folder, strerror(errno));
}

// Earlier results are counted even after Ctrl-C, for the summary.
static Status run_instances(Batch *batch) {
    uint32_t of_options = checksum_of_options(batch->arguments);
    uint32_t of_models = 0;
    for (size_t i = 0; i < batch->list->count; i++) {
        const milpc_instance *instance = &batch->list->instances[i];
        if (!repeats_models(batch->list, i)) {
            of_models = of_options;
            for (size_t n = 0; n < instance->network_count; n++)
                of_models = milpc_checksum(of_models, instance->networks[n].path);
        }
        milpc_record record = {instance->model, instance->property,
                               .checksum = milpc_checksum(of_models, instance->property_path),
                               .real = is_given(batch->arguments, OPTION_REAL),
                               .timeout = timeout_of(batch, instance)};
        if (name_proof(batch, &record))
            return STATUS_FAILED;
        const milpc_record *earlier = milpc_take_record(batch->journal, &record);
        bool lacks_proof = earlier && batch->proof && strcmp(earlier->verdict, "unsat") == 0 &&
                           access(batch->proof->data, F_OK) != 0;
        if (earlier && !lacks_proof)
            count(batch, i, earlier);
        else if (!watch_interrupted() && run_instance(batch, i, record))
            return STATUS_FAILED;
    }
    return STATUS_ANSWERED;
}

static size_t report_unexpected(const Batch *batch) {
    size_t unexpected = 0;
    for (size_t i = 0; i < batch->list->count; i++) {
        const milpc_instance *instance = &batch->list->instances[i];
        const char *expected =
            instance->expected ? instance->expected : text_of(batch->arguments, OPTION_EXPECT);
        if (!expected || !batch->verdicts[i] || strcmp(expected, batch->verdicts[i]) == 0)
            continue;
        fail("%s:%zu: %s %s: the verdict is %s, where %s is expected",
             batch->arguments->operands[0], instance->line, instance->model, instance->property,
             batch->verdicts[i], expected);
        unexpected++;
    }
    return unexpected;
}

static Status summarize(const Batch *batch, const char *path) {
    size_t unexpected = report_unexpected(batch);
    size_t total = batch->list->count;
    if (is_given(batch->arguments, OPTION_JSON)) {
        json_t *summary = json_pack("{sI sI}", "instances", (json_int_t)total, "pending",
                                    (json_int_t)(total - batch->done));
        for (size_t v = 0; v < VERDICT_COUNT; v++)
            json_object_set_new(summary, VERDICTS[v], json_integer((json_int_t)batch->counts[v]));
        if (unexpected)
            json_object_set_new(summary, "unexpected", json_integer((json_int_t)unexpected));
        if (print_json(summary))
            return STATUS_FAILED;
    } else {
        printf("%s: %zu of %zu done", path, batch->done, total);
        for (size_t v = 0; v < VERDICT_COUNT; v++)
            printf(", %zu %s", batch->counts[v], VERDICTS[v]);
        putchar('\n');
    }
    if (batch->done < total)
        return fail("interrupted; the same command resumes");
    return batch->counts[VERDICT_ERROR] || unexpected ? STATUS_FAILED : STATUS_ANSWERED;
}

static bool spares_inputs(const Batch *batch, const char *path, milpc_error *error) {
    bool spared = !milpc_check_output(path, batch->arguments->operands[0], error);
    for (size_t i = 0; spared && i < batch->list->count; i++) {
        const milpc_instance *instance = &batch->list->instances[i];
        spared = !milpc_check_output(path, instance->property_path, error);
        for (size_t n = 0; spared && n < instance->network_count; n++)
            spared = repeats_models(batch->list, i) ||
                     !milpc_check_output(path, instance->networks[n].path, error);
    }
    return spared;
}

static Status run_list(Batch *batch) {
    const char *given = text_of(batch->arguments, OPTION_OUT);
    const char *path = given ? given : batch->list->journal_path;
    milpc_error error;
    if (!spares_inputs(batch, path, &error) || milpc_open_journal(path, &batch->journal, &error))
        return fail("%s%s", error.message, given ? "" : "; -o names another file for the results");
    Status status = run_instances(batch);
    milpc_free(batch->journal);
    return status ? status : summarize(batch, path);
}

static Status run(const Arguments *arguments) {
    if (arguments->operand_count == 0)
        return usage_error(arguments, "give the list of instances, a CSV file");
    signal(SIGCHLD, SIG_DFL); // if it were ignored, no child's status would reach us
    Batch batch = {.arguments = arguments};
    milpc_error error;
    if (milpc_read_instances(arguments->operands[0], &batch.list, &error))
        return fail("%s", error.message);
    watch_end(); // each instance has a watch of its own
    batch.verdicts = calloc(batch.list->count, sizeof *batch.verdicts);
    Status status = batch.verdicts ? prepare_proofs(arguments) : fail("out of memory");
    status = status ? status : run_list(&batch);
    free(batch.verdicts);
    milpc_free(batch.proof);
    milpc_free(batch.list);
    return status;
}

const Command BATCH_COMMAND = {
    .name = "batch",
    .usages = {"LIST [-o FILE] [OPTIONS]"},
    .summary = "Verify a list of instances, and resume where it stopped.",
    .description = "Verifies each instance of a CSV list in VNN-COMP's format: model, property and "
                   "seconds, with paths from the list's folder. A header may name the columns "
                   "onnx, vnnlib and timeout. A path may leave out .gz, and a model's cell may "
                   "name several networks, as in [('f', 'a.onnx'), ('g', 'b.onnx')]. Each result "
                   "is appended to FILE, by default the list's name with .results.csv. An instance "
                   "that has a result there is run again only if its files or the options have "
                   "changed, if it had an error, or if it was undecided and now has more time. "
                   "With --proof, so is an unsat whose proof is missing; a proof has the names of "
                   "its model and property, and the checksum in the results. A "
                   "refused or crashed instance gets the verdict error, and makes the "
                   "exit status 1. So does a verdict other than the expected one: that of the "
                   "row's fourth cell, or of the column named expected, or else of --expect. JSON "
                   "keys: instances, the count of each verdict, and unexpected if there are any.",
    .examples = {"milpc batch instances.csv -o results.csv --timeout 30"},
    .options = OPTION_LIST(OPTION_OUT, OPTION_EXPECT, OPTION_PROOFS, OPTION_EACH_TIMEOUT,
                           OPTION_REAL, MODEL_OPTIONS, OPTION_NO_ATTACK, OPTION_METHOD,
                           OPTION_BOUNDS, OPTION_THREADS, OPTION_JSON, OPTION_HELP),
    .most_operands = 1,
    .run = run,
};
