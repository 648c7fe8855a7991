#include "cli/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, LEAST_MAPPED = 8 << 20, KEPT_BYTES = 64 << 20 };

void heap_prepare(void) {
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    mallopt(M_TOP_PAD, KEPT_BYTES);
    char *start = sbrk(0);
    void *volatile grown = malloc(HUGE_PAGE);
    free(grown);
    char *end = sbrk(0);
    start += -(uintptr_t)start % HUGE_PAGE;
    if (start < end)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
}
