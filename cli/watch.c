#include "cli/watch.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// Seconds that the library gets to wind up, after the deadline and after Ctrl-C.
#define DEADLINE_GRACE 0.8
#define INTERRUPT_GRACE 2
// A large process gets less after the deadline, since the system must take its memory back in time.
#define LEAST_DEADLINE_GRACE 0.2
#define SECONDS_PER_KILOBYTE 2e-7
#define SHORTEST_TIMER 0.01
#define LONGEST_TIMER 1e9
#define REDRAW_SECONDS 0.1

#define WIPE_LINE "\r\033[K"

// Signal handlers have no other way in.
static struct {
    struct timespec start;
    timer_t timer;
    bool has_timer;
    const char *last_words;
    Status last_status;
    int cancelled; // by this signal
    atomic_bool ended, extended, line_shown;
    double next_redraw;
    bool on_terminal;
    const char *phase;
    // The latest progress. The timer may ring while one is being written, so it reads the other.
    char lines[2][256];
    atomic_int line;
    long inherited_peak; // a process starts with its parent's peak memory
} watch;

static void say(int descriptor, const char *text) {
    ssize_t written = write(descriptor, text, strlen(text));
    (void)written; // there is nobody left to tell
}

static void wipe_line(void) {
    if (atomic_exchange(&watch.line_shown, false))
        say(STDERR_FILENO, WIPE_LINE);
}

// Only ever brings the end nearer.
static void set_timer(double seconds) {
    struct itimerspec timer;
    if (!watch.has_timer || seconds > LONGEST_TIMER || timer_gettime(watch.timer, &timer))
        return;
    double left = (double)timer.it_value.tv_sec + 1e-9 * (double)timer.it_value.tv_nsec;
    if (left > 0 && left < seconds)
        return;
    timer.it_value.tv_sec = (time_t)seconds;
    timer.it_value.tv_nsec = (long)(1e9 * (seconds - (double)timer.it_value.tv_sec));
    timer_settime(watch.timer, 0, &timer, NULL);
}

static long peak_kilobytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss : 0;
}

// The timer first rings after the least grace.
static bool extend_grace(void) {
    long peak = peak_kilobytes();
    double freeing = peak > watch.inherited_peak ? SECONDS_PER_KILOBYTE * (double)peak : 0;
    double more = DEADLINE_GRACE - LEAST_DEADLINE_GRACE - freeing;
    if (atomic_exchange(&watch.extended, true) || more < SHORTEST_TIMER)
        return false;
    set_timer(more);
    return true;
}

static void on_timer(int number) {
    (void)number;
    if (extend_grace() || atomic_exchange(&watch.ended, true))
        return;
    wipe_line();
    if (watch.last_words)
        say(STDOUT_FILENO, watch.last_words);
    say(STDERR_FILENO, watch_interrupted() ? "milpc: interrupted"
                                           : "milpc: time ran out before there was a result");
    say(STDERR_FILENO, *watch.lines[watch.line] ? "; last progress: " : ", while reading");
    say(STDERR_FILENO, watch.lines[watch.line]);
    say(STDERR_FILENO, "\n");
    _exit(watch_exit_status(watch.last_status));
}

static void on_interrupt(int number) {
    __atomic_store_n(&watch.cancelled, number, __ATOMIC_RELAXED);
    set_timer(INTERRUPT_GRACE);
}

bool watch_interrupted(void) {
    return __atomic_load_n(&watch.cancelled, __ATOMIC_RELAXED);
}

int watch_exit_status(Status status) {
    int number = __atomic_load_n(&watch.cancelled, __ATOMIC_RELAXED);
    return number ? 128 + number : (int)status;
}

double watch_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - watch.start.tv_sec) +
           1e-9 * (double)(now.tv_nsec - watch.start.tv_nsec);
}

