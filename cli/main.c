#include "cli/help.h"
#include "cli/outputs.h"
#include "cli/print.h"
#include "cli/watch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

const Command *const COMMANDS[] = {
    &VERIFY_COMMAND,
    &OPTIMIZE_COMMAND,
    &RADIUS_COMMAND,
    &COMPILE_COMMAND,
    &MAP_COMMAND,
    &BOUNDS_COMMAND,
    &EVAL_COMMAND,
    &IR_COMMAND,
    &BATCH_COMMAND,
    &CERTIFY_COMMAND,
    &COMPARE_COMMAND,
    &MONOTONE_COMMAND,
    &LIPSCHITZ_COMMAND,
    &FAIRNESS_COMMAND,
    &SUPPORTS_COMMAND,
    &MANUAL_COMMAND,
    NULL,
};

const char COMMAND_PREFIX[] = "milpc ";

static Status run_parsed(const Arguments *arguments) {
    if (is_given(arguments, OPTION_HELP)) {
        print_help(arguments->command);
        return STATUS_ANSWERED;
    }
    // The deadline must not end the process while an earlier run's answer still stands.
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    watch_begin(arguments);
    Status status = prepare_outputs(arguments);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    return status ? status : arguments->command->run(arguments);
}

// `words` starts after the program's name.
static Status run(int count, char **words) {
    if (count == 0) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    for (const Command *const *command = COMMANDS; *command; command++)
        if (strcmp(words[0], (*command)->name) == 0) {
            Arguments arguments;
            Status status = arguments_parse(*command, count, words, &arguments);
            if (status)
                remove_earlier_answers(&arguments, count, words);
            else
                status = run_parsed(&arguments);
            arguments_free(&arguments);
            return status;
        }
    if (is_help(words[0]) || strcmp(words[0], "help") == 0) {
        if (count > 1 && words[1][0] != '-' && strcmp(words[1], "help") != 0)
            return run(2, (char *[]){words[1], "--help", NULL});
        print_overview(stdout);
    } else if (strcmp(words[0], "--name") == 0) {
        puts("milpc");
    } else if (strcmp(words[0], "--version") == 0) {
        puts(milpc_version());
    } else {
        fail("'%s' is not a command\nTry 'milpc --help'.", words[0]);
        return STATUS_USAGE;
    }
    return STATUS_ANSWERED;
}

int main(int count, char **words) {
    Status status = run(count - 1, words + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = fail("cannot write the result: %s", strerror(errno));
    return watch_exit_status(status);
}
