#include "support/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

// A layer's bounds can take less time than waking a thread does, so it polls before it sleeps.
enum { POLLS = 1000 };

typedef struct {
    SharedWork *work;
    void *shared;
    unsigned round;
} Posting;

typedef struct {
    ThreadPool *pool;
    pthread_t handle;
    int index;
    unsigned round; // the last that it saw
} PoolThread;

struct ThreadPool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    const Posting *_Atomic posted;
    atomic_uint round;
    atomic_int visitors; // threads that may be holding what was posted
    atomic_int sleepers;
    atomic_bool closing;
    int wanted, started;
    PoolThread others[];
};

static void wait_until(ThreadPool *pool, bool (*ready)(const void *), const void *subject) {
    for (int poll = 0; poll < POLLS; poll++) {
        if (ready(subject))
            return;
        sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (!ready(subject))
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void announce(ThreadPool *pool) {
    if (!pool->sleepers)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static bool has_news(const void *subject) {
    const PoolThread *thread = subject;
    return thread->pool->round != thread->round || thread->pool->closing;
}

static bool is_idle(const void *pool) {
    return ((const ThreadPool *)pool)->visitors == 0;
}

static void *serve(void *argument) {
    PoolThread *thread = argument;
    ThreadPool *pool = thread->pool;
    for (wait_until(pool, has_news, thread); !pool->closing; wait_until(pool, has_news, thread)) {
        thread->round = pool->round;
        pool->visitors++;
        const Posting *posting = pool->posted;
        if (posting && posting->round == thread->round)
            posting->work(posting->shared, thread->index);
        if (--pool->visitors == 0)
            announce(pool);
    }
    return NULL;
}

ThreadPool *thread_pool_new(int threads) {
    ThreadPool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(PoolThread));
    if (pool) {
        pthread_mutex_init(&pool->lock, NULL);
        pthread_cond_init(&pool->changed, NULL);
        pool->wanted = threads - 1;
    }
    return pool;
}

// Makes do with those that the system grants.
static void start_threads(ThreadPool *pool) {
    while (pool->started < pool->wanted) {
        PoolThread *thread = &pool->others[pool->started];
        *thread = (PoolThread){.pool = pool, .index = pool->started + 1};
        if (pthread_create(&thread->handle, NULL, serve, thread))
            pool->wanted = pool->started;
        else
            pool->started++;
    }
}

void thread_pool_run(ThreadPool *pool, SharedWork *work, void *shared) {
    const Posting posting = {work, shared, pool->round + 1};
    pool->posted = &posting;
    pool->round = posting.round;
    start_threads(pool);
    announce(pool);
    work(shared, 0);
    pool->posted = NULL;
    wait_until(pool, is_idle, pool);
}

void thread_pool_free(ThreadPool *pool) {
    if (!pool)
        return;
    pool->closing = true;
    announce(pool);
    for (int t = 0; t < pool->started; t++)
        pthread_join(pool->others[t].handle, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
