#include "search/branch/frontier.h"

#include "support/rounding.h"

#include <stdlib.h>

void subproblem_free(Subproblem *subproblem) {
    split_release(subproblem->path);
    free(subproblem);
}

static bool make_room(Frontier *frontier) {
    if (frontier->heap_count < frontier->heap_capacity)
        return true;
    size_t capacity = 2 * frontier->heap_capacity + 64;
    Subproblem **heap = realloc(frontier->heap, capacity * sizeof(Subproblem *));
    if (heap) {
        frontier->heap = heap;
        frontier->heap_capacity = capacity;
    }
    return heap;
}

void frontier_push(Frontier *frontier, Subproblem *subproblem) {
    frontier->count++;
    frontier->bytes += subproblem->bytes;
    if (frontier->bytes > frontier->byte_limit || !make_room(frontier)) {
        subproblem->next = frontier->stack;
        frontier->stack = subproblem;
        return;
    }
    Subproblem **heap = frontier->heap;
    size_t at = frontier->heap_count++;
    for (; at > 0 && heap[(at - 1) / 2]->bound >= subproblem->bound; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = subproblem;
}

const Subproblem *frontier_peek(const Frontier *frontier) {
    if (frontier->stack)
        return frontier->stack;
    return frontier->heap_count ? frontier->heap[0] : NULL;
}

static Subproblem *pop_heap(Frontier *frontier) {
    Subproblem **heap = frontier->heap;
    Subproblem *least = heap[0];
    size_t count = --frontier->heap_count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1]->bound < heap[child]->bound;
        if (heap[count]->bound <= heap[child]->bound)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return least;
}

Subproblem *frontier_pop(Frontier *frontier) {
    Subproblem *subproblem = frontier->stack;
    if (subproblem)
        frontier->stack = subproblem->next;
    else
        subproblem = pop_heap(frontier);
    frontier->count--;
    frontier->bytes -= subproblem->bytes;
    return subproblem;
}

double frontier_bound(const Frontier *frontier) {
    double bound = frontier->heap_count ? frontier->heap[0]->bound : INFINITY;
    for (const Subproblem *stacked = frontier->stack; stacked; stacked = stacked->next)
        bound = lesser(stacked->bound, bound);
    return bound;
}

void frontier_free(Frontier *frontier) {
    while (frontier->stack)
        subproblem_free(frontier_pop(frontier));
    for (size_t k = 0; k < frontier->heap_count; k++)
        subproblem_free(frontier->heap[k]);
    free(frontier->heap);
    *frontier = (Frontier){0};
}
