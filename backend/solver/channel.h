// One end of the socket between the library and its worker. A failure sticks: later calls do
// nothing and leave their buffers alone, so one look at `broken` covers a whole exchange.
#ifndef MILPC_BACKEND_SOLVER_CHANNEL_H
#define MILPC_BACKEND_SOLVER_CHANNEL_H

#include "support/job.h"

#include <signal.h>
#include <sys/types.h>

enum { WORKER_SOCKET = 3, STOP_SIGNAL = SIGUSR1 };

typedef struct {
    int socket;
    bool broken;
    // On the library's side only. Once the job has expired, the worker is sent STOP_SIGNAL, and the
    // channel breaks unless it answers soon.
    const Job *job;
    pid_t worker;
    double patience_ends; // 0 until the job has expired
} Channel;

void channel_send(Channel *channel, const void *data, size_t size);
void channel_receive(Channel *channel, void *data, size_t size);

#define SEND(channel, items, count) channel_send(channel, items, (count) * sizeof *(items))
#define RECEIVE(channel, items, count) channel_receive(channel, items, (count) * sizeof *(items))

#endif
