// A pool of threads that one caller shares its work with.
#ifndef MILPC_SUPPORT_THREADS_H
#define MILPC_SUPPORT_THREADS_H

typedef struct ThreadPool ThreadPool;

// Thread 0 is the caller's own, and the only one that is sure to run. So the work must draw its
// tasks from a shared supply, and return when that is empty.
typedef void SharedWork(void *shared, int thread);

// `threads` counts the caller's. The others start on first need. NULL if there is no memory.
ThreadPool *thread_pool_new(int threads);
// Returns once no thread is at the work. The work itself must not use the pool.
void thread_pool_run(ThreadPool *pool, SharedWork *work, void *shared);
void thread_pool_free(ThreadPool *pool);

#endif
