#include "backend/solver/process.h"

#include "backend/solver/request.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const char WORKER_NAME[] = "milpc-worker";

// The folder of the shared library or program that holds this code.
static bool find_own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    struct link_map *object = NULL;
    bool shared = dladdr1(WORKER_NAME, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    TRY(realpath(shared ? object->l_name : "/proc/self/exe", folder));
    *strrchr(folder, '/') = '\0';
    return true;
}

static bool find_worker(char path[PATH_MAX], Error *error) {
    char folder[PATH_MAX];
    if (!find_own_folder(folder))
        return FAIL(error, "cannot find milpc's own file: %s", strerror(errno));
    // The last serves a program that has linked the static library.
    const char *const places[][2] = {{folder, "."},
                                     {folder, WORKER_FROM_BINDIR},
                                     {folder, WORKER_FROM_LIBDIR},
                                     {WORKER_INSTALLED, "."}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (snprintf(path, PATH_MAX, "%s/%s/%s", places[i][0], places[i][1], WORKER_NAME) <
                PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    return FAIL(error, "the solver program %s is neither in %s nor in %s; reinstall milpc",
                WORKER_NAME, folder, WORKER_INSTALLED);
}

// Ours, behind a setting that keeps the worker on one core. From malloc.
static char **worker_environment(void) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **variables = (char **)calloc(count + 2, sizeof *variables);
    for (size_t i = 0; variables && i <= count; i++)
        variables[i] = i ? environ[i - 1] : "OPENBLAS_NUM_THREADS=1";
    return variables;
}

// Returns an errno. The solvers print, so the worker gets no streams. It starts with the terminal's
// Ctrl-C blocked, since we decide when it stops.
static int spawn(char *path, int socket, pid_t *worker) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, STOP_SIGNAL);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    for (int stream = 0; stream < WORKER_SOCKET && !failure; stream++)
        failure = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    char **variables = worker_environment();
    char *arguments[] = {path, NULL};
    if (!failure)
        failure = variables ? posix_spawn(worker, path, &actions, &attributes, arguments, variables)
                            : ENOMEM;
    free((void *)variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool worker_start(Channel *channel, const Job *job, Error *error) {
    char path[PATH_MAX];
    TRY(find_worker(path, error));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return FAIL(error, "cannot start %s: %s", path, strerror(errno));
    pid_t worker = 0;
    int failure = spawn(path, ends[1], &worker);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return FAIL(error, "cannot start %s: %s", path, strerror(failure));
    }
    *channel = (Channel){.socket = ends[0], .job = job, .worker = worker};
    int version = 0;
    RECEIVE(channel, &version, 1);
    if (version == PROTOCOL_VERSION || (channel->broken && job_expired(job)))
        return true;
    worker_end(channel);
    return FAIL(error, "%s does not start, or is from another version; run it to see why", path);
}

void worker_end(Channel *channel) {
    if (channel->worker) {
        (void)kill(channel->worker, SIGKILL);
        close(channel->socket);
        while (waitpid(channel->worker, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    *channel = (Channel){0};
}
