// milpc-worker: the one program that links the solvers, which abort, take signals and overrun
// deadlines. It serves the library's requests on a socket, and ends with the library's process.
#include "backend/solver/worker/worker.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WATCH_MILLISECONDS = 100, RETAINED_BYTES = 32 << 20 };

static void (*const HANDLERS[REQUEST_KIND_COUNT])(Worker *) = {
    [REQUEST_UPDATE] = serve_update, [REQUEST_DELETE_ROWS] = serve_delete_rows,
    [REQUEST_LP] = serve_lp,         [REQUEST_MILP] = serve_milp,
    [REQUEST_QP] = serve_qp,         [REQUEST_SDP] = serve_sdp,
};

// PR_SET_PDEATHSIG would fire when the spawning thread ends. The socket closes with the process,
// unless a fork of it holds a copy, so the parent is watched too.
static void *watch_parent(void *parent) {
    struct pollfd watched = {.fd = WORKER_SOCKET, .events = POLLRDHUP};
    while (poll(&watched, 1, WATCH_MILLISECONDS) <= 0 && getppid() == *(pid_t *)parent)
        continue;
    _exit(0);
}

int main(void) {
    struct ucred parent;
    socklen_t size = sizeof parent;
    if (getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &parent, &size)) {
        (void)fputs("milpc-worker runs milpc's solvers; milpc starts it when needed.\n", stderr);
        return 2;
    }
    closefrom(WORKER_SOCKET + 1);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // Clp frees and allocates its work arrays for every solve, and would fault them in each time.
    mallopt(M_MMAP_THRESHOLD, RETAINED_BYTES);
    mallopt(M_TRIM_THRESHOLD, RETAINED_BYTES);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch_parent, &parent.pid))
        return 1;
    stop_install();

    Worker worker = {.channel.socket = WORKER_SOCKET};
    SEND(&worker.channel, &(int){PROTOCOL_VERSION}, 1);
    for (;;) {
        RequestKind kind = REQUEST_KIND_COUNT;
        RECEIVE(&worker.channel, &kind, 1);
        if (worker.channel.broken || kind >= REQUEST_KIND_COUNT)
            _exit(0);
        stop_reset();
        HANDLERS[kind](&worker);
        arena_free(&worker.scratch);
    }
}
