#include "backend/solver/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum { TICK_MILLISECONDS = 10 };
static const double PATIENCE_SECONDS = 0.25;

static void watch_job(Channel *channel) {
    if (!channel->job || !job_expired(channel->job))
        return;
    if (channel->patience_ends == 0)
        channel->patience_ends = clock_now() + PATIENCE_SECONDS;
    // On every tick, since the worker forgets a signal that came before its request.
    (void)kill(channel->worker, STOP_SIGNAL);
    channel->broken |= clock_now() > channel->patience_ends;
}

// Takes the result of a send or a recv, waits if it would have blocked, and returns its progress.
static size_t settle(Channel *channel, ssize_t moved, short event) {
    if (moved > 0)
        return (size_t)moved;
    if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
        channel->broken = true;
        return 0;
    }
    struct pollfd watched = {.fd = channel->socket, .events = event};
    (void)poll(&watched, 1, channel->job ? TICK_MILLISECONDS : -1);
    watch_job(channel);
    return 0;
}

void channel_send(Channel *channel, const void *data, size_t size) {
    for (size_t done = 0; done < size && !channel->broken;) {
        ssize_t moved = send(channel->socket, (const char *)data + done, size - done,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        done += settle(channel, moved, POLLOUT);
    }
}

void channel_receive(Channel *channel, void *data, size_t size) {
    for (size_t done = 0; done < size && !channel->broken;) {
        ssize_t moved = recv(channel->socket, (char *)data + done, size - done, MSG_DONTWAIT);
        done += settle(channel, moved, POLLIN);
    }
}