static void handle(int number, void (*handler)(int), int flags) {
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

void watch_begin(const Arguments *arguments) {
    const Command *command = arguments->command;
    clock_gettime(CLOCK_MONOTONIC, &watch.start);
    watch.ended = false;
    watch.inherited_peak = peak_kilobytes();
    watch.next_redraw = 2 * REDRAW_SECONDS;
    watch.on_terminal = isatty(STDERR_FILENO);
    watch.last_words =
        is_given(arguments, OPTION_JSON) ? command->timed_out_json : command->timed_out;
    watch.last_status =
        watch.last_words && !is_given(arguments, OPTION_EXPECT) ? STATUS_ANSWERED : STATUS_FAILED;
    watch.has_timer = timer_create(CLOCK_MONOTONIC, NULL, &watch.timer) == 0;
    handle(SIGALRM, on_timer, SA_RESTART);
    // These two end any wait: for a pipe, or for an instance of a batch.
    handle(SIGINT, on_interrupt, 0);
    handle(SIGTERM, on_interrupt, 0);
    if (is_given(arguments, OPTION_TIMEOUT))
        set_timer(number_of(arguments, OPTION_TIMEOUT) + LEAST_DEADLINE_GRACE);
}

void watch_end(void) {
    if (atomic_exchange(&watch.ended, true))
        return;
    wipe_line();
    if (watch_interrupted())
        fputs("milpc: interrupted\n", stderr);
}

static void note_progress(void *listener, const milpc_progress *progress) {
    (void)listener;
    double seconds = watch_seconds();
    bool due = seconds >= watch.next_redraw;
    if (!due && progress->phase == watch.phase)
        return;
    watch.phase = progress->phase;
    char *line = watch.lines[!watch.line];
    FILE *stream = fmemopen(line, sizeof *watch.lines - 1, "w");
    if (!stream)
        return;
    fprintf(stream, "%.1f s  %s", seconds, progress->phase);
    if (progress->done || progress->total)
        fprintf(stream, " %zu", progress->done);
    if (progress->total)
        fprintf(stream, "/%zu", progress->total);
    if (progress->cases)
        fprintf(stream, "  cases %zu", progress->cases);
    if (progress->open)
        fprintf(stream, "  open %zu", progress->open);
    if (isfinite(progress->bound))
        fprintf(stream, "  bound %.6g", progress->bound);
    if (isfinite(progress->incumbent))
        fprintf(stream, "  best %.6g", progress->incumbent);
    fclose(stream);
    watch.line = !watch.line;
    watch.next_redraw = due ? seconds + REDRAW_SECONDS : watch.next_redraw;
    if (!due || !watch.on_terminal)
        return;
    // A line that wraps could not be wiped.
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    watch.line_shown = true;
    // Half a number would mislead.
    int length = (int)strlen(line);
    while (size.ws_col && length > 0 &&
           (length >= size.ws_col || (line[length] && strncmp(line + length, "  ", 2) != 0)))
        length--;
    fprintf(stderr, WIPE_LINE "%.*s", length, line);
}

milpc_options watch_options(const Arguments *arguments) {
    milpc_options options;
    milpc_default_options(&options);
    options.bounds = (milpc_bounds_level)number_of(arguments, OPTION_BOUNDS);
    options.relu = (milpc_form)number_of(arguments, OPTION_RELU);
    options.maxpool = (milpc_form)number_of(arguments, OPTION_MAXPOOL);
    options.method = (milpc_method)number_of(arguments, OPTION_METHOD);
    options.attack = !is_given(arguments, OPTION_NO_ATTACK);
    options.threads = (int)number_of(arguments, OPTION_THREADS);
    options.scaled = is_given(arguments, OPTION_SCALED);
    options.tolerance = number_of(arguments, OPTION_TOLERANCE);
    options.prefix = text_of(arguments, OPTION_PREFIX);
    options.proof = text_of(arguments, OPTION_PROOF);
    if (is_given(arguments, OPTION_GAP))
        options.gap = number_of(arguments, OPTION_GAP);
    if (is_given(arguments, OPTION_TIMEOUT))
        options.timeout = fmax(0, number_of(arguments, OPTION_TIMEOUT) - watch_seconds());
    options.progress = note_progress;
    options.cancel = &watch.cancelled;
    return options;
}
