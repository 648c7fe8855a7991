// Watching over a run: its deadline, Ctrl-C, and the progress line on a terminal.
//
// The library stops by itself at a deadline, but not while it reads a file. So a timer ends the
// process shortly after, with the command's `timed_out` text.
#ifndef MILPC_CLI_WATCH_H
#define MILPC_CLI_WATCH_H

#include "cli/command.h"
#include "milpc.h"

void watch_begin(const Arguments *arguments);
// The library's options as the arguments set them, with the time that is left now.
milpc_options watch_options(const Arguments *arguments);
// Comes before any result is printed: stops the timer and wipes the progress line.
void watch_end(void);

// Whether Ctrl-C or SIGTERM has come since `watch_begin`.
bool watch_interrupted(void);
// `status`, or after such a signal 128 plus its number, as shells report it.
int watch_exit_status(Status status);
double watch_seconds(void);

#endif
